//! The page, for screen readers.
//!
//! Servo's tree is copied into the chrome's, not grafted onto it. The two use different versions of
//! AccessKit, and AccessKit panics on a tree with a loop or a gap, which a page's process could send.

use std::collections::{HashMap, HashSet};

use egui::accesskit::{Action, ActionRequest, Affine, Node, NodeId, Rect, Role, TreeUpdate};
use servo::{WebView, accesskit as engine};

/// A node's tree, and its number there.
type Place = (engine::TreeId, engine::NodeId);

#[derive(Default)]
pub struct Reader {
    /// Whether a screen reader is running.
    listening: bool,
    /// The tab that is being read.
    view: Option<WebView>,
    roots: HashMap<engine::TreeId, engine::NodeId>,
    nodes: HashMap<Place, engine::Node>,
    /// The screen reader has the page as it is now.
    told: bool,
}

fn id_of(place: Place) -> NodeId {
    egui::Id::unique(place).accesskit_id()
}

impl Reader {
    pub fn listen(&mut self, listening: bool) {
        (self.listening, self.told) = (listening, false);
    }

    /// Keeping a tree costs a page time, so only the one on screen has one, and only for a listener.
    pub fn follow(&mut self, view: Option<WebView>) {
        let view = view.filter(|_| self.listening);
        if view != self.view {
            for (view, active) in [(&self.view, false), (&view, true)] {
                if let Some(view) = view {
                    view.set_accessibility_active(active);
                }
            }
            *self = Self {
                listening: self.listening,
                view,
                ..Self::default()
            };
        }
    }

    pub fn update(&mut self, update: engine::TreeUpdate) {
        let tree = update.tree_id;
        self.roots.extend(update.tree.map(|info| (tree, info.root)));
        let nodes = update.nodes.into_iter();
        self.nodes
            .extend(nodes.map(|(id, node)| ((tree, id), node)));
        self.told = false;
    }

    fn root_of(&self, tree: engine::TreeId) -> Option<Place> {
        Some((tree, *self.roots.get(&tree)?)).filter(|root| self.nodes.contains_key(root))
    }

    /// Names the window, and adds the page, whose corner is at `corner` in points, to the chrome's tree.
    pub fn add_to(
        &mut self,
        chrome: &mut TreeUpdate,
        corner: egui::Vec2,
        scale: f32,
    ) -> Option<()> {
        let window = chrome.tree.as_ref()?.root;
        let frame = egui::Id::unique("page frame").accesskit_id();
        let (_, root) = chrome.nodes.iter_mut().find(|(id, _)| *id == window)?;
        root.set_label("Trimtab");
        let top = self.root_of(self.view.as_ref()?.accesskit_tree_id()?)?;
        root.push_child(frame);
        // The chrome's nodes are in points, and Servo's in device pixels.
        let mut node = Node::new(Role::GenericContainer);
        let to_corner = Affine::translate((f64::from(corner.x), f64::from(corner.y)));
        node.set_transform(to_corner * Affine::scale(f64::from(scale).recip()));
        node.push_child(id_of(top));
        chrome.nodes.push((frame, node));
        if !std::mem::replace(&mut self.told, true) {
            chrome.nodes.extend(self.translate(top));
        }
        Some(())
    }

    /// Every node that can be reached from `top`, once each. The others are forgotten.
    fn translate(&mut self, top: Place) -> Vec<(NodeId, Node)> {
        let (mut reached, mut waiting) = (HashSet::from([top]), vec![top]);
        let mut translated = Vec::new();
        while let Some(place) = waiting.pop() {
            let source = &self.nodes[&place];
            let children = source.children().iter().map(|child| (place.0, *child));
            let graft = source.tree_id().and_then(|tree| self.root_of(tree));
            let mut node = describe(source);
            for child in children.chain(graft) {
                if self.nodes.contains_key(&child) && reached.insert(child) {
                    node.push_child(id_of(child));
                    waiting.push(child);
                }
            }
            translated.push((id_of(place), node));
        }
        self.nodes.retain(|place, _| reached.contains(place));
        self.roots
            .retain(|tree, root| reached.contains(&(*tree, *root)));
        translated
    }

    /// The same request for Servo, if it is a click on something in the page.
    pub fn click(&self, request: &ActionRequest) -> Option<engine::ActionRequest> {
        let mut places = self.nodes.keys();
        let &(target_tree, target_node) = places.find(|it| id_of(**it) == request.target_node)?;
        (request.action == Action::Click).then_some(engine::ActionRequest {
            action: engine::Action::Click,
            target_tree,
            target_node,
            data: None,
        })
    }
}

/// A node, without its children.
fn describe(source: &engine::Node) -> Node {
    macro_rules! role {
        ($($same:ident)*) => {
            match source.role() {
                $(engine::Role::$same => Role::$same,)*
                // Screen readers are given runs of text only inside a text field or a label.
                engine::Role::TextRun if source.value().is_some_and(|text| !text.trim().is_empty()) => Role::Label,
                _ => match source.html_tag() {
                    Some("button") => Role::Button,
                    Some("li") => Role::ListItem,
                    Some("ol" | "ul") => Role::List,
                    _ => Role::GenericContainer,
                },
            }
        };
    }
    let mut node = Node::new(role!(
        Alert Article Banner Blockquote Button Caption Code Complementary ContentInfo Figure Heading
        Link List ListItem Log Main Navigation Note Paragraph RootWebArea Search Splitter Status
    ));
    if let Some(label) = source.label() {
        node.set_label(label);
    }
    if let Some(value) = source.value() {
        node.set_value(value);
    }
    if let Some(bounds) = source.bounds() {
        node.set_bounds(Rect::new(bounds.x0, bounds.y0, bounds.x1, bounds.y1));
    }
    if let Some(transform) = source.transform() {
        node.set_transform(Affine::new(transform.as_coeffs()));
    }
    if source.is_hidden() {
        node.set_hidden();
    }
    if matches!(node.role(), Role::Link | Role::Button) {
        node.add_action(Action::Click);
    }
    node
}
