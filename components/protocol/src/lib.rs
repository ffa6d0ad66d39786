//! Messages between a document and the browser. Types only: Servo's script crate depends on this
//! one, so every edit here rebuilds the engine.
//!
//! Each script thread has one link to the browser. Messages on a link keep their order; messages on
//! different links do not.

pub mod form;
pub mod page;

use serde::{Deserialize, Serialize};

/// The most tools that one document may have.
pub const MAX_TOOLS: usize = 10_000;
/// The most bytes of JSON in one schema.
pub const MAX_SCHEMA_BYTES: usize = 1 << 20;
/// The most levels of nesting in one schema.
pub const MAX_SCHEMA_DEPTH: usize = 64;
/// The most bytes of JSON in a call's arguments, or in its result.
pub const MAX_VALUE_BYTES: usize = 16 << 20;

/// The variable that, when set, lets pages open windows with no click or key, as WebDriver needs.
pub const ALLOW_POPUPS_VARIABLE: &str = "TRIMTAB_ALLOW_POPUPS";

/// The variable that, when set, tells a content process that nobody sees its pages.
pub const UNWATCHED_VARIABLE: &str = "TRIMTAB_UNWATCHED";

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
        pub struct $name(pub u64);
    )*};
}

ids! {
    /// A tab. Its number is also that of its top frame.
    TabId,
    /// A frame, which shows one document after another.
    FrameId,
    /// A document. It keeps its number through the back/forward cache.
    DocumentId,
    /// One registration of a tool, numbered by its document.
    RegistrationId,
    /// A question, numbered by the side that asks it.
    RequestId,
    /// One run of a tool, numbered by the browser.
    CallId,
}

/// A message with the document that it is from, or for. This is what crosses a link, as JSON.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Envelope<M> {
    pub document: DocumentId,
    pub message: M,
}

#[derive(Clone, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub enum Origin {
    /// Scheme, host and port, serialised: `https://example.com`.
    Tuple(String),
    /// An opaque origin (sandboxed, `data:`, `file:`), with an id that tells it from the others.
    Opaque(String),
}

/// What a document says to the browser.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum ToBrowser {
    /// Every document's first message. It replaces the document that its frame showed, which may
    /// not have said `Active(false)` yet. Answered with [`ToDocument::Policy`].
    Created(Box<DocumentInfo>),
    /// The parser has finished; `DOMContentLoaded` has not fired yet.
    Parsed,
    /// The document left the screen for the back/forward cache, or came back with its tools.
    Active(bool),
    /// The document will never run again.
    Gone,
    /// The URL changed and the document stayed.
    UrlChanged(String),
    /// `document.domain` was set, which turns WebMCP off for the document.
    IsolationLost,
    /// An `<iframe>` of this document is about to navigate, or its `allow` changed.
    Container {
        frame: FrameId,
        allow: String,
        /// What `'src'` means in `allow`.
        declared_origin: Origin,
    },
    /// This document began to load another document into `frame` (a link, a form, `location`).
    NavigationStarted {
        frame: FrameId,
    },
    /// A load into `frame` ended with no new document: a 204, a download, a refusal. The sender may
    /// be the document that was never created.
    NavigationAbandoned {
        frame: FrameId,
    },

    /// Answered with [`ToDocument::Registered`], after the `ToolChange` messages that it causes.
    /// The document has checked the name, the limits and that the name is free.
    Register {
        registration: RegistrationId,
        definition: Box<Definition>,
        exposed_to: Vec<Origin>,
    },
    /// A form became a tool or, if `registration` is known, changed. The name is free.
    Form {
        registration: RegistrationId,
        snapshot: Box<form::Snapshot>,
    },
    Unregister(RegistrationId),
    /// Whether a promise given to `waitForToolsUntil` is unsettled.
    ToolsPending(bool),

    /// `getTools`. Answered with [`ToDocument::Listed`].
    List {
        request: RequestId,
        from_origins: Vec<Origin>,
    },
    /// `executeTool`. Answered with [`ToDocument::Executed`], unless aborted.
    Execute {
        request: RequestId,
        target: Target,
        /// JSON text.
        input: String,
    },
    /// The caller's signal aborted an `Execute`.
    Abort(RequestId),
    /// News of a [`ToDocument::Invoke`].
    Progress {
        call: CallId,
        progress: Progress,
    },

    /// The answer to a [`ToDocument::Ask`].
    Answer {
        request: RequestId,
        answer: page::Answer,
    },
    Notice(Notice),
}

