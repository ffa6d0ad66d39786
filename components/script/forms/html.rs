//! Mends to Servo's own form controls that tools depend on. They apply with WebMCP off as well.

use std::cell::Cell;

use js::context::JSContext;
use servo_constellation_traits::BlobImpl;
use stylo_dom::ElementState;
use trimtab_protocol::form::Kind;

use crate::dom::bindings::codegen::Bindings::HTMLDialogElementBinding::HTMLDialogElementMethods;
use crate::dom::bindings::codegen::Bindings::HTMLInputElementBinding::HTMLInputElementMethods;
use crate::dom::bindings::codegen::Bindings::HTMLOptionElementBinding::HTMLOptionElementMethods;
use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::root::DomRoot;
use crate::dom::bindings::str::DOMString;
use crate::dom::html::htmlformelement::{FormDatum, FormDatumValue, FormSubmitterElement};
use crate::dom::node::{ChildrenMutation, NodeTraits};
use crate::dom::types::{
    Element, File, HTMLDialogElement, HTMLFormElement, HTMLInputElement, HTMLOptionElement,
    HTMLSelectElement, Node,
};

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

/// Mends the `entries` that Servo has made for `input`:
/// <https://html.spec.whatwg.org/multipage/#constructing-the-form-data-set>
pub(crate) fn complete_entries(
    cx: &mut JSContext,
    input: &HTMLInputElement,
    submitter: Option<FormSubmitterElement>,
    entries: &mut Vec<FormDatum>,
) {
    let name = String::from(input.Name());
    let entry = |name: String, value| FormDatum {
        ty: input.Type(),
        name: DOMString::from(name),
        value,
    };
    match super::controls::kind(input.upcast()) {
        // Step 5.2. An image button sends a coordinate. Servo selects none, which leaves (0, 0).
        Kind::Other if input.Type() == "image" => {
            if matches!(submitter, Some(FormSubmitterElement::Input(it)) if it == input) {
                let dot = if name.is_empty() { "" } else { "." };
                entries.extend(["x", "y"].map(|axis| {
                    let zero = FormDatumValue::String(DOMString::from("0"));
                    entry(format!("{name}{dot}{axis}"), zero)
                }));
            }
        }
        // Step 5.7. Only a missing value becomes "on", not an empty one.
        Kind::Checkbox | Kind::Radio => {
            if let Some(entry) = entries.first_mut() {
                entry.value = FormDatumValue::String(input.Value());
            }
        }
        // Step 5.8. With no file chosen, an empty one is sent.
        Kind::File if !name.is_empty() && entries.is_empty() => {
            let bytes = BlobImpl::new_from_bytes(Vec::new(), "application/octet-stream".into());
            let file = File::new(cx, &input.owner_global(), bytes, DOMString::new(), None);
            entries.push(entry(name, FormDatumValue::File(file)));
        }
        _ => {}
    }
}

/// Optimisation: whether a form or fieldset is valid and `control` does not change that. Asking
/// every control each time makes a long form slow to parse and to fill.
pub(crate) fn stays_valid(cx: &mut JSContext, container: &Element, control: &Element) -> bool {
    container.state().contains(ElementState::VALID) && !control.is_invalid(cx, false)
}

/// Optimisation: whether any of the form's controls is invalid. The search starts where the last one
/// ended, so filling a long form from the top does not ask the filled ones again each time.
pub(crate) fn has_invalid_control(cx: &mut JSContext, form: &HTMLFormElement) -> bool {
    thread_local! {
        static START: Cell<usize> = const { Cell::new(0) };
    }
    let controls = form.controls().borrow();
    let start = START.get().min(controls.len());
    let mut order = (start..controls.len()).chain(0..start);
    let found = order.find(|&index| controls[index].is_invalid(cx, false));
    found.inspect(|&index| START.set(index)).is_some()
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

/// The button that Enter presses. Servo looks only for an `<input>`.
///
/// <https://html.spec.whatwg.org/multipage/#default-button>
pub(crate) fn default_button(form: &HTMLFormElement) -> Option<DomRoot<Element>> {
    (super::controls::listed(form).into_iter()).find(|it| super::is_submit_button(it))
}
