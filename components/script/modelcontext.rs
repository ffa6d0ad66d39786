use std::cell::Cell;

use dom_struct::dom_struct;
use js::context::JSContext;
use js::jsapi::JSObject;
use js::realm::CurrentRealm;
use js::rust::{HandleObject, HandleValue};
use rustc_hash::FxBuildHasher;
use script_bindings::cell::DomRefCell;
use script_bindings::reflector::reflect_dom_object_with_cx;
use script_bindings::trimtab::ModelContextHelpers;
use servo_url::ServoUrl;
use trimtab_protocol::{Origin, RequestId, ToBrowser};

use super::execution::Running;
use super::registration::ScriptTool;
use super::{link, registration, requests, values};
use crate::dom::abortsignal::AbortAlgorithm;
use crate::dom::bindings::codegen::Bindings::AbortSignalBinding::AbortSignalMethods;
use crate::dom::bindings::codegen::Bindings::ModelContextBinding::{
    ModelContextExecuteToolOptions, ModelContextGetToolOptions, ModelContextMethods,
    ModelContextRegisterToolOptions, ModelContextTool,
};
use crate::dom::bindings::error::{Error, ErrorResult, Fallible};
use crate::dom::bindings::root::{Dom, DomRoot};
use crate::dom::bindings::str::USVString;
use crate::dom::bindings::trace::HashMapTracedValues;
use crate::dom::promise::{Promise, RootedPromise, TracedPromise};
use crate::dom::promisenativehandler::Callback;
use crate::dom::types::{AbortSignal, Document, EventTarget};

type ById<T> = DomRefCell<HashMapTracedValues<u64, T, FxBuildHasher>>;

/// <https://webmachinelearning.github.io/webmcp/#modelcontext>
#[dom_struct]
pub(crate) struct ModelContext {
    eventtarget: EventTarget,
    document: Dom<Document>,
    /// By registration.
    tools: ById<ScriptTool>,
    /// By call.
    running: ById<Running>,
    /// The promises that wait for the broker, by registration or request.
    pending: ById<TracedPromise>,
    /// How many promises given to `waitForToolsUntil` are unsettled.
    unsettled: Cell<usize>,
}

impl ModelContext {
    pub(super) fn new(cx: &mut JSContext, document: &Document) -> DomRoot<Self> {
        let context = Self {
            eventtarget: EventTarget::new_inherited(),
            document: Dom::from_ref(document),
            tools: DomRefCell::new(HashMapTracedValues::new_fx()),
            running: DomRefCell::new(HashMapTracedValues::new_fx()),
            pending: DomRefCell::new(HashMapTracedValues::new_fx()),
            unsettled: Cell::new(0),
        };
        reflect_dom_object_with_cx(Box::new(context), document.window(), cx)
    }

    pub(super) fn document(&self) -> &Document {
        &self.document
    }

    pub(super) fn tools(&self) -> &ById<ScriptTool> {
        &self.tools
    }

    pub(super) fn running(&self) -> &ById<Running> {
        &self.running
    }

    pub(super) fn pending(&self) -> &ById<TracedPromise> {
        &self.pending
    }

    pub(super) fn check(&self) -> ErrorResult {
        self.document.webmcp().check(&self.document)
    }

    /// Keeps `promise` for the broker's answer to `id`, or until `signal` aborts.
    pub(super) fn await_broker(
        &self,
        id: u64,
        promise: &RootedPromise,
        signal: Option<&AbortSignal>,
    ) {
        self.pending.borrow_mut().insert(id, promise.to_traced());
        if let Some(signal) = signal {
            let context = Dom::from_ref(self);
            signal.add(&AbortAlgorithm::WebMcp(Abortable { context, id }));
        }
    }

    pub(super) fn take_promise(&self, cx: &JSContext, id: u64) -> Option<RootedPromise> {
        (self.pending.borrow_mut().remove(&id)).map(|promise| promise.root(cx))
    }

    fn count_unsettled(&self, change: isize) {
        let before = self.unsettled.get();
        self.unsettled.set(before.saturating_add_signed(change));
        if (before == 0) != (self.unsettled.get() == 0) {
            link::send(&self.document, ToBrowser::ToolsPending(before == 0));
        }
    }
}

/// Runs `steps` on a new promise, which their error rejects.
fn with_promise(
    cx: &mut CurrentRealm,
    steps: impl FnOnce(&mut CurrentRealm, &RootedPromise) -> ErrorResult,
) -> RootedPromise {
    let promise = Promise::new_in_realm(cx);
    if let Err(error) = steps(cx, &promise) {
        promise.reject_error(cx, error);
    }
    promise
}

