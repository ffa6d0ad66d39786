//! Questions, input, screenshots and dialogs: what reaches a page other than through its tools.

use std::time::Duration;

use image::RgbaImage;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};
use trimtab_protocol::page::{Answer, Query};
use trimtab_protocol::{DocumentId, RequestId, TabId};
use trimtab_webmcp::Tool;

use super::state::{State, TabState};
use super::{Browser, Destination, Error};
use crate::engine::{Command, DialogId, Input};

/// How long a page may take over a question, some input or a screenshot.
const PAGE_TIMEOUT: Duration = Duration::from_secs(20);

/// Someone who waits for a document's answer. It is dropped if the document goes first.
pub(super) enum Asker {
    Answer(oneshot::Sender<Answer>),
    /// Wants the tab's tools as they are when the answer arrives. The document is then between two
    /// tasks, and so not half way through registering everything anew. `None` if the page has
    /// announced more: that list would be out of date by the time that it was read.
    Tools(TabId, oneshot::Sender<Option<Vec<Tool>>>),
    /// A navigation that waits for the person to answer `beforeunload`.
    Leave(TabId, Destination),
}

/// A question that shows whether a document still answers.
pub(super) struct Probe {
    pub request: RequestId,
    pub sent: Instant,
}

impl State {
    pub(super) fn probe(
        &mut self,
        document: DocumentId,
        query: Query,
        reply: oneshot::Sender<Answer>,
    ) -> Option<Probe> {
        let request = self.broker.ask(document, query)?;
        self.askers.insert(request, Asker::Answer(reply));
        let sent = Instant::now();
        Some(Probe { request, sent })
    }
}

/// Withdraws a question when its asker stops waiting.
struct Question<'a> {
    browser: &'a Browser,
    document: DocumentId,
    request: RequestId,
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        let mut state = self.browser.0.state.lock();
        state.askers.remove(&self.request);
        state.broker.forget(self.document, self.request);
    }
}

impl Browser {
    /// Asks a document, which answers natively.
    pub async fn ask(&self, document: DocumentId, query: Query) -> Result<Answer, Error> {
        let tab = self.document(document).ok_or(Error::DocumentGone)?.tab;
        let answer = self.question(document, query, Asker::Answer);
        self.in_page(tab, answer).await?.ok_or(Error::DocumentGone)
    }

    /// Sends real input, and waits until the page has handled it. If that opens a dialog, the
    /// result is [`Error::Dialog`].
    pub async fn input(&self, tab: TabId, input: Input) -> Result<(), Error> {
        let handled = async {
            let (done, handled) = oneshot::channel();
            self.command(Command::Input { tab, input, done });
            handled.await
        };
        self.in_page(tab, handled).await?.or(Err(Error::TabClosed))
    }

    pub async fn screenshot(&self, tab: TabId) -> Result<RgbaImage, Error> {
        let taken = async {
            let (reply, taken) = oneshot::channel();
            self.command(Command::Screenshot { tab, reply });
            taken.await
        };
        let image = self.in_page(tab, taken).await?.or(Err(Error::TabClosed))?;
        image.map_err(Error::Screenshot)
    }

    /// Answers one of the tab's dialogs, if it is still open. `text` is for a `prompt`.
    pub async fn answer_dialog(
        &self,
        tab: TabId,
        dialog: DialogId,
        accept: bool,
        text: Option<String>,
    ) -> Result<(), Error> {
        let is_open = |tab: &TabState| tab.dialog.as_ref().is_some_and(|open| open.id == dialog);
        if !self.read(|state| state.tab(tab).map(is_open))? {
            return Err(Error::DialogClosed);
        }
        self.command(Command::AnswerDialog {
            tab,
            dialog,
            accept,
            text,
        });
        let answered = self.until(|state| (!state.tab(tab).is_ok_and(is_open)).then_some(()));
        let answered = tokio::time::timeout(PAGE_TIMEOUT, answered).await;
        answered.or(Err(Error::NoAnswer))
    }

    /// Lets a hidden tab's timers slow down again. They run from an agent's first use of the tab
    /// until this is called.
    pub fn let_sleep(&self, tab: TabId) {
        self.set_awake(tab, false);
    }

    pub(super) fn set_awake(&self, tab: TabId, awake: bool) {
        let mut state = self.0.state.lock();
        let was = state
            .tab_mut(tab)
            .map(|tab| std::mem::replace(&mut tab.awake, awake));
        drop(state);
        if was == Ok(!awake) {
            self.command(Command::KeepAwake(tab, awake));
        }
    }

    /// Waits for an answer with no deadline. `None` if the document goes first.
    pub(super) async fn question<T>(
        &self,
        document: DocumentId,
        query: Query,
        asker: impl FnOnce(oneshot::Sender<T>) -> Asker,
    ) -> Option<T> {
        let (reply, answer) = oneshot::channel();
        let request = self.update(|state| {
            let request = state.broker.ask(document, query)?;
            state.askers.insert(request, asker(reply));
            Some(request)
        })?;
        let _question = Question {
            browser: self,
            document,
            request,
        };
        answer.await.ok()
    }

    /// Runs `work` unless the tab's page cannot answer, or stops being able to.
    async fn in_page<T>(&self, tab: TabId, work: impl Future<Output = T>) -> Result<T, Error> {
        self.set_awake(tab, true);
        tokio::select! {
            biased;
            obstacle = self.until(|state| state.obstacle(tab)) => Err(obstacle),
            value = work => Ok(value),
            () = sleep(PAGE_TIMEOUT) => Err(Error::NoAnswer),
        }
    }
}
