//! Only an optimisation. A call leaves DOM objects behind, whose size the collector mostly cannot
//! see, so left alone it would let a hundred megabytes of them pile up.

#![expect(unsafe_code)]

use std::cell::Cell;

use js::context::JSContext;
use js::jsapi::{GCReason, JSGCParamKey};
use js::rust::wrappers2::{JS_GC, JS_GetGCParameter};

/// About what one call leaves.
const BYTES_OF_A_CALL: u32 = 1 << 10;

thread_local! {
    static CALLS: Cell<u32> = const { Cell::new(0) };
}

pub(super) fn count_call() {
    CALLS.set(CALLS.get().saturating_add(1));
}

/// Collects once the calls have left as much as the heap holds, so each pays a fixed share.
pub(super) fn collect_if_due(cx: &mut JSContext) {
    // SAFETY: it needs nothing but a live context.
    let heap = unsafe { JS_GetGCParameter(cx, JSGCParamKey::JSGC_BYTES) };
    if CALLS.get() > heap / BYTES_OF_A_CALL {
        CALLS.set(0);
        // SAFETY: this runs between tasks, when nothing is unrooted.
        unsafe { JS_GC(cx, GCReason::API) };
    }
}
