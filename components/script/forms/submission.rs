//! Watches the submission of a form whose call is waiting, and turns its end into the call's.

use std::cell::Cell;

use js::context::JSContext;
use js::realm::CurrentRealm;
use js::rust::HandleValue;
use script_bindings::cell::DomRefCell;
use trimtab_protocol::{CallId, FrameId, Progress};

use super::call::{self, Call, Stage};
use super::{controls, validity};
use crate::dom::bindings::codegen::Bindings::EventBinding::EventMethods;
use crate::dom::bindings::error::{Error, ErrorResult};
use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::reflector::DomGlobal;
use crate::dom::bindings::root::Dom;
use crate::dom::node::NodeTraits;
use crate::dom::promise::{Promise, TracedPromise};
use crate::dom::promisenativehandler::{Callback, PromiseNativeHandler};
use crate::dom::types::{Document, Event, HTMLFormElement, SubmitEvent, Window};
use crate::dom::webmcp::{link, values};
use crate::realms::enter_auto_realm;

/// The points of HTML's form submission algorithm that matter to a call.
pub(crate) enum Step<'a> {
    Invalid,
    Firing(&'a SubmitEvent),
    Fired(&'a SubmitEvent),
    /// Nothing can stop the submission any more.
    Committed,
}

/// The steps that one submission has reached, with those of any `form.submit()` in its handlers.
#[derive(Clone, Copy, Default)]
pub(super) struct Trace {
    invalid: bool,
    fired: bool,
    prevented: bool,
    responded: bool,
    committed: bool,
    /// The frame of this tab that will show the answer.
    frame: Option<FrameId>,
}

/// Hook: runs `steps`, the submission of `form`.
pub(crate) fn observe_submission(
    cx: &mut JSContext,
    form: &HTMLFormElement,
    steps: impl FnOnce(&mut JSContext),
) {
    let document = form.owner_document();
    let Some(call) = call::at(&document, form, Stage::Waiting) else {
        return steps(cx);
    };
    call.stage.set(Stage::Submitting);
    steps(cx);
    if call.stage.get() != Stage::Submitting {
        return;
    }
    let trace = call.trace.take();
    if trace.responded {
        call.stage.set(Stage::Responding);
    } else if trace.committed {
        let frame = trace.frame;
        call.finish(cx, &document, Progress::Submitted { frame });
    } else if trace.prevented {
        call.finish(cx, &document, Progress::Prevented);
    } else if trace.fired {
        let progress = Progress::Dropped {
            reason: "the form could not be sent after its submit event".to_owned(),
            submitted: true,
        };
        call.finish(cx, &document, progress);
    } else if trace.invalid && !call.by_agent {
        let faults = validity::faults(cx, &controls::listed(form));
        let reason = faults.unwrap_or_else(|| "the form is not valid".to_owned());
        call.refuse(cx, &document, reason);
    } else {
        // The person can mend the form and try again.
        call.stage.set(Stage::Waiting);
    }
}

/// Hook: the submission of `form` has come to `step`.
pub(crate) fn reached(cx: &mut JSContext, form: &HTMLFormElement, step: Step) {
    let document = form.owner_document();
    let Some(call) = call::at(&document, form, Stage::Submitting) else {
        return;
    };
    let mut trace = call.trace.get();
    match step {
        Step::Invalid => trace.invalid = true,
        Step::Firing(event) => event.agent().is_invoked.set(true),
        Step::Fired(event) => {
            trace.fired = true;
            trace.prevented = event.upcast::<Event>().DefaultPrevented();
            let response = event
                .agent()
                .response
                .borrow()
                .as_ref()
                .map(|it| it.root(cx));
            if let Some(response) = response {
                trace.responded = true;
                await_response(cx, &document, &call, &response);
            }
        }
        Step::Committed => trace.committed = true,
    }
    call.trace.set(trace);
}

/// Hook: the submission of `form` will load a document into `target`.
pub(crate) fn navigation_planned(form: &HTMLFormElement, target: &Window) {
    let document = form.owner_document();
    if let Some(call) = call::at(&document, form, Stage::Submitting) {
        let frame = (target.undiscarded_window_proxy())
            .filter(|proxy| proxy.webview_id() == document.webview_id())
            .map(|proxy| link::frame_id(proxy.browsing_context_id()));
        call.trace.update(|trace| Trace { frame, ..trace });
    }
}

fn await_response(cx: &mut JSContext, document: &Document, call: &Call, response: &Promise) {
    let global = document.global();
    let reaction = |is_fulfilled: bool| -> Option<Box<dyn Callback>> {
        Some(Box::new(Reaction {
            document: Dom::from_ref(document),
            call: call.id.0,
            is_fulfilled,
        }))
    };
    let handler = PromiseNativeHandler::new(cx, &global, reaction(true), reaction(false));
    let mut realm = enter_auto_realm(cx, &*global);
    let cx = &mut realm.current_realm();
    response.append_native_handler(cx, &handler);
}

#[derive(JSTraceable, MallocSizeOf)]
#[cfg_attr(crown, crown::unrooted_must_root_lint::must_root)]
struct Reaction {
    document: Dom<Document>,
    call: u64,
    is_fulfilled: bool,
}

impl Callback for Reaction {
    fn callback(&self, cx: &mut CurrentRealm, value: HandleValue) {
        let Some(call) = call::by_id(&self.document, CallId(self.call)) else {
            return;
        };
        let progress = if self.is_fulfilled {
            values::to_value(cx, value)
        } else {
            values::thrown(cx, value)
        };
        call.finish(cx, &self.document, progress);
    }
}

/// What WebMCP adds to a `SubmitEvent`.
#[derive(Default, JSTraceable, MallocSizeOf)]
#[cfg_attr(crown, crown::unrooted_must_root_lint::must_root)]
pub(crate) struct AgentSubmit {
    is_invoked: Cell<bool>,
    response: DomRefCell<Option<TracedPromise>>,
}

impl AgentSubmit {
    /// `SubmitEvent.agentInvoked`
    pub(crate) fn is_invoked(&self) -> bool {
        self.is_invoked.get()
    }

    /// `SubmitEvent.respondWith()`. A second response replaces the first.
    pub(crate) fn respond_with(
        &self,
        cx: &JSContext,
        event: &Event,
        response: &Promise,
    ) -> ErrorResult {
        let refuse = |why: &str| Err(Error::InvalidState(Some(format!("respondWith() {why}"))));
        if !self.is_invoked() {
            return refuse("needs an event whose agentInvoked is true");
        }
        if !event.dispatching() {
            return refuse("must be called while the submit event is being dispatched");
        }
        if !event.DefaultPrevented() {
            return refuse("must be called after preventDefault()");
        }
        let response = response.duplicate(cx);
        *self.response.borrow_mut() = Some(response.to_traced());
        Ok(())
    }
}
