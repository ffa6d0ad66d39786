//! One client's use of a browser, wherever that browser runs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use trimtab_agent::browser::{Browser, Event, Subscription};
use trimtab_agent::gate::{Caller, Prompter};
use trimtab_agent::session::{self, Reply, Session};
use trimtab_protocol::TabId;
use trimtab_webmcp::Event::{Navigation, Registered, Unregistered};
use trimtab_webmcp::{Image, Outcome};
use url::Url;

/// The most page tools that `--mirror` lists. Clients give a model every tool, and providers take
/// 128 in all.
const MAX_MIRRORED: usize = 100;

#[async_trait]
pub(crate) trait Backend: Send + Sync {
    /// Runs an agent tool. Calls take their turns in the order in which they are first polled.
    /// `prompter` reaches the client, and is used only if the client may answer for its user.
    async fn run(
        &self,
        tool: &str,
        arguments: Value,
        prompter: Arc<dyn Prompter>,
        cancel: &CancellationToken,
    ) -> Answer;

    /// The page tools to mirror.
    async fn tools(&self) -> Vec<PageTool>;
}

/// What a client is told of one agent tool's run.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Answer {
    pub text: String,
    pub structured: Option<Value>,
    pub images: Vec<Image>,
    pub is_error: bool,
}

impl From<Outcome> for Answer {
    fn from(outcome: Outcome) -> Self {
        let structured = json!(outcome);
        Self {
            text: structured.to_string(),
            structured: Some(structured),
            images: Vec::new(),
            is_error: outcome.status.is_error(),
        }
    }
}

impl From<Reply> for Answer {
    fn from(reply: Reply) -> Self {
        Self {
            text: reply.text,
            structured: reply.structured,
            images: reply.images,
            is_error: reply.is_error,
        }
    }
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct PageTool {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    /// The arguments of the `call_tool` that runs it, less its own.
    pub call: Value,
}

/// The browser window, as those who attach to it need it.
pub trait Window: Send + Sync {
    /// Trimtab was started again: open these, if any, and come to the front.
    fn open(&self, urls: Vec<Url>);
    /// What asks the user about this client's calls.
    fn prompter(&self, client: &str) -> Arc<dyn Prompter>;
    /// A client has run an agent tool.
    fn step(&self, step: Step);
}

/// Something that an outside client did, for the user to see.
#[derive(Clone, Debug)]
pub struct Step {
    /// The name that the client gives itself.
    pub client: String,
    pub tab: Option<TabId>,
    pub tool: String,
    pub arguments: Value,
    pub reply: Reply,
    pub duration: Duration,
}

/// The browser in this process.
#[derive(Clone)]
pub struct Host {
    pub browser: Browser,
    /// What each client's session starts from.
    pub options: session::Options,
    pub window: Option<Arc<dyn Window>>,
}

impl Host {
    /// `changed` is rung whenever the client's page tools may have changed.
    pub(crate) fn attach(&self, client: &str, changed: Option<Arc<Notify>>) -> Local {
        let mut options = self.options.clone();
        options.name = Some(client.into());
        if let Some(window) = &self.window {
            options.prompter = window.prompter(client);
        }
        let watch = |changed: Arc<Notify>| {
            self.browser.subscribe(move |event| {
                if let Event::Webmcp(Registered(_) | Unregistered(_) | Navigation(_)) = event {
                    changed.notify_one();
                }
            })
        };
        Local {
            client: client.into(),
            client_may_answer: options.caller == Caller::ThrowawayClient,
            session: Session::new(self.browser.clone(), options),
            window: self.window.clone(),
            _subscription: changed.map(watch),
        }
    }
}

pub(crate) struct Local {
    client: String,
    /// A profile that may hold sign-ins takes approvals only from the browser's own prompt.
    client_may_answer: bool,
    session: Session,
    window: Option<Arc<dyn Window>>,
    _subscription: Option<Subscription>,
}

#[async_trait]
impl Backend for Local {
    async fn run(
        &self,
        tool: &str,
        arguments: Value,
        prompter: Arc<dyn Prompter>,
        cancel: &CancellationToken,
    ) -> Answer {
        let session = match self.client_may_answer {
            true => self.session.with_prompter(prompter),
            false => self.session.clone(),
        };
        let Some(window) = &self.window else {
            return session.run(tool, arguments, cancel).await.into();
        };
        let started = Instant::now();
        let reply = session.run(tool, arguments.clone(), cancel).await;
        window.step(Step {
            client: self.client.clone(),
            tab: session.tab(),
            tool: tool.into(),
            arguments,
            reply: reply.clone(),
            duration: started.elapsed(),
        });
        reply.into()
    }

    async fn tools(&self) -> Vec<PageTool> {
        let offered = self.session.offered().await;
        let tools = offered.iter().take(MAX_MIRRORED).map(|tool| PageTool {
            name: tool.name.clone(),
            description: format!("[{}] {}", tool.origin, tool.description),
            input_schema: tool.input_schema.clone(),
            call: tool.call(Value::Null),
        });
        tools.collect()
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        // What a client leaves in the window, such as a filled form, is the user's to finish.
        if self.window.is_some() {
            return self.session.abandon();
        }
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let session = self.session.clone();
            runtime.spawn(async move { session.close().await });
        }
    }
}