/// What the browser says to a document.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum ToDocument {
    /// Whether the `tools` policy allows the document. Its script thread blocks for this on first
    /// use of the API, so it is sent as soon as the frame's ancestors are known.
    Policy {
        allowed: bool,
    },
    Registered(RegistrationId),
    ToolChange,
    Listed {
        request: RequestId,
        tools: Vec<ListedTool>,
    },
    /// `Ok(None)` resolves with null: the form navigated.
    Executed {
        request: RequestId,
        result: Result<Option<String>, ExecuteError>,
    },
    /// Run a tool. Dropped unrun if the document is not active when it arrives.
    Invoke {
        call: CallId,
        registration: RegistrationId,
        input: Input,
    },
    /// An agent has given up on a call: if its `Invoke` is still queued, it must never run. It
    /// comes before the `Cancel`. A page's aborted call, by contrast, still runs.
    Withdraw(CallId),
    /// Abort the tool's signal and fire `toolcancel`. No more `Progress` follows.
    Cancel(CallId),
    /// Submit the form of a waiting call, as a click on its button would.
    Submit(CallId),
    Ask {
        request: RequestId,
        query: page::Query,
    },
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct DocumentInfo {
    pub tab: TabId,
    pub frame: FrameId,
    pub parent: Option<DocumentId>,
    pub url: String,
    pub origin: Origin,
    pub secure_context: bool,
    /// False under `Origin-Agent-Cluster: ?0`.
    pub origin_keyed: bool,
    /// The `Permissions-Policy` headers, joined by commas.
    pub permissions_policy: Option<String>,
    /// The HTTP status, if the document came over HTTP.
    pub status: Option<u16>,
    /// Why the load failed, if this is an error page.
    pub load_error: Option<String>,
    /// The empty document that a frame shows until its first navigation.
    pub initial_blank: bool,
}

/// A tool as its author described it. Schemas are JSON text.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Definition {
    pub name: String,
    pub title: String,
    pub description: String,
    pub input_schema: Option<String>,
    pub output_schema: Option<String>,
    pub annotations: Option<Annotations>,
}

/// The page's claims about a tool.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Annotations {
    pub read_only_hint: bool,
    pub untrusted_content_hint: bool,
    pub consequential_hint: bool,
    pub debugging: bool,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct ListedTool {
    pub definition: Definition,
    pub origin: Origin,
    pub document: DocumentId,
    pub registration: RegistrationId,
    /// The frames from the top of the tab down to the owner's.
    pub frames: Vec<FrameId>,
}

/// The tool that a page wants to run.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Target {
    /// A `Tool` object.
    Registration(DocumentId, RegistrationId),
    /// A dictionary copied from one: whichever tool has that name in that frame, at that origin.
    Named {
        frame: FrameId,
        origin: Origin,
        name: String,
    },
}

/// Why `executeTool` rejects: the `DOMException` of that name, with a message.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct ExecuteError {
    pub name: ErrorName,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum ErrorName {
    Abort,
    Data,
    InvalidState,
    NotAllowed,
    NotFound,
    Operation,
    Unknown,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Input {
    /// For a script tool: JSON text.
    Json(String),
    /// For a form.
    Fill(form::Fill),
}

/// News of a call from the document that owns the tool. All but `AwaitingUser` are its last.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Progress {
    /// Nothing ran: the registration is gone, or the form differs from the snapshot that the fill
    /// was planned on. Whatever replaced it has been reported before this message.
    Stale,
    /// Nothing was submitted: the form did not take the values, for this reason.
    Refused(String),
    /// The form is filled and waits for a person.
    AwaitingUser,
    /// The tool's value. Any `UrlChanged` or `NavigationStarted` that it caused came first.
    Returned(Value),
    /// The page prevented the form's submission and gave no response.
    Prevented,
    /// The form was submitted to `frame`, whose next document is the result; `None` if the answer
    /// goes to another tab.
    Submitted { frame: Option<FrameId> },
    /// A throw or a rejection, with the page's own message.
    Threw {
        message: String,
        stack: Option<String>,
    },
    /// The tool ran, but its value cannot be delivered (a cycle, over the limit), for this reason.
    Undeliverable(String),
    /// The form was reset or removed before it was answered, for this reason.
    Dropped { reason: String, submitted: bool },
}

/// A tool's value.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Value {
    Undefined,
    String(String),
    /// Anything else, as JSON text. It may hold an escaped half of a surrogate pair.
    Json(String),
}

/// Something that a site's author, or an agent, would want to be told.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Notice {
    /// `registerTool` was refused, or a form could not become a tool.
    Refused { name: String, reason: String },
    /// A script or form wanted a name that is taken.
    NameClash { name: String },
    /// A script's source mentions `navigator.modelContext`.
    DeprecatedApi,
    /// `executeTool` was given JSON text instead of an object.
    JsonTextInput,
    /// An uncaught exception or an unhandled rejection.
    PageError { message: String, location: String },
    /// `window.open` was called with no user activation.
    PopupBlocked { url: String },
    /// The page put back a value that a call wrote to this form parameter.
    ValueReverted { call: CallId, parameter: String },
    /// The page's validation stopped at a control, and a person should be told why.
    Invalid {
        message: String,
        /// The control's bottom left corner, if it is in a top-level document.
        at: Option<page::Point>,
    },
}
