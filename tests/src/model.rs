//! A model that follows a script, served as OpenAI-compatible chat completions.

use std::sync::{Arc, Mutex};

use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::Site;

/// What the model does in one step.
#[derive(Clone, Debug)]
pub enum Say {
    Text(String),
    /// Names, as the model was given them, and arguments. A string is sent as the raw argument text.
    Calls(Vec<(String, Value)>),
    /// An HTTP error with this message.
    Error(u16, String),
    /// Never answers.
    Nothing,
}

impl Say {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn call(name: impl Into<String>, arguments: Value) -> Self {
        Self::Calls(vec![(name.into(), arguments)])
    }
}

/// A request that the model received.
#[derive(Clone, Debug)]
pub struct Asked {
    pub headers: HeaderMap,
    pub body: Value,
}

impl Asked {
    /// How many messages the model has written in this conversation.
    pub fn step(&self) -> usize {
        self.contents("assistant").len()
    }

    /// The functions on offer: `{name, description, parameters}`.
    pub fn tools(&self) -> Vec<&Value> {
        let tools = self.body["tools"].as_array().into_iter().flatten();
        tools.map(|tool| &tool["function"]).collect()
    }

    /// What the model was told of its calls, in order.
    pub fn results(&self) -> Vec<&str> {
        self.contents("tool")
    }

    /// The text of each message in this role.
    pub fn contents(&self, role: &str) -> Vec<&str> {
        let messages = self.body["messages"].as_array().into_iter().flatten();
        let in_role = messages.filter(|message| message["role"] == role);
        in_role
            .map(|message| message["content"].as_str().unwrap_or_default())
            .collect()
    }

    /// Whether `text` is anywhere in the request.
    pub fn mentions(&self, text: &str) -> bool {
        let quoted = json!(text).to_string();
        self.body.to_string().contains(&quoted[1..quoted.len() - 1])
    }
}

pub struct ScriptedModel {
    site: Site,
    requests: Arc<Mutex<Vec<Asked>>>,
}

impl ScriptedModel {
    /// Takes these steps in each conversation, and after them says "Done.".
    pub fn new(script: impl IntoIterator<Item = Say>) -> Self {
        let script: Vec<Say> = script.into_iter().collect();
        Self::with(move |asked| {
            script
                .get(asked.step())
                .cloned()
                .unwrap_or(Say::text("Done."))
        })
    }

    /// Decides each step from the request.
    pub fn with(decide: impl Fn(&Asked) -> Say + Send + Sync + 'static) -> Self {
        Self::serve(true, decide)
    }

    /// Like [`Self::with`], but answers in one piece even when asked to stream.
    pub fn unstreamed(decide: impl Fn(&Asked) -> Say + Send + Sync + 'static) -> Self {
        Self::serve(false, decide)
    }

    fn serve(streams: bool, decide: impl Fn(&Asked) -> Say + Send + Sync + 'static) -> Self {
        let requests = Arc::<Mutex<Vec<Asked>>>::default();
        let (log, decide) = (requests.clone(), Arc::new(decide));
        let answer = move |headers: HeaderMap, Json(body): Json<Value>| async move {
            let asked = Asked { headers, body };
            log.lock().unwrap().push(asked.clone());
            respond(
                decide(&asked),
                asked.step(),
                streams && asked.body["stream"] == true,
            )
            .await
        };
        let router = Router::new().route("/chat/completions", post(answer));
        Self {
            site: Site::new(router.layer(DefaultBodyLimit::disable())),
            requests,
        }
    }

    pub fn base_url(&self) -> String {
        self.site.url("/")
    }

    /// The options that choose this model.
    pub fn args(&self) -> [String; 4] {
        ["--model", "openai:scripted", "--base-url", &self.base_url()].map(Into::into)
    }

    pub fn requests(&self) -> Vec<Asked> {
        self.requests.lock().unwrap().clone()
    }
}

async fn respond(say: Say, step: usize, stream: bool) -> Response {
    let (message, finish) = match say {
        Say::Text(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Say::Calls(calls) => {
            let call = |(index, (name, arguments)): (usize, (String, Value))| {
                let text = arguments
                    .as_str()
                    .map_or_else(|| arguments.to_string(), Into::into);
                json!({"index": index, "id": format!("call_{step}_{index}"), "type": "function", "function": {"name": name, "arguments": text}})
            };
            let calls: Vec<Value> = calls.into_iter().enumerate().map(call).collect();
            (
                json!({"role": "assistant", "content": null, "tool_calls": calls}),
                "tool_calls",
            )
        }
        Say::Error(status, message) => {
            let body = Json(json!({"error": {"message": message}}));
            return (
                StatusCode::from_u16(status).unwrap(),
                [("retry-after", "0")],
                body,
            )
                .into_response();
        }
        Say::Nothing => return std::future::pending().await,
    };
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110});
    if !stream {
        let choice = json!({"index": 0, "message": message, "finish_reason": finish});
        return Json(json!({"object": "chat.completion", "model": "scripted", "choices": [choice], "usage": usage})).into_response();
    }
    let deltas = match message["content"].as_str() {
        Some(text) => text
            .split_inclusive(' ')
            .map(|word| json!({"content": word}))
            .collect(),
        None => vec![message],
    };
    let chunks = deltas
        .into_iter()
        .map(|delta| json!({"choices": [{"index": 0, "delta": delta}]}))
        .chain([
            json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}),
            json!({"choices": [], "usage": usage}),
        ]);
    let events: String = chunks.map(|chunk| format!("data: {chunk}\n\n")).collect();
    (
        [("content-type", "text/event-stream")],
        events + "data: [DONE]\n\n",
    )
        .into_response()
}
