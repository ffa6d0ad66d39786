//! Tools that script registers.

use std::ffi::CString;

use js::context::JSContext;
use js::jsapi::{Heap, JSObject};
use js::jsval::ObjectValue;
use script_bindings::callback::TracedCallback;
use trimtab_protocol::{
    Annotations, Definition, MAX_SCHEMA_BYTES, MAX_SCHEMA_DEPTH, MAX_TOOLS, Notice, RegistrationId,
    ToBrowser,
};

use super::modelcontext::{ModelContext, reject_if_aborted, trustworthy_origins};
use super::{is_valid_name, link, notices, values};
use crate::dom::bindings::codegen::Bindings::ModelContextBinding::{
    ModelContextRegisterToolOptions, ModelContextTool, ToolExecuteCallback,
};
use crate::dom::bindings::error::{Error, ErrorResult, Fallible};
use crate::dom::bindings::trace::RootedTraceableBox;
use crate::dom::promise::RootedPromise;
use crate::dom::types::Document;

#[derive(JSTraceable, MallocSizeOf)]
pub(super) struct ScriptTool {
    pub(super) name: String,
    pub(super) execute: TracedCallback<ToolExecuteCallback>,
}

/// `registerTool`, with a notice to the site's author if it is refused.
pub(super) fn register(
    cx: &mut JSContext,
    context: &ModelContext,
    tool: &ModelContextTool,
    options: &ModelContextRegisterToolOptions,
    promise: &RootedPromise,
) -> ErrorResult {
    let name = tool.name.to_string();
    try_register(cx, context, &name, tool, options, promise).inspect_err(|error| {
        let name = name.chars().take(200).collect::<String>();
        let notice = match context.document().webmcp().is_taken(&name) {
            true => Notice::NameClash { name },
            false => Notice::Refused {
                name,
                reason: values::reason(error),
            },
        };
        notices::report(context.document(), notice);
    })
}

fn try_register(
    cx: &mut JSContext,
    context: &ModelContext,
    name: &str,
    tool: &ModelContextTool,
    options: &ModelContextRegisterToolOptions,
    promise: &RootedPromise,
) -> ErrorResult {
    let (document, state) = (context.document(), context.document().webmcp());
    let invalid = |reason: String| Err(Error::InvalidState(Some(reason)));
    let check_name_is_free = || {
        context.check()?;
        match state.is_taken(name) {
            true => invalid(format!("A tool named {name:?} is already registered")),
            false => Ok(()),
        }
    };

    check_name_is_free()?;
    if !is_valid_name(name) {
        return invalid(
            "A tool's name is 1 to 128 of A-Z, a-z, 0-9, \"_\", \"-\" and \".\"".into(),
        );
    }
    if tool.description.is_empty() {
        return invalid("A tool's description cannot be empty".into());
    }
    let definition = Definition {
        name: name.into(),
        title: (tool.title.as_ref()).map_or_else(String::new, |title| title.0.clone()),
        description: tool.description.to_string(),
        input_schema: schema(cx, "inputSchema", &tool.inputSchema)?,
        output_schema: schema(cx, "outputSchema", &tool.outputSchema)?,
        annotations: tool.annotations.as_ref().map(|hints| Annotations {
            read_only_hint: hints.readOnlyHint,
            untrusted_content_hint: hints.untrustedContentHint,
            consequential_hint: hints.consequentialHint,
            debugging: hints.debugging,
        }),
    };
    // A schema's `toJSON` may have removed the frame, or taken the name.
    check_name_is_free()?;
    let signal = options.signal.as_deref();
    if reject_if_aborted(cx, promise, signal) {
        return Ok(());
    }
    let exposed_to = trustworthy_origins(&options.exposedTo)?;
    let Some(registration) = state.claim(name) else {
        return Err(over_limit(format!(
            "A document may have at most {MAX_TOOLS} tools"
        )));
    };

    let script_tool = ScriptTool {
        name: name.into(),
        execute: tool.execute.clone(),
    };
    context
        .tools()
        .borrow_mut()
        .insert(registration.0, script_tool);
    context.await_broker(registration.0, promise, signal);
    let definition = Box::new(definition);
    link::send(
        document,
        ToBrowser::Register {
            registration,
            definition,
            exposed_to,
        },
    );
    Ok(())
}

fn schema(
    cx: &mut JSContext,
    member: &str,
    object: &Option<RootedTraceableBox<Heap<*mut JSObject>>>,
) -> Fallible<Option<String>> {
    let Some(object) = object else {
        return Ok(None);
    };
    rooted!(&in(cx) let value = ObjectValue(object.get()));
    let text = values::json_text(cx, value.handle(), member, MAX_SCHEMA_BYTES)?;
    if depth(&text) > MAX_SCHEMA_DEPTH {
        return Err(over_limit(format!(
            "{member} is over the limit of {MAX_SCHEMA_DEPTH} levels"
        )));
    }
    Ok(Some(text))
}

/// How deeply the objects and arrays of valid JSON nest.
fn depth(json: &str) -> usize {
    let (mut level, mut deepest, mut in_string) = (0, 0, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => level += 1,
            b'}' | b']' if !in_string => level -= 1,
            _ => {}
        }
        deepest = deepest.max(level);
    }
    deepest
}

pub(super) fn over_limit(message: String) -> Error {
    Error::Range(CString::new(message).unwrap_or_default())
}

/// The broker has told everyone who may see the tool.
pub(super) fn registered(cx: &mut JSContext, document: &Document, id: RegistrationId) {
    let context = document.webmcp().context.get();
    if let Some(promise) = context.and_then(|context| context.take_promise(cx, id.0)) {
        promise.resolve_native(cx, &());
    }
}

/// False if `id` is not one of the context's registrations.
pub(super) fn unregister(context: &ModelContext, id: u64) -> bool {
    let tool = context.tools().borrow_mut().remove(&id);
    if let Some(tool) = &tool {
        context
            .document()
            .webmcp()
            .release(context.document(), &tool.name);
    }
    tool.is_some()
}
