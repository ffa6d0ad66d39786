//! The broker: a state machine that takes documents' messages and agents' requests, and gives out
//! effects.
//!
//! A link is believed only about the documents that it created. Links keep no order among
//! themselves, and nothing that one sends may panic.

mod arrival;
mod calls;
mod claims;
mod documents;
mod ending;
mod registry;
mod views;

use std::collections::{BTreeSet, HashMap, VecDeque};

use trimtab_protocol::page::{Answer, Query};
use trimtab_protocol::{
    CallId, DocumentId, Envelope, FrameId, Notice, RequestId, TabId, ToBrowser, ToDocument,
};

use self::calls::Run;
pub use self::claims::{Load, Records};
use self::documents::{DocumentState, Recent, TabState};
use crate::{Event, clip};

/// How many notices a document keeps.
const MAX_NOTICES: usize = 200;
/// The most characters of any one text in a notice.
const MAX_NOTICE_CHARACTERS: usize = 2_000;

/// A connection to one script thread.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct LinkId(pub u64);

/// What the broker's owner must do, or may want to know.
#[derive(Debug)]
pub enum Effect {
    Send(LinkId, Envelope<ToDocument>),
    /// The end of an [`Broker::ask`]: `None` if the document left first.
    Answered(RequestId, Option<Answer>),
    /// A load into the frame ended with no document.
    Abandoned(FrameId),
    /// The link of the tab's top document closed under it.
    Lost(TabId),
    Event(Event),
}

#[derive(Default)]
pub struct Broker {
    tabs: HashMap<TabId, TabState>,
    documents: HashMap<DocumentId, DocumentState>,
    /// Documents whose policy waits for a message of their parent's, by parent.
    unplaced: HashMap<DocumentId, Vec<DocumentId>>,
    gone_documents: Recent<DocumentId>,
    closed_tabs: Recent<TabId>,
    runs: HashMap<CallId, Run>,
    /// Those of `runs` that agents started.
    agent_calls: BTreeSet<CallId>,
    /// Numbers calls and questions, and orders calls and documents in time.
    counter: u64,
    effects: VecDeque<Effect>,
}

/// Who wants a document's answer.
#[derive(Clone, Copy)]
enum Asker {
    Owner,
    Call(CallId),
}

impl Broker {
    /// Every method that takes `&mut self` may leave effects, to be taken in order.
    pub fn next_effect(&mut self) -> Option<Effect> {
        self.effects.pop_front()
    }

    pub fn receive(&mut self, link: LinkId, envelope: Envelope<ToBrowser>) {
        let id = envelope.document;
        match (self.documents.get(&id), envelope.message) {
            (None, ToBrowser::Created(info)) => self.create(link, id, *info),
            (None, ToBrowser::NavigationAbandoned { frame }) => self.abandon_load(frame),
            (Some(document), message) if document.link == link => self.dispatch(id, message),
            _ => {}
        }
    }

    /// `id` is a known document.
    fn dispatch(&mut self, id: DocumentId, message: ToBrowser) {
        match message {
            ToBrowser::Created(_) => {}
            ToBrowser::Parsed => self.parsed(id),
            ToBrowser::Active(true) => self.restore(id),
            ToBrowser::Active(false) => self.freeze(id),
            ToBrowser::Gone => self.remove(id, "The page went away during the call."),
            ToBrowser::UrlChanged(url) => {
                self.state_mut(id).info.url = url;
                self.navigation_event(id);
            }
            ToBrowser::IsolationLost => self.lose_isolation(id),
            ToBrowser::Container {
                frame,
                allow,
                declared_origin,
            } => self.set_container(id, frame, &allow, declared_origin),
            ToBrowser::NavigationStarted { frame } => self.start_load(id, frame),
            ToBrowser::NavigationAbandoned { frame } => self.abandon_load(frame),
            ToBrowser::Register {
                registration,
                definition,
                exposed_to,
            } => self.register_script(id, registration, *definition, exposed_to),
            ToBrowser::Form {
                registration,
                snapshot,
            } => self.register_form(id, registration, *snapshot),
            ToBrowser::Unregister(registration) => self.unregister(id, registration),
            ToBrowser::ToolsPending(pending) => self.state_mut(id).tools_pending = pending,
            ToBrowser::List {
                request,
                from_origins,
            } => self.list(id, request, &from_origins),
            ToBrowser::Execute {
                request,
                target,
                input,
            } => self.execute(id, request, &target, input),
            ToBrowser::Abort(request) => self.abort(id, request),
            ToBrowser::Progress { call, progress } => self.progress(id, call, progress),
            ToBrowser::Answer { request, answer } => {
                if let Some(asker) = self.state_mut(id).questions.remove(&request) {
                    self.answer(id, request, asker, Some(answer));
                }
            }
            ToBrowser::Notice(notice) => self.notice(id, notice),
        }
    }

