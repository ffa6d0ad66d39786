//! Starting calls, for agents and for pages, and following their progress.

use std::sync::Arc;

use serde_json::Value;
use trimtab_protocol::form::Fill;
use trimtab_protocol::{
    CallId, DocumentId, ErrorName, FrameId, Input, MAX_VALUE_BYTES, Notice, Progress, RequestId,
    Target, ToDocument,
};

use super::Broker;
use super::arrival::Following;
use super::ending::{Ending, error};
use super::registry::is_exposed;
use crate::{Call, Caller, Event, Tool, ToolData, forms, parse_json};

/// How often a call is sent again to a page that keeps registering its tool anew.
const MAX_ATTEMPTS: u32 = 100;
const MAX_NOTES: usize = 20;

const TOOL_GONE: &str = "The tool is no longer registered.";
const TOOL_CHANGED: &str = "The tool's definition has changed. List the tools again.";

/// A call that has not ended. Its id is the broker's counter at its start.
pub(super) struct Run {
    pub call: Arc<Call>,
    pub stage: Stage,
    /// The registration, and for a form the snapshot, that was last sent for.
    attempted: Tool,
    attempts: u32,
    /// A calling page's number for the call.
    pub request: Option<RequestId>,
    /// The top document and its URL at the start.
    pub page: Option<(DocumentId, String)>,
    /// The frame, the owner's or the top one, that began to load during an agent's call.
    pub navigating: Option<FrameId>,
    pub notes: Vec<String>,
}

pub(super) enum Stage {
    Running,
    /// The form waits for a person.
    Waiting,
    /// The owner has done its part, and a frame's next document is awaited.
    Following(Box<Following>),
}

impl Broker {
    /// Starts an agent's call of this definition in this document, under whichever registration has
    /// it by now, or says why not. The arguments have passed [`Tool::check_arguments`].
    pub fn call(&mut self, tool: &Tool, arguments: &Value) -> Result<CallId, String> {
        let owner = self
            .documents
            .get(&tool.document)
            .filter(|d| d.takes_part());
        let owner = owner.ok_or("The tool's page has been replaced.")?;
        // A missing tool may be half way through registering anew. The document will say.
        let current = owner.tools.named(&tool.name).unwrap_or(tool).clone();
        if current != *tool {
            return Err(TOOL_CHANGED.into());
        }
        let json = arguments.to_string();
        let input = input_for(&current, &json, true)?;
        let id = self.start(current, Caller::Agent, None, json);
        self.agent_calls.insert(id);
        self.invoke(id, input);
        Ok(id)
    }

    /// Submits the form of an agent's call. False unless that was waiting.
    pub fn submit(&mut self, id: CallId) -> bool {
        let waiting = |run: &&mut Run| run.request.is_none() && matches!(run.stage, Stage::Waiting);
        let Some(run) = self.runs.get_mut(&id).filter(waiting) else {
            return false;
        };
        run.stage = Stage::Running;
        let owner = run.call.tool.document;
        self.send(owner, ToDocument::Submit(id));
        true
    }

    pub(super) fn execute(
        &mut self,
        id: DocumentId,
        request: RequestId,
        target: &Target,
        json: String,
    ) {
        if self.documents[&id].requests.contains_key(&request) {
            return;
        }
        let found = self.resolve(id, target).and_then(|tool| {
            let input = self
                .page_input(&tool, &json)
                .map_err(|m| (ErrorName::Data, m))?;
            Ok((tool, input))
        });
        match found {
            Ok((tool, input)) => {
                let origin = self.documents[&id].info.origin.clone();
                let caller = Caller::Page {
                    document: id,
                    origin,
                };
                let call = self.start(tool, caller, Some(request), json);
                self.state_mut(id).requests.insert(request, call);
                self.invoke(call, input);
            }
            Err((name, message)) => {
                let result = Err(error(name, message));
                self.send(id, ToDocument::Executed { request, result });
            }
        }
    }

