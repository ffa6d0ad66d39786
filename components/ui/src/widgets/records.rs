//! A list of saved things: conversations, bookmarks, approvals.

use egui::{ScrollArea, Ui, vec2};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Icon, icon_button, line, paint_line, row_button};
use crate::theme::{CONTROL_HEIGHT, font, palette, space};

const ROW_HEIGHT: f32 = 46.0;

pub struct Record {
    pub title: String,
    pub detail: String,
}

/// With the item's index.
pub enum RecordEvent {
    Open(usize),
    Remove(usize),
}

/// A moment, in the user's time zone.
pub fn when(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system())
        .strftime("%-d %b %Y, %H:%M")
        .to_string()
}

/// `remove` is the verb on each row's button, if rows can be removed.
pub fn records<T>(
    ui: &mut Ui,
    items: &[T],
    remove: Option<&str>,
    describe: impl Fn(&T) -> Record,
) -> Option<RecordEvent> {
    let colors = palette(ui);
    let mut event = None;
    let mut row = |ui: &mut Ui, index: usize| {
        let Record { title, detail } = describe(&items[index]);
        let width = ui.available_width() - CONTROL_HEIGHT - space::M;
        let response = row_button(ui, vec2(width, ROW_HEIGHT), &title, false);
        let (start, room) = (response.rect.left_center(), width - space::L);
        paint_line(
            ui,
            start + vec2(space::S, -9.0),
            super::title(ui, &title, font::BODY, colors.text, room),
        );
        paint_line(
            ui,
            start + vec2(space::S, 9.0),
            line(ui, &detail, font::SMALL, colors.muted, room),
        );
        if response.clicked() {
            event = Some(RecordEvent::Open(index));
        }
        if remove.is_some_and(|verb| icon_button(ui, Icon::X, &format!("{verb} {title}")).clicked())
        {
            event = Some(RecordEvent::Remove(index));
        }
    };
    ui.spacing_mut().item_spacing.y = 0.0;
    ScrollArea::vertical()
        .auto_shrink(false)
        .show_rows(ui, ROW_HEIGHT, items.len(), |ui, rows| {
            for index in rows {
                ui.horizontal(|ui| row(ui, index));
            }
        });
    event
}
