//! What the engine has for its owner. Dropping a request refuses it.

use servo::{
    AuthenticationRequest, Cursor, EmbedderControl, EmbedderControlId, InputEventId,
    InputEventResult, LoadStatus, PermissionRequest, StringRequest,
};
use trimtab_protocol::TabId;
use url::Url;

use super::PageDialog;

pub enum News {
    /// An agent opened a tab at `url`, or the page in `opener` did.
    Opened {
        tab: TabId,
        url: Option<Url>,
        opener: Option<TabId>,
    },
    Closed(TabId),
    /// The person or an agent asked for a document, which ends a crash.
    Requested(TabId),
    /// The tab has another document, address or history.
    Navigated(TabId),
    Title(TabId, String),
    Load(TabId, LoadStatus),
    Favicon(TabId),
    /// The link under the pointer.
    Link(TabId, Option<String>),
    Cursor(TabId, Cursor),
    Fullscreen(TabId, bool),
    Crashed(TabId, String),
    InputHandled(InputEventId, InputEventResult),
    /// The dialog to show now. Answer it with `Command::AnswerDialog`.
    Dialog(TabId, Option<PageDialog>),
    /// Any control but a dialog.
    Control(TabId, EmbedderControl),
    ControlGone(TabId, EmbedderControlId),
    Permission(TabId, PermissionRequest),
    SignIn(TabId, AuthenticationRequest),
    Copy(String),
    Paste(StringRequest),
    /// A change to what a screen reader is told of a page.
    Accessibility(servo::accesskit::TreeUpdate),
    /// There is something new to paint.
    Frame,
}
