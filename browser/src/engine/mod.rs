//! The engine adapter: Servo and its tabs, behind the core's [`Browser`].
//!
//! It lives on one thread, whose owner calls [`Engine::spin`] whenever the waker rings. A window and
//! a headless run are two such owners. Whatever takes a person comes back from `spin` as [`News`].

mod clipboard;
mod commands;
mod delegate;
mod dialogs;
pub mod links;
pub mod network;
mod news;
mod pages;
mod records;
mod scratch;
mod setup;
pub mod software;
mod stage;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use anyhow::Context as _;
use euclid::Scale;
use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use servo::{
    InputEventId, InputEventResult, RenderingContext, Servo, UserContentManager, WebView,
    WebViewBuilder,
};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use trimtab_agent::browser::Browser;
use trimtab_agent::engine::{Command, DialogId, Event};
use trimtab_cli::EngineOptions;
use trimtab_protocol::TabId;
use url::Url;

use self::delegate::Delegate;
use self::dialogs::OpenDialog;
pub use self::dialogs::PageDialog;
use self::links::Links;
pub use self::news::News;
use self::scratch::Scratch;
pub use self::setup::enable_selectors;
use self::stage::Stage;
use crate::webdriver::Driver;

/// How long the pages of a closed tab have to unload.
const UNLOAD_GRACE: std::time::Duration = std::time::Duration::from_secs(3);

/// What every tab renders to.
pub struct Screen {
    pub context: Rc<dyn RenderingContext>,
    /// Device pixels to a CSS pixel.
    pub scale: f32,
    /// Whether a person sees it. If not, it is painted only when a page or an agent needs that.
    pub watched: bool,
}

pub struct Engine {
    pub browser: Browser,
    pub servo: Servo,
    links: Links,
    tabs: RefCell<HashMap<TabId, Tab>>,
    context: Rc<dyn RenderingContext>,
    scale: Cell<f32>,
    stage: Stage,
    user_content: Rc<UserContentManager>,
    delegate: Rc<Delegate>,
    commands: Receiver<Command>,
    news: RefCell<Vec<News>>,
    /// Who waits for each input event that is on its way.
    inputs: RefCell<HashMap<InputEventId, oneshot::Sender<InputEventResult>>>,
    tasks: RefCell<FuturesUnordered<LocalBoxFuture<'static, ()>>>,
    new_tasks: RefCell<Vec<LocalBoxFuture<'static, ()>>>,
    waker: Waker,
    /// For the tasks' timers. Another thread drives it.
    runtime: Handle,
    /// Web storage, when there is no profile to keep it in.
    scratch: Cell<Option<Scratch>>,
    driver: OnceCell<Rc<Driver>>,
}

struct Tab {
    view: WebView,
    /// The one that is being answered comes first.
    dialogs: Vec<(DialogId, OpenDialog)>,
    /// An agent is using it.
    awake: bool,
    crashed: bool,
    /// While Servo replaces a crashed document it takes no load, so the latest one waits here.
    recovery: Option<Option<Url>>,
    /// Whose input it had last, and when.
    last_input: Option<(Hand, Instant)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hand {
    Person,
    /// A person, asking to paste.
    Pasting,
    Agent,
}

/// The core's end of the engine, for any thread.
struct Commands(Sender<Command>, Waker);

impl trimtab_agent::engine::Engine for Commands {
    fn send(&self, command: Command) {
        let _ = self.0.send(command);
        self.1.wake_by_ref();
    }
}

fn id_of(view: &WebView) -> TabId {
    TabId(embedder_traits::trimtab::tab_number(view.id()))
}

impl Engine {
    /// There can be one in a process.
    pub fn start(
        options: &EngineOptions,
        screen: Screen,
        waker: Waker,
        runtime: Handle,
    ) -> anyhow::Result<Rc<Self>> {
        scratch::prepare_temporary_folder()?;
        network::configure(options)?;
        crate::sandbox::warn_if_weak();
        setup::start_content(options, screen.watched);
        let (sender, commands) = channel();
        let browser = Browser::new(Box::new(Commands(sender, waker.clone())));
        let (folder, scratch) = match &options.data_dir {
            Some(folder) => (folder.clone(), None),
            None => {
                let scratch = Scratch::new().context("cannot make a temporary folder")?;
                (scratch.path().to_owned(), Some(scratch))
            }
        };
        let links = Links::serve(browser.clone(), runtime.clone());
        let servo = setup::start_servo(folder, waker.clone())?;
        let engine = Rc::new_cyclic(|engine: &Weak<Self>| {
            let delegate = Rc::new(Delegate(engine.clone()));
            servo.set_delegate(delegate.clone());
            Self {
                browser,
                user_content: setup::user_content(&servo),
                servo,
                links,
                tabs: RefCell::default(),
                context: screen.context,
                scale: screen.scale.into(),
                stage: Stage::new(screen.watched),
                delegate,
                commands,
                news: RefCell::default(),
                inputs: RefCell::default(),
                tasks: RefCell::default(),
                new_tasks: RefCell::default(),
                waker,
                runtime,
                scratch: scratch.into(),
                driver: OnceCell::new(),
            }
        });
        if let Some(port) = options.webdriver {
            let driver = Driver::start(&engine, port, setup::preferences());
            let _ = engine
                .driver
                .set(driver.inspect_err(|_| engine.clone().finish())?);
        }
        Ok(engine)
    }

