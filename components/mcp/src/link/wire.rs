//! The link's messages, one JSON value a line.

use std::marker::PhantomData;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use trimtab_agent::gate::{Allow, Choice, Question};
use url::Url;

use crate::backend::{Answer, PageTool};
use crate::lines::Reader;

/// The options of a front's command line that go with its clients to the browser.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Terms {
    pub allow: Vec<Allow>,
    pub timeout: Duration,
}

/// A link starts with `Open` or `Attach`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) enum ToOwner {
    /// A second start's pages. Answered with `Opened`.
    Open(Vec<Url>),
    Attach {
        client: String,
        terms: Terms,
        mirror: bool,
    },
    /// Answered with `Done`.
    Run {
        id: u64,
        tool: String,
        arguments: Value,
    },
    /// Answered with `Tools`.
    ListTools(u64),
    Cancel(u64),
    Chosen {
        number: u64,
        choice: Option<Choice>,
    },
}

#[derive(Debug, Deserialize, Serialize)]
pub(super) enum ToFront {
    /// False if the owner has no window.
    Opened(bool),
    Done(u64, Answer),
    Tools(u64, Vec<PageTool>),
    /// The run `id` has a question, in place of any earlier one. Answered with `Chosen`.
    Ask {
        id: u64,
        number: u64,
        question: Question,
    },
    ToolsMayHaveChanged,
}

pub(super) struct Inbox<M> {
    lines: Lines<BufReader<Reader>>,
    message: PhantomData<M>,
}

impl<M: DeserializeOwned> Inbox<M> {
    pub fn new(reader: Reader) -> Self {
        Self {
            lines: BufReader::new(reader).lines(),
            message: PhantomData,
        }
    }

    /// `None` once the link is closed or broken. Safe to drop unfinished.
    pub async fn next(&mut self) -> Option<M> {
        let line = self.lines.next_line().await.ok()??;
        let mut json = serde_json::Deserializer::from_str(&line);
        // Each value inside was parsed under the limit once; our wrappers must not push it over.
        json.disable_recursion_limit();
        let unreadable = |_: &_| tracing::warn!("another version of Trimtab is on the link");
        M::deserialize(&mut json).inspect_err(unreadable).ok()
    }
}
