//! Agents' calls: their deadlines, and the outcomes of those that had to wait.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use trimtab_protocol::page::Query;
use trimtab_protocol::{CallId, TabId};
use trimtab_webmcp::{Event, Outcome, Tool, clip};

use super::Browser;
use super::state::State;
use crate::engine::{Dialog, DialogKind};
use crate::gate::Permit;

/// How many final outcomes are kept for calls whose id was given out.
const KEPT_OUTCOMES: usize = 64;
/// Stands in for longer times, which an `Instant` might not hold.
const FOREVER: Duration = Duration::from_secs(365 * 24 * 60 * 60);

#[derive(Clone, Debug)]
pub struct CallOptions {
    /// After this the tool's signal aborts and the outcome is `unknown`. It starts again after
    /// each wait for a person.
    pub timeout: Duration,
    /// After this the outcome is `running`, and the call goes on.
    pub patience: Option<Duration>,
    /// Ends the call, as dropping its future does.
    pub cancel: CancellationToken,
}

impl Default for CallOptions {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(120),
            patience: None,
            cancel: CancellationToken::new(),
        }
    }
}

#[derive(Default)]
pub(super) struct Calls {
    records: HashMap<CallId, Record>,
    /// Ended calls whose id was given out, oldest first.
    kept: VecDeque<CallId>,
}

struct Record {
    tool: Tool,
    stage: Stage,
    timeout: Duration,
    deadline: Instant,
    id_given_out: bool,
    changed: Arc<Notify>,
}

#[derive(Clone)]
enum Stage {
    Running,
    FormWaits,
    Ended(Arc<Outcome>),
}

impl Record {
    fn enter(&mut self, stage: Stage) {
        self.stage = stage;
        self.deadline = after(self.timeout);
        self.changed.notify_waiters();
    }
}

impl Calls {
    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    pub fn observe(&mut self, event: &Event) {
        let (id, stage) = match event {
            Event::CallWaiting(call) => (call.id, Stage::FormWaits),
            Event::CallEnded { call, outcome, .. } => (call.id, Stage::Ended(outcome.clone())),
            _ => return,
        };
        if let Some(record) = self.records.get_mut(&id) {
            record.enter(stage);
            if record.id_given_out {
                self.keep_if_ended(id);
            }
        }
    }

    pub fn dialog_changed(&mut self, tab: TabId) {
        for record in self.records.values_mut().filter(|r| r.tool.tab == tab) {
            record.enter(record.stage.clone());
        }
    }

    /// Notes that the first to wait for a call has stopped, and whether it gave the id to anyone.
    fn release(&mut self, id: CallId, id_given_out: bool) {
        match self.records.get_mut(&id) {
            Some(record) if id_given_out => {
                record.id_given_out = true;
                self.keep_if_ended(id);
            }
            _ => drop(self.records.remove(&id)),
        }
    }

    fn keep_if_ended(&mut self, id: CallId) {
        if matches!(self.records[&id].stage, Stage::Ended(_)) {
            self.kept.push_back(id);
        }
        if self.kept.len() > KEPT_OUTCOMES
            && let Some(oldest) = self.kept.pop_front()
        {
            self.records.remove(&oldest);
        }
    }
}

/// What a wait for a call does when the call needs a person.
#[derive(Clone, Copy, PartialEq)]
enum ForPerson {
    Return,
    Wait,
}

/// Ends a call unless its id was given out.
struct FirstWait<'a> {
    browser: &'a Browser,
    id: CallId,
    id_given_out: bool,
}

impl Drop for FirstWait<'_> {
    fn drop(&mut self) {
        self.browser.update(|state| {
            if !self.id_given_out {
                state.broker.cancel(self.id, CANCELLED);
            }
            state.calls.release(self.id, self.id_given_out);
        });
    }
}

const CANCELLED: &str = "The call was cancelled.";

impl Browser {
    /// Runs exactly this definition in exactly this document, with `arguments` that
    /// [`Tool::check_arguments`] returned. The page is sent the call when the future is first polled.
    pub(crate) async fn call(
        &self,
        _permit: Permit,
        tool: &Tool,
        arguments: &Value,
        options: &CallOptions,
    ) -> Outcome {
        self.set_awake(tool.tab, true);
        let id = match self.update(|state| start(state, tool, arguments, options.timeout)) {
            Ok(id) => id,
            Err(reason) => return Outcome::rejected(reason),
        };
        let mut wait = FirstWait {
            browser: self,
            id,
            id_given_out: false,
        };
        let outcome = self.follow(id, ForPerson::Return, options).await;
        let outcome = outcome.expect("a call is on record until its first wait ends");
        wait.id_given_out = !outcome.status.is_final();
        outcome
    }

    /// Submits the form of a waiting call as its button would, then waits as a call does. `None` if
    /// the id is unknown.
    pub(crate) async fn submit(&self, id: CallId, options: &CallOptions) -> Option<Outcome> {
        self.update(|state| {
            if let Some(record) = state.calls.records.get_mut(&id)
                && state.broker.submit(id)
            {
                record.timeout = options.timeout;
                record.enter(Stage::Running);
            }
        });
        self.follow(id, ForPerson::Return, options).await
    }

