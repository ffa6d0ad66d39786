//! Reading and writing one control, with the events that frameworks listen for.

use js::context::JSContext;
use rustc_hash::FxHashSet;
use stylo_atoms::atom;
use trimtab_protocol::form::{Kind, Setting};

use super::attribute;
use crate::dom::bindings::codegen::Bindings::HTMLElementBinding::HTMLElementMethods;
use crate::dom::bindings::codegen::Bindings::HTMLInputElementBinding::HTMLInputElementMethods;
use crate::dom::bindings::codegen::Bindings::HTMLOptionElementBinding::HTMLOptionElementMethods;
use crate::dom::bindings::codegen::Bindings::HTMLSelectElementBinding::HTMLSelectElementMethods;
use crate::dom::bindings::codegen::Bindings::HTMLTextAreaElementBinding::HTMLTextAreaElementMethods;
use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::root::DomRoot;
use crate::dom::bindings::str::DOMString;
use crate::dom::event::{EventBubbles, EventCancelable, EventComposed};
use crate::dom::html::form_controls::input_type::InputType;
use crate::dom::html::htmlformelement::FormSubmitterElement;
use crate::dom::types::{
    Element, EventTarget, HTMLElement, HTMLFormElement, HTMLInputElement, HTMLSelectElement,
    HTMLTextAreaElement, Node,
};

/// The form's listed elements, in tree order.
pub(super) fn listed(form: &HTMLFormElement) -> Vec<DomRoot<Element>> {
    (form.controls().borrow().iter())
        .filter(|it| (it.downcast::<HTMLElement>()).is_some_and(HTMLElement::is_listed_element))
        .map(|element| element.as_rooted())
        .collect()
}

pub(super) fn kind(element: &Element) -> Kind {
    if element.is::<HTMLTextAreaElement>() {
        return Kind::TextArea;
    }
    if element.is::<HTMLSelectElement>() {
        return Kind::Select;
    }
    let Some(input) = element.downcast::<HTMLInputElement>() else {
        return match element.downcast::<HTMLElement>() {
            Some(element) if element.is_form_associated_custom_element() => Kind::Custom,
            _ => Kind::Other,
        };
    };
    match *input.input_type() {
        InputType::Text(_) | InputType::Search(_) | InputType::Tel(_) => Kind::Text,
        InputType::Email(_) => Kind::Email,
        InputType::Url(_) => Kind::Url,
        InputType::Password(_) => Kind::Password,
        InputType::Hidden(_) => Kind::Hidden,
        InputType::Number(_) => Kind::Number,
        InputType::Range(_) => Kind::Range,
        InputType::Date(_) => Kind::Date,
        InputType::Month(_) => Kind::Month,
        InputType::Week(_) => Kind::Week,
        InputType::Time(_) => Kind::Time,
        InputType::DatetimeLocal(_) => Kind::DateTime,
        InputType::Color(_) => Kind::Color,
        InputType::Checkbox(_) => Kind::Checkbox,
        InputType::Radio(_) => Kind::Radio,
        InputType::File(_) => Kind::File,
        InputType::Button(_) | InputType::Image(_) | InputType::Reset(_) | InputType::Submit(_) => {
            Kind::Other
        }
    }
}

/// The name of the parameter that `element` belongs to.
pub(super) fn parameter(element: &Element) -> String {
    let name = attribute(element, "name").unwrap_or_default();
    name.trim_ascii().to_owned()
}

pub(super) fn as_submitter(element: &Element) -> Option<FormSubmitterElement<'_>> {
    (element.downcast().map(FormSubmitterElement::Input))
        .or_else(|| element.downcast().map(FormSubmitterElement::Button))
        .filter(|submitter| submitter.is_submit_button())
}

pub(crate) fn is_submit_button(element: &Element) -> bool {
    as_submitter(element).is_some()
}

/// The form's first enabled submit button.
pub(super) fn submit_button(form: &HTMLFormElement) -> Option<DomRoot<Element>> {
    (listed(form).into_iter()).find(|it| is_submit_button(it) && !it.disabled_state())
}