    /// The tool that a page means, if it may run it.
    fn resolve(&self, id: DocumentId, target: &Target) -> Result<Tool, (ErrorName, String)> {
        let refuse = |name, message: &str| Err((name, message.to_owned()));
        let caller = &self.documents[&id];
        if !caller.shown {
            return refuse(ErrorName::InvalidState, "The document is not fully active.");
        }
        if !caller.takes_part() {
            return refuse(ErrorName::NotAllowed, "The document may not use tools.");
        }
        let tab = caller.info.tab;
        let owner = match target {
            Target::Registration(document, _) => Some(*document),
            Target::Named { frame, .. } => self.shown_at(tab, *frame),
        };
        let Some(owner) = owner
            .and_then(|id| self.shown(id))
            .filter(|o| o.info.tab == tab)
        else {
            return refuse(
                ErrorName::InvalidState,
                "The tool's document is not active in this tab.",
            );
        };
        let tool = match target {
            Target::Registration(_, registration) => owner.tools.get(*registration),
            Target::Named { origin, name, .. } => {
                owner.tools.named(name).filter(|t| t.origin == *origin)
            }
        };
        match tool {
            Some(tool) if owner.takes_part() && is_exposed(tool, &caller.info.origin) => {
                Ok(tool.clone())
            }
            _ => refuse(ErrorName::NotFound, TOOL_GONE),
        }
    }

    /// A form hears of a page's call even when it cannot take the input.
    fn page_input(&mut self, tool: &Tool, json: &str) -> Result<Input, String> {
        if !json.starts_with(['{', '[']) {
            return Err("The input is not a JSON object.".into());
        }
        input_for(tool, json, false).inspect_err(|_| {
            if tool.form.is_some() {
                let message = ToDocument::Invoke {
                    call: CallId(self.tick()),
                    registration: tool.registration,
                    input: Input::Fill(Fill {
                        announce_only: true,
                        ..Fill::default()
                    }),
                };
                self.send(tool.document, message);
            }
        })
    }

    fn start(
        &mut self,
        tool: Tool,
        caller: Caller,
        request: Option<RequestId>,
        input: String,
    ) -> CallId {
        let id = CallId(self.tick());
        self.state_mut(tool.document).calls.insert(id);
        let run = Run {
            page: self.page_of(tool.tab),
            attempted: tool.clone(),
            attempts: 0,
            stage: Stage::Running,
            request,
            navigating: None,
            notes: Vec::new(),
            call: Arc::new(Call {
                id,
                tool,
                caller,
                input,
            }),
        };
        self.emit(Event::CallStarted(run.call.clone()));
        self.runs.insert(id, run);
        id
    }

    fn invoke(&mut self, call: CallId, input: Input) {
        let tool = &self.runs[&call].attempted;
        let message = ToDocument::Invoke {
            call,
            registration: tool.registration,
            input,
        };
        self.send(tool.document, message);
    }

    pub(super) fn progress(&mut self, owner: DocumentId, id: CallId, progress: Progress) {
        if !self.documents[&owner].calls.contains(&id) {
            return;
        }
        let run = self.run_mut(id);
        let by_agent = run.request.is_none();
        let ending = match progress {
            Progress::Stale => return self.retry(id),
            Progress::AwaitingUser => {
                run.stage = Stage::Waiting;
                let event = Event::CallWaiting(run.call.clone());
                return self.emit(event);
            }
            Progress::Submitted { frame: Some(frame) } if by_agent => {
                return self.follow(id, frame, None);
            }
            Progress::Submitted { frame } => Ending::submitted(frame.is_some()),
            Progress::Returned(value) => Ending::returned(value),
            Progress::Prevented => Ending::prevented(),
            Progress::Refused(reason) => Ending::refused(ErrorName::Operation, reason),
            Progress::Threw { message, stack } => Ending::threw(&message, stack),
            Progress::Undeliverable(reason) => Ending::undeliverable(&reason),
            Progress::Dropped { reason, submitted } => Ending::dropped(reason, submitted),
        };
        match run.navigating {
            Some(frame) if ending.outcome.error.is_none() => {
                self.follow(id, frame, Some(ending.outcome))
            }
            _ => self.end(id, ending),
        }
    }

