//! The agent's loop: the model picks calls, the session runs them, until the model has an answer.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use trimtab_agent::gate;
use trimtab_agent::session::{CallRecord, Reply, Session};
use trimtab_webmcp::{Outcome, Status};

use crate::toolbox::{Route, Toolbox};
use crate::{Call, Delta, Error, Model, Step, Transcript, Usage};

/// The steps in a turn, after which the user is asked whether to go on.
pub const MAX_STEPS: usize = 30;

const NOT_RUN: &str = "Not run: the user stopped the turn.";
const INTERRUPTED: &str =
    "The turn was interrupted, and whether this call ran is unknown. Do not repeat it unasked.";
const NOT_REPEATED: &str = "an earlier call of this tool has an unknown outcome and may have acted; ask the user before calling it again";

/// What happens during a turn, in order.
#[derive(Clone, Debug)]
pub enum Event {
    /// More of the model's words.
    Text(String),
    /// The step starts again after `wait`, and its words so far are void.
    Retrying {
        reason: String,
        wait: Duration,
    },
    /// Something was left out to fit the model, as this sentence says.
    Notice(String),
    /// The model finished a message, at this cost. Its calls follow.
    Stepped(Usage),
    /// `origin` is `None` for the browser's own tools. Calls run one at a time.
    CallStarted {
        name: String,
        origin: Option<String>,
        arguments: Value,
    },
    CallEnded(Box<CallReport>),
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct CallReport {
    pub name: String,
    pub origin: Option<String>,
    pub arguments: Value,
    pub outcome: Outcome,
    /// Includes any wait for the user's approval.
    #[serde(skip)]
    pub elapsed: Duration,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Ending {
    /// The model's last words: an answer, or a question for the user.
    Answered(String),
    Stopped,
    /// [`MAX_STEPS`] were taken. A turn with no message goes on from here.
    StepLimit,
}

/// A chat, which can be saved and restored. Any model can take it up.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Conversation {
    transcript: Transcript,
    origins: gate::Conversation,
    usage: Usage,
    /// The user's last message.
    task: String,
    /// Tools that have had an `unknown` outcome since that message.
    in_doubt: HashSet<String>,
}

impl Conversation {
    /// What the gate knows of this conversation. A restored one's session must be opened with it.
    pub fn origins(&self) -> gate::Conversation {
        self.origins.clone()
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// Takes a turn on the session's current tab. With no `message` it goes on where the last turn
    /// left off, as after the step limit or an error. `stop` ends the model's step, or aborts the
    /// running tool's signal.
    pub async fn turn(
        &mut self,
        model: &Model,
        session: &Session,
        message: Option<&str>,
        stop: &CancellationToken,
        mut on_event: impl FnMut(Event) + Send,
    ) -> Result<Ending, Error> {
        self.transcript.close_open_calls(INTERRUPTED);
        stop.run_until_cancelled(session.wait_for_page()).await;
        session.begin_turn(message.unwrap_or_default());
        if let Some(message) = message {
            self.task = message.into();
            self.in_doubt.clear();
            self.transcript.push_user_at(&session.situation(), message);
        }
        let mut turn = Turn {
            conversation: self,
            model,
            session,
            stop,
            on_event: &mut on_event,
        };
        let ending = turn.run().await;
        session.end_turn();
        self.origins = session.conversation();
        ending
    }
}

struct Turn<'a> {
    conversation: &'a mut Conversation,
    model: &'a Model,
    session: &'a Session,
    stop: &'a CancellationToken,
    on_event: &'a mut (dyn FnMut(Event) + Send),
}

impl Turn<'_> {
    async fn run(&mut self) -> Result<Ending, Error> {
        let stop = self.stop;
        for _ in 0..MAX_STEPS {
            let Some(thought) = stop.run_until_cancelled(self.think()).await else {
                return Ok(Ending::Stopped);
            };
            let (step, toolbox) = thought?;
            self.conversation.usage += step.usage;
            (self.on_event)(Event::Stepped(step.usage));
            if step.cut_short {
                self.notice("The model reached its limit for one message.");
            }
            if step.calls.is_empty() {
                if step.text.trim().is_empty() {
                    self.notice("The model ended its turn without a word.");
                }
                return Ok(Ending::Answered(step.text.trim().into()));
            }
            self.run_calls(&step.calls, &toolbox).await;
        }
        Ok(if stop.is_cancelled() {
            Ending::Stopped
        } else {
            Ending::StepLimit
        })
    }

