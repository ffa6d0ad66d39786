//! How calls end. Every one passes through [`Broker::end`], once.

use std::sync::Arc;

use trimtab_protocol::{
    CallId, DocumentId, ErrorName, ExecuteError, MAX_VALUE_BYTES, RequestId, TabId, ToDocument,
    Value,
};

use super::Broker;
use super::calls::Stage;
use crate::{Caller, Event, Outcome, Status, Tool, clip, parse_json};

/// The most characters of a page's error message, or of its stack.
const MAX_ERROR_CHARACTERS: usize = 16_000;

/// One end of a call, in the two forms that its caller may need.
pub(super) struct Ending {
    /// For an agent, and for whoever watches.
    pub outcome: Outcome,
    /// For a page. `None` if it has stopped waiting.
    reply: Option<Result<Option<String>, ExecuteError>>,
    stack: Option<String>,
}

pub(super) fn error(name: ErrorName, message: impl Into<String>) -> ExecuteError {
    let message = message.into();
    ExecuteError { name, message }
}

impl From<Outcome> for Ending {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            reply: None,
            stack: None,
        }
    }
}

impl Ending {
    fn new(outcome: Outcome, reply: Result<Option<String>, ExecuteError>) -> Self {
        Self {
            reply: Some(reply),
            ..outcome.into()
        }
    }

    pub fn returned(value: Value) -> Self {
        let (outcome, text) = match value {
            Value::String(text) | Value::Json(text) if text.len() > MAX_VALUE_BYTES => {
                return Self::undeliverable("it is over the limit of 16 MB");
            }
            Value::Undefined => (Outcome::completed(None), "undefined".into()),
            Value::String(text) => (Outcome::completed(Some(text.clone().into())), text),
            Value::Json(text) => match parse_json(&text) {
                Ok(value) => (Outcome::returned(value), text),
                Err(fault) => (Self::undeliverable(&fault.to_string()).outcome, text),
            },
        };
        Self::new(outcome, Ok(Some(text)))
    }

    pub fn submitted(in_this_tab: bool) -> Self {
        let mut outcome = Outcome::completed(None);
        if !in_this_tab {
            outcome = outcome
                .with_note("The form was submitted, and its answer is not shown in this tab.");
        }
        Self::new(outcome, Ok(None))
    }

    pub fn prevented() -> Self {
        let message = "The form's submission was prevented with no call of respondWith().";
        Self::new(
            Outcome::completed(None),
            Err(error(ErrorName::Operation, message)),
        )
    }

    pub fn refused(name: ErrorName, reason: String) -> Self {
        Self::new(Outcome::rejected(&reason), Err(error(name, reason)))
    }

    /// A calling page, which may be of another origin, is not told the message.
    pub fn threw(message: &str, stack: Option<String>) -> Self {
        let outcome = Outcome::failed(clip(message, MAX_ERROR_CHARACTERS));
        Self {
            stack: stack.map(|stack| clip(&stack, MAX_ERROR_CHARACTERS)),
            ..Self::new(
                outcome,
                Err(error(ErrorName::Operation, "The tool failed.")),
            )
        }
    }

    pub fn undeliverable(reason: &str) -> Self {
        let message = "The tool ran, but its result cannot be delivered";
        let outcome = Outcome::failed(format!("{message}: {}", clip(reason, MAX_ERROR_CHARACTERS)));
        Self::new(
            outcome,
            Err(error(ErrorName::Operation, format!("{message}."))),
        )
    }

    pub fn dropped(reason: String, submitted: bool) -> Self {
        match submitted {
            true => Self::unseen(&reason),
            false => Self::refused(ErrorName::Abort, reason),
        }
    }

    pub fn unseen(reason: &str) -> Self {
        let outcome = Outcome::unknown(format!("{reason} The tool may have acted."));
        Self::new(outcome, Err(error(ErrorName::Abort, reason)))
    }
}

