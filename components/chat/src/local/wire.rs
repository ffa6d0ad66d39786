//! The lines of JSON between the browser and `trimtab-model`, which compiles this file too.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A line in either direction. Any line from the browser ends the work on earlier ones.
#[derive(Debug, Deserialize, Serialize)]
pub struct Line<T> {
    pub id: u64,
    pub body: T,
}

/// A step to take. The browser sends `null` in its place to stop the last one.
#[derive(Debug, Deserialize, Serialize)]
pub struct Request {
    pub instructions: String,
    /// Today's date, in words that a model reads.
    pub today: String,
    pub tools: Vec<Tool>,
    pub messages: Vec<Message>,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// An object schema with no references.
    pub parameters: Value,
}

#[derive(Debug, Deserialize, Serialize)]
pub enum Message {
    /// Where the user is. A small model would take it for part of their message.
    Situation(String),
    User(String),
    Assistant {
        text: String,
        calls: Vec<Call>,
    },
    Result(String),
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
pub struct Call {
    pub name: String,
    pub arguments: Value,
}

#[derive(Debug, Deserialize, Serialize)]
pub enum Reply {
    /// The first line: the model is loaded, and takes prompts of this many tokens.
    Ready {
        context: usize,
    },
    Text(String),
    Done {
        calls: Vec<Call>,
        input_tokens: u64,
        output_tokens: u64,
        cut_short: bool,
    },
    TooLong {
        tokens: usize,
        context: usize,
    },
    Failed(String),
}
