//! Why a form will not submit, in words that tell the caller what to change.

use js::context::JSContext;

use super::{attribute, controls};
use crate::dom::bindings::root::DomRoot;
use crate::dom::types::Element;
use crate::dom::validitystate::ValidationFlags;

/// Brings the control's validity up to date, which not every setter does.
pub(super) fn refresh(cx: &mut JSContext, element: &Element) {
    element.is_invalid(cx, true);
}

/// A line for each invalid parameter among `elements`, or `None` if all are valid. Fires no event.
pub(super) fn faults(cx: &mut JSContext, elements: &[DomRoot<Element>]) -> Option<String> {
    let mut lines = Vec::new();
    for element in elements {
        if !element.is_invalid(cx, true) {
            continue;
        }
        let mut name = controls::parameter(element);
        if name.is_empty() {
            name = "a field with no name".to_owned();
        }
        lines.push(format!("{name}: {}", fault(cx, element)));
    }
    // Every button of a radio group is invalid together.
    lines.dedup();
    (!lines.is_empty()).then(|| format!("the form is not valid\n{}", lines.join("\n")))
}

fn fault(cx: &mut JSContext, element: &Element) -> String {
    let Some(control) = element.as_maybe_validatable() else {
        return "is not valid".to_owned();
    };
    let text = |name: &str| attribute(element, name).unwrap_or_default();
    let flags = control.validity_state(cx).invalid_flags();
    if flags.contains(ValidationFlags::CUSTOM_ERROR) {
        String::from(control.validation_message(cx))
    } else if flags.contains(ValidationFlags::VALUE_MISSING) {
        "is required".to_owned()
    } else if flags.contains(ValidationFlags::TYPE_MISMATCH) {
        format!("must be a valid {}", text("type").to_ascii_lowercase())
    } else if flags.contains(ValidationFlags::PATTERN_MISMATCH) {
        match attribute(element, "title") {
            Some(hint) => format!("must match {} ({hint})", text("pattern")),
            None => format!("must match {}", text("pattern")),
        }
    } else if flags.contains(ValidationFlags::RANGE_UNDERFLOW) {
        format!("must be at least {}", text("min"))
    } else if flags.contains(ValidationFlags::RANGE_OVERFLOW) {
        format!("must be at most {}", text("max"))
    } else if flags.contains(ValidationFlags::STEP_MISMATCH) {
        match attribute(element, "step") {
            Some(step) => format!("must keep to steps of {step}"),
            None => "must keep to whole steps".to_owned(),
        }
    } else {
        flags.to_string().to_lowercase()
    }
}
