//! Sees off a page that is being left, and keeps it from acting on the next.
//!
//! Servo points a frame's `window` at the next document as soon as that exists, but unloads and
//! stops the last one only when the browser process has answered. If both are in one process, the
//! last page's scripts would in between take the next page's `window` for their own.

use js::context::JSContext;
use servo_constellation_traits::ScriptToConstellationMessage;

use crate::dom::types::{Document, Window};
use crate::event_loop::script_thread::ScriptThread;
use crate::realms::enter_auto_realm;

/// Hook: `window` is about to take its frame.
pub(crate) fn unload_predecessor(cx: &mut JSContext, window: &Window) {
    let last = window.window_proxy().document();
    if let Some(last) =
        last.filter(|last| last.window() != window && !last.is_initial_about_blank())
    {
        let mut realm = enter_auto_realm(cx, last.window());
        last.unload(&mut realm, false);
    }
}

/// Hook: the document cannot be kept for Back. If Back has been quicker than this news, the engine
/// loads the page again, which a window that is closing must not cause.
pub(crate) fn discard(document: &Document) {
    let window = document.window();
    if !(window.undiscarded_window_proxy()).is_some_and(|frame| frame.is_closing()) {
        document.webmcp().discarded.set(true);
        window.send_to_constellation(ScriptToConstellationMessage::DiscardDocument);
    }
}

/// Hook: whether another document has taken this one's frame, or an ancestor's. Its tasks then wait,
/// as they do in the back/forward cache.
pub(crate) fn is_replaced(document: &Document) -> bool {
    let window = document.window();
    let shown = (window.undiscarded_window_proxy()).and_then(|frame| frame.document());
    let parent = || window.parent_info().and_then(ScriptThread::find_document);
    shown.is_some_and(|shown| shown.window() != window && shown.is_fully_active())
        || parent().is_some_and(|parent| is_replaced(&parent))
}
