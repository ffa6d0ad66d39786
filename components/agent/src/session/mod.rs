//! One caller's use of the browser: the agent tools, and the only road from them to a page.
//!
//! Two invariants hold in every file here. Nothing reaches a page or a server but through
//! [`Session::clear`]. Nothing of a page's reaches the caller but after [`Session::reveal`].

mod act;
mod calls;
mod changes;
mod clearance;
mod definitions;
mod images;
mod listing;
mod llms_txt;
mod markdown;
mod navigation;
mod reading;
mod references;
mod reply;
mod report;
mod resolve;
mod run;
mod tabs;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::RwLock;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use trimtab_profile::Profile;
use trimtab_protocol::{Origin, TabId};
pub use trimtab_webmcp::Image;
use trimtab_webmcp::{Document, Outcome, Tool};
use url::Url;

pub use self::calls::{CallRecord, without_passwords};
pub use self::definitions::{Definition, definitions, signature};
pub use self::listing::Offered;
pub use self::reading::Page;
pub use self::reply::{Reply, UNTRUSTED_NOTE};
use crate::browser::{self, Browser};
use crate::gate::{self, Allow, Caller, Conversation, Nobody, Permit, Policy, Prompter, Source};

#[derive(Clone)]
pub struct Options {
    pub caller: Caller,
    /// Who calls, for the audit log and for prompts: `sidebar`, or an MCP client's own name.
    pub name: Option<String>,
    pub allow: Vec<Allow>,
    /// How long a call or a load may take.
    pub timeout: Duration,
    pub prompter: Arc<dyn Prompter>,
    /// Where calls are logged and approvals kept.
    pub profile: Option<Profile>,
    pub remote: Option<Arc<dyn Remote>>,
    /// What the gate knew of a conversation that is being restored.
    pub conversation: Conversation,
    /// The engine's options of the same names, for fetching `llms.txt`.
    pub ca_cert: Option<String>,
    pub public_only: bool,
}

impl Options {
    pub fn new(caller: Caller) -> Self {
        Self {
            caller,
            name: None,
            allow: Vec::new(),
            timeout: Duration::from_secs(120),
            prompter: Arc::new(Nobody),
            profile: None,
            remote: None,
            conversation: Conversation::default(),
            ca_cert: None,
            public_only: false,
        }
    }
}

/// The MCP servers that the user configured. Their tools pass the same gate as a page's.
#[async_trait]
pub trait Remote: Send + Sync {
    /// Asked before every call and listing, so it should answer from memory.
    async fn tools(&self) -> Vec<RemoteTool>;

    /// Once `cancel` fires, the outcome should be `unknown`, and prompt.
    async fn call(
        &self,
        permit: Permit,
        server: &str,
        tool: &str,
        arguments: Value,
        cancel: &CancellationToken,
    ) -> Outcome;
}

#[derive(Clone, Debug)]
pub struct RemoteTool {
    pub server: String,
    pub definition: trimtab_protocol::Definition,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing was done: the gate said no, or the request made no sense.
    #[error("{0}")]
    Refused(String),
    #[error("No page is open. Open one with navigate, or choose one with tabs.")]
    NoPage,
    #[error("Could not load {url}: the server answered HTTP {status}.")]
    Http { url: String, status: u16 },
    #[error(transparent)]
    Browser(#[from] browser::Error),
}

type Result<T, E = Error> = std::result::Result<T, E>;

/// A handle: clones are the same session.
#[derive(Clone)]
pub struct Session {
    core: Arc<Core>,
    prompter: Arc<dyn Prompter>,
}

struct Core {
    browser: Browser,
    options: Options,
    /// The caller's name in the audit log.
    logged_as: String,
    /// Held until a request has its place in `order`. Fair, so requests start as they came.
    queue: tokio::sync::Mutex<()>,
    /// Held while a request runs. Those that only look share it.
    order: RwLock<()>,
    state: Mutex<State>,
}

struct State {
    policy: Policy,
    conversation: Conversation,
    turn_began: Instant,
    tab: Option<TabId>,
    /// The tabs that this session opened, and may close.
    opened: HashSet<TabId>,
    trails: HashMap<TabId, navigation::Trail>,
    /// Links that were read, and that count as the site's own words.
    links: HashSet<Url>,
    references: references::References,
    told: changes::Told,
    calls: calls::Calls,
    parked: run::Parked,
    /// The origins whose `llms.txt` has been looked for.
    llms_txt_sought: HashSet<Source>,
}

impl Session {
    pub fn new(browser: Browser, mut options: Options) -> Self {
        let state = State {
            policy: Policy {
                caller: options.caller,
                allow: std::mem::take(&mut options.allow),
            },
            conversation: std::mem::take(&mut options.conversation),
            turn_began: Instant::now(),
            tab: None,
            opened: HashSet::new(),
            trails: HashMap::new(),
            links: HashSet::new(),
            references: references::References::default(),
            told: changes::Told::default(),
            calls: calls::Calls::default(),
            parked: run::Parked::default(),
            llms_txt_sought: HashSet::new(),
        };
        let logged_as = match (options.caller, options.name.as_deref()) {
            (Caller::Client | Caller::ThrowawayClient, Some(name)) => format!("mcp:{name}"),
            (Caller::Client | Caller::ThrowawayClient, None) => "mcp".into(),
            (_, Some(name)) => name.into(),
            (Caller::Person, None) => "person".into(),
            (Caller::Agent, None) => "agent".into(),
            (Caller::Eval, None) => "eval".into(),
        };
        Self {
            prompter: options.prompter.clone(),
            core: Arc::new(Core {
                browser,
                options,
                logged_as,
                queue: tokio::sync::Mutex::default(),
                order: RwLock::new(()),
                state: Mutex::new(state),
            }),
        }
    }

