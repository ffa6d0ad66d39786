//! Running a fixed agent tool by name, and keeping what has to be fetched later.

use std::collections::VecDeque;

use futures::FutureExt;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;
use trimtab_webmcp::{Outcome, parse_json};

use super::clearance::Request;
use super::definitions::{self, Word};
use super::navigation::Place;
use super::reply::{self, Passage};
use super::{Error, Reply, Result, Session};
use crate::browser;
use crate::text::shorten;

/// How many long replies can still be fetched.
const KEPT_LONG: usize = 8;

/// The later parts of long replies, which wait for a `call_result`.
#[derive(Default)]
pub(super) struct Parked {
    count: u64,
    long: VecDeque<(u64, Vec<Reply>)>,
}

impl Parked {
    fn next_number(&mut self) -> u64 {
        self.count += 1;
        self.count
    }

    fn part(&self, id: &str) -> Option<Reply> {
        let (number, part) = id.strip_prefix('p')?.split_once('-')?;
        let (number, part): (u64, usize) = (number.parse().ok()?, part.parse().ok()?);
        let (_, rest) = self.long.iter().find(|(kept, _)| *kept == number)?;
        rest.get(part.checked_sub(2)?).cloned()
    }
}

impl Session {
    /// Runs one of the [`definitions`](super::definitions). Requests start in the order in which
    /// their futures are first polled. After `cancel` fires, the reply comes at once.
    pub async fn run(&self, name: &str, arguments: Value, cancel: &CancellationToken) -> Reply {
        let arguments = match arguments {
            Value::Null => json!({}),
            Value::String(text) if text.trim().is_empty() => json!({}),
            Value::String(text) => parse_json(&text).unwrap_or(Value::String(text)),
            other => other,
        };
        let refuse = |error: Error| Outcome::rejected(error.to_string());
        match name {
            "call_tool" => match parse::<definitions::CallTool>(name, &arguments) {
                Ok(call) => self.call_tool(call, cancel).await,
                Err(error) => self.bare(&refuse(error)),
            },
            "call_result" => match parse::<definitions::CallResult>(name, &arguments) {
                Ok(asked) => self.call_result(asked.id.0.trim(), cancel).await,
                Err(error) => self.bare(&refuse(error)),
            },
            // Boxed, so that a call does not carry the other tools' state around.
            _ => match cancel
                .run_until_cancelled(self.operate(name, &arguments).boxed())
                .await
            {
                Some(Ok(reply)) => reply,
                Some(Err(Error::Browser(browser::Error::Dialog(_)))) => Reply {
                    is_error: true,
                    ..self.in_parts(&self.dialog_in_words())
                },
                Some(Err(error)) => Reply::error(&error),
                None => Reply {
                    status: Some(trimtab_webmcp::Status::Unknown),
                    ..Reply::error(&Error::Refused("Cancelled. It may have been done.".into()))
                },
            },
        }
    }

    /// The tools that are not calls.
    async fn operate(&self, name: &str, arguments: &Value) -> Result<Reply> {
        let request = Request::fixed(name, arguments);
        let order = &self.core.order;
        let first = self.core.queue.lock().await;
        let _place = match name {
            "navigate" | "act" | "tabs" => (Some(order.write().await), None),
            _ => (None, Some(order.read().await)),
        };
        drop(first);
        let mut images = Vec::new();
        let mut passages = match name {
            "navigate" => {
                let asked: definitions::Navigate = parse(name, arguments)?;
                self.navigate(&asked.url, Place::CurrentTab, request)
                    .await?
            }
            "list_tools" => self.list_tools(parse(name, arguments)?, request).await?,
            "read_page" => {
                let asked: definitions::ReadPage = parse(name, arguments)?;
                self.read_page(Word::given(&asked.frame), request).await?
            }
            "act" => self.act(parse(name, arguments)?, request).await?,
            "screenshot" => {
                let (image, passages) = self.screenshot_for_model(request).await?;
                images.push(image);
                passages
            }
            "tabs" => self.tabs(parse(name, arguments)?, request).await?,
            _ => {
                return Err(Error::Refused(format!(
                    "There is no tool named {:?}. A page's tools are run with call_tool.",
                    shorten(name, 130)
                )));
            }
        };
        let change = self.tool_change().await;
        passages.extend(self.change_in_words(&change));
        passages.extend(self.dialog_in_words());
        Ok(Reply {
            images,
            tools_changed: !change.is_empty(),
            ..self.in_parts(&passages)
        })
    }

    async fn call_result(&self, id: &str, cancel: &CancellationToken) -> Reply {
        let part = self.state().parked.part(id);
        match part {
            Some(part) => part,
            None => self.waiting_call_result(id, cancel).await,
        }
    }

    /// An outcome that the browser gives by itself, with no word of a page's in it.
    pub(super) fn bare(&self, outcome: &Outcome) -> Reply {
        self.keep_rest(|number| reply::outcome_in_parts(outcome, "", Map::new(), number))
    }

    fn in_parts(&self, passages: &[Passage]) -> Reply {
        self.keep_rest(|number| reply::passages_in_parts(passages, number))
    }

    /// Returns the first of the parts that `cut` makes, and keeps the others.
    pub(super) fn keep_rest(&self, cut: impl FnOnce(u64) -> Vec<Reply>) -> Reply {
        let number = self.state().parked.next_number();
        let mut parts = cut(number);
        let first = parts.remove(0);
        if !parts.is_empty() {
            let long = &mut self.state().parked.long;
            long.push_back((number, parts));
            if long.len() > KEPT_LONG {
                long.pop_front();
            }
        }
        first
    }
}

fn parse<T: DeserializeOwned>(tool: &str, arguments: &Value) -> Result<T> {
    let refuse = |cause: &str| Error::Refused(format!("Invalid arguments for {tool}: {cause}"));
    if !arguments.is_object() {
        return Err(refuse("they must be a JSON object"));
    }
    serde_path_to_error::deserialize(arguments)
        .map_err(|error| refuse(&shorten(&error.to_string(), 400)))
}