/// Rejects `promise` with the reason of a signal that has aborted, and says whether it did.
pub(super) fn reject_if_aborted(
    cx: &mut JSContext,
    promise: &Promise,
    signal: Option<&AbortSignal>,
) -> bool {
    let Some(signal) = signal.filter(|signal| signal.aborted()) else {
        return false;
    };
    rooted!(&in(cx) let mut reason = js::jsval::UndefinedValue());
    signal.Reason(reason.handle_mut());
    promise.reject(cx, reason.handle());
    true
}

/// The origins of an `exposedTo` or `fromOrigins` list.
pub(super) fn trustworthy_origins(urls: &[USVString]) -> Fallible<Vec<Origin>> {
    let parse = |USVString(url): &USVString| {
        let origin = ServoUrl::parse(url).ok().map(|url| url.origin());
        match origin.filter(|origin| origin.is_tuple() && origin.is_potentially_trustworthy()) {
            Some(origin) => Ok(link::origin(&origin)),
            None => Err(Error::Security(Some(format!(
                "{url:?} is not a trustworthy origin"
            )))),
        }
    };
    urls.iter().map(parse).collect()
}

impl ModelContextMethods<crate::DomTypeHolder> for ModelContext {
    /// <https://webmachinelearning.github.io/webmcp/#dom-modelcontext-registertool>
    fn RegisterTool(
        &self,
        cx: &mut CurrentRealm,
        tool: &ModelContextTool,
        options: &ModelContextRegisterToolOptions,
    ) -> RootedPromise {
        with_promise(cx, |cx, promise| {
            registration::register(cx, self, tool, options, promise)
        })
    }

    /// <https://webmachinelearning.github.io/webmcp/#dom-modelcontext-gettools>
    fn GetTools(
        &self,
        cx: &mut CurrentRealm,
        options: &ModelContextGetToolOptions,
    ) -> RootedPromise {
        with_promise(cx, |cx, promise| requests::list(cx, self, options, promise))
    }

    /// <https://webmachinelearning.github.io/webmcp/#dom-modelcontext-executetool>
    fn ExecuteTool(
        &self,
        cx: &mut CurrentRealm,
        tool: *mut JSObject,
        input: HandleValue,
        options: &ModelContextExecuteToolOptions,
    ) -> RootedPromise {
        rooted!(&in(cx) let tool = js::jsval::ObjectValue(tool));
        let signal = options.signal.as_deref();
        with_promise(cx, |cx, promise| {
            requests::execute(cx, self, tool.handle(), input, signal, promise)
        })
    }

    /// <https://webmachinelearning.github.io/webmcp/#dom-modelcontext-waitfortoolsuntil>
    fn WaitForToolsUntil(&self, cx: &mut CurrentRealm, promise: &Promise) -> ErrorResult {
        self.check()?;
        self.count_unsettled(1);
        // The browser keeps the deadline after which it stops waiting.
        values::when_settled(cx, promise, |_| Settled(Dom::from_ref(self)));
        Ok(())
    }

    event_handler!(toolchange, GetOntoolchange, SetOntoolchange);
    event_handler!(toolactivated, GetOntoolactivated, SetOntoolactivated);
    event_handler!(toolcancel, GetOntoolcancel, SetOntoolcancel);
}

impl ModelContextHelpers for ModelContext {
    fn is_enabled(_: &mut JSContext, _: HandleObject) -> bool {
        super::is_enabled()
    }
}

#[derive(JSTraceable, MallocSizeOf)]
struct Settled(Dom<ModelContext>);

impl Callback for Settled {
    fn callback(&self, _: &mut CurrentRealm, _: HandleValue) {
        self.0.count_unsettled(-1);
    }
}

/// A registration or an `executeTool` request that a signal can abort.
#[derive(Clone, JSTraceable, MallocSizeOf)]
pub(crate) struct Abortable {
    context: Dom<ModelContext>,
    id: u64,
}

impl Abortable {
    pub(crate) fn abort(&self, cx: &mut JSContext, signal: &AbortSignal) {
        let was_registration = registration::unregister(&self.context, self.id);
        if let Some(promise) = self.context.take_promise(cx, self.id) {
            reject_if_aborted(cx, &promise, Some(signal));
            if !was_registration {
                link::send(&self.context.document, ToBrowser::Abort(RequestId(self.id)));
            }
        }
    }
}
