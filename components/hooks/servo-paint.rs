//! Drawing on demand. With nobody watching, pages still lay out and get their animation frames, but
//! no glyph is rasterised and no pixel painted until a screenshot or a click needs them.

mod scrollers;

use std::sync::atomic::{AtomicBool, Ordering};

use gleam::gl::{Gl, RENDERER};

pub use self::scrollers::{Scroller, ScrollerId};

static DRAWING: AtomicBool = AtomicBool::new(true);
static SKIPPED: AtomicBool = AtomicBool::new(false);

/// After turning it on, show a tab to have it drawn.
pub fn set_drawing(drawing: bool) {
    DRAWING.store(drawing, Ordering::Relaxed);
}

/// Whether to leave out a frame.
pub(crate) fn skips_frame() -> bool {
    let skips = !DRAWING.load(Ordering::Relaxed);
    SKIPPED.fetch_or(skips, Ordering::Relaxed);
    skips
}

/// Whether frames were left out that are now wanted.
pub(crate) fn take_skipped() -> bool {
    DRAWING.load(Ordering::Relaxed) && SKIPPED.swap(false, Ordering::Relaxed)
}

/// WebRender's own rasteriser has no dithering, clears faster without quads, and aborts on
/// `mix-blend-mode` unless that is left to its own blend equations.
pub(crate) fn is_software(gl: &dyn Gl) -> bool {
    gl.get_string(RENDERER).starts_with("Software WebRender")
}
