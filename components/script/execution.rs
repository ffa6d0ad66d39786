//! The owner's side: running a script tool.

use std::cell::RefCell;

use js::context::JSContext;
use js::jsval::UndefinedValue;
use js::realm::CurrentRealm;
use js::rust::HandleValue;
use trimtab_protocol::{CallId, DocumentId, Progress, RegistrationId, ToBrowser};

use super::modelcontext::ModelContext;
use super::{events, forms, link, values};
use crate::dom::bindings::callback::ExceptionHandling;
use crate::dom::bindings::codegen::Bindings::ModelContextBinding::ToolExecuteCallbackOptions;
use crate::dom::bindings::refcounted::Trusted;
use crate::dom::bindings::reflector::DomGlobal;
use crate::dom::bindings::root::Dom;
use crate::dom::promise::Promise;
use crate::dom::promisenativehandler::Callback;
use crate::dom::types::{AbortSignal, Document};

/// How many turns of the task queue a result waits, on a page that never runs out of tasks.
const MAX_ROUNDS: u8 = 8;

thread_local! {
    /// The results that are yet to be sent.
    static HELD: RefCell<Vec<(Option<DocumentId>, CallId, Progress)>> = RefCell::default();
}

#[derive(JSTraceable, MallocSizeOf)]
pub(super) struct Running {
    name: String,
    signal: Dom<AbortSignal>,
}

pub(super) fn invoke(
    cx: &mut CurrentRealm,
    document: &Document,
    call: CallId,
    registration: RegistrationId,
    input: &str,
) {
    let context = document.webmcp().context(cx, document);
    let tool = (context.tools().borrow().get(&registration.0))
        .map(|tool| (tool.name.clone(), tool.execute.root(cx)));
    let Some((name, execute)) = tool else {
        return report(document, call, Progress::Stale);
    };
    rooted!(&in(cx) let mut argument = UndefinedValue());
    if !values::parse(cx, input, argument.handle_mut()) {
        return report(
            document,
            call,
            Progress::Refused("the arguments nest too deeply".into()),
        );
    }

    let global = document.global();
    let signal = AbortSignal::new_with_proto(cx, &global, None);
    let running = Running {
        name: name.clone(),
        signal: Dom::from_ref(&*signal),
    };
    context.running().borrow_mut().insert(call.0, running);
    let options = ToolExecuteCallbackOptions { signal };
    rooted!(&in(cx) let mut value = UndefinedValue());
    let returned = execute.Call__(
        cx,
        argument.handle(),
        &options,
        value.handle_mut(),
        ExceptionHandling::Rethrow,
    );
    let promise = if returned.is_ok() {
        Promise::resolve_or_wrap_promise(cx, value.handle(), &global)
    } else {
        values::take_exception(cx, value.handle_mut());
        Promise::new_rejected(cx, &global, value.handle())
    };
    promise.set_promise_is_handled(cx);
    events::fire_activated(cx, document, &name);
    values::when_settled(cx, &promise, |fulfilled| Finished {
        context: Dom::from_ref(&*context),
        call: call.0,
        fulfilled,
    });
}

pub(super) fn cancel(cx: &mut CurrentRealm, document: &Document, call: CallId) {
    let running = (document.webmcp().context.get())
        .and_then(|context| context.running().borrow_mut().remove(&call.0))
        .map(|running| (running.name, running.signal.as_rooted()));
    if let Some((name, signal)) = running {
        signal.signal_abort(cx, HandleValue::undefined());
        events::fire_cancel(cx, document, &name);
    }
}

fn report(document: &Document, call: CallId, progress: Progress) {
    link::send(document, ToBrowser::Progress { call, progress });
}

#[derive(JSTraceable, MallocSizeOf)]
struct Finished {
    context: Dom<ModelContext>,
    call: u64,
    fulfilled: bool,
}

impl Callback for Finished {
    fn callback(&self, cx: &mut CurrentRealm, value: HandleValue) {
        // A call that was cancelled, or whose document froze, has been answered already.
        if self
            .context
            .running()
            .borrow_mut()
            .remove(&self.call)
            .is_none()
        {
            return;
        }
        let progress = match self.fulfilled {
            true => values::to_value(cx, value),
            false => values::thrown(cx, value),
        };
        let (document, call) = (self.context.document(), CallId(self.call));
        HELD.with_borrow_mut(|held| held.push((document.webmcp().id(), call, progress)));
        release_when_settled(cx, document, MAX_ROUNDS);
    }
}

/// Sends the held results after the tasks that the tool has queued, and those that they queue. That
/// is where a framework renders and a submitted form navigates, which the next call must find done.
fn release_when_settled(cx: &mut JSContext, document: &Document, rounds: u8) {
    if rounds == 0 || document.window().main_thread_script_chan().is_empty() {
        forms::flush(cx, document);
        link::wait_if_engine_is_behind(document);
        return release_results(document);
    }
    let trusted = Trusted::new(document);
    let global = document.global();
    let task = task!(release_tool_results: move |cx| {
        release_when_settled(cx, &trusted.root(), rounds - 1);
    });
    global
        .task_manager()
        .dom_manipulation_task_source()
        .queue(task);
}

/// Sends the document's held results now. One that is leaving does so first.
pub(super) fn release_results(document: &Document) {
    let id = document.webmcp().id();
    let own = HELD.with_borrow_mut(|held| Vec::from_iter(held.extract_if(.., |it| it.0 == id)));
    for (_, call, progress) in own {
        report(document, call, progress);
    }
}
