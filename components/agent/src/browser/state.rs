//! What the browser's lock guards, and how the broker's effects and the engine's news change it.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::time::Instant;
use trimtab_protocol::page::Answer;
use trimtab_protocol::{DocumentId, Envelope, RequestId, TabId, ToDocument};
use trimtab_webmcp::{Broker, Effect, LinkId, clip};

use super::calls::Calls;
use super::outbox::Outbox;
use super::page::{Asker, Probe};
use super::{ConsoleLine, Error, Event, Redirect};
use crate::engine::{self, Command, Dialog, DialogKind, Engine};

const MAX_CONSOLE_LINES: usize = 500;
const MAX_CONSOLE_CHARACTERS: usize = 4_000;

type LinkOutbox = Arc<Outbox<Envelope<ToDocument>>>;

#[derive(Default)]
pub(super) struct State {
    pub broker: Broker,
    pub tabs: HashMap<TabId, TabState>,
    pub calls: Calls,
    pub askers: HashMap<RequestId, Asker>,
    pub subscribers: Vec<Arc<Outbox<Event>>>,
    /// How many tabs are being opened whose redirects must be vetted, and have no id yet.
    pub vetted_openings: usize,
    links: HashMap<LinkId, LinkOutbox>,
    /// Numbers links, and orders tabs.
    counter: u64,
    deliveries: Deliveries,
}

#[derive(Default)]
pub(super) struct TabState {
    pub order: u64,
    pub opener: Option<TabId>,
    pub title: String,
    /// The document that was shown when the title came.
    pub titled: Option<DocumentId>,
    pub can_go_back: bool,
    pub can_go_forward: bool,
    pub dialog: Option<Dialog>,
    pub crash: Option<Crash>,
    pub console: VecDeque<ConsoleLine>,
    pub revision: u64,
    pub tool_revision: u64,
    /// The top document, and when it appeared.
    pub shown: Option<(DocumentId, Instant)>,
    /// How many loads of the top frame have ended with no document.
    pub abandoned_loads: u64,
    pub history_changes: u64,
    pub awake: bool,
    /// Sent to a document that let a call's deadline pass.
    pub probe: Option<Probe>,
    pub redirects: Option<mpsc::UnboundedSender<Redirect>>,
    /// The load under way outlived whoever began it. If its redirects were to be vetted, they are refused.
    pub load_is_unattended: bool,
}

impl TabState {
    /// The open dialog, if it is the one that asks whether to leave the page.
    pub fn objection(&self) -> Option<&Dialog> {
        (self.dialog.as_ref()).filter(|dialog| dialog.kind == DialogKind::BeforeUnload)
    }
}

pub(super) struct Crash {
    pub reason: String,
    pub at: Instant,
    /// Whether the engine has said so. The page's link may close first.
    pub is_reported: bool,
}

/// The outboxes to flush once the lock is released.
#[derive(Default)]
pub(super) struct Deliveries {
    links: Vec<LinkOutbox>,
    subscribers: Vec<Arc<Outbox<Event>>>,
    commands: Vec<Command>,
}

impl Deliveries {
    /// Subscribers go first, so that a call is on record before its page runs it.
    pub fn flush(self, engine: &dyn Engine) {
        self.subscribers.iter().for_each(|outbox| outbox.flush());
        self.links.iter().for_each(|outbox| outbox.flush());
        self.commands
            .into_iter()
            .for_each(|command| engine.send(command));
    }
}

impl State {
    pub fn tab(&self, tab: TabId) -> Result<&TabState, Error> {
        self.tabs.get(&tab).ok_or(Error::TabClosed)
    }

    pub fn tab_mut(&mut self, tab: TabId) -> Result<&mut TabState, Error> {
        self.tabs.get_mut(&tab).ok_or(Error::TabClosed)
    }

    /// Why the tab's page cannot answer now.
    pub fn obstacle(&self, tab: TabId) -> Option<Error> {
        let Some(tab) = self.tabs.get(&tab) else {
            return Some(Error::TabClosed);
        };
        let crashed = tab
            .crash
            .as_ref()
            .map(|crash| Error::Crashed(crash.reason.clone()));
        crashed.or_else(|| tab.dialog.clone().map(Error::Dialog))
    }

    /// Why the tab cannot move on now. A script's dialog is no reason: leaving dismisses it.
    pub fn obstacle_to_leaving(&self, tab: TabId) -> Option<Error> {
        self.obstacle(tab).filter(|obstacle| match obstacle {
            Error::Dialog(dialog) => dialog.kind == DialogKind::BeforeUnload,
            _ => true,
        })
    }

    pub fn add_link(&mut self, outbox: LinkOutbox) -> LinkId {
        self.counter += 1;
        self.links.insert(LinkId(self.counter), outbox);
        LinkId(self.counter)
    }

    /// Returns the outbox, to be dropped outside the lock.
    pub fn remove_link(&mut self, link: LinkId) -> Option<LinkOutbox> {
        self.broker.close_link(link);
        self.links.remove(&link)
    }

