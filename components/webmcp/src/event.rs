//! What the broker shows of itself: events as they happen, and documents as they are.

use std::fmt;
use std::sync::Arc;

use trimtab_protocol::{CallId, DocumentId, FrameId, Notice, Origin, TabId};

use crate::{Outcome, Tool};

#[derive(Clone, Debug)]
pub enum Event {
    /// A tool was registered, or came back with its document.
    Registered(Tool),
    /// A tool was unregistered, or left with its document.
    Unregistered(Tool),
    CallStarted(Arc<Call>),
    /// The call's form is filled, and waits for a person.
    CallWaiting(Arc<Call>),
    /// Follows each `CallStarted` exactly once.
    CallEnded {
        call: Arc<Call>,
        outcome: Arc<Outcome>,
        /// Where the tool threw.
        stack: Option<String>,
    },
    Notice {
        tab: TabId,
        document: DocumentId,
        notice: Notice,
    },
    /// A frame of the tab began or ended a load, or changed its document or its URL.
    Navigation(TabId),
}

impl Event {
    pub fn tab(&self) -> TabId {
        match self {
            Self::Registered(tool) | Self::Unregistered(tool) => tool.tab,
            Self::CallStarted(call) | Self::CallWaiting(call) | Self::CallEnded { call, .. } => {
                call.tool.tab
            }
            Self::Notice { tab, .. } | Self::Navigation(tab) => *tab,
        }
    }
}

/// One run of a tool.
#[derive(Debug)]
pub struct Call {
    pub id: CallId,
    pub tool: Tool,
    pub caller: Caller,
    /// The arguments, as JSON text.
    pub input: String,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Caller {
    /// Someone who came through the gate.
    Agent,
    /// A page's `executeTool`.
    Page {
        document: DocumentId,
        origin: Origin,
    },
}

/// A document that a tab shows.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub id: DocumentId,
    pub tab: TabId,
    pub frame: FrameId,
    pub parent: Option<DocumentId>,
    pub url: String,
    pub origin: Origin,
    /// The HTTP status, if the document came over HTTP.
    pub status: Option<u16>,
    /// Why the load failed, if this is an error page.
    pub load_error: Option<String>,
    /// The empty document that a frame shows until its first navigation.
    pub initial_blank: bool,
    pub parsed: bool,
    /// A promise given to `waitForToolsUntil` is unsettled.
    pub tools_pending: bool,
    /// Why the document can have no tools.
    pub disabled: Option<Disabled>,
}

/// Why WebMCP is off in a document. Displayed as advice to the site's author.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Disabled {
    InsecureContext,
    /// `Origin-Agent-Cluster: ?0`, or a set `document.domain`.
    NotOriginKeyed,
    /// The document's own `Permissions-Policy` header.
    PolicyHeader,
    /// An ancestor is denied `tools`, or its header does not list this origin.
    AncestorPolicy,
    /// The `<iframe>` does not allow `tools` for this origin.
    NotDelegated,
}

impl fmt::Display for Disabled {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::InsecureContext => {
                "WebMCP needs a secure context. Serve the page over HTTPS, or from localhost."
            }
            Self::NotOriginKeyed => {
                "WebMCP needs origin isolation. Remove the Origin-Agent-Cluster: ?0 header, and do \
                 not set document.domain."
            }
            Self::PolicyHeader => {
                "The page's Permissions-Policy header turns tools off. Use tools=(self)."
            }
            Self::AncestorPolicy => {
                "The permissions policy of an embedding page does not allow tools for this origin."
            }
            Self::NotDelegated => {
                "The frame may not have tools. Add allow=\"tools\" to its <iframe>."
            }
        })
    }
}