impl Broker {
    /// Ends an agent's call now, for a `reason` given as a sentence, and aborts its tool's signal.
    pub fn cancel(&mut self, id: CallId, reason: &str) {
        if !self.agent_calls.contains(&id) {
            return;
        }
        match &mut self.run_mut(id).stage {
            Stage::Following(following) => {
                let outcome = following.cut_short(reason);
                self.end(id, outcome.into());
            }
            _ => self.interrupt(id, Ending::unseen(reason)),
        }
    }

    pub(super) fn abort(&mut self, caller: DocumentId, request: RequestId) {
        if let Some(id) = self.documents[&caller].requests.get(&request) {
            let outcome = Ending::unseen("The calling page aborted the call.").outcome;
            self.interrupt(*id, outcome.into());
        }
    }

    pub(super) fn end_agent_calls(&mut self, of: impl Fn(&Tool) -> bool, reason: &str) {
        for id in self.agent_calls_where(|run| of(&run.call.tool)) {
            self.cancel(id, reason);
        }
    }

    /// Ends the calls that a document made, and those that pages made of it.
    pub(super) fn end_page_calls(&mut self, id: DocumentId) {
        let made: Vec<_> = self.documents[&id].requests.values().copied().collect();
        for call in made {
            self.interrupt(
                call,
                Ending::unseen("The calling page left during the call."),
            );
        }
        let owned = self.documents[&id].calls.difference(&self.agent_calls);
        for call in owned.copied().collect::<Vec<_>>() {
            self.interrupt(
                call,
                Ending::unseen("The tool's page left during the call."),
            );
        }
    }

    /// Deals with the agents' calls of a document that has left.
    pub(super) fn orphan_calls(&mut self, id: DocumentId, reason: &str) {
        for call in self.documents[&id].calls.clone() {
            let run = self.run_mut(call);
            match (&run.stage, run.navigating) {
                (Stage::Running, Some(frame)) => {
                    run.notes
                        .push("The page navigated before the tool returned.".into());
                    self.stop(call);
                    self.follow(call, frame, None);
                }
                _ => self.interrupt(call, Ending::unseen(reason)),
            }
        }
    }

    /// Ends a call that its owner is still working on.
    pub(super) fn interrupt(&mut self, id: CallId, ending: Ending) {
        self.stop(id);
        self.end(id, ending);
    }

    fn stop(&mut self, id: CallId) {
        let owner = self.runs[&id].call.tool.document;
        if self.agent_calls.contains(&id) {
            self.send(owner, ToDocument::Withdraw(id));
        }
        self.send(owner, ToDocument::Cancel(id));
    }

    pub(super) fn end(&mut self, id: CallId, ending: Ending) {
        self.release_owner(id);
        self.agent_calls.remove(&id);
        let run = self
            .runs
            .remove(&id)
            .expect("the caller has looked the call up");
        if let (Caller::Page { document, .. }, Some(request)) = (&run.call.caller, run.request) {
            self.state_mut(*document).requests.remove(&request);
            if let Some(result) = ending.reply {
                self.send(*document, ToDocument::Executed { request, result });
            }
        }
        let (mut outcome, tool) = (ending.outcome, &run.call.tool);
        outcome.notes.splice(..0, run.notes);
        if outcome.status != Status::Rejected {
            outcome.untrusted = tool.annotations.untrusted_content_hint;
            let page = self
                .page_of(tool.tab)
                .filter(|page| Some(page) != run.page.as_ref());
            outcome.url = page.map(|(_, url)| url);
        }
        self.emit(Event::CallEnded {
            call: run.call,
            outcome: Arc::new(outcome),
            stack: ending.stack,
        });
    }

    /// From here on, nothing that the owner says or suffers bears on the call.
    pub(super) fn release_owner(&mut self, id: CallId) {
        if let Some(owner) = self.documents.get_mut(&self.runs[&id].call.tool.document) {
            owner.calls.remove(&id);
        }
    }

    pub(super) fn page_of(&self, tab: TabId) -> Option<(DocumentId, String)> {
        let top = self.tabs.get(&tab)?.top.document()?;
        Some((top, self.documents[&top].info.url.clone()))
    }
}
