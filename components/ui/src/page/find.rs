//! The find bar.

use egui::{Id, Key, Ui};

use crate::theme::palette;
use crate::widgets::{Icon, caption, icon_button, row, submitted, text_field};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FindStep {
    First,
    Next,
    Previous,
}

#[derive(Debug, Default)]
pub struct Find {
    pub query: String,
    /// The match on show, counted from 1, and how many there are.
    pub found: Option<(usize, usize)>,
    pub closed: bool,
}

impl Find {
    pub fn field() -> Id {
        Id::unique("find")
    }

    pub fn show(&mut self, ui: &mut Ui) -> Option<FindStep> {
        row(ui, |ui| {
            let field = text_field(&mut self.query, "Find in page");
            let field = ui.add(field.id(Self::field()).desired_width(260.0));
            let field = field.accessible_name("Find in page");
            let mut step = field.changed().then_some(FindStep::First);
            if submitted(&field) {
                let back = ui.input(|input| input.modifiers.shift);
                step = Some(if back {
                    FindStep::Previous
                } else {
                    FindStep::Next
                });
                field.request_focus();
            }
            for (icon, label, direction) in [
                (Icon::ChevronUp, "Previous match", FindStep::Previous),
                (Icon::ChevronDown, "Next match", FindStep::Next),
            ] {
                if icon_button(ui, icon, label).clicked() {
                    step = Some(direction);
                }
            }
            let escaped = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Escape));
            self.closed = icon_button(ui, Icon::X, "Close the find bar").clicked() || escaped;
            match self.found.filter(|_| !self.query.is_empty()) {
                Some((_, 0)) => ui.label(caption("No matches").color(palette(ui).danger)),
                Some((index, count)) => ui.label(caption(format!("{index} of {count}"))),
                None => ui.response(),
            };
            step
        })
    }
}
