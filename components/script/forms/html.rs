//! Mends to Servo's own form controls that tools depend on. They apply with WebMCP off as well.

use js::context::JSContext;

use crate::dom::bindings::codegen::Bindings::HTMLDialogElementBinding::HTMLDialogElementMethods;
use crate::dom::bindings::codegen::Bindings::HTMLOptionElementBinding::HTMLOptionElementMethods;
use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::root::DomRoot;
use crate::dom::bindings::str::DOMString;
use crate::dom::html::htmlformelement::FormSubmitterElement;
use crate::dom::node::ChildrenMutation;
use crate::dom::types::{
    Element, HTMLDialogElement, HTMLFormElement, HTMLInputElement, HTMLOptionElement,
    HTMLSelectElement, Node,
};
use crate::dom::validation::Validatable;
use crate::dom::validitystate::ValidationFlags;

/// Whether a count of steps is whole, allowing for binary rounding: 19.99 is 1,999 × 0.01.
pub(crate) fn is_whole(steps: f64) -> bool {
    (steps - steps.round()).abs() <= (steps.abs() * 4.0 * f64::EPSILON).max(1e-7)
}

/// `method="dialog"`: <https://html.spec.whatwg.org/multipage/#concept-form-submit>, step 11.
pub(crate) fn close_dialog(
    cx: &mut JSContext,
    form: &HTMLFormElement,
    submitter: FormSubmitterElement,
) {
    let result = match submitter {
        FormSubmitterElement::Form(_) => None,
        FormSubmitterElement::Input(input) => super::attribute(input.upcast(), "value"),
        FormSubmitterElement::Button(button) => super::attribute(button.upcast(), "value"),
    };
    let mut ancestors = form.upcast::<Node>().ancestors();
    if let Some(dialog) = ancestors.find_map(DomRoot::downcast::<HTMLDialogElement>) {
        dialog.Close(cx, result.map(DOMString::from));
    }
}

/// Optimisation: whether inserting `option` cannot change what `select` has selected, because the
/// option before it has settled that. Looking at every option each time takes seconds for a long
/// list.
pub(crate) fn keeps_selection(select: &HTMLSelectElement, option: &HTMLOptionElement) -> bool {
    !option.Selected()
        && !select.selection_was_set().get()
        && (option.upcast::<Node>().preceding_siblings())
            .find_map(DomRoot::downcast::<HTMLOptionElement>)
            .is_some_and(|previous| !previous.upcast::<Element>().disabled_state())
}

/// Optimisation: whether `mutation` cannot change the text that `select` shows.
pub(crate) fn keeps_shown_text(select: &HTMLSelectElement, mutation: &ChildrenMutation) -> bool {
    let is_inert = |node: DomRoot<Node>| match node.downcast::<HTMLOptionElement>() {
        Some(option) => keeps_selection(select, option),
        None => !node.is::<Element>(),
    };
    !select.selection_was_set().replace(false)
        && matches!(mutation, ChildrenMutation::Append { prev } if prev.following_siblings().all(is_inert))
}

/// Optimisation: validates `radio`, and only those of its `group` that then disagree with it on
/// whether a value is missing. Validating one button walks the whole tree.
pub(crate) fn validate_radio_group(
    cx: &mut JSContext,
    radio: &HTMLInputElement,
    group: impl Iterator<Item = DomRoot<HTMLInputElement>>,
) {
    let is_missing = |cx: &mut JSContext, radio: &HTMLInputElement| {
        let flags = radio.validity_state(cx).invalid_flags();
        flags.contains(ValidationFlags::VALUE_MISSING)
    };
    super::validity::refresh(cx, radio.upcast());
    let is_group_missing = is_missing(cx, radio);
    for other in group {
        if is_missing(cx, &other) != is_group_missing {
            super::validity::refresh(cx, other.upcast());
        }
    }
}
