//! Calling a page's or a server's tool, and following a call that has to wait.

use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use trimtab_protocol::{CallId, DocumentId};
use trimtab_webmcp::{Document, Outcome, Status, Tool};

use super::clearance::{Entry, Request};
use super::definitions::{CallTool, Word};
use super::{Error, Reply, Result, Session};
use crate::browser::CallOptions;
use crate::gate::{Act, Action, Call, Caller, Effect, Permit, Source};
use crate::text::shorten;

/// How long a call holds up those behind it, and a client waits for a person in one request.
const PATIENCE: Duration = Duration::from_secs(25);
/// How many waiting calls, and how many documents' calls, are remembered.
const KEPT: usize = 256;

/// A call and how it went.
#[derive(Clone, Debug, Serialize)]
pub struct CallRecord {
    pub name: String,
    /// Empty if no tool had the name.
    pub origin: String,
    /// Without the values of password parameters.
    pub arguments: Value,
    pub outcome: Outcome,
}

#[derive(Default)]
pub(super) struct Calls {
    /// Calls whose id the caller was given. No other id is its to fetch.
    waiting: BTreeMap<CallId, (Tool, CallRecord)>,
    /// The tools that were called in each document, any of which may yet open a dialog.
    made: BTreeMap<DocumentId, BTreeMap<String, Tool>>,
}

impl Calls {
    pub fn waiting_ids(&self) -> Vec<CallId> {
        self.waiting.keys().copied().collect()
    }
}

/// A call that the gate has let through.
struct Cleared {
    tool: Tool,
    source: Source,
    arguments: Value,
    permit: Permit,
    entry: Entry,
}

impl Session {
    /// Calls a tool the moment that it appears. `frame` is an origin or a frame's number.
    pub async fn call(
        &self,
        name: &str,
        frame: Option<&str>,
        arguments: Value,
        cancel: &CancellationToken,
    ) -> CallRecord {
        let mut record = CallRecord {
            name: name.to_owned(),
            origin: String::new(),
            arguments,
            outcome: Outcome::rejected("The call was cancelled before it started."),
        };
        let prepare = async {
            let _first = self.core.queue.lock().await;
            let looking = self.core.order.read().await;
            let cleared = self.prepare(frame, &mut record).await?;
            // Calls that only read run side by side.
            if cleared.tool.annotations.read_only_hint {
                return Ok((cleared, (None, Some(looking))));
            }
            drop(looking);
            Ok::<_, Error>((cleared, (Some(self.core.order.write().await), None)))
        };
        let (cleared, place) = match cancel.run_until_cancelled(prepare).await {
            Some(Ok(ready)) => ready,
            Some(Err(error)) => {
                record.outcome = Outcome::rejected(error.to_string());
                return record;
            }
            None => return record,
        };

        // A slow call does not hold the others up.
        let tool = cleared.tool.clone();
        let mut running = pin!(self.perform(cleared, cancel));
        record.outcome = tokio::select! {
            biased;
            outcome = &mut running => outcome,
            () = sleep(PATIENCE) => {
                drop(place);
                running.await
            }
        };
        if let Some(id) = record.outcome.call() {
            let waiting = &mut self.state().calls.waiting;
            waiting.insert(id, (tool, record.clone()));
            if waiting.len() > KEPT {
                waiting.pop_first();
            }
        }
        record
    }

    /// Waits for the end of a call that is `awaiting_user`. `cancel` ends the call.
    pub async fn result(&self, id: &str, cancel: &CancellationToken) -> Outcome {
        let Some((id, ..)) = self.waiting(id) else {
            return no_such_call(id);
        };
        let ended = || self.browser().call_result(id, Duration::MAX);
        let outcome = match cancel.run_until_cancelled(ended()).await {
            Some(outcome) => outcome,
            None => {
                self.browser().cancel(id);
                ended().await
            }
        };
        outcome.unwrap_or_else(forgotten)
    }

    /// Submits the form of a waiting call, if the gate lets this caller. If not, the call goes on
    /// waiting, and a note says why.
    pub async fn submit(&self, id: &str, cancel: &CancellationToken) -> Outcome {
        let Some((id, tool, record)) = self.waiting(id) else {
            return no_such_call(id);
        };
        let options = self.call_options(cancel);
        let now = self.browser().resume(id, &options).await;
        let now = now.unwrap_or_else(forgotten);
        if now.status != Status::AwaitingUser || self.dialog(tool.tab).is_some() {
            return now;
        }
        let source = self.source_of_tool(&tool);
        let action = Action::Act(Act {
            source: &source,
            summary: format!("submit the form {}", tool.name),
            dialog: None,
            text: Some(record.arguments.to_string()),
            effect: Effect::Submit(tool.name.clone()),
        });
        let request = Request::fixed("submit", &Value::Null);
        match cancel
            .run_until_cancelled(self.clear(&action, request))
            .await
        {
            Some(Ok((_, mut entry))) => {
                let outcome = self.browser().submit(id, &options).await;
                let outcome = outcome.unwrap_or_else(forgotten);
                entry.finish(outcome.status);
                outcome
            }
            Some(Err(error)) => now.with_note(error.to_string()),
            None => now,
        }
    }

    pub(super) async fn call_tool(&self, call: CallTool, cancel: &CancellationToken) -> Reply {
        let frame = Word::given(&call.frame);
        let record = self
            .call(call.name.trim(), frame, call.arguments, cancel)
            .await;
        self.report(record, cancel).await
    }

