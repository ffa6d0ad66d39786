//! The pieces that every view is built from. Each control has a name for screen readers, takes the
//! keyboard's focus, and shows it.

mod buttons;
mod guard;
mod list;
mod records;
mod title;

pub use buttons::{
    Button, focus_ring, icon_button, icon_toggle, menu_item, row_button, segmented, switch,
};
pub use guard::{Guard, SETTLE_SECONDS};
pub use list::VirtualList;
pub use lucide_icons::Icon;
pub use records::{Record, RecordEvent, records, when};
pub use title::title;

use std::sync::Arc;

use egui::text::{CCursor, CCursorRange, LayoutJob, TextWrapping};
use egui::{
    Align, Align2, Color32, FontId, Frame, Galley, Label, Layout, Margin, Pos2, Response, RichText,
    Role, Sense, TextEdit, Ui, Vec2, WidgetInfo, vec2,
};

use crate::theme::{CARD_RADIUS, CONTROL_HEIGHT, RADIUS, font, palette, space, tint};

/// The size of an icon beside body text.
pub const ICON_SIZE: f32 = 16.0;

/// Draws an icon around `center`.
pub fn paint_icon(ui: &Ui, center: Pos2, icon: Icon, size: f32, color: Color32) {
    let (glyph, font) = (icon.unicode(), font::icon(size));
    (ui.painter()).text(center, Align2::CENTER_CENTER, glyph, font, color);
}

/// An icon that is only decoration.
pub fn icon(ui: &mut Ui, icon: Icon, color: Color32) -> Response {
    let (rect, response) = ui.allocate_exact_size(vec2(ICON_SIZE, 18.0), Sense::hover());
    paint_icon(ui, rect.center(), icon, ICON_SIZE, color);
    response
}

/// One line of text, cut with an ellipsis at `width`.
pub fn line(ui: &Ui, text: &str, font: FontId, color: Color32, width: f32) -> Arc<Galley> {
    // No glyph that matters is narrower than two points, so the rest need not be shaped.
    let text = prefix(text, (width.min(4096.0) / 2.0) as usize + 1).replace(['\n', '\r'], " ");
    let mut job = LayoutJob::simple_singleline(text, font, color);
    job.wrap = TextWrapping::truncate_at_width(width.max(0.0));
    ui.painter().layout_job(job)
}

/// Draws a line of text that starts at `left_center`, and returns where it ends.
pub fn paint_line(ui: &Ui, left_center: Pos2, galley: Arc<Galley>) -> f32 {
    let size = galley.size();
    let corner = left_center - vec2(0.0, size.y / 2.0);
    ui.painter().galley(corner, galley, palette(ui).text);
    left_center.x + size.x
}

/// The first `chars` characters of `text`.
pub fn prefix(text: &str, chars: usize) -> &str {
    &text[..text.char_indices().nth(chars).map_or(text.len(), |c| c.0)]
}

/// A size as people read it: `1.9 GB`.
pub fn bytes(count: u64) -> String {
    let units = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    match units.iter().find(|unit| count as f64 >= unit.0) {
        Some((size, unit)) => format!("{:.1} {unit}", count as f64 / size),
        None => format!("{count} bytes"),
    }
}

pub fn strong(text: impl Into<String>) -> RichText {
    RichText::new(text).font(font::strong())
}

/// Small, quiet text.
pub fn caption(text: impl Into<String>) -> RichText {
    RichText::new(text).small().weak()
}

/// A short coloured tag: a status, a kind, a hint.
pub fn chip(ui: &mut Ui, text: &str, color: Color32) -> Response {
    let galley = line(ui, text, font::semibold(11.0), color, 200.0);
    let size = vec2(galley.size().x + space::M, 18.0);
    let (rect, response) = ui.allocate_exact_size(size, Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, text));
    ui.painter().rect_filled(rect, 9, tint(color));
    paint_line(ui, rect.left_center() + vec2(space::M / 2.0, 0.0), galley);
    response
}