    /// The same session, with its questions going elsewhere.
    #[must_use]
    pub fn with_prompter(&self, prompter: Arc<dyn Prompter>) -> Self {
        let core = self.core.clone();
        Self { core, prompter }
    }

    pub fn browser(&self) -> &Browser {
        &self.core.browser
    }

    /// The current tab, unless it has been closed.
    pub fn tab(&self) -> Option<TabId> {
        let tab = self.state().tab?;
        self.browser().tab(tab).map(|tab| tab.id)
    }

    /// The user chose this tab.
    pub fn use_tab(&self, tab: TabId) {
        let left = self.state().tab.replace(tab);
        if let Some(left) = left.filter(|left| *left != tab) {
            self.browser().let_sleep(left);
        }
    }

    /// Waits for the current tab's first page, which a quick user's message can precede.
    pub async fn wait_for_page(&self) {
        if let Some(tab) = self.tab() {
            self.browser().first_page(tab).await;
        }
    }

    /// The user sent a message. It starts the agent on the current page, if the user chose that.
    pub fn begin_turn(&self, message: &str) {
        let top = self.top().ok();
        let mut state = self.state();
        state.conversation.end_turn();
        state.conversation.hear(message);
        state.turn_began = Instant::now();
        if let Some(top) = top {
            let source = source_of(&top);
            state
                .conversation
                .start_on(top.tab, source, top.url.parse().ok());
        }
    }

    pub fn end_turn(&self) {
        let top = self.top().ok();
        self.state().conversation.end_turn();
        if let Some(top) = top {
            self.state().conversation.stop_on(top.tab, source_of(&top));
            self.browser().let_sleep(top.tab);
        }
    }

    /// What the gate knows, to save with the messages.
    pub fn conversation(&self) -> Conversation {
        self.state().conversation.clone()
    }

    /// Ends the calls that wait for a person, and closes the tabs that it opened.
    pub async fn close(&self) {
        self.abandon();
        let opened = std::mem::take(&mut self.state().opened);
        futures::future::join_all(opened.into_iter().map(|tab| self.browser().close(tab))).await;
    }

    /// Ends the calls that wait for a person, and leaves the tabs to the user.
    pub fn abandon(&self) {
        let waiting = self.state().calls.waiting_ids();
        waiting.into_iter().for_each(|id| self.browser().cancel(id));
        self.end_turn();
    }

    fn state(&self) -> parking_lot::MutexGuard<'_, State> {
        self.core.state.lock()
    }

    fn caller(&self) -> Caller {
        self.core.options.caller
    }

    fn is_outside_client(&self) -> bool {
        matches!(self.caller(), Caller::Client | Caller::ThrowawayClient)
    }

    /// The current tab's top document.
    fn top(&self) -> Result<Document> {
        let tab = self.state().tab;
        let tab = tab.and_then(|tab| self.browser().tab(tab));
        let tab = tab.ok_or(Error::NoPage)?;
        match tab.crashed {
            Some(reason) => Err(browser::Error::Crashed(reason).into()),
            None => tab.document.ok_or(Error::NoPage),
        }
    }

    fn source_of_tool(&self, tool: &Tool) -> Source {
        let document = match tool.origin {
            Origin::Tuple(_) => None,
            Origin::Opaque(_) => self.browser().document(tool.document),
        };
        Source::of_document(&tool.origin, document.as_ref().map_or("", |d| &d.url))
    }

    fn may_read(&self, source: &Source) -> bool {
        let state = self.state();
        gate::may_read(&state.policy, &state.conversation, source)
    }

    /// Whether content from `source` may be shown. If so, it is in the conversation from now on.
    #[must_use]
    fn reveal(&self, source: &Source) -> bool {
        let state = &mut *self.state();
        let readable = gate::may_read(&state.policy, &state.conversation, source);
        if readable {
            state.conversation.see(source);
        }
        readable
    }
}

fn refused(reason: &str) -> Error {
    Error::Refused(reason.into())
}

fn source_of(document: &Document) -> Source {
    Source::of_document(&document.origin, &document.url)
}

/// Whether `frame`, an origin or a number as a caller wrote it, names this frame.
fn names_frame(frame: &str, source: &Source, number: trimtab_protocol::FrameId) -> bool {
    match frame.parse::<u64>() {
        Ok(named) => named == number.0,
        Err(_) => frame.parse::<Source>().is_ok_and(|named| named == *source),
    }
}