    /// Does all the work that is ready, and never waits.
    pub fn spin(self: &Rc<Self>) -> Vec<News> {
        let _timers = self.runtime.enter();
        for command in self.commands.try_iter() {
            self.obey(command);
        }
        self.servo.spin_event_loop();
        let mut tasks = self.tasks.borrow_mut();
        tasks.extend(self.new_tasks.take());
        while let Poll::Ready(Some(())) =
            tasks.poll_next_unpin(&mut Context::from_waker(&self.waker))
        {}
        self.news.take()
    }

    /// Call just before the process ends. Servo is left running, since it would wait for hung pages.
    pub fn finish(self: Rc<Self>) {
        drop(self.scratch.take());
        std::mem::forget(self);
    }

    /// Runs `task` on the engine's thread.
    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        self.new_tasks.borrow_mut().push(task.boxed_local());
        self.waker.wake_by_ref();
    }

    /// Tells the core.
    fn notify(&self, event: Event) {
        self.links.catch_up();
        self.browser.notify(event);
    }

    fn tell(&self, news: News) {
        if let Some(driver) = self.driver.get() {
            driver.hear(&news);
        }
        let mut waiting = self.news.borrow_mut();
        if waiting.is_empty() {
            self.waker.wake_by_ref();
        }
        waiting.push(news);
    }

    fn with_tab<T>(&self, tab: TabId, work: impl FnOnce(&mut Tab) -> T) -> Option<T> {
        self.tabs.borrow_mut().get_mut(&tab).map(work)
    }

    pub fn view(&self, tab: TabId) -> Option<WebView> {
        self.with_tab(tab, |tab| tab.view.clone())
    }

    /// Whether the tab's first document, or the one that follows a crash, has yet to arrive.
    pub fn lacks_document(&self, tab: TabId) -> bool {
        self.with_tab(tab, |tab| {
            tab.view.url().is_none() || tab.recovery.is_some()
        }) == Some(true)
    }

    pub fn views(&self) -> Vec<WebView> {
        self.tabs
            .borrow()
            .values()
            .map(|tab| tab.view.clone())
            .collect()
    }

    /// Opens a tab in the background. No [`News::Opened`] follows, since the caller knows.
    pub fn open(&self, url: Url) -> TabId {
        self.add(
            WebViewBuilder::new(&self.servo, self.context.clone()).url(url),
            None,
        )
    }

    fn add(&self, builder: WebViewBuilder, opener: Option<TabId>) -> TabId {
        let view = builder
            .delegate(self.delegate.clone())
            .clipboard_delegate(self.delegate.clone())
            .user_content_manager(self.user_content.clone())
            .hidpi_scale_factor(Scale::new(self.scale.get()))
            .build();
        let tab = id_of(&view);
        let state = Tab {
            view,
            dialogs: Vec::new(),
            awake: false,
            crashed: false,
            recovery: None,
            last_input: None,
        };
        self.tabs.borrow_mut().insert(tab, state);
        self.notify(Event::TabOpened { tab, opener });
        self.stage_new_tab(tab);
        tab
    }

    pub fn close(&self, tab: TabId) {
        let Some(closed) = self.tabs.borrow_mut().remove(&tab) else {
            return;
        };
        let id = closed.view.id();
        drop(closed);
        self.runtime.spawn(async move {
            tokio::time::sleep(UNLOAD_GRACE).await;
            servo_constellation::trimtab::forget_tab(id);
        });
        self.notify(Event::TabClosed(tab));
        self.tell(News::Closed(tab));
    }

    pub fn set_scale(&self, scale: f32) {
        self.scale.set(scale);
        self.views()
            .iter()
            .for_each(|view| view.set_hidpi_scale_factor(Scale::new(scale)));
    }

    /// Notes whose input a tab is about to get. That decides whether its page may use the clipboard,
    /// or put a picker or a permission prompt before the person.
    pub fn note_input(&self, tab: TabId, hand: Hand) {
        self.with_tab(tab, |tab| tab.last_input = Some((hand, Instant::now())));
    }

    /// Whose input the page could still be acting on.
    pub fn hand(&self, tab: TabId) -> Option<Hand> {
        /// As long as HTML lets a page act on a click.
        const ACTIVATION: std::time::Duration = std::time::Duration::from_secs(5);
        let (hand, when) = self.with_tab(tab, |tab| tab.last_input)??;
        (when.elapsed() < ACTIVATION).then_some(hand)
    }
}
