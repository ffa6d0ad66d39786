//! The one answer that every call by an agent gets.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use trimtab_protocol::CallId;

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The tool ran.
    Completed,
    /// The tool ran and failed.
    Failed,
    /// The tool did not run.
    Rejected,
    /// A form is filled, or a dialog is open, and a person must act.
    AwaitingUser,
    /// The tool is still going.
    Running,
    /// The tool started and its end was not seen. It may have acted, so it is never retried.
    Unknown,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Rejected => "rejected",
            Self::AwaitingUser => "awaiting_user",
            Self::Running => "running",
            Self::Unknown => "unknown",
        }
    }

    /// The command line's exit code. A command that ends while its tool runs never sees the end.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Completed => 0,
            Self::Failed => 1,
            Self::Rejected => 3,
            Self::AwaitingUser => 4,
            Self::Running | Self::Unknown => 5,
        }
    }

    /// MCP's `isError`.
    pub fn is_error(self) -> bool {
        matches!(self, Self::Failed | Self::Rejected | Self::Unknown)
    }

    /// Whether no other outcome will follow.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::AwaitingUser | Self::Running)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

/// How a call went. Every text in it may come from the page, notes included.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Outcome {
    pub status: Status,
    /// The tool's value. `None` is nothing, which is not `null`.
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    pub result: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The tab's new address, if the call changed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// What fetches the final outcome: see [`Outcome::call`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// What an MCP-shaped result said beside its `structuredContent`, unless it only repeated it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// What else the browser saw, in sentences: a blocked popup, a value that the page put back, a
    /// result that breaks its schema, an open dialog.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The tool has `untrustedContentHint`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub untrusted: bool,
}

/// An image of an MCP-shaped result, as the page gave it. Nothing has decoded it.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    pub mime_type: String,
    /// Base64.
    pub data: String,
}

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl Outcome {
    pub fn new(status: Status) -> Self {
        Self {
            status,
            result: None,
            error: None,
            url: None,
            id: None,
            text: None,
            notes: Vec::new(),
            images: Vec::new(),
            untrusted: false,
        }
    }

    pub fn completed(result: Option<Value>) -> Self {
        Self {
            result,
            ..Self::new(Status::Completed)
        }
    }

    pub fn failed(error: impl Into<String>) -> Self {
        Self::error(Status::Failed, error.into())
    }

    pub fn rejected(error: impl Into<String>) -> Self {
        Self::error(Status::Rejected, error.into())
    }

    pub fn unknown(error: impl Into<String>) -> Self {
        Self::error(Status::Unknown, error.into())
    }

    pub fn awaiting_user(call: CallId) -> Self {
        Self::unfinished(Status::AwaitingUser, call)
    }

    pub fn running(call: CallId) -> Self {
        Self::unfinished(Status::Running, call)
    }

    fn error(status: Status, error: String) -> Self {
        Self {
            error: Some(error),
            ..Self::new(status)
        }
    }

    fn unfinished(status: Status, call: CallId) -> Self {
        Self {
            id: Some(call.0.to_string()),
            ..Self::new(status)
        }
    }

    #[must_use]
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// The call that `id` names.
    pub fn call(&self) -> Option<CallId> {
        self.id.as_ref()?.parse().ok().map(CallId)
    }

    /// The outcome of a tool that returned `value`, unwrapped if it is shaped like an MCP result.
    pub fn returned(value: Value) -> Self {
        match value {
            Value::Object(object) if is_mcp_result(&object) => Self::unwrapped(object),
            value if value["isError"] == true => Self::failed(value.to_string()),
            value => Self::completed(Some(value)),
        }
    }

    fn unwrapped(mut object: Map<String, Value>) -> Self {
        let blocks = match object.remove("content") {
            Some(Value::Array(blocks)) => blocks,
            _ => Vec::new(),
        };
        let mut outcome = Self::completed(None);
        let mut rest = Vec::new();
        for block in blocks {
            match Image::deserialize(&block) {
                Ok(image) if block["type"] == "image" => outcome.images.push(image),
                _ => rest.push(block),
            }
        }
        let texts: Vec<&str> = rest.iter().filter_map(|b| b["text"].as_str()).collect();
        let only_text = texts.len() == rest.len();
        let text = (!texts.is_empty()).then(|| texts.join("\n"));
        let structured = object.remove("structuredContent");

        if object.get("isError") == Some(&Value::Bool(true)) {
            outcome.status = Status::Failed;
            outcome.error = text.or_else(|| Some("The tool reported an error.".into()));
            outcome.result = structured;
        } else if let Some(structured) = structured {
            outcome.text = text.filter(|text| !repeats(text, &structured));
            outcome.result = Some(structured);
        } else if only_text {
            outcome.result = text.map(Value::String);
        } else {
            outcome.result = Some(Value::Array(rest));
        }
        outcome
    }
}

/// Strict, because unwrapping a value that only looks a little like one would lose the rest of it.
fn is_mcp_result(object: &Map<String, Value>) -> bool {
    let is_block = |block: &Value| match block["type"].as_str() {
        Some("text") => block["text"].is_string(),
        Some("image" | "audio" | "resource" | "resource_link") => true,
        _ => false,
    };
    let fits = |(key, value): (&String, &Value)| match key.as_str() {
        "content" => value.as_array().is_some_and(|all| all.iter().all(is_block)),
        "isError" => value.is_boolean(),
        "structuredContent" | "_meta" => true,
        _ => false,
    };
    (object.contains_key("content") || object.contains_key("structuredContent"))
        && object.iter().all(fits)
}

fn repeats(text: &str, value: &Value) -> bool {
    value == text || serde_json::from_str::<Value>(text).is_ok_and(|parsed| parsed == *value)
}
