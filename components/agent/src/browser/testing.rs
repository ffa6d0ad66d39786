//! An engine of scripted documents, for tests of whatever takes a [`Browser`]. It answers at once,
//! on the caller's thread. Each tab has one link; there is no back/forward cache.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use image::RgbaImage;
use parking_lot::Mutex;
use serde_json::Value;
use trimtab_protocol::page::{Answer, Diagnosis, Outline, Query};
use trimtab_protocol::{
    CallId, Definition, DocumentId, DocumentInfo, Envelope, FrameId, Input, Origin, Progress,
    RegistrationId, TabId, ToBrowser, ToDocument,
};
use url::Url;

use super::{Browser, Link};
use crate::engine::{Command, Dialog, DialogId, DialogKind, Engine, Event};

/// What a scripted tool does with a call.
#[derive(Clone, Debug)]
pub enum Conduct {
    Return(Value),
    /// Any other news, such as a throw.
    Report(Progress),
    /// Never settles, unless the test says so with [`FakeEngine::say`].
    Hang,
    /// Its tab answers nothing more until it is killed.
    Spin,
}

type Script = Arc<dyn Fn(Value) -> Conduct + Send + Sync>;

#[derive(Clone, Default)]
pub struct Page {
    tools: Vec<(Definition, Script)>,
    /// Each `<iframe>`'s `allow` and `src`.
    frames: Vec<(String, Url)>,
    outline: Outline,
    objects: bool,
}

impl Page {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tool that has only a name and a description.
    pub fn tool(
        self,
        name: &str,
        script: impl Fn(Value) -> Conduct + Send + Sync + 'static,
    ) -> Self {
        let definition = Definition {
            name: name.into(),
            description: format!("The {name} tool"),
            ..Definition::default()
        };
        self.defined_tool(definition, script)
    }

    pub fn defined_tool(
        mut self,
        definition: Definition,
        script: impl Fn(Value) -> Conduct + Send + Sync + 'static,
    ) -> Self {
        self.tools.push((definition, Arc::new(script)));
        self
    }

    pub fn frame(mut self, allow: &str, src: &str) -> Self {
        self.frames.push((allow.into(), url(src)));
        self
    }

    /// Opens a dialog when asked whether it may unload, and leaves the answer to the test.
    pub fn objecting(mut self) -> Self {
        self.objects = true;
        self
    }

    pub fn outline(mut self, outline: Outline) -> Self {
        self.outline = outline;
        self
    }
}

pub fn url(text: &str) -> Url {
    Url::parse(text).expect("tests give valid URLs")
}

pub struct FakeEngine {
    browser: Browser,
    this: Weak<Self>,
    counter: AtomicU64,
    world: Mutex<World>,
}

#[derive(Default)]
struct World {
    pages: HashMap<Url, Page>,
    tabs: HashMap<TabId, FakeTab>,
    documents: HashMap<DocumentId, (TabId, Page)>,
    heard: Vec<Envelope<ToDocument>>,
}

#[derive(Default)]
struct FakeTab {
    link: Option<Arc<Link>>,
    history: Vec<Url>,
    position: usize,
    top: Option<DocumentId>,
    spinning: bool,
}

struct Commands(Weak<FakeEngine>);

impl Engine for Commands {
    fn send(&self, command: Command) {
        if let Some(engine) = self.0.upgrade() {
            engine.obey(command);
        }
    }
}

