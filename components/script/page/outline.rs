//! What a document shows, as HTML that holds only structure and text.

use std::fmt::Write;

use js::context::JSContext;
use style::computed_values::visibility::T as Visibility;
use style::values::specified::box_::DisplayOutside;
use style::values::specified::ui::CursorKind;
use trimtab_protocol::page::Outline;

use super::{attribute, controls};
use crate::dom::bindings::codegen::Bindings::DocumentBinding::DocumentMethods;
use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::root::DomRoot;
use crate::dom::types::{
    CharacterData, Document, Element, HTMLIFrameElement, HTMLSlotElement, Node, Text,
};
use crate::dom::webmcp::forms::Labels;
use crate::dom::webmcp::link;

/// The tags that mean something in Markdown. Any other is a block or plain text.
const KEPT: &[&str] = &[
    "b",
    "blockquote",
    "caption",
    "code",
    "dd",
    "del",
    "dl",
    "dt",
    "em",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
    "i",
    "li",
    "ol",
    "p",
    "pre",
    "strong",
    "table",
    "tbody",
    "td",
    "tfoot",
    "th",
    "thead",
    "tr",
    "ul",
];
/// Elements whose children are not shown as they stand.
const OPAQUE: &[&str] = &[
    "audio", "canvas", "img", "input", "meter", "noscript", "object", "progress", "select", "svg",
    "textarea", "video",
];
/// Below this many open tags, only text and controls are kept.
const MAX_DEPTH: usize = 60;

/// What a node takes from its parent.
#[derive(Clone, Copy)]
struct Inherited {
    visible: bool,
    pointer: bool,
    depth: usize,
}

enum Step {
    Visit(DomRoot<Node>, Inherited),
    Close(&'static str),
}

#[derive(Default)]
struct Walk {
    outline: Outline,
    labels: Labels,
    /// What is left to do, last first. Pages nest deeper than a thread's stack allows.
    steps: Vec<Step>,
}

pub(super) fn outline(cx: &mut JSContext, document: &Document) -> Outline {
    document.webmcp().references.forget_removed();
    let mut walk = Walk::default();
    walk.outline.title = document.Title().to_string();
    let top = Inherited {
        visible: true,
        pointer: false,
        depth: 0,
    };
    (walk.steps).extend(
        document
            .GetDocumentElement()
            .map(|it| Step::Visit(DomRoot::upcast(it), top)),
    );
    while let Some(step) = walk.steps.pop() {
        match step {
            Step::Close(tag) => _ = write!(walk.outline.html, "</{tag}>"),
            Step::Visit(node, inherited) => {
                if let Some(element) = node.downcast::<Element>() {
                    walk.element(cx, element, inherited);
                } else if let Some(text) = node.downcast::<Text>().filter(|_| inherited.visible) {
                    walk.text(&text.upcast::<CharacterData>().data());
                }
            }
        }
    }
    walk.outline
}

impl Walk {
    fn text(&mut self, text: &str) {
        for character in text.chars() {
            match character {
                '<' => self.outline.html.push_str("&lt;"),
                '&' => self.outline.html.push_str("&amp;"),
                '"' => self.outline.html.push_str("&quot;"),
                other => self.outline.html.push(other),
            }
        }
    }

    fn element(&mut self, cx: &mut JSContext, element: &Element, parent: Inherited) {
        let Some(style) = element
            .style()
            .filter(|style| !style.get_box().display.is_none())
        else {
            return;
        };
        let mut own = Inherited {
            visible: style.get_inherited_box().visibility == Visibility::Visible,
            pointer: style.get_inherited_ui().cursor.keyword == CursorKind::Pointer,
            depth: parent.depth,
        };
        let name: &str = element.local_name();
        let display = style.get_box().display;
        let is_block = !display.is_contents() && display.outside() != DisplayOutside::Inline;
        let kept = KEPT.iter().copied().find(|kept| *kept == name);
        match kept.or(is_block.then_some("div")) {
            Some(tag) if own.depth < MAX_DEPTH => {
                let _ = write!(self.outline.html, "<{tag}>");
                self.steps.push(Step::Close(tag));
                own.depth += 1;
            }
            Some(_) => self.text(" "),
            None => {}
        }

        if own.visible {
            // Scripts make anything clickable, and mostly say so with the cursor.
            let role = controls::role(element);
            if role.is_some() || own.pointer && !parent.pointer {
                let _ = write!(
                    self.outline.html,
                    "<x-control i=\"{}\">",
                    self.outline.controls.len()
                );
                self.steps.push(Step::Close("x-control"));
                (self.outline.controls).push(controls::describe(cx, element, &mut self.labels));
                own.pointer = true;
            }
            self.leaf(element, name);
        }
        if !OPAQUE.contains(&name) && name != "iframe" {
            let children = shown_children(element).into_iter().rev();
            self.steps
                .extend(children.map(|child| Step::Visit(child, own)));
        }
    }

    fn leaf(&mut self, element: &Element, name: &str) {
        let frame = element
            .downcast()
            .and_then(HTMLIFrameElement::browsing_context_id);
        if let Some(frame) = frame {
            let _ = write!(
                self.outline.html,
                "<x-frame i=\"{}\"></x-frame>",
                self.outline.frames.len()
            );
            self.outline.frames.push(link::frame_id(frame));
        } else if matches!(name, "br" | "hr") {
            let _ = write!(self.outline.html, "<{name}>");
        } else if let Some(alt) =
            attribute(element, "alt").filter(|alt| name == "img" && !alt.is_empty())
        {
            self.outline.html.push_str("<img alt=\"");
            self.text(&alt);
            self.outline.html.push_str("\">");
        }
    }
}

/// The element's children in the flat tree.
fn shown_children(element: &Element) -> Vec<DomRoot<Node>> {
    if let Some(shadow_root) = element.shadow_root() {
        return shadow_root.upcast::<Node>().children().collect();
    }
    match element
        .downcast::<HTMLSlotElement>()
        .filter(|slot| slot.has_assigned_nodes())
    {
        Some(slot) => slot
            .assigned_nodes()
            .iter()
            .map(|it| it.0.as_rooted())
            .collect(),
        None => element.upcast::<Node>().children().collect(),
    }
}