/// A bordered group.
pub fn card(ui: &Ui) -> Frame {
    let colors = palette(ui);
    Frame::new()
        .fill(colors.surface)
        .stroke((1.0, colors.border))
        .corner_radius(CARD_RADIUS)
        .inner_margin(space::M)
}

/// A message in a wash of `color`, as wide as there is room for.
pub fn notice(ui: &mut Ui, symbol: Icon, color: Color32, text: &str) {
    let frame = Frame::new().fill(tint(color)).corner_radius(RADIUS);
    frame.inner_margin(space::S).show(ui, |ui| {
        ui.take_available_width();
        ui.horizontal_top(|ui| {
            icon(ui, symbol, color);
            ui.add(Label::new(text).wrap());
        });
    });
}

/// The most characters that [`code_block`] lays out.
const CODE_LIMIT: usize = 20_000;

/// Selectable monospaced text. Very long text is cut, with a button that copies all of it.
pub fn code_block(ui: &mut Ui, text: &str) {
    let frame = Frame::new().fill(palette(ui).sunken).corner_radius(RADIUS);
    frame.inner_margin(space::S).show(ui, |ui| {
        ui.take_available_width();
        let shown = prefix(text, CODE_LIMIT);
        ui.add(Label::new(RichText::new(shown).monospace()).wrap());
        if shown.len() < text.len() {
            ui.label(caption(format!("{} more bytes", text.len() - shown.len())));
            if ui.add(Button::new("Copy all").icon(Icon::Copy)).clicked() {
                ui.copy_text(text.to_owned());
            }
        }
    });
}

/// A one-line field as wide as there is room for. Name it with [`Response::accessible_name`].
pub fn text_field<'a>(text: &'a mut String, hint: &str) -> TextEdit<'a> {
    TextEdit::singleline(text)
        .hint_text(hint.to_owned())
        .margin(Margin::symmetric(space::S as i8, 6))
        .align(Align2::LEFT_CENTER)
        .min_size(vec2(0.0, CONTROL_HEIGHT))
        .desired_width(f32::INFINITY)
}

/// A field for several lines of code.
pub fn code_field(text: &mut String) -> TextEdit<'_> {
    TextEdit::multiline(text)
        .font(font::CODE)
        .margin(space::S)
        .desired_width(f32::INFINITY)
}

/// Gives the keyboard to the field that holds `text`, with all of it selected.
pub fn focus_and_select(ctx: &egui::Context, field: egui::Id, text: &str) {
    let mut state = TextEdit::load_state(ctx, field).unwrap_or_default();
    let all = CCursorRange::two(CCursor::new(text.chars().count()), CCursor::new(0));
    state.cursor.set_char_range(Some(all));
    state.store(ctx, field);
    ctx.memory_mut(|memory| memory.request_focus(field));
}

/// Whether Enter was pressed in a one-line field.
pub fn submitted(field: &Response) -> bool {
    field.lost_focus() && field.ctx.input(|input| input.key_pressed(egui::Key::Enter))
}

/// One row of controls, centred on a line as high as a button.
pub fn row<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let size = vec2(ui.available_width(), CONTROL_HEIGHT);
    let layout = Layout::left_to_right(Align::Center);
    ui.allocate_ui_with_layout(size, layout, contents).inner
}

/// Like [`row`], filled from the right.
pub fn row_from_right<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let size = vec2(ui.available_width(), CONTROL_HEIGHT);
    let layout = Layout::right_to_left(Align::Center);
    ui.allocate_ui_with_layout(size, layout, contents).inner
}

/// What a view shows when it has nothing to list: why, and what to do about it.
pub fn empty_state(ui: &mut Ui, symbol: Icon, title: &str, text: &str) {
    let colors = palette(ui);
    ui.vertical_centered(|ui| {
        ui.set_max_width(ui.available_width().min(320.0));
        ui.add_space(space::XL);
        let (rect, _) = ui.allocate_exact_size(Vec2::splat(48.0), Sense::hover());
        ui.painter().rect_filled(rect, 14, tint(colors.accent));
        paint_icon(ui, rect.center(), symbol, 24.0, colors.accent);
        ui.add_space(space::XS);
        ui.heading(title);
        ui.weak(text);
    });
}
