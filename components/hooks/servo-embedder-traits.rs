//! The channel between a script thread and Trimtab's broker. Payloads are opaque here, so a change
//! to the protocol does not rebuild the crates above this one.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};
use servo_base::generic_channel::GenericCallback;
use servo_base::id::{BrowsingContextId, WebViewId};

/// What a script thread sends to the browser.
#[derive(Deserialize, Serialize)]
pub enum Parcel {
    /// Sent once, first: where messages for this script thread go.
    Inbox(GenericCallback<String>),
    /// A message from one of its documents.
    Message(String),
}

/// Takes the parcels of one script thread, on the thread that reads them from IPC.
pub type Receiver = Box<dyn FnMut(Parcel) + Send>;

/// Makes a [`Receiver`] for each script thread. The browser sets it before the engine starts.
pub static RECEIVERS: OnceLock<Box<dyn Fn() -> Receiver + Send + Sync>> = OnceLock::new();

/// The browser's end of one channel. The sender cannot choose it, so it tells script threads apart.
#[derive(Default)]
pub(crate) struct Link(Option<Receiver>);

impl Link {
    pub(crate) fn deliver(&mut self, parcel: Parcel) {
        if let Some(make) = RECEIVERS.get() {
            self.0.get_or_insert_with(make)(parcel);
        }
    }
}

/// A frame's number in the protocol.
pub fn frame_number(id: BrowsingContextId) -> u64 {
    u64::from(id.namespace_id.0) << 32 | u64::from(id.index.0.get())
}

/// A tab's number in the protocol, which is that of its top frame.
pub fn tab_number(id: WebViewId) -> u64 {
    frame_number(id.into())
}

/// The variable that, when set in a content process, takes the API away from its pages.
pub const DISABLED_VARIABLE: &str = "TRIMTAB_NO_WEBMCP";

static DISABLED: AtomicBool = AtomicBool::new(false);

/// Turns WebMCP on or off for the content processes that start from now on.
pub fn configure(webmcp: bool) {
    DISABLED.store(!webmcp, Ordering::Relaxed);
}

pub fn is_disabled() -> bool {
    DISABLED.load(Ordering::Relaxed)
}
