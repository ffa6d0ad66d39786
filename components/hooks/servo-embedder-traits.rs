//! The channel between a script thread and Trimtab's broker. Payloads are opaque here, so a change
//! to the protocol does not rebuild the crates above this one.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use servo_base::generic_channel::GenericCallback;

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
