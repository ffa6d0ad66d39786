//! The downloads button and its list.

use egui::{Label, Popup, PopupCloseBehavior, ProgressBar, ScrollArea, Ui};
use trimtab_network::{Download, DownloadId, Downloads, State};

use crate::Action;
use crate::theme::{palette, space};
use crate::widgets::{self, Button, Icon, bytes, caption, icon_button, strong};

/// How many of the latest downloads are listed.
const SHOWN: usize = 50;

#[derive(Default)]
pub struct Shelf {
    pub open: bool,
    /// The list opens by itself for a download newer than this, so none is saved unseen.
    newest: Option<DownloadId>,
}

impl Shelf {
    pub fn has_button(&self, downloads: &Downloads) -> bool {
        self.open || !downloads.list().is_empty()
    }

    pub fn show(&mut self, ui: &mut Ui, downloads: &Downloads, actions: &mut Vec<Action>) {
        if !self.has_button(downloads) {
            return;
        }
        let list = downloads.list();
        let newest = list.last().map(|download| download.id).max(self.newest);
        self.open |= std::mem::replace(&mut self.newest, newest) != newest;
        let running = list
            .iter()
            .any(|download| matches!(download.state, State::Running));
        let button = widgets::icon_toggle(ui, Icon::Download, "Downloads", running);
        self.open ^= button.clicked();
        let popup = Popup::from_response(&button)
            .gap(space::XS)
            .open_bool(&mut self.open);
        popup
            .close_behavior(PopupCloseBehavior::CloseOnClickOutside)
            .show(|ui| {
                ui.set_width(340.0);
                egui::Frame::new()
                    .inner_margin(space::S)
                    .show(ui, |ui| contents(ui, &list, downloads, actions));
            });
    }
}

fn contents(ui: &mut Ui, list: &[Download], downloads: &Downloads, actions: &mut Vec<Action>) {
    ui.spacing_mut().item_spacing = egui::vec2(space::S, space::S);
    widgets::row(ui, |ui| {
        ui.heading("Downloads");
        if widgets::row_from_right(ui, |ui| ui.add(Button::quiet("Clear list"))).clicked() {
            downloads.clear_finished();
        }
    });
    if list.is_empty() {
        ui.weak("Files that you download appear here.");
    }
    ScrollArea::vertical().max_height(360.0).show(ui, |ui| {
        for download in list.iter().rev().take(SHOWN) {
            actions.extend(entry(ui, download, downloads));
        }
    });
}

fn entry(ui: &mut Ui, download: &Download, downloads: &Downloads) -> Option<Action> {
    let colors = palette(ui);
    let (received, site) = (
        bytes(download.received),
        crate::location::site(Some(&download.url)),
    );
    let (icon, color, detail) = match &download.state {
        State::Running => (
            Icon::Download,
            colors.accent,
            match download.total {
                Some(total) => format!("{received} of {}, from {site}", bytes(total)),
                None => format!("{received}, from {site}"),
            },
        ),
        State::Done(_) => (
            Icon::FileCheck,
            colors.success,
            format!("{received}, from {site}"),
        ),
        State::Failed(reason) => (
            Icon::CircleAlert,
            colors.danger,
            format!("Failed: {reason}"),
        ),
        State::Cancelled => (Icon::Ban, colors.muted, "Cancelled".into()),
    };
    ui.horizontal(|ui| {
        widgets::icon(ui, icon, color);
        ui.vertical(|ui| {
            ui.set_width(220.0);
            ui.spacing_mut().item_spacing.y = 2.0;
            ui.add(Label::new(strong(&download.name)).truncate());
            ui.label(caption(detail));
            if let (State::Running, Some(total)) = (&download.state, download.total) {
                let bar = ProgressBar::new(download.received as f32 / total.max(1) as f32);
                ui.add(bar.desired_height(space::XS).fill(color))
                    .accessible_name("Progress");
            }
        });
        match &download.state {
            State::Running if icon_button(ui, Icon::X, "Cancel").clicked() => {
                downloads.cancel(download.id)
            }
            State::Done(path) => {
                ui.spacing_mut().item_spacing.x = 0.0;
                if icon_button(ui, Icon::Copy, "Copy the file's path").clicked() {
                    ui.copy_text(path.display().to_string());
                }
                // The file itself is never opened from here, since a site chose what is in it.
                if icon_button(ui, Icon::FolderOpen, "Open its folder").clicked() {
                    return path
                        .parent()
                        .map(|folder| Action::OpenFolder(folder.into()));
                }
            }
            _ => {}
        }
        None
    })
    .inner
}
