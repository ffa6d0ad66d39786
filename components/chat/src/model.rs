//! An open model, and one step of it.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use genai::chat::{ChatMessage, ContentPart};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::local::Local;
use crate::portable::{alias, portable_schema};
use crate::remote::Remote;
use crate::transcript::estimate_tokens;
use crate::{Choice, Error, Transcript};

/// The context assumed of a server until it says otherwise.
const ASSUMED_CONTEXT: usize = 120_000;

/// A function that a model may call. Any name and any schema will do.
#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// `Null` if it has none.
    pub input_schema: Value,
}

impl Tool {
    pub(crate) fn tokens(&self) -> usize {
        let schema = portable_schema(&self.input_schema).to_string();
        10 + estimate_tokens(self.name.len() + self.description.len() + schema.len())
    }
}

/// A call that a model asked for.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub id: String,
    /// The tool's real name, or what the model wrote if that is no tool's.
    pub name: String,
    /// The tool's place in the list that the step was given.
    pub tool: Option<usize>,
    /// An object, unless the model wrote something else.
    pub arguments: Value,
}

/// Tokens, as the model counted them. `input` includes those read from a cache.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.output += other.output;
    }
}

/// What a model said in one step.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub text: String,
    pub calls: Vec<Call>,
    pub usage: Usage,
    /// The model ran into its output limit.
    pub cut_short: bool,
}

/// News from [`Model::open`].
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    /// Bytes, over all the model's files.
    Downloading {
        done: u64,
        total: u64,
    },
    /// Converting downloaded weights, which takes minutes and happens once.
    Importing,
    Loading,
}

/// News from a step that is under way.
#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Text(String),
    /// The step starts again after `wait`. Its text so far is void.
    Retrying {
        reason: String,
        wait: Duration,
    },
}

/// A step as a backend sees it: every name and schema is portable.
pub(crate) struct Request<'a> {
    pub messages: &'a [ChatMessage],
    pub tools: &'a [Tool],
    pub today: Date,
}

pub(crate) struct Response {
    pub message: ChatMessage,
    pub usage: Usage,
    pub cut_short: bool,
}

pub(crate) type OnDelta<'a> = &'a mut (dyn FnMut(Delta) + Send);

pub(crate) enum Backend {
    Remote(Box<Remote>),
    Local(Box<Local>),
}

/// A model that is ready to answer. Clones share it; a local one's process ends with the last clone.
#[derive(Clone)]
pub struct Model(Arc<Shared>);

struct Shared {
    choice: Choice,
    backend: Backend,
    context: AtomicUsize,
}

impl Model {
    /// Finds the key or, for a local model, downloads it if [`Choice::needs_download`] and starts it.
    /// Dropping the future stops a download, which resumes next time.
    pub async fn open(
        choice: Choice,
        mut on_progress: impl FnMut(Progress) + Send,
    ) -> Result<Self, Error> {
        let (backend, context) = match choice.endpoint() {
            Some(endpoint) => (
                Backend::Remote(Box::new(Remote::open(&choice, endpoint).await?)),
                ASSUMED_CONTEXT,
            ),
            None => {
                let (local, context) = Local::open(&choice.name, &mut on_progress).await?;
                (Backend::Local(Box::new(local)), context)
            }
        };
        Ok(Self::new(choice, backend, context))
    }

    pub(crate) fn new(choice: Choice, backend: Backend, context: usize) -> Self {
        Self(Arc::new(Shared {
            choice,
            backend,
            context: context.into(),
        }))
    }

    pub fn choice(&self) -> &Choice {
        &self.0.choice
    }

    /// The tokens that a request may take, as far as is known.
    pub(crate) fn context(&self) -> usize {
        self.0.context.load(Ordering::Relaxed)
    }

    pub(crate) fn set_context(&self, tokens: usize) {
        self.0.context.store(tokens, Ordering::Relaxed);
    }

    /// Asks for the model's next message, under the agent's own system prompt, and appends it to
    /// the transcript. Where tools share a name, the first keeps it. Dropping the future stops the model.
    pub async fn step(
        &self,
        transcript: &mut Transcript,
        tools: &[Tool],
        today: Date,
        mut on_delta: impl FnMut(Delta) + Send,
    ) -> Result<Step, Error> {
        transcript.address_to(self.0.choice.provider);
        let offered = portable_tools(tools);
        let request = Request {
            messages: transcript.messages(),
            tools: &offered,
            today,
        };
        let Response {
            mut message,
            usage,
            cut_short,
        } = match &self.0.backend {
            Backend::Remote(remote) => remote.step(&request, &mut on_delta).await?,
            Backend::Local(local) => local.step(&request, &mut on_delta).await?,
        };
        let mut calls = Vec::new();
        for part in message.content.iter_mut() {
            let ContentPart::ToolCall(call) = part else {
                continue;
            };
            let tool = offered.iter().position(|tool| tool.name == call.fn_name);
            let name = tool
                .map_or(&call.fn_name, |index| &tools[index].name)
                .clone();
            let arguments = read_arguments(&call.fn_arguments);
            // Providers refuse a history that holds a malformed call, even their own model's.
            call.fn_name = alias(&call.fn_name, |_| false);
            call.fn_arguments = if arguments.is_object() {
                arguments.clone()
            } else {
                json!({})
            };
            calls.push(Call {
                id: call.call_id.clone(),
                name,
                tool,
                arguments,
            });
        }
        let text = message.content.texts().concat();
        if !calls.is_empty() || !text.trim().is_empty() {
            transcript.push(message);
        }
        Ok(Step {
            text,
            calls,
            usage,
            cut_short,
        })
    }
}

fn portable_tools(tools: &[Tool]) -> Vec<Tool> {
    let real: HashSet<&str> = tools.iter().map(|tool| tool.name.as_str()).collect();
    let mut taken = HashSet::new();
    let copy = |tool: &Tool| {
        let name = alias(&tool.name, |name| {
            taken.contains(name) || (name != tool.name && real.contains(name))
        });
        taken.insert(name.clone());
        Tool {
            name,
            description: tool.description.clone(),
            input_schema: portable_schema(&tool.input_schema),
        }
    };
    tools.iter().map(copy).collect()
}

/// Models send arguments as an object, as JSON text, or not at all.
fn read_arguments(sent: &Value) -> Value {
    match sent {
        Value::Null => json!({}),
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| sent.clone()),
        _ => sent.clone(),
    }
}
