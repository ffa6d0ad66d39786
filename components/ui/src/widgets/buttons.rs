//! Things to click.

use egui::{
    Color32, Rect, Response, Role, Sense, StrokeKind, Ui, Vec2, Widget, WidgetInfo, pos2, vec2,
};

use super::{ICON_SIZE, Icon, line, paint_icon, paint_line};
use crate::theme::{CONTROL_HEIGHT, RADIUS, font, palette, space, tint};

/// A button with a label and perhaps an icon.
pub struct Button<'a> {
    label: &'a str,
    icon: Option<Icon>,
    look: Look,
}

#[derive(Clone, Copy, PartialEq)]
enum Look {
    Plain,
    Primary,
    Quiet,
    Danger,
}

impl<'a> Button<'a> {
    pub fn new(label: &'a str) -> Self {
        let (icon, look) = (None, Look::Plain);
        Self { label, icon, look }
    }

    /// The one action that a view leads to.
    pub fn primary(label: &'a str) -> Self {
        Self::new(label).look(Look::Primary)
    }

    /// No border until the pointer is on it.
    pub fn quiet(label: &'a str) -> Self {
        Self::new(label).look(Look::Quiet)
    }

    /// An action that destroys something.
    pub fn danger(label: &'a str) -> Self {
        Self::new(label).look(Look::Danger)
    }

    pub fn icon(self, icon: Icon) -> Self {
        let icon = Some(icon);
        Self { icon, ..self }
    }

    fn look(self, look: Look) -> Self {
        Self { look, ..self }
    }
}

impl Widget for Button<'_> {
    fn ui(self, ui: &mut Ui) -> Response {
        let colors = palette(ui);
        let (fill, border, text) = match self.look {
            Look::Plain => (colors.surface, colors.border, colors.text),
            Look::Primary => (colors.accent, colors.accent, colors.on_accent),
            Look::Quiet => (Color32::TRANSPARENT, Color32::TRANSPARENT, colors.muted),
            Look::Danger => (colors.surface, colors.border, colors.danger),
        };
        let padding = match self.look {
            Look::Quiet => space::S,
            _ => space::M,
        };
        let icon_width = self.icon.map_or(0.0, |_| ICON_SIZE + space::XS);
        let room = ui.max_rect().width() - icon_width - 2.0 * padding;
        let galley = line(ui, self.label, font::semibold(12.5), text, room.max(96.0));
        let size = vec2(galley.size().x + icon_width + 2.0 * padding, CONTROL_HEIGHT);
        let (rect, response) = ui.allocate_exact_size(size, Sense::click());
        response.widget_info(|| WidgetInfo::labeled(Role::Button, ui.is_enabled(), self.label));
        (ui.painter()).rect(rect, RADIUS, fill, (1.0, border), StrokeKind::Inside);
        paint_state(ui, &response);
        let start = rect.left_center() + vec2(padding, 0.0);
        if let Some(icon) = self.icon {
            paint_icon(ui, start + vec2(7.0, 0.0), icon, 14.0, text);
        }
        paint_line(ui, start + vec2(icon_width, 0.0), galley);
        response
    }
}

/// Outlines a control that has the keyboard's focus.
pub fn focus_ring(ui: &Ui, response: &Response) {
    if response.has_focus() {
        let stroke = (2.0, palette(ui).accent.gamma_multiply(0.7));
        (ui.painter()).rect_stroke(
            // The first row of a list has no room above it.
            (response.rect.expand(1.0)).intersect(ui.clip_rect().shrink(1.0)),
            RADIUS + 1,
            stroke,
            StrokeKind::Middle,
        );
        if response.gained_focus() {
            response.scroll_to_me(None);
        }
    }
}

fn paint_state(ui: &Ui, response: &Response) {
    let layers = u8::from(response.hovered()) + u8::from(response.is_pointer_button_down_on());
    for _ in 0..layers {
        (ui.painter()).rect_filled(response.rect, RADIUS, palette(ui).hover);
    }
    focus_ring(ui, response);
}

/// An area that acts as a button named `label`. The caller draws what is in it.
pub fn row_button(ui: &mut Ui, size: Vec2, label: &str, selected: bool) -> Response {
    let (rect, response) = ui.allocate_exact_size(size, Sense::click());
    response.widget_info(|| match selected {
        true => WidgetInfo::selected(Role::Button, ui.is_enabled(), true, label),
        false => WidgetInfo::labeled(Role::Button, ui.is_enabled(), label),
    });
    if selected {
        (ui.painter()).rect_filled(rect, RADIUS, tint(palette(ui).accent));
    }
    paint_state(ui, &response);
    response
}

