//! Non-standard: knowing when a page has nothing left to do that could register a tool.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::Duration;

use js::context::JSContext;
use trimtab_protocol::page::Answer;
use trimtab_protocol::{DocumentId, RequestId, ToBrowser};

use super::{forms, garbage, lazy_frames, link};
use crate::dom::bindings::codegen::Bindings::DocumentBinding::{
    DocumentMethods, DocumentReadyState,
};
use crate::dom::bindings::inheritance::Castable;
use crate::dom::types::{Document, EventTarget};
use crate::event_loop::script_thread::ScriptThread;
use crate::modules::script_module::ModuleStatus;

/// A timer shorter than this is part of starting up.
const SHORT_TIMER: Duration = Duration::from_millis(500);
/// A page may never be quiet. The browser has long stopped waiting for older questions than these.
const MAX_WAITING: usize = 1_024;

thread_local! {
    static WAITING: RefCell<VecDeque<(DocumentId, RequestId)>> = RefCell::default();
}

pub(super) fn wait(document: &Document, request: RequestId) {
    WAITING.with_borrow_mut(|waiting| {
        if waiting.len() == MAX_WAITING {
            waiting.pop_front();
        }
        waiting.extend(document.webmcp().id().map(|id| (id, request)));
    });
}

/// The script thread has run out of tasks.
pub(crate) fn idle(cx: &mut JSContext) {
    let mut waiting = WAITING.take();
    waiting.retain(|&(id, request)| {
        let document = link::servo_id(id.0).and_then(ScriptThread::find_document);
        if let Some(document) = document.filter(|document| document.webmcp().is_active(document)) {
            if !is_quiet(&document) {
                return true;
            }
            forms::flush(cx, &document);
            lazy_frames::load_all(cx, &document);
            link::wait_if_engine_is_behind(&document);
        }
        link::send_as(
            id,
            ToBrowser::Answer {
                request,
                answer: Answer::Done,
            },
        );
        false
    });
    WAITING.set(waiting);
    garbage::collect_if_due(cx);
}

fn is_quiet(document: &Document) -> bool {
    let state = document.webmcp();
    let awaits_load = document.ReadyState() != DocumentReadyState::Complete
        && (document.window().upcast::<EventTarget>()).has_listeners_for(&atom!("load"));
    // Script that awaits one registration before it makes the next.
    let awaits_broker = (state.context.get()).is_some_and(|context| {
        let (pending, tools) = (context.pending().borrow(), context.tools().borrow());
        pending.0.keys().any(|id| tools.0.contains_key(id))
    });
    let fetches_module = (document.module_map().borrow().0.values())
        .any(|status| matches!(status, ModuleStatus::Fetching(_)));
    state.parsed.get()
        && !awaits_load
        && !awaits_broker
        && !fetches_module
        && !document.loader().is_fetching_script()
        && !document.timers().has_timeout_under(SHORT_TIMER)
}
