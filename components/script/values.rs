//! JavaScript values, to and from what crosses the link.

#![expect(unsafe_code)]

use std::ffi::{CStr, CString, c_void};
use std::ptr;

use js::context::JSContext;
use js::conversions::{ConversionResult, FromJSValConvertible, ToJSValConvertible};
use js::jsapi::{JSObject, JSPROP_ENUMERATE, JSPROP_READONLY};
use js::jsval::UndefinedValue;
use js::realm::CurrentRealm;
use js::rust::wrappers2::{
    JS_ClearPendingException, JS_DefineProperty, JS_GetPendingException, JS_ParseJSON, ToJSON,
};
use js::rust::{HandleObject, HandleValue, MutableHandleValue};
use trimtab_protocol::{MAX_VALUE_BYTES, Progress, Value};

use super::registration::over_limit;
use crate::dom::bindings::codegen::Bindings::DOMExceptionBinding::DOMExceptionMethods;
use crate::dom::bindings::conversions::get_property_jsval;
use crate::dom::bindings::error::{Error, Fallible};
use crate::dom::bindings::reflector::DomGlobal;
use crate::dom::bindings::str::{DOMString, USVString};
use crate::dom::promise::Promise;
use crate::dom::promisenativehandler::{Callback, PromiseNativeHandler};
use crate::dom::types::{DOMException, GlobalScope};

/// The most characters kept of an error's message or stack.
const MAX_MESSAGE_CHARS: usize = 16_000;

/// `JSON.stringify`. `None` where that gives undefined.
fn stringify(cx: &mut JSContext, value: HandleValue) -> Fallible<Option<String>> {
    unsafe extern "C" fn write(units: *const u16, length: u32, text: *mut c_void) -> bool {
        // SAFETY: SpiderMonkey passes its buffer, and the pointer that `stringify` gave it.
        unsafe {
            let units = std::slice::from_raw_parts(units, length as usize);
            *text.cast::<Option<String>>() = Some(String::from_utf16_lossy(units));
        }
        true
    }
    let mut text: Option<String> = None;
    rooted!(&in(cx) let replacer = ptr::null_mut::<JSObject>());
    let (space, out) = (HandleValue::undefined(), (&raw mut text).cast());
    // SAFETY: the handles are rooted, and `text` outlives the call.
    match unsafe { ToJSON(cx, value, replacer.handle(), space, Some(write), out) } {
        true => Ok(text),
        false => Err(Error::JSFailed),
    }
}

/// The JSON text of `what`, in at most `limit` bytes.
pub(super) fn json_text(
    cx: &mut JSContext,
    value: HandleValue,
    what: &str,
    limit: usize,
) -> Fallible<String> {
    match stringify(cx, value)? {
        Some(text) if text.len() <= limit => Ok(text),
        Some(_) => Err(over_limit(too_large(what, limit))),
        None => Err(Error::Type(
            CString::new(format!("{what} has no JSON form")).unwrap_or_default(),
        )),
    }
}

fn too_large(what: &str, limit: usize) -> String {
    format!("{what} is over the limit of {} MB", limit >> 20)
}

/// `JSON.parse`. False if it throws.
pub(super) fn parse(cx: &mut JSContext, text: &str, value: MutableHandleValue) -> bool {
    let units: Vec<u16> = text.encode_utf16().collect();
    // SAFETY: the pointer and the length are those of `units`.
    let parsed = unsafe { JS_ParseJSON(cx, units.as_ptr(), units.len() as u32, value) };
    clear_exception(cx);
    parsed
}

/// Gives `object` an enumerable, read-only property of its own, unless `member` is null.
pub(super) fn define(
    cx: &mut JSContext,
    object: HandleObject,
    name: &CStr,
    member: &dyn ToJSValConvertible,
) {
    rooted!(&in(cx) let mut value = UndefinedValue());
    member.to_jsval(cx, value.handle_mut());
    if !value.is_null() {
        let flags = u32::from(JSPROP_ENUMERATE | JSPROP_READONLY);
        // SAFETY: the handles are rooted, and the name is a C string.
        unsafe { JS_DefineProperty(cx, object, name.as_ptr(), value.handle(), flags) };
        clear_exception(cx);
    }
}

pub(super) fn take_exception(cx: &mut JSContext, exception: MutableHandleValue) {
    // SAFETY: the handle is rooted. With nothing pending it is left as it is.
    unsafe { JS_GetPendingException(cx, exception) };
    clear_exception(cx);
}

fn clear_exception(cx: &JSContext) {
    // SAFETY: it needs nothing but a live context.
    unsafe { JS_ClearPendingException(cx) };
}

