//! The things on a page that a person can operate, and the numbers that agents know them by.

use std::cell::{Cell, RefCell};

use js::context::JSContext;
use rustc_hash::{FxBuildHasher, FxHashMap};
use script_bindings::cell::DomRefCell;
use trimtab_protocol::page::{Answer, Control, OwnerForm, Reference};

use super::attribute;
use crate::dom::bindings::codegen::Bindings::HTMLFormElementBinding::HTMLFormElementMethods;
use crate::dom::bindings::codegen::Bindings::HTMLInputElementBinding::HTMLInputElementMethods;
use crate::dom::bindings::codegen::Bindings::HTMLLabelElementBinding::HTMLLabelElementMethods;
use crate::dom::bindings::codegen::Bindings::HTMLOptionElementBinding::HTMLOptionElementMethods;
use crate::dom::bindings::codegen::Bindings::HTMLTextAreaElementBinding::HTMLTextAreaElementMethods;
use crate::dom::bindings::codegen::Bindings::NodeBinding::NodeMethods;
use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::root::{Dom, DomRoot};
use crate::dom::bindings::trace::HashMapTracedValues;
use crate::dom::html::htmlformelement::FormControlElementHelpers;
use crate::dom::iterators::ShadowIncluding;
use crate::dom::node::NodeTraits;
use crate::dom::types::{
    CharacterData, Document, Element, HTMLInputElement, HTMLLabelElement, HTMLSelectElement,
    HTMLTextAreaElement, Node, Text,
};
use crate::dom::webmcp::forms::{self, Labels};

/// The ARIA roles of things that take a click or a key.
const WIDGETS: &[&str] = &[
    "button",
    "checkbox",
    "combobox",
    "link",
    "menuitem",
    "menuitemcheckbox",
    "menuitemradio",
    "option",
    "radio",
    "searchbox",
    "slider",
    "spinbutton",
    "switch",
    "tab",
    "textbox",
    "treeitem",
];
/// The most characters in a name that is taken from an element's content.
const MAX_NAME_CHARS: usize = 200;

#[derive(Default, JSTraceable, MallocSizeOf)]
pub(in crate::dom::webmcp) struct References {
    elements: DomRefCell<HashMapTracedValues<u32, Dom<Element>, FxBuildHasher>>,
    /// By the address of an element that `elements` keeps alive.
    #[ignore_malloc_size_of = "As small as `elements`"]
    numbers: RefCell<FxHashMap<usize, u32>>,
    last: Cell<u32>,
}

impl References {
    fn number(&self, element: &Element) -> Reference {
        let mut numbers = self.numbers.borrow_mut();
        Reference(
            *numbers
                .entry(std::ptr::from_ref(element).addr())
                .or_insert_with(|| {
                    self.last.update(|last| last + 1);
                    (self.elements.borrow_mut()).insert(self.last.get(), Dom::from_ref(element));
                    self.last.get()
                }),
        )
    }

    pub(super) fn element(
        &self,
        document: &Document,
        reference: Reference,
    ) -> Result<DomRoot<Element>, String> {
        (self.elements.borrow().get(&reference.0).map(Dom::as_rooted))
            .filter(|it| it.upcast::<Node>().is_connected() && *it.owner_document() == *document)
            .ok_or_else(|| "the element is no longer on the page".into())
    }

    pub(super) fn forget_removed(&self) {
        let mut elements = self.elements.borrow_mut();
        elements
            .0
            .retain(|_, element| element.upcast::<Node>().is_connected());
        self.numbers
            .borrow_mut()
            .retain(|_, number| elements.get(number).is_some());
    }
}

/// What the markup says that the element is, if a person can operate it.
pub(super) fn role(element: &Element) -> Option<String> {
    if let Some(input) = element.downcast::<HTMLInputElement>() {
        return Some(match input.Type().to_string().as_str() {
            "hidden" => return None,
            "button" | "image" | "reset" | "submit" => "button".into(),
            "email" | "search" | "tel" | "text" | "url" => "textbox".into(),
            other => other.into(),
        });
    }
    let native = match &**element.local_name() {
        "a" | "area" if attribute(element, "href").is_some() => Some("link"),
        "button" | "summary" => Some("button"),
        "select" => return Some("combobox".into()),
        "textarea" => return Some("textbox".into()),
        _ if element.upcast::<Node>().is_editing_host() => Some("textbox"),
        _ => None,
    };
    (attribute(element, "role").filter(|role| WIDGETS.contains(&role.as_str())))
        .or(native.map(Into::into))
}

