//! The row under the tabs: navigation, the address bar, the tool count and the menu.

use egui::{Popup, Ui, vec2};

use super::Chrome;
use crate::Command;
use crate::tabs::{Load, Tab};
use crate::theme::{CONTROL_HEIGHT, RADIUS, font, palette, space, tint};
use crate::widgets::{self, Button, Icon, icon_button, icon_toggle, menu_item};

/// `None` is a separator.
const MENU: [Option<(Icon, &str, Command)>; 17] = [
    Some((Icon::Plus, "New tab", Command::NewTab)),
    Some((Icon::Undo2, "Reopen closed tab", Command::ReopenTab)),
    None,
    Some((Icon::Star, "Bookmarks", Command::Bookmarks)),
    Some((Icon::Clock, "History", Command::History)),
    Some((Icon::Download, "Downloads", Command::Downloads)),
    None,
    Some((Icon::Search, "Find in page", Command::Find)),
    Some((Icon::ZoomIn, "Zoom in", Command::ZoomIn)),
    Some((Icon::ZoomOut, "Zoom out", Command::ZoomOut)),
    Some((Icon::Maximize, "Full screen", Command::Fullscreen)),
    None,
    Some((Icon::Sparkles, "Ask the agent", Command::FocusChat)),
    Some((Icon::Bug, "WebMCP inspector", Command::Inspect)),
    None,
    Some((Icon::Settings, "Settings", Command::Settings)),
    Some((Icon::LogOut, "Quit", Command::Quit)),
];

impl Chrome {
    pub(super) fn toolbar(&mut self, ui: &mut Ui) {
        let bookmarked = self.is_bookmarked();
        let Some(tab) = self.tabs.active() else {
            return;
        };
        let (mut command, mut target) = (None, None);
        ui.horizontal_centered(|ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            command = navigation(ui, tab);
            ui.add_space(space::XS);
            let buttons = 2.0 + f32::from(self.downloads.has_button(&self.services.downloads));
            let width = ui.available_width() - buttons * (CONTROL_HEIGHT + 2.0) - space::S;
            let trailing = |ui: &mut Ui| {
                command =
                    page_buttons(ui, tab, bookmarked, self.sidebar.tools.all().len()).or(command);
            };
            let (profile, search) = (&self.records.profile, &self.settings.search_engine);
            let bar = |ui: &mut Ui| {
                self.address_bar
                    .show(ui, Some(tab), profile, search, trailing)
            };
            target = ui.allocate_ui(vec2(width, CONTROL_HEIGHT + 2.0), bar).inner;
            ui.add_space(space::XS);
            (self.downloads).show(ui, &self.services.downloads, &mut self.actions);
            if icon_toggle(ui, Icon::PanelRight, "Sidebar", self.settings.sidebar_open).clicked() {
                command = Some(Command::ToggleSidebar);
            }
            command = menu(ui).or(command);
        });
        if let Some(url) = target {
            self.load(url);
        }
        if let Some(command) = command {
            self.run(command);
        }
    }
}

fn navigation(ui: &mut Ui, tab: &Tab) -> Option<Command> {
    let third = match tab.load {
        Load::Complete => (Icon::RotateCw, "Reload", true, Command::Reload),
        _ => (Icon::X, "Stop loading", true, Command::Stop),
    };
    let buttons = [
        (Icon::ArrowLeft, "Back", tab.can_go_back, Command::Back),
        (
            Icon::ArrowRight,
            "Forward",
            tab.can_go_forward,
            Command::Forward,
        ),
        third,
    ];
    let clicked = buttons.map(|(icon, label, enabled, command)| {
        let button = ui.add_enabled_ui(enabled, |ui| icon_button(ui, icon, label));
        button.inner.clicked().then_some(command)
    });
    clicked.into_iter().flatten().next()
}

/// From right to left.
fn page_buttons(ui: &mut Ui, tab: &Tab, bookmarked: Option<bool>, tools: usize) -> Option<Command> {
    let star = bookmarked
        .is_some_and(|on| icon_toggle(ui, Icon::Star, "Bookmark this page", on).clicked());
    ui.add_space(space::XS);
    let badge = tools > 0 && tool_badge(ui, tools);
    let zoom = tab.zoom != 1.0 && {
        let level = format!("{:.0}%", tab.zoom * 100.0);
        ui.add(Button::quiet(&level))
            .on_hover_text("Reset the zoom")
            .clicked()
    };
    (star.then_some(Command::Bookmark))
        .or(badge.then_some(Command::ShowTools))
        .or(zoom.then_some(Command::ZoomReset))
}

fn tool_badge(ui: &mut Ui, count: usize) -> bool {
    let accent = palette(ui).accent;
    let label = if count == 1 {
        "1 tool".into()
    } else {
        format!("{count} tools")
    };
    let text = widgets::line(ui, &label, font::semibold(12.0), accent, 120.0);
    let response = widgets::row_button(ui, vec2(text.size().x + 34.0, 24.0), &label, false);
    ui.painter()
        .rect_filled(response.rect, RADIUS, tint(accent));
    let at = response.rect.left_center() + vec2(14.0, 0.0);
    widgets::paint_icon(ui, at, Icon::Wrench, 13.0, accent);
    widgets::paint_line(ui, at + vec2(space::M, 0.0), text);
    response
        .on_hover_text("What this page offers to agents")
        .clicked()
}

fn menu(ui: &mut Ui) -> Option<Command> {
    let button = icon_button(ui, Icon::EllipsisVertical, "Menu");
    let mut chosen = None;
    Popup::menu(&button).gap(space::XS).show(|ui| {
        ui.set_width(270.0);
        ui.spacing_mut().item_spacing.y = 0.0;
        for entry in MENU {
            let Some((icon, label, command)) = entry else {
                ui.separator();
                continue;
            };
            if menu_item(ui, Some(icon), label, &command.keys()).clicked() {
                chosen = Some(command);
                ui.close();
            }
        }
    });
    chosen
}
