//! Only an optimisation. With nobody watching, a new page's first layout waits a moment, so that the
//! agent which opened the page hears of its tools first. Script that asks for geometry gets it at
//! once, as ever. Its icon is not fetched.

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use trimtab_protocol::UNWATCHED_VARIABLE;

use crate::dom::types::Document;

/// About one frame.
const DELAY: Duration = Duration::from_millis(20);

thread_local! {
    static DUE: Cell<Option<Instant>> = const { Cell::new(None) };
}

pub(crate) fn is_unwatched() -> bool {
    static UNWATCHED: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os(UNWATCHED_VARIABLE).is_some());
    *UNWATCHED
}

/// Animation frames and observers run as part of rendering, and may be what registers a tool.
pub(crate) fn defers_first_rendering(document: &Document) -> bool {
    let defers = is_unwatched() && !document.script_awaits_rendering();
    DUE.set(defers.then(|| Instant::now() + DELAY));
    defers
}

pub(crate) fn rendering_delay() -> Duration {
    (DUE.get()).map_or(Duration::ZERO, |due| {
        due.saturating_duration_since(Instant::now())
    })
}
