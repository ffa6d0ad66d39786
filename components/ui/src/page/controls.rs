//! The controls that a page asks the browser to draw, as plain data.

use egui::{Rect, Ui};
use trimtab_agent::engine::DialogKind;
use url::Url;

use super::{color, dialogs, menus};
use crate::location;
use crate::widgets::Guard;

/// Numbered by whoever hands the control to the chrome.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct ControlId(pub u64);

/// Anchors are in points from the page's top left corner.
#[derive(Clone, Debug, PartialEq)]
pub enum Control {
    Dialog {
        kind: DialogKind,
        message: String,
        /// What a `prompt` holds.
        text: String,
        /// The origin of the frame that it comes from, if not from the page itself.
        frame: Option<url::Origin>,
    },
    SignIn {
        /// The server that asks, which may not be the page's.
        origin: String,
        encrypted: bool,
        username: String,
        password: String,
    },
    Permission {
        /// Completes "wants to …".
        wish: &'static str,
        guard: Guard,
    },
    Select {
        anchor: Rect,
        choices: Vec<Choice>,
        selected: Vec<usize>,
        multiple: bool,
        /// The index in `choices` that the arrow keys are on.
        cursor: Option<usize>,
    },
    Color {
        anchor: Rect,
        rgb: [u8; 3],
    },
    Menu {
        anchor: Rect,
        /// `None` is a separator.
        entries: Vec<Option<MenuEntry>>,
    },
}

/// A line of a `<select>`.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub label: String,
    /// `None` for a group's heading.
    pub id: Option<usize>,
    pub enabled: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MenuEntry {
    pub label: String,
    pub enabled: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Dismiss,
    /// No to a permission, to be remembered.
    Block,
    /// OK or Allow, with a `prompt`'s text.
    Accept(Option<String>),
    Credentials {
        username: String,
        password: String,
    },
    Selected(Vec<usize>),
    Color([u8; 3]),
    /// An index into a menu's entries.
    Entry(usize),
}

impl Control {
    /// Whether the control is dismissed when its tab leaves the screen.
    pub(crate) fn is_popup(&self) -> bool {
        matches!(
            self,
            Self::Select { .. } | Self::Color { .. } | Self::Menu { .. }
        )
    }

    /// Draws the control over `page`, the area of the page at `url`.
    pub fn show(&mut self, ui: &Ui, id: ControlId, page: Rect, url: Option<&Url>) -> Option<Reply> {
        let site = location::site(url);
        let id = egui::Id::unique(("control", id));
        let on_screen = |anchor: &Rect| anchor.translate(page.min.to_vec2());
        let reply = match self {
            Self::Dialog {
                kind,
                message,
                text,
                frame,
            } => dialogs::sheet(ui, id, page, |ui| {
                let foreign = frame
                    .as_ref()
                    .filter(|frame| url.is_none_or(|url| url.origin() != **frame));
                let speaker = foreign.map_or(site.into(), location::frame);
                dialogs::script(ui, &speaker, *kind, message, text)
            }),
            Self::SignIn {
                origin,
                encrypted,
                username,
                password,
            } => dialogs::sheet(ui, id, page, |ui| {
                dialogs::sign_in(ui, origin, *encrypted, username, password)
            }),
            Self::Permission { wish, guard } => dialogs::sheet(ui, id, page, |ui| {
                dialogs::permission(ui, site, wish, guard)
            }),
            Self::Select {
                anchor,
                choices,
                selected,
                multiple,
                cursor,
            } => menus::popup(ui, id, on_screen(anchor), page, |ui| {
                ui.set_width(anchor.width().clamp(220.0, 480.0));
                menus::select(ui, choices, selected, *multiple, cursor)
            }),
            Self::Color { anchor, rgb } => {
                menus::popup(ui, id, on_screen(anchor), page, |ui| color::show(ui, rgb))
            }
            Self::Menu { anchor, entries } => menus::popup(ui, id, on_screen(anchor), page, |ui| {
                menus::menu(ui, entries)
            }),
        };
        let escape =
            || ui.input_mut(|input| input.consume_key(egui::Modifiers::NONE, egui::Key::Escape));
        reply.or_else(|| escape().then_some(Reply::Dismiss))
    }
}