/// What a click on `element` activates: the nearest button, link or input around it, or the control
/// of the nearest label.
pub(super) fn activated(cx: &JSContext, element: &Element) -> DomRoot<Element> {
    let is_native = |it: &Element| {
        matches!(
            &**it.local_name(),
            "a" | "button" | "input" | "label" | "select" | "textarea"
        )
    };
    let nearest = (element
        .upcast::<Node>()
        .inclusive_ancestors_in_flat_tree_unrooted(cx.no_gc()))
    .find_map(|node| {
        node.downcast::<Element>()
            .filter(|it| is_native(it))
            .map(DomRoot::from_ref)
    })
    .unwrap_or_else(|| DomRoot::from_ref(element));
    let labelled =
        (nearest.downcast::<HTMLLabelElement>()).and_then(|it| it.GetControl(cx.no_gc()));
    labelled.map_or(nearest, DomRoot::upcast)
}

pub(super) fn answer(cx: &JSContext, element: &Element) -> Answer {
    Answer::Control(Box::new(describe(cx, element, &mut Labels::default())))
}

pub(super) fn describe(cx: &JSContext, element: &Element, labels: &mut Labels) -> Control {
    // The gate judges a click by what it does, so a label or a button's icon speaks for its control.
    let target = activated(cx, element);
    let role = match role(&target) {
        Some(role) if role == "file" => role,
        inherited => role(element)
            .or(inherited)
            .unwrap_or_else(|| "clickable".into()),
    };
    let input = target.downcast::<HTMLInputElement>();
    let mut control = Control {
        reference: element.owner_document().webmcp().references.number(element),
        name: labels.name(cx, element),
        value: None,
        checked: attribute(element, "aria-checked").map(|checked| checked == "true"),
        disabled: target.disabled_state()
            || attribute(element, "aria-disabled").as_deref() == Some("true"),
        href: (attribute(&target, "href")
            .filter(|_| matches!(&**target.local_name(), "a" | "area")))
        .and_then(|href| target.owner_document().encoding_parse_a_url(&href).ok())
        .map(|url| url.into_string()),
        options: Vec::new(),
        form: owner_form(&target),
        role,
    };
    if let Some(select) = element.downcast::<HTMLSelectElement>() {
        let options = || select.list_of_options(cx.no_gc());
        let chosen = options()
            .filter(|it| it.Selected())
            .map(|it| it.Label().to_string());
        control.value = Some(chosen.collect::<Vec<_>>().join(", "));
        control.options = options().map(|it| it.Label().to_string()).collect();
    } else if let Some(area) = element.downcast::<HTMLTextAreaElement>() {
        control.value = Some(area.Value().to_string());
    } else if let Some(input) = input {
        match input.Type().to_string().as_str() {
            "checkbox" | "radio" => control.checked = Some(input.Checked()),
            "button" | "image" | "reset" | "submit" if control.name.is_empty() => {
                let caption = attribute(&target, "value").or_else(|| attribute(&target, "alt"));
                control.name = caption.unwrap_or_else(|| input.Type().to_string());
            }
            "button" | "file" | "image" | "password" | "reset" | "submit" => {}
            // "Show password" turns the field into plain text, or puts another in its place.
            _ if input.was_password() => {}
            _ if attribute(&target, "autocomplete").is_some_and(|it| it.contains("password")) => {}
            _ => control.value = Some(input.Value().to_string()),
        }
    }
    if control.name.is_empty() && control.value.is_none() {
        control.name = content_name(element);
    }
    control
}

fn content_name(element: &Element) -> String {
    let mut text = String::new();
    for node in element
        .upcast::<Node>()
        .traverse_preorder(ShadowIncluding::No)
    {
        let is_code = |it: DomRoot<Element>| matches!(&**it.local_name(), "script" | "style");
        if let Some(node) = node
            .downcast::<Text>()
            .filter(|_| !node.GetParentElement().is_some_and(is_code))
        {
            text.push_str(&node.upcast::<CharacterData>().data());
        } else if let Some(element) = node.downcast::<Element>() {
            text.extend(attribute(element, "alt").or_else(|| attribute(element, "aria-label")));
        }
        if text.len() > MAX_NAME_CHARS * 8 {
            break;
        }
    }
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").chars().take(MAX_NAME_CHARS).collect()
}

fn owner_form(element: &Element) -> Option<OwnerForm> {
    let form = element.as_maybe_form_control()?.form_owner()?;
    let submitted_by_click = forms::is_submit_button(element);
    let own_action = attribute(element, "formaction").filter(|_| submitted_by_click);
    let own_action =
        own_action.and_then(|url| form.owner_document().encoding_parse_a_url(&url).ok());
    let waits = attribute(form.upcast(), "toolautosubmit").is_none();
    Some(OwnerForm {
        action: own_action.map_or_else(|| form.Action().to_string(), |url| url.into_string()),
        waits_as_tool: attribute(form.upcast(), "toolname").filter(|_| waits),
        submitted_by_click,
    })
}
