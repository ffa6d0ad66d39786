//! What the generated bindings need for our interfaces.

use js::context::JSContext;
use js::rust::{HandleObject, HandleValue};

use crate::DomTypes;
use crate::root::DomRoot;

pub trait ModelContextHelpers {
    /// Whether pages get the API at all.
    fn is_enabled(cx: &mut JSContext, global: HandleObject) -> bool;
}

/// The generator calls this for a dictionary's `WindowProxy` member, outside any `unsafe` block.
pub(crate) fn windowproxy_from_handlevalue<D: DomTypes>(
    value: HandleValue,
) -> Result<DomRoot<D::WindowProxy>, ()> {
    // SAFETY: the value is rooted, and its class is checked before it is read.
    unsafe { crate::conversions::windowproxy_from_handlevalue::<D>(value) }
}
