//! The row of tabs.

use egui::{
    CornerRadius, Id, Rect, Response, Role, ScrollArea, Sense, Ui, Vec2, WidgetInfo, pos2, vec2,
};
use trimtab_protocol::TabId;

use crate::tabs::{Load, Tab, Tabs};
use crate::theme::{CARD_RADIUS, CONTROL_HEIGHT, RADIUS, font, palette, space};
use crate::widgets::{self, ICON_SIZE, Icon, focus_ring, menu_item, paint_icon};

pub const HEIGHT: f32 = 38.0;
const TAB_HEIGHT: f32 = 34.0;
const TAB_WIDTH: std::ops::RangeInclusive<f32> = 64.0..=224.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StripEvent {
    Show(TabId),
    Close(TabId),
    CloseOthers(TabId),
    Duplicate(TabId),
    Move(TabId, usize),
    New,
}

/// `busy` says whether the agent is at work in a tab.
pub fn show(ui: &mut Ui, tabs: &Tabs, busy: impl Fn(TabId) -> bool) -> Option<StripEvent> {
    let room = ui.available_width() - CONTROL_HEIGHT - space::S;
    let share = (room / tabs.all().len().max(1) as f32).floor();
    let width = share.clamp(*TAB_WIDTH.start(), *TAB_WIDTH.end());
    let last_shown = ui.data_mut(|data| {
        let shown = data.get_temp_mut_or_default::<Option<TabId>>(Id::unique("shown tab"));
        std::mem::replace(shown, tabs.active_id())
    });
    let mut event = None;
    ui.horizontal_top(|ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        ScrollArea::horizontal().max_width(room).show(ui, |ui| {
            let left = ui.cursor().left();
            for tab in tabs.all() {
                let (_, rect) = ui.allocate_space(vec2(width, TAB_HEIGHT));
                let active = tabs.active_id() == Some(tab.id);
                if active && last_shown != Some(tab.id) {
                    ui.scroll_to_rect(rect, None);
                }
                let response =
                    ui.interact(rect, Id::unique(("tab", tab.id)), Sense::click_and_drag());
                let closed = paint(ui, tab, &response, active, busy(tab.id));
                let slot = |x: f32| ((x - left) / width).max(0.0) as usize;
                event = event
                    .or(closed.then_some(StripEvent::Close(tab.id)))
                    .or_else(|| interpret(&response, tab, slot));
            }
        });
        ui.add_space(space::XS);
        if widgets::icon_button(ui, Icon::Plus, "New tab").clicked() {
            event = Some(StripEvent::New);
        }
    });
    event
}

fn interpret(response: &Response, tab: &Tab, slot: impl Fn(f32) -> usize) -> Option<StripEvent> {
    let mut event = None;
    response.context_menu(|ui| {
        ui.set_width(200.0);
        ui.spacing_mut().item_spacing.y = 0.0;
        for (icon, label, chosen) in [
            (Icon::Copy, "Duplicate", StripEvent::Duplicate(tab.id)),
            (Icon::X, "Close", StripEvent::Close(tab.id)),
            (
                Icon::ListX,
                "Close other tabs",
                StripEvent::CloseOthers(tab.id),
            ),
        ] {
            if menu_item(ui, Some(icon), label, "").clicked() {
                event = Some(chosen);
            }
        }
    });
    if response.middle_clicked() {
        Some(StripEvent::Close(tab.id))
    } else if response.clicked() || response.drag_started() {
        Some(StripEvent::Show(tab.id))
    } else if response.dragged() {
        Some(StripEvent::Move(
            tab.id,
            slot(response.interact_pointer_pos()?.x),
        ))
    } else {
        event
    }
}

/// Returns whether the tab's close button was clicked.
fn paint(ui: &Ui, tab: &Tab, response: &Response, active: bool, busy: bool) -> bool {
    let (colors, rect) = (palette(ui), response.rect);
    let label = widgets::prefix(tab.label(), 200);
    response.widget_info(|| WidgetInfo::selected(Role::Tab, true, active, label));
    if active {
        let (nw, ne) = (CARD_RADIUS, CARD_RADIUS);
        let corners = CornerRadius {
            nw,
            ne,
            sw: 0,
            se: 0,
        };
        ui.painter().rect_filled(rect, corners, colors.surface);
    } else if response.contains_pointer() {
        let pill = rect
            .shrink2(vec2(2.0, 0.0))
            .with_max_y(rect.bottom() - space::XS);
        ui.painter().rect_filled(pill, RADIUS + 2, colors.hover);
    }
    focus_ring(ui, response);
    response.clone().on_hover_text(label);

    let middle = rect.center().y - 1.0;
    let icon = pos2(rect.left() + space::M + ICON_SIZE / 2.0, middle);
    let symbol = |symbol, color| paint_icon(ui, icon, symbol, 15.0, color);
    match &tab.favicon {
        _ if tab.trouble.is_some() => symbol(Icon::TriangleAlert, colors.warning),
        _ if !active && !tab.controls.is_empty() => symbol(Icon::MessageCircle, colors.accent),
        _ if busy => symbol(Icon::Sparkles, colors.accent),
        Some(favicon) => {
            let place = Rect::from_center_size(icon, Vec2::splat(ICON_SIZE));
            egui::Image::new(favicon).paint_at(ui, place);
        }
        None if tab.load != Load::Complete => symbol(Icon::LoaderCircle, colors.accent),
        None => symbol(Icon::Globe, colors.muted),
    }

    let closable = active || rect.width() > 120.0;
    let button = Rect::from_center_size(pos2(rect.right() - 18.0, middle), Vec2::splat(20.0));
    let start = icon + vec2(ICON_SIZE / 2.0 + space::S, 0.0);
    let end = if closable {
        button.left()
    } else {
        rect.right()
    };
    if end - start.x > space::L {
        let color = if active { colors.text } else { colors.muted };
        let font = egui::FontId::proportional(font::SMALL.size + 0.5);
        widgets::paint_line(
            ui,
            start,
            widgets::title(ui, label, font, color, end - start.x - 2.0),
        );
    }
    closable && close_button(ui, button, response.id, label)
}

fn close_button(ui: &Ui, rect: Rect, tab: Id, label: &str) -> bool {
    let colors = palette(ui);
    let response = ui.interact(rect, tab.with("close"), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Close {label}")));
    if response.hovered() {
        ui.painter().rect_filled(rect, RADIUS, colors.hover);
    }
    focus_ring(ui, &response);
    paint_icon(ui, rect.center(), Icon::X, 14.0, colors.muted);
    response.clicked()
}