impl FakeEngine {
    /// An engine that serves these pages by URL. Any other fails to load. It works for as long as
    /// it is kept.
    pub fn new<'a>(pages: impl IntoIterator<Item = (&'a str, Page)>) -> Arc<Self> {
        let pages = pages
            .into_iter()
            .map(|(address, page)| (url(address), page));
        Arc::new_cyclic(|this| Self {
            browser: Browser::new(Box::new(Commands(this.clone()))),
            this: this.clone(),
            counter: AtomicU64::new(1),
            world: Mutex::new(World {
                pages: pages.collect(),
                ..World::default()
            }),
        })
    }

    pub fn browser(&self) -> Browser {
        self.browser.clone()
    }

    /// Everything that documents have been sent.
    pub fn heard(&self) -> Vec<Envelope<ToDocument>> {
        self.world.lock().heard.clone()
    }

    /// Makes a document say something.
    pub fn say(&self, document: DocumentId, message: ToBrowser) {
        let world = self.world.lock();
        let tab = world.documents.get(&document).map(|(tab, _)| tab);
        let link = tab.and_then(|tab| world.tabs.get(tab)?.link.clone());
        drop(world);
        if let Some(link) = link {
            let json = serde_json::to_string(&Envelope { document, message });
            link.receive(&json.expect("messages serialise"));
        }
    }

    fn obey(&self, command: Command) {
        match command {
            Command::OpenTab { url, reply } => {
                let tab = TabId(self.next_id());
                self.world.lock().tabs.insert(tab, FakeTab::default());
                self.browser.notify(Event::TabOpened { tab, opener: None });
                let _ = reply.send(tab);
                self.go(tab, |tab| tab.history.push(url));
            }
            Command::CloseTab(tab) => {
                self.browser.notify(Event::TabClosed(tab));
                let closed = self.world.lock().tabs.remove(&tab);
                drop(closed);
            }
            Command::Load(tab, url) => self.go(tab, |tab| {
                tab.position += 1;
                tab.history.splice(tab.position.., [url]);
            }),
            Command::Back(tab) => self.go(tab, |tab| tab.position -= 1),
            Command::Forward(tab) => self.go(tab, |tab| tab.position += 1),
            Command::Reload(tab) => self.go(tab, |_| {}),
            Command::Input { done, .. } => drop(done.send(())),
            Command::Screenshot { reply, .. } => drop(reply.send(Ok(RgbaImage::new(8, 6)))),
            Command::AnswerDialog { tab, .. } => self.browser.notify(Event::DialogClosed(tab)),
            Command::CatchUp(done) => drop(done.send(())),
            Command::KeepAwake(..) | Command::LookUp { .. } => {}
            Command::Kill(tab) => {
                let link = self.with_tab(tab, |tab| {
                    tab.spinning = false;
                    tab.link.take()
                });
                drop(link);
                let reason = "killed".into();
                self.browser.notify(Event::Crashed { tab, reason });
                self.go(tab, |tab| {
                    tab.history[tab.position] = url("https://crashed.test/")
                });
            }
        }
    }

    fn go(&self, id: TabId, step: impl FnOnce(&mut FakeTab)) {
        let document = DocumentId(self.next_id());
        let moved = self.with_tab(id, |tab| {
            if tab.spinning {
                return None;
            }
            step(tab);
            tab.link.get_or_insert_with(|| self.new_link());
            let history = Event::HistoryChanged {
                tab: id,
                can_go_back: tab.position > 0,
                can_go_forward: tab.position + 1 < tab.history.len(),
            };
            Some((
                tab.history[tab.position].clone(),
                tab.top.replace(document),
                history,
            ))
        });
        let Some((url, old, history)) = moved.flatten() else {
            return;
        };
        if let Some(old) = old {
            self.say(old, ToBrowser::Gone);
        }
        self.load(id, document, FrameId(id.0), None, &url);
        self.browser.notify(history);
    }

    fn load(
        &self,
        tab: TabId,
        id: DocumentId,
        frame: FrameId,
        parent: Option<DocumentId>,
        url: &Url,
    ) {
        let served = self.world.lock().pages.get(url).cloned();
        let info = DocumentInfo {
            tab,
            frame,
            parent,
            url: url.to_string(),
            origin: origin(url),
            secure_context: true,
            origin_keyed: true,
            permissions_policy: None,
            status: served.as_ref().map(|_| 200),
            load_error: served.is_none().then(|| "connection refused".into()),
            initial_blank: false,
        };
        let page = served.unwrap_or_default();
        self.world.lock().documents.insert(id, (tab, page.clone()));
        self.say(id, ToBrowser::Created(Box::new(info)));
        for (index, (definition, _)) in (0..).zip(page.tools) {
            let register = ToBrowser::Register {
                registration: RegistrationId(index),
                definition: Box::new(definition),
                exposed_to: Vec::new(),
            };
            self.say(id, register);
        }
        for (allow, src) in page.frames {
            let (frame, declared_origin) = (FrameId(self.next_id()), origin(&src));
            self.say(
                id,
                ToBrowser::Container {
                    frame,
                    allow,
                    declared_origin,
                },
            );
            self.load(tab, DocumentId(self.next_id()), frame, Some(id), &src);
        }
        self.say(id, ToBrowser::Parsed);
    }

    fn new_link(&self) -> Arc<Link> {
        let this = self.this.clone();
        Arc::new(self.browser.link(Box::new(move |json| {
            if let Some(engine) = this.upgrade() {
                engine.hear(serde_json::from_str(&json).expect("the browser sends envelopes"));
            }
        })))
    }

    fn hear(&self, envelope: Envelope<ToDocument>) {
        let Envelope { document, message } = envelope.clone();
        self.world.lock().heard.push(envelope);
        let (tab, page) = self.world.lock().documents[&document].clone();
        if self.with_tab(tab, |tab| tab.spinning) != Some(false) {
            return;
        }
        match message {
            ToDocument::Invoke {
                call,
                registration,
                input: Input::Json(json),
            } => {
                if let Some((_, script)) = page.tools.get(registration.0 as usize) {
                    let arguments = serde_json::from_str(&json).expect("arguments are JSON");
                    self.conduct(tab, document, call, script(arguments));
                }
            }
            ToDocument::Ask { request, query } => {
                let answer = match query {
                    Query::MayUnload if page.objects => {
                        let dialog = Dialog {
                            id: DialogId(self.next_id()),
                            document: None,
                            kind: DialogKind::BeforeUnload,
                            message: String::new(),
                        };
                        return self.browser.notify(Event::DialogOpened(tab, dialog));
                    }
                    Query::Quiet | Query::MayUnload => Answer::Done,
                    Query::Outline => Answer::Outline(page.outline),
                    Query::JsonLd => Answer::JsonLd(Vec::new()),
                    Query::Diagnose => Answer::Diagnosis(Diagnosis::default()),
                    _ => Answer::Unavailable("a scripted page has no elements".into()),
                };
                self.say(document, ToBrowser::Answer { request, answer });
            }
            _ => {}
        }
    }

    fn conduct(&self, tab: TabId, document: DocumentId, call: CallId, conduct: Conduct) {
        let progress = match conduct {
            Conduct::Return(value) => {
                Progress::Returned(trimtab_protocol::Value::Json(value.to_string()))
            }
            Conduct::Report(progress) => progress,
            Conduct::Hang => return,
            Conduct::Spin => {
                return self
                    .with_tab(tab, |tab| tab.spinning = true)
                    .unwrap_or_default();
            }
        };
        self.say(document, ToBrowser::Progress { call, progress });
    }

    fn with_tab<T>(&self, tab: TabId, change: impl FnOnce(&mut FakeTab) -> T) -> Option<T> {
        self.world.lock().tabs.get_mut(&tab).map(change)
    }

    fn next_id(&self) -> u64 {
        self.counter.fetch_add(1, Ordering::Relaxed)
    }
}

fn origin(url: &Url) -> Origin {
    Origin::Tuple(url.origin().ascii_serialization())
}