    /// `call_result` for a call's own id.
    pub(super) async fn waiting_call_result(&self, id: &str, cancel: &CancellationToken) -> Reply {
        let Some((call, _, mut record)) = self.waiting(id) else {
            return self.bare(&no_such_call(id));
        };
        let options = self.call_options(cancel);
        record.outcome = match self.caller() {
            // There is no window in which a person could press the button.
            Caller::ThrowawayClient => Some(self.submit(id, cancel).await),
            Caller::Client => {
                let ended = self.browser().call_result(call, PATIENCE);
                let ended = cancel.run_until_cancelled(ended).await;
                ended.unwrap_or_else(|| Some(Outcome::awaiting_user(call)))
            }
            _ => self.browser().resume(call, &options).await,
        }
        .unwrap_or_else(forgotten);
        self.report(record, cancel).await
    }

    /// Finds the tool, checks the arguments and asks the gate. Fills in `record` on the way.
    async fn prepare(&self, frame: Option<&str>, record: &mut CallRecord) -> Result<Cleared> {
        let tool = self.resolve(&record.name, frame).await.inspect_err(|_| {
            // The name is the caller's invention, and could be anything.
            self.log_ungated(Request::fixed("call_tool", &Value::Null), Status::Rejected);
        })?;
        let source = self.source_of_tool(&tool);
        record.origin = source.to_string();
        let given = record.arguments.clone();
        let (arguments, invalid) = match tool.check_arguments(given) {
            Ok(arguments) => (arguments, None),
            Err(problems) => (record.arguments.take(), Some(problems)),
        };
        record.arguments = without_passwords(&arguments, &tool);
        let request = Request::call(&tool, &arguments);
        if !source.is_server() {
            // Even the complaint about the arguments is made of the page's words.
            self.clear_reading(&source, request).await?;
            let _ = self.reveal(&source);
        }
        let action = Action::Call(Call {
            source: &source,
            tool: &tool.name,
            description: &tool.description,
            annotations: tool.annotations,
            arguments: &arguments,
            invalid: invalid.as_deref(),
            remembered: self.is_remembered(&source, &tool),
        });
        let (permit, entry) = self.clear(&action, request).await?;
        Ok(Cleared {
            tool,
            source,
            arguments,
            permit,
            entry,
        })
    }

    async fn perform(&self, cleared: Cleared, cancel: &CancellationToken) -> Outcome {
        let Cleared {
            tool,
            source,
            arguments,
            permit,
            mut entry,
        } = cleared;
        self.state().conversation.see(&source);
        let outcome = match (&self.core.options.remote, source.server_name()) {
            (Some(remote), Some(server)) => {
                let stop = cancel.child_token();
                let mut call = remote.call(permit, server, &tool.name, arguments, &stop);
                let timeout = self.core.options.timeout;
                tokio::time::timeout(timeout, &mut call)
                    .await
                    .unwrap_or_else(|_| {
                        stop.cancel();
                        // One more poll lets it tell the server.
                        futures::FutureExt::now_or_never(call);
                        let seconds = timeout.as_secs_f64();
                        Outcome::unknown(format!("The call timed out after {seconds} seconds."))
                    })
            }
            _ => {
                self.note_call(&tool);
                let options = self.call_options(cancel);
                self.browser()
                    .call(permit, &tool, &arguments, &options)
                    .await
            }
        };
        entry.finish(outcome.status);
        if let Some(id) = outcome.call() {
            let browser = self.browser().clone();
            tokio::spawn(async move {
                if let Some(outcome) = browser.call_result(id, Duration::MAX).await {
                    entry.finish(outcome.status);
                }
            });
        }
        outcome
    }

    fn note_call(&self, tool: &Tool) {
        let made = &mut self.state().calls.made;
        if made.len() > KEPT {
            made.retain(|document, _| self.browser().document(*document).is_some());
        }
        let names = made.entry(tool.document).or_default();
        names.insert(tool.name.clone(), tool.clone());
    }

    /// The tools that were called in this document, or in another of its tab and origin.
    pub(super) fn called_at(&self, document: &Document) -> Vec<Tool> {
        let mut documents = self.browser().documents(document.tab);
        documents.retain(|other| other.origin == document.origin);
        let made = &self.state().calls.made;
        let called = documents.iter().filter_map(|other| made.get(&other.id));
        called.flat_map(BTreeMap::values).cloned().collect()
    }

    fn call_options(&self, cancel: &CancellationToken) -> CallOptions {
        CallOptions {
            timeout: self.core.options.timeout,
            patience: None,
            cancel: cancel.clone(),
        }
    }

    pub(super) fn waiting(&self, id: &str) -> Option<(CallId, Tool, CallRecord)> {
        let id = CallId(id.parse().ok()?);
        let (tool, record) = self.state().calls.waiting.get(&id)?.clone();
        Some((id, tool, record))
    }
}

/// Arguments as they may be shown or saved.
pub fn without_passwords(arguments: &Value, tool: &Tool) -> Value {
    let mut shown = arguments.clone();
    if let (Some(members), Some(schema)) = (shown.as_object_mut(), tool.input_schema()) {
        for (name, value) in members {
            if schema["properties"][name]["format"] == "password" {
                *value = "••••••••".into();
            }
        }
    }
    shown
}

fn no_such_call(id: &str) -> Outcome {
    let error = Error::Refused(format!(
        "Nothing waits under the id {:?}. It may be too old.",
        shorten(id, 40)
    ));
    Outcome::rejected(error.to_string())
}

fn forgotten() -> Outcome {
    Outcome::unknown("The call ended too long ago for its outcome to be kept.")
}