    pub fn notify(&mut self, event: engine::Event) {
        match &event {
            engine::Event::TabOpened { tab, opener } => {
                self.counter += 1;
                let state = self.tabs.entry(*tab).or_default();
                state.order = self.counter;
                state.opener = *opener;
                self.note_top_document(*tab);
            }
            engine::Event::TabClosed(tab) => {
                self.tabs.remove(tab);
                self.broker.close_tab(*tab);
            }
            engine::Event::TitleChanged(tab, title) => {
                self.change_tab(*tab, |tab| {
                    tab.title.clone_from(title);
                    tab.titled = tab.shown.map(|(document, _)| document);
                });
            }
            engine::Event::HistoryChanged {
                tab,
                can_go_back,
                can_go_forward,
            } => self.change_tab(*tab, |tab| {
                tab.can_go_back = *can_go_back;
                tab.can_go_forward = *can_go_forward;
                tab.history_changes += 1;
            }),
            engine::Event::DialogOpened(tab, dialog) => self.set_dialog(*tab, Some(dialog.clone())),
            engine::Event::DialogClosed(tab) => self.set_dialog(*tab, None),
            engine::Event::Crashed { tab, reason } => {
                self.broker.crash(*tab);
                self.set_crashed(*tab, reason, true);
            }
            engine::Event::Console { tab, level, text } => self.change_tab(*tab, |tab| {
                if tab.console.len() == MAX_CONSOLE_LINES {
                    tab.console.pop_front();
                }
                tab.console.push_back(ConsoleLine {
                    level: *level,
                    text: clip(text, MAX_CONSOLE_CHARACTERS),
                });
            }),
        }
        self.publish(Event::Engine(event));
    }

    fn set_dialog(&mut self, tab: TabId, dialog: Option<Dialog>) {
        self.change_tab(tab, |tab| tab.dialog = dialog);
        self.calls.dialog_changed(tab);
        self.dismiss_orphaned_dialog(tab);
    }

    /// A dialog that outlived its document would hold up the next, and pass for that one's words.
    fn dismiss_orphaned_dialog(&mut self, tab: TabId) {
        let dialog = self.tabs.get(&tab).and_then(|tab| tab.dialog.as_ref());
        let has_gone = |document| self.broker.document(document).is_none();
        if let Some(dialog) = dialog.filter(|dialog| dialog.document.is_some_and(has_gone)) {
            self.deliveries.commands.push(Command::AnswerDialog {
                tab,
                dialog: dialog.id,
                accept: false,
                text: None,
            });
            self.set_dialog(tab, None);
        }
    }

    fn set_crashed(&mut self, tab: TabId, reason: &str, is_reported: bool) {
        let crash = Crash {
            reason: reason.to_owned(),
            at: Instant::now(),
            is_reported,
        };
        self.change_tab(tab, |tab| tab.crash = Some(crash));
        self.set_dialog(tab, None);
    }

    fn change_tab(&mut self, tab: TabId, change: impl FnOnce(&mut TabState)) {
        if let Some(tab) = self.tabs.get_mut(&tab) {
            change(tab);
            tab.revision += 1;
        }
    }

    fn note_top_document(&mut self, tab: TabId) {
        let Some(top) = self.broker.top(tab) else {
            return;
        };
        self.change_tab(tab, |tab| {
            if tab.shown.is_none_or(|(shown, _)| shown != top.id) {
                tab.shown = Some((top.id, Instant::now()));
                tab.load_is_unattended = false;
                if top.load_error.is_none() {
                    tab.crash = None;
                }
            }
        });
    }

    /// Carries out the broker's effects, as far as that can be done under the lock.
    pub fn take_deliveries(&mut self) -> Deliveries {
        while let Some(effect) = self.broker.next_effect() {
            self.apply(effect);
        }
        std::mem::take(&mut self.deliveries)
    }

    fn apply(&mut self, effect: Effect) {
        match effect {
            Effect::Send(link, envelope) => self.send(link, envelope),
            Effect::Answered(request, answer) => {
                if let Some((asker, answer)) = self.askers.remove(&request).zip(answer) {
                    self.answer(asker, answer);
                }
            }
            Effect::Abandoned(frame) => {
                self.change_tab(TabId(frame.0), |tab| {
                    tab.abandoned_loads += 1;
                    tab.load_is_unattended = false;
                });
            }
            Effect::Lost(tab) => self.set_crashed(tab, "The page's process ended.", false),
            Effect::Event(event) => {
                match &event {
                    trimtab_webmcp::Event::Navigation(tab) => {
                        self.note_top_document(*tab);
                        self.dismiss_orphaned_dialog(*tab);
                    }
                    other => self.calls.observe(other),
                }
                use trimtab_webmcp::Event::{Navigation, Registered, Unregistered};
                let of_tools = matches!(event, Registered(_) | Unregistered(_) | Navigation(_));
                self.change_tab(event.tab(), |tab| tab.tool_revision += u64::from(of_tools));
                self.publish(Event::Webmcp(event));
            }
        }
    }

    fn answer(&mut self, asker: Asker, answer: Answer) {
        match asker {
            Asker::Answer(reply) => drop(reply.send(answer)),
            Asker::Tools(tab, reply) => {
                let is_whole = !super::listing::is_pending(self, tab);
                drop(reply.send(is_whole.then(|| self.broker.tools(tab))));
            }
            Asker::Leave(tab, to) if answer == Answer::Done => {
                self.change_tab(tab, |tab| tab.load_is_unattended = true);
                self.deliveries.commands.push(to.command(tab));
            }
            Asker::Leave(..) => {}
        }
    }

    fn send(&mut self, link: LinkId, envelope: Envelope<ToDocument>) {
        if let Some(outbox) = self.links.get(&link) {
            outbox.push(envelope);
            let due = &mut self.deliveries.links;
            if !due.last().is_some_and(|last| Arc::ptr_eq(last, outbox)) {
                due.push(outbox.clone());
            }
        }
    }

    fn publish(&mut self, event: Event) {
        for subscriber in &self.subscribers {
            subscriber.push(event.clone());
        }
        if self.deliveries.subscribers.is_empty() {
            self.deliveries.subscribers.clone_from(&self.subscribers);
        }
    }
}