    /// Asks a document, unless no tab shows it. [`Effect::Answered`] follows, if ever it answers.
    pub fn ask(&mut self, document: DocumentId, query: Query) -> Option<RequestId> {
        self.ask_for(Asker::Owner, document, query)
    }

    /// Withdraws a question.
    pub fn forget(&mut self, document: DocumentId, request: RequestId) {
        if let Some(document) = self.documents.get_mut(&document) {
            document.questions.remove(&request);
        }
    }

    fn ask_for(&mut self, asker: Asker, id: DocumentId, query: Query) -> Option<RequestId> {
        self.shown(id)?;
        let request = RequestId(self.tick());
        self.state_mut(id).questions.insert(request, asker);
        self.send(id, ToDocument::Ask { request, query });
        Some(request)
    }

    fn answer(&mut self, id: DocumentId, request: RequestId, asker: Asker, answer: Option<Answer>) {
        match asker {
            Asker::Owner => self.effects.push_back(Effect::Answered(request, answer)),
            Asker::Call(call) => self.read_result(call, id, answer),
        }
    }

    fn notice(&mut self, id: DocumentId, notice: Notice) {
        let notice = bounded(notice);
        self.note_in_calls(id, &notice);
        let document = self.state_mut(id);
        if !document.notices.contains(&notice) {
            if document.notices.len() == MAX_NOTICES {
                document.notices.pop_front();
            }
            document.notices.push_back(notice.clone());
        }
        let tab = document.info.tab;
        self.emit(Event::Notice {
            tab,
            document: id,
            notice,
        });
    }

    fn shown(&self, id: DocumentId) -> Option<&DocumentState> {
        self.documents.get(&id).filter(|document| document.shown)
    }

    fn state_mut(&mut self, id: DocumentId) -> &mut DocumentState {
        let document = self.documents.get_mut(&id);
        document.expect("the caller has looked the document up")
    }

    fn send(&mut self, document: DocumentId, message: ToDocument) {
        if let Some(state) = self.documents.get(&document) {
            let envelope = Envelope { document, message };
            self.effects.push_back(Effect::Send(state.link, envelope));
        }
    }

    fn emit(&mut self, event: Event) {
        self.effects.push_back(Effect::Event(event));
    }

    fn navigation_event(&mut self, id: DocumentId) {
        self.emit(Event::Navigation(self.documents[&id].info.tab));
    }

    fn tick(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }
}

fn bounded(mut notice: Notice) -> Notice {
    let texts = match &mut notice {
        Notice::Refused { name, reason } => vec![name, reason],
        Notice::PageError { message, location } => vec![message, location],
        Notice::NameClash { name: text }
        | Notice::PopupBlocked { url: text }
        | Notice::Invalid { message: text, .. }
        | Notice::ValueReverted {
            parameter: text, ..
        } => vec![text],
        Notice::DeprecatedApi | Notice::JsonTextInput => Vec::new(),
    };
    for text in texts {
        *text = clip(text, MAX_NOTICE_CHARACTERS);
    }
    notice
}
