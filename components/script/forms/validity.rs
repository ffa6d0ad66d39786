//! Why a form will not submit, in words that tell the caller what to change.

use js::context::JSContext;
use trimtab_protocol::page::Point;
use trimtab_protocol::{Notice, ToBrowser};

use super::{attribute, controls};
use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::root::DomRoot;
use crate::dom::node::NodeTraits;
use crate::dom::types::{Element, Node};
use crate::dom::validitystate::ValidationFlags;
use crate::dom::webmcp::{link, values};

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

/// Hook: validation has stopped at `element`, which now has the focus.
pub(crate) fn tell_person(cx: &mut JSContext, element: &Element) {
    let fault = fault(cx, element);
    let is_custom = (element.as_maybe_validatable()).is_some_and(|control| {
        (control.validity_state(cx).invalid_flags()).contains(ValidationFlags::CUSTOM_ERROR)
    });
    let message = values::shorten(if is_custom {
        fault
    } else {
        format!("This field {fault}.")
    });
    let document = element.owner_document();
    let area = (element.upcast::<Node>().border_box()).filter(|_| document.window().is_top_level());
    let at = area.map(|area| Point {
        x: area.min_x().to_f32_px(),
        y: area.max_y().to_f32_px(),
    });
    link::send(
        &document,
        ToBrowser::Notice(Notice::Invalid { message, at }),
    );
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
    } else if flags.contains(ValidationFlags::TOO_SHORT) {
        format!("must have at least {} characters", text("minlength"))
    } else if flags.contains(ValidationFlags::TOO_LONG) {
        format!("must have at most {} characters", text("maxlength"))
    } else {
        "is not valid".to_owned()
    }
}
