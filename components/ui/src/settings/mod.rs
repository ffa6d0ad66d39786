//! The settings, with the bookmarks and the history: a sheet that no page can open or imitate,
//! since it covers the toolbar too.

mod general;
mod lists;

use std::collections::HashSet;

use egui::{Context, Frame, Id, Modal, ScrollArea, Ui, vec2};
use trimtab_chat::Choice;
use trimtab_profile::{Data, Settings};
use url::Url;

use self::lists::List;
use crate::records::Records;
use crate::sidebar::ModelPicker;
use crate::theme::{CONTROL_HEIGHT, font, palette, space};
use crate::widgets::{self, Icon};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Section {
    General,
    Model,
    Approvals,
    Permissions,
    Bookmarks,
    History,
    Data,
}

const SECTIONS: [(Section, Icon, &str); 7] = [
    (Section::General, Icon::SlidersHorizontal, "General"),
    (Section::Model, Icon::Sparkles, "Model"),
    (Section::Approvals, Icon::ShieldCheck, "Approvals"),
    (Section::Permissions, Icon::KeyRound, "Site permissions"),
    (Section::Bookmarks, Icon::Star, "Bookmarks"),
    (Section::History, Icon::Clock, "History"),
    (Section::Data, Icon::Eraser, "Clear data"),
];

pub enum Request {
    Close,
    Open(Url),
    Use(Choice),
    Clear { kinds: Vec<Data>, site_data: bool },
}

pub struct SettingsSheet {
    section: Section,
    picker: ModelPicker,
    /// The search engine as typed, which is saved only while it is valid.
    search_engine: String,
    list: Option<List>,
    /// What is ticked for clearing. `None` is the sites' own data.
    ticked: HashSet<Option<Data>>,
    cleared: bool,
}

impl SettingsSheet {
    pub fn new(section: Section, settings: &Settings, picker: ModelPicker) -> Self {
        Self {
            section,
            picker,
            search_engine: settings.search_engine.clone(),
            list: None,
            ticked: HashSet::new(),
            cleared: false,
        }
    }

    pub fn show(
        &mut self,
        ctx: &Context,
        settings: &mut Settings,
        model: Option<&Choice>,
        records: &Records,
    ) -> Option<Request> {
        let size = (ctx.content_rect().size() - vec2(64.0, 64.0)).min(vec2(760.0, 560.0));
        let frame = Frame::window(&ctx.global_style()).inner_margin(space::L);
        let sheet = Modal::new(Id::unique("settings"))
            .frame(frame)
            .show(ctx, |ui| {
                ui.set_min_size(size);
                ui.set_max_size(size);
                let columns = |ui: &mut Ui| {
                    ui.vertical(|ui| self.navigation(ui));
                    ui.add_space(space::L);
                    ui.vertical(|ui| self.page(ui, settings, model, records))
                        .inner
                };
                ui.horizontal_top(columns).inner
            });
        let close = sheet.should_close().then_some(Request::Close);
        sheet.inner.or(close)
    }

    fn navigation(&mut self, ui: &mut Ui) {
        let colors = palette(ui);
        widgets::row(ui, |ui| {
            ui.set_max_width(176.0);
            ui.add_space(space::S);
            ui.heading("Settings");
        });
        ui.spacing_mut().item_spacing.y = 2.0;
        for (section, icon, label) in SECTIONS {
            let current = self.section == section;
            let row = widgets::row_button(ui, vec2(176.0, CONTROL_HEIGHT + 2.0), label, current);
            let color = if current { colors.accent } else { colors.muted };
            let at = row.rect.left_center() + vec2(space::L, 0.0);
            widgets::paint_icon(ui, at, icon, 16.0, color);
            let text = widgets::line(ui, label, font::BODY, colors.text, 140.0);
            widgets::paint_line(ui, at + vec2(space::L + 2.0, 0.0), text);
            if row.clicked() {
                (self.section, self.list, self.cleared) = (section, None, false);
            }
        }
    }

    fn page(
        &mut self,
        ui: &mut Ui,
        settings: &mut Settings,
        model: Option<&Choice>,
        records: &Records,
    ) -> Option<Request> {
        let title = SECTIONS.iter().find(|entry| entry.0 == self.section)?.2;
        let close = widgets::row(ui, |ui| {
            ui.heading(title);
            widgets::row_from_right(ui, |ui| widgets::icon_button(ui, Icon::X, "Close settings"))
        });
        let request = match self.section {
            Section::General => {
                general::show(ui, settings, &mut self.search_engine);
                None
            }
            Section::Model => {
                ui.weak(model.map_or("No model is chosen yet.".into(), |model| {
                    format!("In use: {model}")
                }));
                ScrollArea::vertical()
                    .show(ui, |ui| self.picker.show(ui))
                    .inner
                    .map(Request::Use)
            }
            Section::Data => general::clear_data(ui, &mut self.ticked, &mut self.cleared),
            section => {
                let list = self
                    .list
                    .get_or_insert_with(|| List::load(section, records));
                list.show(ui, records).map(Request::Open)
            }
        };
        request.or(close.clicked().then_some(Request::Close))
    }
}