    /// One step of the model, on the tools that the page has now and as much history as fits.
    async fn think(&mut self) -> Result<(Step, Toolbox), Error> {
        let offered = self.session.offered().await;
        // What the model is about to see must be on record even if this turn never ends.
        self.conversation.origins = self.session.conversation();
        let context = self.model.context();
        let mut overflow: Option<(usize, Error)> = None;
        loop {
            let toolbox = Toolbox::new(
                &offered,
                self.model,
                &self.conversation.task,
                &self.conversation.transcript,
            );
            let room = self.model.context().saturating_sub(toolbox.tokens());
            if self.conversation.transcript.trim(room) {
                self.notice("Part of the conversation was left out to fit the model's context.");
            }
            let transcript = &mut self.conversation.transcript;
            let size = toolbox.tokens() + transcript.tokens();
            if let Some((_, error)) = overflow.take().filter(|&(refused, _)| size >= refused) {
                // Shrinking did not help, and the user may now give the server more room.
                self.model.set_context(context);
                return Err(error);
            }
            let on_delta = |delta| {
                (self.on_event)(match delta {
                    Delta::Text(text) => Event::Text(text),
                    Delta::Retrying { reason, wait } => Event::Retrying { reason, wait },
                });
            };
            let today = jiff::ZonedDateTime::now().date();
            let error = match self
                .model
                .step(transcript, toolbox.tools(), today, on_delta)
                .await
            {
                Ok(step) => return Ok((step, toolbox)),
                Err(error) => error,
            };
            match error {
                Error::ContextFull(_) => {
                    self.model
                        .set_context(size.min(self.model.context()) * 3 / 4);
                    overflow = Some((size, error.clone()));
                }
                // A model that cannot see would otherwise refuse every later turn too.
                Error::Refused(_) if transcript.remove_images() => {
                    self.notice("The model refused an image, so images were left out.")
                }
                _ => return Err(error),
            }
            (self.on_event)(Event::Retrying {
                reason: error.to_string(),
                wait: Duration::ZERO,
            });
        }
    }

    async fn run_calls(&mut self, calls: &[Call], toolbox: &Toolbox) {
        let mut images = Vec::new();
        for call in calls {
            if self.stop.is_cancelled() {
                self.conversation.transcript.push_result(call, NOT_RUN);
                continue;
            }
            let reply = self.run_call(toolbox.route(call)).await;
            self.conversation.origins = self.session.conversation();
            self.conversation.transcript.push_result(call, &reply.text);
            images.extend(reply.images);
        }
        for image in images {
            self.conversation
                .transcript
                .push_image(&image.mime_type, &image.data);
        }
    }

    async fn run_call(&mut self, route: Route) -> Reply {
        let Route {
            agent_tool,
            agent_arguments,
            name,
            origin,
            arguments,
        } = route;
        (self.on_event)(Event::CallStarted {
            name: name.clone(),
            origin: origin.clone(),
            arguments: arguments.clone(),
        });
        let started = Instant::now();
        let reply = if agent_tool == "call_tool" && self.conversation.in_doubt.contains(&name) {
            let refusal = json!(Outcome::rejected(NOT_REPEATED));
            Reply {
                text: refusal.to_string(),
                structured: Some(refusal),
                ..Reply::default()
            }
        } else {
            self.session
                .run(agent_tool, agent_arguments, self.stop)
                .await
        };
        let mut report = CallReport::of(name, arguments, &reply, started.elapsed());
        report.origin = report.origin.or(origin);
        if report.outcome.status == Status::Unknown {
            self.conversation.in_doubt.insert(report.name.clone());
        }
        (self.on_event)(Event::CallEnded(Box::new(report)));
        reply
    }

    fn notice(&mut self, text: &str) {
        (self.on_event)(Event::Notice(text.into()));
    }
}

impl CallReport {
    /// What a reply to an agent tool says of the call. A page tool's own record comes first.
    pub fn of(name: String, arguments: Value, reply: &Reply, elapsed: Duration) -> Self {
        if let Some(CallRecord {
            name,
            origin,
            arguments,
            outcome,
        }) = reply.call.clone()
        {
            let origin = Some(origin).filter(|origin| !origin.is_empty());
            return Self {
                name,
                origin,
                arguments,
                outcome,
                elapsed,
            };
        }
        let outcome = match (&reply.structured, reply.status) {
            (Some(fields), _) if let Ok(outcome) = Outcome::deserialize(fields) => outcome,
            (_, Some(status)) => Outcome {
                error: Some(reply.text.clone()),
                ..Outcome::new(status)
            },
            _ => Outcome::completed(Some(reply.text.as_str().into())),
        };
        Self {
            name,
            origin: None,
            arguments,
            outcome,
            elapsed,
        }
    }
}
