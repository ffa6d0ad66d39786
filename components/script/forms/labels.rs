//! The text that a page gives its controls.

use html5ever::local_name;
use js::context::JSContext;
use rustc_hash::{FxHashMap, FxHashSet};
use trimtab_protocol::form::Texts;

use super::attribute;
use crate::dom::bindings::codegen::Bindings::DocumentBinding::DocumentMethods;
use crate::dom::bindings::codegen::Bindings::DocumentFragmentBinding::DocumentFragmentMethods;
use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::root::DomRoot;
use crate::dom::bindings::str::DOMString;
use crate::dom::iterators::ShadowIncluding;
use crate::dom::node::NodeTraits;
use crate::dom::types::{
    CharacterData, DocumentFragment, Element, HTMLElement, HTMLFieldSetElement, HTMLLabelElement,
    HTMLLegendElement, Node, Text,
};

/// The labels of connected controls, found in one pass over each tree. `element.labels` makes a
/// pass for every pair of control and label. Good only until script runs.
#[derive(Default)]
pub(crate) struct Labels {
    read_trees: FxHashSet<*const Node>,
    by_control: FxHashMap<*const Element, Vec<String>>,
}

impl Labels {
    /// What a person would call `control`, on one line. Empty if the page does not say.
    pub(crate) fn name(&mut self, cx: &JSContext, control: &Element) -> String {
        let texts = self.texts(cx, control);
        let labels = texts.labels.join(" ");
        [
            texts.aria_labelledby,
            texts.aria_label,
            labels,
            texts.title,
            texts.placeholder,
        ]
        .iter()
        .map(|text| one_line(text))
        .find(|text| !text.is_empty())
        .unwrap_or_default()
    }

    pub(super) fn texts(&mut self, cx: &JSContext, element: &Element) -> Texts {
        let text = |name: &str| attribute(element, name).unwrap_or_default();
        let referenced = |name: &str| {
            let texts: Vec<String> = (text(name).split_ascii_whitespace())
                .filter_map(|id| element_by_id(cx, element, id))
                .map(|target| text_without_controls(target.upcast()))
                .collect();
            one_line(&texts.join(" "))
        };
        Texts {
            tool_description: text("toolparamdescription"),
            labels: self.labels(cx, element),
            aria_description: text("aria-description"),
            aria_labelledby: referenced("aria-labelledby"),
            aria_label: text("aria-label"),
            aria_describedby: referenced("aria-describedby"),
            title: text("title"),
            placeholder: text("placeholder"),
        }
    }

    fn labels(&mut self, cx: &JSContext, element: &Element) -> Vec<String> {
        let node = element.upcast::<Node>();
        if element.is::<HTMLFieldSetElement>() {
            let legend = node.children().find(|it| it.is::<HTMLLegendElement>());
            return Vec::from_iter(legend.map(|legend| one_line(&text_without_controls(&legend))));
        }
        let root: DomRoot<Node> = match node.containing_shadow_root() {
            Some(shadow_root) => DomRoot::upcast(shadow_root),
            None => DomRoot::upcast(node.owner_doc()),
        };
        if self.read_trees.insert(&*root as *const Node) {
            self.read_tree(cx, &root);
        }
        let labels = self.by_control.get(&(element as *const Element));
        labels.cloned().unwrap_or_default()
    }

    fn read_tree(&mut self, cx: &JSContext, root: &Node) {
        for label in (root.traverse_preorder(ShadowIncluding::No))
            .filter_map(DomRoot::downcast::<HTMLLabelElement>)
        {
            let element = label.upcast::<Element>();
            let control = match element.get_attribute_string_value(&local_name!("for")) {
                Some(id) => element_by_id(cx, element, &id).filter(|it| is_labelable(it.upcast())),
                None => label.first_labelable_descendant().map(DomRoot::upcast),
            };
            if let Some(control) = control {
                let labels = self.by_control.entry(&*control as *const Element);
                labels
                    .or_default()
                    .push(text_without_controls(label.upcast()));
            }
        }
    }
}

/// The element with this id in the tree of `near`.
fn element_by_id(cx: &JSContext, near: &Element, id: &str) -> Option<DomRoot<Element>> {
    let id = DOMString::from(id);
    match near.upcast::<Node>().containing_shadow_root() {
        Some(root) => root.upcast::<DocumentFragment>().GetElementById(cx, id),
        None => near.owner_document().GetElementById(cx, id),
    }
}

/// The text under `root`, as written, but not that of a select or button inside it.
pub(super) fn text_without_controls(root: &Node) -> String {
    let mut text = String::new();
    let mut nodes = root.traverse_preorder(ShadowIncluding::No);
    while let Some(node) = nodes.peek() {
        if &**node != root && is_labelable(node) {
            nodes.next_skipping_children();
            continue;
        }
        if let Some(node) = node.downcast::<Text>() {
            text.push_str(&node.upcast::<CharacterData>().data());
        }
        nodes.next();
    }
    text
}

fn is_labelable(node: &Node) -> bool {
    (node.downcast::<HTMLElement>()).is_some_and(HTMLElement::is_labelable_element)
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