    /// The final outcome of a call that was `awaiting_user` or `running`, or how it stands after
    /// `patience`. `None` if the id is unknown. Dropping the future leaves the call alone.
    pub async fn call_result(&self, id: CallId, patience: Duration) -> Option<Outcome> {
        let options = CallOptions {
            patience: Some(patience),
            ..CallOptions::default()
        };
        self.follow(id, ForPerson::Wait, &options).await
    }

    /// Waits again as a call does: until it ends or needs a person. `None` if the id is unknown.
    pub async fn resume(&self, id: CallId, options: &CallOptions) -> Option<Outcome> {
        self.follow(id, ForPerson::Return, options).await
    }

    /// Ends an agent's call, and aborts its tool's signal. Nothing happens if it has ended.
    pub fn cancel(&self, id: CallId) {
        self.update(|state| state.broker.cancel(id, CANCELLED));
    }

    /// Agents' calls in a tab that have not ended, oldest first.
    pub fn open_calls(&self, tab: TabId) -> Vec<(CallId, Tool)> {
        let mut open: Vec<_> = self.read(|state| {
            let is_open = |r: &Record| r.tool.tab == tab && !matches!(r.stage, Stage::Ended(_));
            let open = state.calls.records.iter().filter(|(_, r)| is_open(r));
            open.map(|(id, r)| (*id, r.tool.clone())).collect()
        });
        open.sort_unstable_by_key(|(id, _)| *id);
        open
    }

    async fn follow(
        &self,
        id: CallId,
        person: ForPerson,
        options: &CallOptions,
    ) -> Option<Outcome> {
        let give_up = after(options.patience.unwrap_or(FOREVER));
        let (tool, changed) = self.read(|state| {
            let record = state.calls.records.get(&id)?;
            Some((record.tool.clone(), record.changed.clone()))
        })?;
        loop {
            let changed = changed.notified();
            let (stage, deadline, dialog, notes) = self.read(|state| {
                let record = state.calls.records.get(&id)?;
                let dialog = state.tabs.get(&tool.tab).and_then(|tab| tab.dialog.clone());
                Some((
                    record.stage.clone(),
                    record.deadline,
                    dialog,
                    state.broker.notes(id).to_vec(),
                ))
            })?;
            let waiting = || Outcome {
                notes,
                ..Outcome::awaiting_user(id)
            };
            let awaiting = match (stage, dialog) {
                (Stage::Ended(outcome), _) => return Some(checked(&tool, outcome)),
                (_, Some(dialog)) => Some(waiting().with_note(describe(&dialog))),
                (Stage::FormWaits, None) => Some(waiting()),
                (Stage::Running, None) => None,
            };
            if awaiting.is_some() && person == ForPerson::Return {
                return awaiting;
            }
            tokio::select! {
                biased;
                () = changed => {}
                () = options.cancel.cancelled() => self.cancel(id),
                () = sleep_until(deadline), if awaiting.is_none() => self.expire(id),
                () = sleep_until(give_up), if options.patience.is_some() => {
                    return awaiting.or_else(|| Some(Outcome::running(id)));
                }
            }
        }
    }

    fn expire(&self, id: CallId) {
        self.update(|state| {
            let record = state.calls.records.get(&id)?;
            let (tool, seconds) = (record.tool.clone(), record.timeout.as_secs_f64());
            let reason = format!("The call timed out after {seconds} seconds.");
            state.broker.cancel(id, &reason);
            state.tabs.get_mut(&tool.tab)?.probe =
                state.probe(tool.document, Query::Focused, oneshot::channel().0);
            Some(())
        });
    }
}

fn start(
    state: &mut State,
    tool: &Tool,
    arguments: &Value,
    timeout: Duration,
) -> Result<CallId, String> {
    if let Some(obstacle) = state.obstacle(tool.tab) {
        return Err(obstacle.to_string());
    }
    let id = state.broker.call(tool, arguments)?;
    let record = Record {
        tool: tool.clone(),
        stage: Stage::Running,
        timeout,
        deadline: after(timeout),
        id_given_out: false,
        changed: Arc::default(),
    };
    state.calls.records.insert(id, record);
    Ok(id)
}

/// Done outside the lock, since the page chose both the schema and the value.
fn checked(tool: &Tool, outcome: Arc<Outcome>) -> Outcome {
    let mut outcome = Arc::unwrap_or_clone(outcome);
    outcome.notes.extend(tool.output_mismatch(&outcome));
    outcome
}

fn describe(dialog: &Dialog) -> String {
    let kind = match dialog.kind {
        DialogKind::Alert => "an alert",
        DialogKind::Confirm => "a confirm",
        DialogKind::Prompt => "a prompt",
        DialogKind::BeforeUnload => "a beforeunload",
    };
    let message = clip(&dialog.message, 1_000);
    format!("The page opened {kind} dialog, which waits for an answer: {message}")
}

fn after(duration: Duration) -> Instant {
    Instant::now() + duration.min(FOREVER)
}