    /// Nothing ran. An agent's call is bound to a definition, and a page's to a registration.
    fn retry(&mut self, id: CallId) {
        let run = &self.runs[&id];
        let (old, by_agent) = (&run.attempted, run.request.is_none());
        let owner = &self.documents[&old.document];
        let current = match by_agent {
            true => owner.tools.named(&old.name),
            false => owner
                .tools
                .get(old.registration)
                .filter(|tool| tool.form.is_some()),
        };
        let gone = |reason: &str| Err((ErrorName::NotFound, reason.to_owned()));
        let attempt = match current.filter(|_| owner.takes_part()) {
            None => gone(TOOL_GONE),
            Some(tool) if by_agent && tool != old => gone(TOOL_CHANGED),
            Some(_) if run.attempts == MAX_ATTEMPTS => gone("The page keeps replacing the tool."),
            Some(tool) => input_for(tool, &run.call.input, by_agent)
                .map(|input| (tool.clone(), input))
                .map_err(|reason| (ErrorName::Data, reason)),
        };
        match attempt {
            Ok((tool, input)) => {
                let run = self.run_mut(id);
                run.attempted = tool;
                run.attempts += 1;
                self.invoke(id, input);
            }
            Err((name, reason)) => self.end(id, Ending::refused(name, reason)),
        }
    }

    /// Ends the calls that wait on a form whose definition is changing. An agent's goes on waiting
    /// if only controls change: forms do that as they are filled in, and the person sees them.
    pub(super) fn form_changed(&mut self, old: &Tool, new: &ToolData) {
        let same_purpose = (&old.name, &old.description, old.autosubmit)
            == (&new.name, &new.description, new.autosubmit);
        let ends = |run: &Run| {
            run.attempted.registration == old.registration
                && matches!(run.stage, Stage::Waiting)
                && (run.request.is_some() || !same_purpose)
        };
        let calls = self.documents[&old.document].calls.iter().copied();
        for id in calls.filter(|id| ends(&self.runs[id])).collect::<Vec<_>>() {
            let reason = "The form changed while the call was waiting.";
            self.interrupt(id, Ending::unseen(reason));
        }
    }

    /// Adds a notice to the outcomes of the agents' calls that it concerns.
    pub(super) fn note_in_calls(&mut self, document: DocumentId, notice: &Notice) {
        let (note, only) = match notice {
            Notice::PopupBlocked { url } => (format!("A popup was blocked: {url}"), None),
            Notice::ValueReverted { call, parameter } => {
                let note = format!("The page put back the value of {parameter:?}.");
                (note, Some(*call))
            }
            _ => return,
        };
        for id in self.agent_calls_where(|run| run.call.tool.document == document) {
            let notes = &mut self.run_mut(id).notes;
            if only.is_none_or(|only| only == id)
                && notes.len() < MAX_NOTES
                && !notes.contains(&note)
            {
                notes.push(note.clone());
            }
        }
    }

    pub(super) fn agent_calls_where(&self, wanted: impl Fn(&Run) -> bool) -> Vec<CallId> {
        let calls = self.agent_calls.iter().copied();
        calls.filter(|id| wanted(&self.runs[id])).collect()
    }

    pub(super) fn run_mut(&mut self, id: CallId) -> &mut Run {
        let run = self.runs.get_mut(&id);
        run.expect("the caller has looked the call up")
    }
}

fn input_for(tool: &Tool, json: &str, by_agent: bool) -> Result<Input, String> {
    if json.len() > MAX_VALUE_BYTES {
        return Err("The arguments are over the limit of 16 MB.".into());
    }
    let Some(form) = &tool.form else {
        return Ok(Input::Json(json.to_owned()));
    };
    let arguments =
        parse_json(json).map_err(|error| format!("The input cannot be read: {error}."))?;
    forms::plan(form, &arguments, by_agent).map(Input::Fill)
}
