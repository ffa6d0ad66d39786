//! What the generated bindings need from our DOM module.

use js::context::JSContext;
use js::rust::HandleObject;

pub(crate) use crate::conversions::windowproxy_from_handlevalue;

pub trait ModelContextHelpers {
    /// Whether pages get the API at all.
    fn is_enabled(cx: &mut JSContext, global: HandleObject) -> bool;
}
