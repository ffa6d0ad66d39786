//! Where a message is typed, sent and stopped.

use egui::{Align, Frame, Id, Key, KeyboardShortcut, Layout, Modifiers, ScrollArea, TextEdit, Ui};

use super::chat::Chat;
use crate::theme::{palette, space};
use crate::widgets::{self, Button, Icon};

#[derive(Debug, PartialEq)]
pub enum Request {
    Send(String),
    Continue,
    Stop,
    ChangeModel,
}

pub fn field() -> Id {
    Id::unique("composer")
}

pub fn show(ui: &mut Ui, chat: &mut Chat, model: &str) -> Option<Request> {
    let colors = palette(ui);
    let focused = ui.memory(|memory| memory.has_focus(field()));
    let border = if focused {
        colors.accent
    } else {
        colors.border
    };
    let frame = widgets::card(ui)
        .inner_margin(space::S)
        .stroke((1.0, border));
    // A local model may read for half a minute before its first word.
    let hint = match chat.is_running() {
        true => "The agent is at work…",
        false => "Ask about this page, or give it a task",
    };
    let contents = |ui: &mut Ui| {
        let edit = TextEdit::multiline(&mut chat.draft)
            .id(field())
            .hint_text(hint)
            .frame(Frame::new().inner_margin(space::XS))
            .return_key(KeyboardShortcut::new(Modifiers::SHIFT, Key::Enter))
            .desired_rows(2)
            .desired_width(f32::INFINITY);
        let area = ScrollArea::vertical()
            .max_height(160.0)
            .min_scrolled_height(160.0);
        area.show(ui, |ui| ui.add(edit).accessible_name("Message"));
        let entered = focused && ui.input(|i| i.key_pressed(Key::Enter) && i.modifiers.is_none());
        widgets::row_from_right(ui, |ui| {
            let request = main_button(ui, chat, entered);
            let left = |ui: &mut Ui| {
                ui.add(Button::quiet(model))
                    .on_hover_text("Change the model")
            };
            let change = ui
                .with_layout(Layout::left_to_right(Align::Center), left)
                .inner;
            request.or(change.clicked().then_some(Request::ChangeModel))
        })
    };
    frame.show(ui, contents).inner
}

fn main_button(ui: &mut Ui, chat: &mut Chat, entered: bool) -> Option<Request> {
    let written = !chat.draft.trim().is_empty();
    if chat.is_running() {
        let stop = ui.add(Button::danger("Stop").icon(Icon::Square));
        stop.clicked().then_some(Request::Stop)
    } else if chat.resumable && !written {
        let resume = ui.add(Button::primary("Continue").icon(Icon::Play));
        resume.clicked().then_some(Request::Continue)
    } else {
        let send = ui.add_enabled(written, Button::primary("Send").icon(Icon::ArrowUp));
        (written && (entered || send.clicked()))
            .then(|| Request::Send(std::mem::take(&mut chat.draft).trim().into()))
    }
}
