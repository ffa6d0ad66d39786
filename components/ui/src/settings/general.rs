//! The settings that are single values, and clearing data.

use std::collections::HashSet;

use egui::Ui;
use trimtab_profile::{Data, Settings, Theme};

use super::Request;
use crate::location;
use crate::theme::{palette, space};
use crate::widgets::{self, Button, Icon, caption, strong};

const THEMES: [(Theme, &str); 3] = [
    (Theme::System, "System"),
    (Theme::Light, "Light"),
    (Theme::Dark, "Dark"),
];

const CLEARABLE: [(Option<Data>, &str); 7] = [
    (
        None,
        "Cookies, site storage and the cache (this signs you out)",
    ),
    (Some(Data::History), "Browsing history"),
    (Some(Data::Conversations), "Conversations"),
    (Some(Data::Approvals), "Tool approvals"),
    (Some(Data::SitePermissions), "Permissions given to sites"),
    (Some(Data::AuditLog), "The audit log"),
    (Some(Data::Bookmarks), "All bookmarks"),
];

fn setting(ui: &mut Ui, title: &str, about: &str, control: impl FnOnce(&mut Ui)) {
    widgets::card(ui).show(ui, |ui| {
        ui.take_available_width();
        ui.spacing_mut().item_spacing.y = space::XS;
        ui.label(strong(title));
        ui.label(caption(about));
        ui.add_space(space::XS);
        control(ui);
    });
}

pub(super) fn show(ui: &mut Ui, settings: &mut Settings, search_engine: &mut String) {
    setting(
        ui,
        "Theme",
        "For the browser, and for sites that have a dark look.",
        |ui| {
            widgets::segmented(ui, &mut settings.theme, &THEMES);
        },
    );
    setting(
        ui,
        "Search engine",
        "Its address, with %s in place of the words.",
        |ui| {
            ui.add(widgets::text_field(search_engine, ""))
                .accessible_name("Search engine address");
            match location::search("words", search_engine) {
                Some(_) => search_engine.trim().clone_into(&mut settings.search_engine),
                None => {
                    let why = "Not saved: it must start with https:// or http:// and hold %s.";
                    ui.label(caption(why).color(palette(ui).danger));
                }
            }
        },
    );
    let about = "Sites may offer tools to agents. A change applies from the next start.";
    setting(ui, "WebMCP", about, |ui| {
        widgets::switch(ui, &mut settings.webmcp, "Let sites offer tools");
    });
}

pub(super) fn clear_data(
    ui: &mut Ui,
    ticked: &mut HashSet<Option<Data>>,
    cleared: &mut bool,
) -> Option<Request> {
    ui.weak("What you clear is erased from this computer, and cannot be brought back.");
    ui.visuals_mut().widgets.inactive.bg_stroke.color = palette(ui).muted;
    ui.spacing_mut().item_spacing.y = space::M;
    for (kind, label) in CLEARABLE {
        if ui.checkbox(&mut ticked.contains(&kind), label).changed() && !ticked.remove(&kind) {
            ticked.insert(kind);
        }
    }
    let clear = ui.add_enabled(!ticked.is_empty(), Button::danger("Clear now"));
    *cleared |= clear.clicked();
    if *cleared && ticked.is_empty() {
        widgets::notice(ui, Icon::CircleCheck, palette(ui).success, "Cleared.");
    }
    clear.clicked().then(|| Request::Clear {
        site_data: ticked.contains(&None),
        kinds: ticked.drain().flatten().collect(),
    })
}
