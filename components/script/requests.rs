//! The caller's side: `getTools` and `executeTool`.

use js::context::JSContext;
use js::conversions::ConversionResult;
use js::rust::HandleValue;
use script_bindings::conversions::root_from_handlevalue;
use servo_url::ServoUrl;
use trimtab_protocol::{
    ErrorName, ExecuteError, ListedTool, MAX_VALUE_BYTES, Notice, Origin, RequestId, Target,
    ToBrowser,
};

use super::modelcontext::{ModelContext, reject_if_aborted, trustworthy_origins};
use super::tool::Tool;
use super::{forms, link, notices, values};
use crate::dom::bindings::codegen::Bindings::ModelContextBinding::{
    CopiedTool, ModelContextGetToolOptions,
};
use crate::dom::bindings::error::{Error, ErrorResult, Fallible};
use crate::dom::bindings::root::DomRoot;
use crate::dom::promise::RootedPromise;
use crate::dom::types::{AbortSignal, Document};
use crate::dom::windowproxy::WindowProxy;
use crate::event_loop::script_thread::ScriptThread;

pub(super) fn list(
    cx: &mut JSContext,
    context: &ModelContext,
    options: &ModelContextGetToolOptions,
    promise: &RootedPromise,
) -> ErrorResult {
    context.check()?;
    let from_origins = trustworthy_origins(&options.fromOrigins)?;
    let request = begin(cx, context, promise, None);
    link::send(
        context.document(),
        ToBrowser::List {
            request,
            from_origins,
        },
    );
    Ok(())
}

pub(super) fn listed(
    cx: &mut JSContext,
    document: &Document,
    request: RequestId,
    tools: Vec<ListedTool>,
) {
    if let Some(promise) = take_promise(cx, document, request) {
        let tools = tools
            .into_iter()
            .filter_map(|tool| Tool::new(cx, document.window(), tool));
        let tools: Vec<_> = tools.collect();
        promise.resolve_native(cx, &tools);
    }
}

pub(super) fn execute(
    cx: &mut JSContext,
    context: &ModelContext,
    tool: HandleValue,
    input: HandleValue,
    signal: Option<&AbortSignal>,
    promise: &RootedPromise,
) -> ErrorResult {
    let (target, owner) = target(cx, tool)?;
    if !input.is_object() && !input.is_undefined() {
        if input.is_string() {
            notices::report(context.document(), Notice::JsonTextInput);
        }
        return Err(Error::Type(
            c"A tool's input is an object, not JSON text or a primitive".into(),
        ));
    }
    context.check()?;
    let target = target.ok_or_else(|| {
        Error::NotSupported(Some(
            "A tool with an opaque or invalid origin cannot be run".into(),
        ))
    })?;
    let input = match input.is_undefined() {
        true => "{}".into(),
        false => values::json_text(cx, input, "The input", MAX_VALUE_BYTES)?,
    };
    // The input's `toJSON` may have removed either frame.
    context.check()?;
    if owner.is_browsing_context_discarded() {
        return Err(Error::InvalidState(Some(
            "The tool's frame has been removed".into(),
        )));
    }
    if !reject_if_aborted(cx, promise, signal) {
        let request = begin(cx, context, promise, signal);
        link::send(
            context.document(),
            ToBrowser::Execute {
                request,
                target,
                input,
            },
        );
    }
    Ok(())
}

/// What `tool` names, unless its origin is opaque, and its frame.
fn target(
    cx: &mut JSContext,
    tool: HandleValue,
) -> Fallible<(Option<Target>, DomRoot<WindowProxy>)> {
    if let Ok(tool) = root_from_handlevalue::<Tool>(cx, tool) {
        return Ok((tool.target(), tool.frame()));
    }
    let copy = match CopiedTool::new(cx, tool) {
        Ok(ConversionResult::Success(copy)) => copy,
        Ok(ConversionResult::Failure(reason)) => return Err(Error::Type(reason.into_owned())),
        Err(()) => return Err(Error::JSFailed),
    };
    let origin = ServoUrl::parse(&copy.origin.0)
        .ok()
        .map(|url| link::origin(&url.origin()));
    let target =
        (origin.filter(|origin| matches!(origin, Origin::Tuple(_)))).map(|origin| Target::Named {
            frame: link::frame_id(copy.window.browsing_context_id()),
            origin,
            name: copy.name.to_string(),
        });
    Ok((target, DomRoot::from_ref(&*copy.window)))
}

pub(super) fn executed(
    cx: &mut JSContext,
    document: &Document,
    request: RequestId,
    result: Result<Option<String>, ExecuteError>,
) {
    let Some(promise) = take_promise(cx, document, request) else {
        return;
    };
    let ExecuteError { name, message } = match result {
        Ok(text) => return promise.resolve_native(cx, &text),
        Err(error) => error,
    };
    let error = match name {
        ErrorName::Abort => Error::Abort,
        ErrorName::Data => Error::Data,
        ErrorName::InvalidState => Error::InvalidState,
        ErrorName::NotAllowed => Error::NotAllowed,
        ErrorName::NotFound => Error::NotFound,
        ErrorName::Operation => Error::Operation,
        ErrorName::Unknown => return values::reject_unknown(cx, &promise, &message),
    };
    promise.reject_error(cx, error(Some(message)));
}

/// Numbers a request, after reporting the changed forms that the caller can reach by script.
fn begin(
    cx: &mut JSContext,
    context: &ModelContext,
    promise: &RootedPromise,
    signal: Option<&AbortSignal>,
) -> RequestId {
    for document in ScriptThread::all_documents() {
        forms::flush(cx, &document);
    }
    let request = context.document().webmcp().next_id();
    context.await_broker(request, promise, signal);
    RequestId(request)
}

fn take_promise(cx: &JSContext, document: &Document, request: RequestId) -> Option<RootedPromise> {
    document.webmcp().context.get()?.take_promise(cx, request.0)
}
