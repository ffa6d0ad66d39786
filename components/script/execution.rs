//! The owner's side: running a script tool.

use js::jsval::UndefinedValue;
use js::realm::CurrentRealm;
use js::rust::HandleValue;
use trimtab_protocol::{CallId, Progress, RegistrationId, ToBrowser};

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
        forms::flush(cx, document);
        if !document.webmcp().submitting.take() {
            return report(document, call, progress);
        }
        // A submitted form starts its navigation in a task, which the broker must hear of first.
        let trusted = Trusted::new(document);
        (document
            .global()
            .task_manager()
            .dom_manipulation_task_source())
        .queue(task!(report_tool_result: move || { report(&trusted.root(), call, progress); }));
    }
}
