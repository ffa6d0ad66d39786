//! A page's pop-ups: `<select>` and the context menu.

use egui::{Area, Event, Frame, Id, Key, Modifiers, Order, Rect, ScrollArea, Ui, vec2};

use super::{Choice, MenuEntry, Reply};
use crate::theme::{RADIUS, palette, space};
use crate::widgets::{Button, Icon, menu_item, row_from_right};

const ROW_HEIGHT: f32 = 28.0;
const LIST_HEIGHT: f32 = 12.0 * ROW_HEIGHT;

/// Hangs a card below `anchor`. It stays inside `page`, so a page cannot put its words on the
/// toolbar or the sidebar. A press anywhere else dismisses it.
pub(super) fn popup(
    ui: &Ui,
    id: Id,
    anchor: Rect,
    page: Rect,
    contents: impl FnOnce(&mut Ui) -> Option<Reply>,
) -> Option<Reply> {
    let area = Area::new(id)
        .order(Order::Foreground)
        .fade_in(false)
        .constrain_to(page)
        .fixed_pos(anchor.left_bottom() + vec2(0.0, 2.0));
    let shown = area.show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        Frame::menu(ui.style()).show(ui, contents).inner
    });
    let press = ui.input(|input| {
        input
            .pointer
            .press_origin()
            .filter(|_| input.pointer.any_pressed())
    });
    let outside = press.is_some_and(|press| !shown.response.rect.contains(press));
    shown.inner.or(outside.then_some(Reply::Dismiss))
}

pub(super) fn pressed(ui: &Ui, key: Key) -> bool {
    ui.input_mut(|input| input.consume_key(Modifiers::NONE, key))
}

/// Where the arrow keys, Home, End or a typed letter take the cursor.
fn moved_cursor(ui: &Ui, choices: &[Choice], cursor: Option<usize>) -> Option<usize> {
    let usable = |index: &usize| choices[*index].id.is_some() && choices[*index].enabled;
    let next = cursor.map_or(0, |cursor| cursor + 1);
    let typed = ui.input(|input| {
        input.events.iter().find_map(|event| match event {
            Event::Text(text) if text != " " => Some(text.to_lowercase()),
            _ => None,
        })
    });
    if let Some(typed) = typed {
        let starts = |index: &usize| {
            choices[*index]
                .label
                .trim()
                .to_lowercase()
                .starts_with(&typed)
        };
        (next..choices.len())
            .chain(0..next)
            .filter(usable)
            .find(starts)
    } else if pressed(ui, Key::ArrowDown) {
        (next..choices.len()).find(usable)
    } else if pressed(ui, Key::ArrowUp) {
        (0..cursor.unwrap_or(0)).rfind(usable)
    } else if pressed(ui, Key::Home) {
        (0..choices.len()).find(usable)
    } else if pressed(ui, Key::End) {
        (0..choices.len()).rfind(usable)
    } else {
        None
    }
}

pub(super) fn select(
    ui: &mut Ui,
    choices: &[Choice],
    selected: &mut Vec<usize>,
    multiple: bool,
    cursor: &mut Option<usize>,
) -> Option<Reply> {
    // The list has a cursor of its own, so no row keeps the keyboard's focus.
    ui.memory_mut(|memory| memory.stop_text_input());
    let is_selected = |choice: &Choice| choice.id.is_some_and(|id| selected.contains(&id));
    let first = || {
        cursor
            .is_none()
            .then(|| choices.iter().position(is_selected))?
    };
    let height = LIST_HEIGHT.min(choices.len() as f32 * ROW_HEIGHT);
    let mut area = ScrollArea::vertical()
        .max_height(height)
        .min_scrolled_height(height);
    if let Some(index) = moved_cursor(ui, choices, *cursor).or_else(first) {
        *cursor = Some(index);
        area = area.vertical_scroll_offset((index as f32 * ROW_HEIGHT - height / 2.0).max(0.0));
    }
    let entered = pressed(ui, Key::Enter);
    let by_key = pressed(ui, Key::Space) || (entered && !multiple);
    let mut picked = cursor
        .filter(|_| by_key)
        .and_then(|index| choices[index].id);
    area.show_rows(ui, ROW_HEIGHT, choices.len(), |ui, rows| {
        for index in rows {
            let choice = &choices[index];
            let tick = is_selected(choice).then_some(Icon::Check);
            let item = |ui: &mut Ui| menu_item(ui, tick, choice.label.trim(), "");
            let row = ui
                .add_enabled_ui(choice.id.is_some() && choice.enabled, item)
                .inner;
            if *cursor == Some(index) {
                ui.painter()
                    .rect_filled(row.rect, RADIUS, palette(ui).hover);
            }
            picked = picked.or(choice.id.filter(|_| row.clicked()));
        }
    });
    if !multiple {
        return picked.map(|id| Reply::Selected(vec![id]));
    }
    match picked {
        Some(id) if selected.contains(&id) => selected.retain(|other| *other != id),
        picked => selected.extend(picked),
    }
    ui.add_space(space::XS);
    let done = row_from_right(ui, |ui| ui.add(Button::primary("Done")).clicked());
    (done || entered).then(|| Reply::Selected(selected.clone()))
}

pub(super) fn menu(ui: &mut Ui, entries: &[Option<MenuEntry>]) -> Option<Reply> {
    ui.set_width(240.0);
    let mut enter = ui.memory(|memory| memory.focused().is_none()) && pressed(ui, Key::ArrowDown);
    let mut reply = None;
    for (index, entry) in entries.iter().enumerate() {
        let Some(MenuEntry { label, enabled }) = entry else {
            ui.separator();
            continue;
        };
        let row = (ui.add_enabled_ui(*enabled, |ui| menu_item(ui, None, label, ""))).inner;
        if *enabled && std::mem::take(&mut enter) {
            row.request_focus();
        }
        reply = reply.or(row.clicked().then_some(Reply::Entry(index)));
    }
    reply
}
