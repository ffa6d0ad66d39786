//! Reads a form into plain data.

use js::context::JSContext;
use rustc_hash::FxHashMap;
use trimtab_protocol::form::{Choice, Control, Fieldset, Kind, Snapshot};

use super::labels::{Labels, text_without_controls};
use super::{attribute, controls};
use crate::dom::bindings::codegen::Bindings::HTMLOptionElementBinding::HTMLOptionElementMethods;
use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::root::DomRoot;
use crate::dom::html::htmlinputelement::check_js_regex_syntax;
use crate::dom::types::{
    Element, HTMLFieldSetElement, HTMLFormElement, HTMLOptionElement, HTMLSelectElement, Node,
};

/// The form's snapshot, and the element behind each of its controls.
pub(super) fn take(
    cx: &mut JSContext,
    form: &HTMLFormElement,
    labels: &mut Labels,
) -> (Snapshot, Vec<DomRoot<Element>>) {
    let mut elements = controls::listed(form);
    let has_submit_button = elements.iter().any(|it| controls::is_submit_button(it));
    elements.retain(|element| !element.disabled_state());

    let mut reader = Reader {
        labels,
        fieldsets: Vec::new(),
        fieldset_indices: FxHashMap::default(),
    };
    let text = |name: &str| attribute(form.upcast(), name);
    let snapshot = Snapshot {
        name: text("toolname").unwrap_or_default(),
        title: text("tooltitle").unwrap_or_default(),
        description: text("tooldescription").unwrap_or_default(),
        autosubmit: text("toolautosubmit").is_some(),
        revision: 0,
        has_submit_button,
        controls: elements.iter().map(|it| reader.control(cx, it)).collect(),
        fieldsets: reader.fieldsets,
    };
    (snapshot, elements)
}

struct Reader<'a> {
    labels: &'a mut Labels,
    fieldsets: Vec<Fieldset>,
    fieldset_indices: FxHashMap<*const Node, usize>,
}

impl Reader<'_> {
    fn control(&mut self, cx: &mut JSContext, element: &Element) -> Control {
        let text = |name: &str| attribute(element, name).unwrap_or_default();
        let has = |name: &str| attribute(element, name).is_some();
        let length = |name: &str| -> Option<u32> { text(name).trim_ascii().parse().ok() };
        let kind = controls::kind(element);
        let named = Control {
            kind,
            name: text("name"),
            ..Control::default()
        };
        if kind == Kind::Other {
            return named;
        }
        let mut pattern = text("pattern");
        if !pattern.is_empty() && !check_js_regex_syntax(cx, &pattern) {
            pattern.clear();
        }
        Control {
            id: text("id"),
            required: has("required"),
            readonly: has("readonly"),
            multiple: has("multiple"),
            texts: self.labels.texts(cx, element),
            fieldset: self.fieldset_around(cx, element),
            value: match kind {
                Kind::Checkbox | Kind::Radio => {
                    attribute(element, "value").unwrap_or_else(|| "on".to_owned())
                }
                Kind::Number | Kind::Range => text("value"),
                _ => String::new(),
            },
            min: text("min"),
            max: text("max"),
            step: text("step"),
            pattern,
            min_length: length("minlength"),
            max_length: length("maxlength"),
            options: match element.downcast::<HTMLSelectElement>() {
                Some(select) => (select.list_of_options(cx.no_gc()))
                    .map(|option| choice(&option))
                    .collect(),
                None => Vec::new(),
            },
            ..named
        }
    }

    /// Lists the fieldsets around `element`, outermost first, and gives the nearest one's index.
    fn fieldset_around(&mut self, cx: &JSContext, element: &Element) -> Option<usize> {
        let around: Vec<_> = (element.upcast::<Node>().ancestors())
            .filter_map(DomRoot::downcast::<HTMLFieldSetElement>)
            .collect();
        let mut parent = None;
        for fieldset in around.iter().rev() {
            let key: *const Node = fieldset.upcast::<Node>();
            let next = self.fieldsets.len();
            let index = *self.fieldset_indices.entry(key).or_insert(next);
            if index == next {
                let texts = self.labels.texts(cx, fieldset.upcast());
                self.fieldsets.push(Fieldset { parent, texts });
            }
            parent = Some(index);
        }
        parent
    }
}

fn choice(option: &HTMLOptionElement) -> Choice {
    let element = option.upcast::<Element>();
    let mut text = text_without_controls(option.upcast());
    if text.trim_ascii().is_empty() {
        text = attribute(element, "label").unwrap_or(text);
    }
    Choice {
        value: String::from(option.Value()),
        text,
        disabled: element.disabled_state(),
    }
}