fn string(cx: &mut JSContext, value: HandleValue) -> Option<String> {
    let converted = USVString::from_jsval(cx, value, ());
    clear_exception(cx);
    match converted {
        Ok(ConversionResult::Success(USVString(text))) => Some(text),
        _ => None,
    }
}

/// Reads a property that script may have made throw, in which case it is undefined.
pub(super) fn property(
    cx: &mut JSContext,
    owner: HandleValue,
    name: &CStr,
    value: MutableHandleValue,
) {
    if owner.is_object() {
        rooted!(&in(cx) let owner = owner.to_object());
        let _ = get_property_jsval(cx, owner.handle(), name, value);
        clear_exception(cx);
    }
}

fn string_property(cx: &mut JSContext, owner: HandleValue, name: &CStr) -> Option<String> {
    rooted!(&in(cx) let mut value = UndefinedValue());
    property(cx, owner, name, value.handle_mut());
    let text = value.is_string().then(|| string(cx, value.handle()));
    text.flatten().filter(|text| !text.is_empty())
}

/// What a tool's value is to the broker.
pub(crate) fn to_value(cx: &mut JSContext, value: HandleValue) -> Progress {
    if value.is_symbol() {
        return Progress::Undeliverable("the result is a Symbol, which has no JSON form".into());
    }
    let converted = match value.is_string() {
        true => Ok(string(cx, value).map(Value::String)),
        false => stringify(cx, value).map(|text| text.map(Value::Json)),
    };
    match converted {
        Ok(Some(Value::String(text) | Value::Json(text))) if text.len() > MAX_VALUE_BYTES => {
            Progress::Undeliverable(too_large("the result", MAX_VALUE_BYTES))
        }
        Ok(value) => Progress::Returned(value.unwrap_or(Value::Undefined)),
        Err(_) => {
            rooted!(&in(cx) let mut exception = UndefinedValue());
            take_exception(cx, exception.handle_mut());
            Progress::Undeliverable(match message(cx, exception.handle()).as_str() {
                // SpiderMonkey's words for a text that it cannot build.
                "out of memory" | "allocation size overflow" => {
                    too_large("the result", MAX_VALUE_BYTES)
                }
                cause => format!("the result has no JSON form: {cause}"),
            })
        }
    }
}

/// What a tool's exception is to the broker.
pub(crate) fn thrown(cx: &mut JSContext, exception: HandleValue) -> Progress {
    Progress::Threw {
        message: message(cx, exception),
        stack: string_property(cx, exception, c"stack").map(shorten),
    }
}

/// An error's own message or, as pages throw anything, the best text that there is for the value.
fn message(cx: &mut JSContext, exception: HandleValue) -> String {
    let text = string_property(cx, exception, c"message")
        .or_else(|| {
            let json = exception.is_object().then(|| stringify(cx, exception).ok());
            clear_exception(cx);
            json.flatten().flatten().filter(|json| json != "{}")
        })
        .or_else(|| string(cx, exception));
    shorten(text.unwrap_or_else(|| "an error with no message".into()))
}

pub(super) fn shorten(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(MAX_MESSAGE_CHARS) {
        text.replace_range(end.., "…");
    }
    text
}

/// Why one of our checks failed.
pub(super) fn reason(error: &Error) -> String {
    match error {
        Error::InvalidState(Some(reason))
        | Error::NotAllowed(Some(reason))
        | Error::Security(Some(reason)) => reason.clone(),
        Error::Range(reason) | Error::Type(reason) => reason.to_string_lossy().into_owned(),
        _ => "A schema could not be turned into JSON".into(),
    }
}

/// Rejects with an `UnknownError`, which Servo's `Error` lacks.
pub(super) fn reject_unknown(cx: &mut JSContext, promise: &Promise, message: &str) {
    let (message, name) = (DOMString::from(message), DOMString::from("UnknownError"));
    match DOMException::Constructor(cx, &promise.global(), None, message, name) {
        Ok(exception) => promise.reject_native(cx, &exception),
        Err(error) => promise.reject_error(cx, error),
    }
}

/// Calls what `callback` makes, given whether it is for fulfilment, when `promise` settles.
pub(super) fn when_settled<C: Callback + 'static>(
    cx: &mut CurrentRealm,
    promise: &Promise,
    callback: impl Fn(bool) -> C,
) {
    let global = GlobalScope::from_current_realm(cx);
    let (fulfilled, rejected) = (Box::new(callback(true)), Box::new(callback(false)));
    let handler = PromiseNativeHandler::new(cx, &global, Some(fulfilled), Some(rejected));
    promise.append_native_handler(cx, &handler);
}
