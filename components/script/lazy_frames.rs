//! `<iframe loading=lazy>`: <https://html.spec.whatwg.org/multipage/#lazy-loading-attributes>

use js::context::JSContext;

use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::root::DomRoot;
use crate::dom::types::{Document, HTMLIFrameElement, Node};

/// How far outside the viewport a frame starts to load, in CSS pixels. Chromium's is the same.
const MARGIN: f32 = 2_500.0;

/// Loads the deferred frames that have come near the viewport.
pub(crate) fn load_near(cx: &mut JSContext, document: &Document) {
    for frame in deferred(document) {
        if is_near(document, &frame) {
            frame.resume_lazy_load(cx);
        }
    }
}

/// Non-standard: an agent is looking for tools, and any frame may have some.
pub(super) fn load_all(cx: &mut JSContext, document: &Document) {
    for frame in deferred(document) {
        frame.resume_lazy_load(cx);
    }
}

fn deferred(document: &Document) -> Vec<DomRoot<HTMLIFrameElement>> {
    Vec::from_iter((document.iframes().iter()).filter(|frame| frame.is_deferred()))
}

/// A frame with no box counts as near: pages hide the frames that they only talk to.
fn is_near(document: &Document, frame: &HTMLIFrameElement) -> bool {
    let height = document.window().viewport_details().size.height;
    frame.upcast::<Node>().border_box().is_none_or(|area| {
        area.min_y().to_f32_px() < height + MARGIN && area.max_y().to_f32_px() > -MARGIN
    })
}
