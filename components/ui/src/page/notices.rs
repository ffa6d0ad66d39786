//! What the chrome says about a page, on or in place of it.

use egui::{Align2, Area, Frame, Id, Label, Order, Rect, Role, Ui, Vec2, vec2};
use trimtab_agent::text::{shorten, visible};
use trimtab_protocol::page::Point;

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

/// Why a form was not sent, in the page's words or the engine's.
pub struct Complaint {
    message: String,
    /// The faulty control's bottom left corner, in CSS pixels, if it is known.
    at: Option<Vec2>,
    /// When it was first drawn.
    since: Option<f64>,
}

impl Complaint {
    const SECONDS: f64 = 5.0;

    pub(crate) fn new(message: &str, at: Option<Point>) -> Self {
        Self {
            message: visible(&shorten(message, 300)),
            at: at.map(|at| vec2(at.x, at.y)).filter(|at| at.is_finite()),
            since: None,
        }
    }

    /// Draws it under the control, and never outside `page`. Returns whether its time is up.
    pub(crate) fn show(&mut self, ui: &Ui, page: Rect, zoom: f32) -> bool {
        let left = *self.since.get_or_insert(ui.time()) + Self::SECONDS - ui.time();
        if left <= 0.0 {
            return true;
        }
        ui.request_repaint_after_secs(left as f32);
        let (pivot, place) = match self.at {
            Some(at) => (Align2::LEFT_TOP, page.min + at * zoom),
            None => (Align2::CENTER_TOP, page.center_top()),
        };
        let area = Area::new(Id::unique("complaint"))
            .role(Role::Alert)
            .interactable(false)
            .fade_in(false)
            .pivot(pivot)
            .fixed_pos(place + vec2(0.0, space::XS))
            .constrain_to(page.shrink(space::XS));
        let frame = Frame::menu(ui.style()).inner_margin(space::S);
        area.show(ui, |ui| {
            ui.set_max_width(320.0_f32.min(page.width() - space::XL));
            frame.show(ui, |ui| {
                ui.horizontal_top(|ui| {
                    widgets::icon(ui, Icon::CircleAlert, palette(ui).warning);
                    ui.add(Label::new(&self.message).wrap());
                })
            })
        });
        false
    }
}
