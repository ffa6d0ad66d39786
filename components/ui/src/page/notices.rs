//! What the chrome says about a page, on or in place of it.

use egui::{Align2, Area, Frame, Id, Order, Rect, Ui, vec2};
use trimtab_agent::text::{shorten, visible};

use crate::theme::{RADIUS, font, palette, space};
use crate::widgets::{self, Button, Icon};

/// Stands in for a page whose process died. Returns whether Reload was clicked.
pub fn crashed(ui: &mut Ui, reason: &str) -> bool {
    ui.add_space(ui.available_height() / 5.0);
    let text = "Your other tabs are not affected. What you had typed here may be lost.";
    widgets::empty_state(ui, Icon::Unplug, "This page crashed", text);
    let shown = ui.vertical_centered(|ui| {
        ui.set_max_width(480.0);
        ui.label(widgets::caption(shorten(reason, 300)));
        ui.add_space(space::S);
        ui.add(Button::primary("Reload this page").icon(Icon::RotateCw))
    });
    shown.inner.clicked()
}

/// Returns whether the person chose to end the page (`true`) or to wait (`false`).
pub fn hung_bar(ui: &mut Ui) -> Option<bool> {
    widgets::row(ui, |ui| {
        widgets::icon(ui, Icon::Hourglass, palette(ui).warning);
        ui.label("This page is not responding.");
        let end = ui.add(Button::danger("End page")).clicked();
        let wait = ui.add(Button::new("Wait")).clicked();
        (end || wait).then_some(end)
    })
}

/// Shows where the link under the pointer leads, in the page's corner.
pub fn link_preview(ui: &Ui, page: Rect, link: &str) {
    let colors = palette(ui);
    let link = visible(widgets::prefix(link, 500));
    let text = widgets::line(ui, &link, font::SMALL, colors.muted, page.width() * 0.6);
    let size = text.size() + vec2(space::L, space::S);
    let corner = page.left_bottom() + vec2(space::XS, -space::XS);
    let rect = Align2::LEFT_BOTTOM.anchor_size(corner, size);
    let border = (1.0, colors.border);
    (ui.painter()).rect(
        rect,
        RADIUS,
        colors.surface,
        border,
        egui::StrokeKind::Inside,
    );
    widgets::paint_line(ui, rect.left_center() + vec2(space::S, 0.0), text);
}

/// Says whose pixels fill the screen, so that a page cannot pass for the browser.
pub fn fullscreen_notice(ui: &Ui, site: &str) {
    let area = Area::new(Id::unique("fullscreen"))
        .order(Order::Tooltip)
        .interactable(false)
        .fade_in(false)
        .anchor(Align2::CENTER_TOP, vec2(0.0, space::XL));
    area.show(ui, |ui| {
        Frame::window(ui.style())
            .inner_margin(space::M)
            .show(ui, |ui| {
                ui.horizontal(|ui| {
                    widgets::icon(ui, Icon::Maximize, palette(ui).accent);
                    ui.label(widgets::strong(format!("{site} is in full screen.")));
                    ui.label("Press Esc to leave.");
                });
            });
    });
}
