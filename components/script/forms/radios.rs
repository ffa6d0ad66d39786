//! Only optimisations. Servo walks the whole tree whenever it validates a radio button, and a long
//! questionnaire then takes seconds to parse and to submit.

use std::cell::Cell;

use itertools::Either;
use js::context::JSContext;

use crate::dom::bindings::codegen::Bindings::HTMLInputElementBinding::HTMLInputElementMethods;
use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::root::DomRoot;
use crate::dom::iterators::ShadowIncluding;
use crate::dom::types::{HTMLFormElement, HTMLInputElement, Node};
use crate::dom::validation::Validatable;
use crate::dom::validitystate::ValidationFlags;

thread_local! {
    /// Whether any radio button has been required. One is validated as soon as it is.
    static ANY_REQUIRED: Cell<bool> = const { Cell::new(false) };
}

/// False if the group of `radio` cannot be missing a value.
pub(crate) fn may_be_missing(radio: &HTMLInputElement) -> bool {
    ANY_REQUIRED.set(ANY_REQUIRED.get() || radio.Required());
    ANY_REQUIRED.get() && !radio.Checked()
}

/// The inputs among which a group is to be found: those of its form, if it has one.
pub(crate) fn candidates<'a>(
    form: Option<&'a HTMLFormElement>,
    root: &Node,
) -> impl Iterator<Item = DomRoot<HTMLInputElement>> + use<'a> {
    let Some(form) = form else {
        let tree = root.traverse_preorder(ShadowIncluding::No);
        return Either::Left(tree.filter_map(DomRoot::downcast::<HTMLInputElement>));
    };
    let control = |index: usize| {
        let controls = form.controls().borrow();
        Some(controls.get(index)?.downcast().map(DomRoot::from_ref))
    };
    Either::Right((0..).map_while(control).flatten())
}

/// Validates `radio`, and only those of its `group` that then disagree with it on whether a value
/// is missing.
pub(crate) fn validate_group(
    cx: &mut JSContext,
    radio: &HTMLInputElement,
    group: impl Iterator<Item = DomRoot<HTMLInputElement>>,
) {
    let is_missing = |cx: &mut JSContext, radio: &HTMLInputElement| {
        let flags = radio.validity_state(cx).invalid_flags();
        flags.contains(ValidationFlags::VALUE_MISSING)
    };
    super::validity::refresh(cx, radio.upcast());
    if !ANY_REQUIRED.get() {
        return;
    }
    let is_group_missing = is_missing(cx, radio);
    for other in group {
        if is_missing(cx, &other) != is_group_missing {
            super::validity::refresh(cx, other.upcast());
        }
    }
}
