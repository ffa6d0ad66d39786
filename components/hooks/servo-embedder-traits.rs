//! What both the browser and its content processes know of Trimtab.

use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use servo_base::id::{BrowsingContextId, Index, NamespaceIndex, PipelineNamespaceId, WebViewId};

/// A content process's end of its link to the broker. It is set before the engine starts.
pub static LINK: OnceLock<UnixStream> = OnceLock::new();

/// A frame's or a document's number in the protocol.
pub fn number<T>(id: NamespaceIndex<T>) -> u64 {
    u64::from(id.namespace_id.0) << 32 | u64::from(id.index.0.get())
}

/// Servo's id for such a number.
pub fn servo_id<T>(number: u64) -> Option<NamespaceIndex<T>> {
    Some(NamespaceIndex {
        namespace_id: PipelineNamespaceId((number >> 32) as u32),
        index: Index(NonZeroU32::new(number as u32)?, PhantomData),
    })
}

/// A tab's number in the protocol, which is that of its top frame.
pub fn tab_number(id: WebViewId) -> u64 {
    number(BrowsingContextId::from(id))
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