/// What `element` holds, if it is a control that a call can write.
pub(super) fn read(cx: &JSContext, element: &Element) -> Option<Setting> {
    if let Some(select) = element.downcast::<HTMLSelectElement>() {
        let selected = (select.list_of_options(cx.no_gc()))
            .filter(|option| option.Selected())
            .map(|option| String::from(option.Value()));
        return Some(Setting::Selected(selected.collect()));
    }
    if let Some(area) = element.downcast::<HTMLTextAreaElement>() {
        return Some(Setting::Text(String::from(area.Value())));
    }
    let input = element.downcast::<HTMLInputElement>()?;
    match kind(element) {
        Kind::Checkbox | Kind::Radio => Some(Setting::Checked(input.Checked())),
        Kind::File | Kind::Other => None,
        _ => Some(Setting::Text(String::from(input.Value()))),
    }
}

/// Writes `setting` and tells the page. Gives what the control held before any listener ran, or
/// `None` if an earlier listener has made the write impossible.
pub(crate) fn write(
    cx: &mut JSContext,
    element: &Element,
    setting: &Setting,
    as_person: bool,
) -> Option<Setting> {
    let before = read(cx, element)?;
    let kind = kind(element);
    if !element.upcast::<Node>().is_connected()
        || std::mem::discriminant(&before) != std::mem::discriminant(setting)
    {
        return None;
    }
    let is_box = matches!(setting, Setting::Checked(_));
    // React learns of a box's change from `click` alone. No click clears a radio button.
    if is_box && as_person {
        if kind == Kind::Radio && *setting == Setting::Checked(false) {
            set(cx, element, setting)?;
        } else if before != *setting {
            element.downcast::<HTMLElement>()?.Click(cx);
        }
        return Some(setting.clone());
    }

    set(cx, element, setting)?;
    let written = read(cx, element)?;
    let target = element.upcast::<EventTarget>();
    let is_changed = written != before && kind != Kind::Hidden;
    if is_changed {
        target.fire_event_with_params(
            cx,
            atom!("input"),
            EventBubbles::Bubbles,
            EventCancelable::NotCancelable,
            EventComposed::Composed,
        );
    }
    if is_changed || is_box {
        target.fire_bubbling_event(cx, atom!("change"));
    }
    Some(written)
}

/// Goes round any setter that script has put on the element, which is how React tells a person's
/// change from its own.
fn set(cx: &mut JSContext, element: &Element, setting: &Setting) -> Option<()> {
    let input = element.downcast::<HTMLInputElement>();
    match setting {
        Setting::Checked(checked) => input?.SetChecked(cx, *checked),
        Setting::Selected(values) => select(cx, element.downcast()?, values)?,
        Setting::Text(text) => {
            let text = DOMString::from(text.as_str());
            match element.downcast::<HTMLTextAreaElement>() {
                Some(area) => area.SetValue(cx, text),
                None => input?.SetValue(cx, text).ok()?,
            }
        }
    }
    super::validity::refresh(cx, element);
    Some(())
}

/// Selects one option for each value, an enabled one if there is a choice. Changes nothing if a
/// value has no option.
fn select(cx: &mut JSContext, select: &HTMLSelectElement, values: &[String]) -> Option<()> {
    let mut missing: FxHashSet<&str> = values.iter().map(String::as_str).collect();
    let mut chosen = FxHashSet::default();
    for disabled in [false, true] {
        for (index, option) in select.list_of_options(cx.no_gc()).enumerate() {
            if option.upcast::<Element>().disabled_state() == disabled
                && missing.remove(String::from(option.Value()).as_str())
            {
                chosen.insert(index);
            }
        }
    }
    if !missing.is_empty() || chosen.len() > 1 && !select.Multiple() {
        return None;
    }
    for (index, option) in select.list_of_options(cx.no_gc()).enumerate() {
        if option.Selected() != chosen.contains(&index) {
            option.set_selectedness(cx.no_gc(), chosen.contains(&index));
            option.set_dirtiness(true);
        }
    }
    select.update_shadow_tree(cx);
    Some(())
}