/// A square button. `label` is its tooltip and its name.
pub fn icon_button(ui: &mut Ui, icon: Icon, label: &str) -> Response {
    icon_toggle(ui, icon, label, false)
}

/// An [`icon_button`] that is lit while `on`.
pub fn icon_toggle(ui: &mut Ui, icon: Icon, label: &str, on: bool) -> Response {
    let colors = palette(ui);
    let response = row_button(ui, Vec2::splat(CONTROL_HEIGHT), label, on);
    let color = if on { colors.accent } else { colors.muted };
    paint_icon(ui, response.rect.center(), icon, 17.0, color);
    response.on_hover_text(label)
}

/// A line of a menu, with its shortcut on the right.
pub fn menu_item(ui: &mut Ui, icon: Option<Icon>, label: &str, shortcut: &str) -> Response {
    let colors = palette(ui);
    let response = row_button(ui, vec2(ui.available_width(), 28.0), label, false);
    let inside = response.rect.shrink2(vec2(space::S, 0.0));
    if let Some(icon) = icon {
        let center = inside.left_center() + vec2(ICON_SIZE / 2.0, 0.0);
        paint_icon(ui, center, icon, 15.0, colors.muted);
    }
    let keys = line(ui, shortcut, font::SMALL, colors.muted, inside.width());
    let keys_start = inside.right_center() - vec2(keys.size().x, 0.0);
    let start = inside.left_center() + vec2(ICON_SIZE + space::S, 0.0);
    let room = keys_start.x - start.x - space::XS;
    paint_line(ui, start, line(ui, label, font::BODY, colors.text, room));
    paint_line(ui, keys_start, keys);
    response
}

/// A choice among a few values, side by side. Returns whether it changed.
pub fn segmented<T: Copy + PartialEq>(ui: &mut Ui, value: &mut T, choices: &[(T, &str)]) -> bool {
    let colors = palette(ui);
    let text = |ui: &Ui, label, color| line(ui, label, font::semibold(12.5), color, 200.0);
    let width_of = |ui: &Ui, label| text(ui, label, colors.text).size().x + 2.0 * space::M;
    let width: f32 = choices.iter().map(|choice| width_of(ui, choice.1)).sum();
    let (id, track) = ui.allocate_space(vec2(width + space::XS, CONTROL_HEIGHT));
    ui.painter().rect_filled(track, RADIUS + 2, colors.sunken);
    let before = *value;
    let mut corner = track.min + Vec2::splat(2.0);
    for (index, &(choice, label)) in choices.iter().enumerate() {
        let size = vec2(width_of(ui, label), CONTROL_HEIGHT - space::XS);
        let rect = Rect::from_min_size(corner, size);
        corner.x += size.x;
        let response = ui.interact(rect, id.with(index), Sense::click());
        let selected = choice == before;
        response.widget_info(|| WidgetInfo::selected(Role::RadioButton, true, selected, label));
        if response.clicked() {
            *value = choice;
        }
        if selected {
            let border = (1.0, colors.border);
            (ui.painter()).rect(rect, RADIUS, colors.surface, border, StrokeKind::Inside);
        }
        focus_ring(ui, &response);
        let color = match selected || response.hovered() {
            true => colors.text,
            false => colors.muted,
        };
        let start = rect.left_center() + vec2(space::M, 0.0);
        paint_line(ui, start, text(ui, label, color));
    }
    *value != before
}

/// An on-off switch named `label`.
pub fn switch(ui: &mut Ui, on: &mut bool, label: &str) -> Response {
    let colors = palette(ui);
    let (rect, mut response) = ui.allocate_exact_size(vec2(36.0, 20.0), Sense::click());
    if response.clicked() {
        *on = !*on;
        response.mark_changed();
    }
    response.widget_info(|| WidgetInfo::selected(Role::Switch, ui.is_enabled(), *on, label));
    let travel = ui.animate_bool_responsive(response.id, *on);
    let track = (colors.muted.gamma_multiply(0.6)).lerp_to_gamma(colors.accent, travel);
    ui.painter().rect_filled(rect, 10, track);
    let x = egui::lerp(rect.left() + 10.0..=rect.right() - 10.0, travel);
    (ui.painter()).circle_filled(pos2(x, rect.center().y), 8.0, colors.surface);
    focus_ring(ui, &response);
    response
}
