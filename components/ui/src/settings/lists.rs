//! The parts of the profile that the settings list.

use egui::Ui;
use trimtab_agent::text::visible;
use trimtab_profile::{Profile, Result};
use url::Url;

use super::Section;
use crate::records::Records;
use crate::theme::palette;
use crate::widgets::{self, Icon, Record, RecordEvent, when};

/// Older pages are found through the address bar.
const HISTORY_SHOWN: usize = 2000;

type Removal = Box<dyn FnOnce(&Profile) -> Result<()> + Send>;

struct Item {
    title: String,
    detail: String,
    /// Where a click leads.
    url: String,
    removal: Option<Removal>,
}

pub(super) struct List {
    section: Section,
    items: Result<Vec<Item>>,
}

impl List {
    pub fn load(section: Section, records: &Records) -> Self {
        let items = items(section, &records.profile);
        Self { section, items }
    }

    /// Returns the page to open.
    pub fn show(&mut self, ui: &mut Ui, records: &Records) -> Option<Url> {
        let (icon, remove, about) = match self.section {
            Section::Approvals => (
                Icon::ShieldCheck,
                Some("Revoke"),
                "Tools that you always allow. A tool that changes asks again.",
            ),
            Section::Permissions => (
                Icon::KeyRound,
                Some("Forget"),
                "Your answers to sites that asked for a permission.",
            ),
            Section::Bookmarks => (
                Icon::Star,
                Some("Remove"),
                "Press Ctrl+D on a page to keep it here.",
            ),
            _ => (Icon::Clock, None, "The pages that you visited last."),
        };
        let items = match &mut self.items {
            Ok(items) => items,
            Err(error) => {
                widgets::notice(
                    ui,
                    Icon::CircleAlert,
                    palette(ui).danger,
                    &error.to_string(),
                );
                return None;
            }
        };
        if items.is_empty() {
            widgets::empty_state(ui, icon, "Nothing here yet", about);
            return None;
        }
        ui.weak(about);
        let record = |item: &Item| Record {
            title: visible(if item.title.is_empty() {
                &item.url
            } else {
                &item.title
            }),
            detail: item.detail.clone(),
        };
        match widgets::records(ui, items, remove, record)? {
            RecordEvent::Open(index) => Url::parse(&items[index].url).ok(),
            RecordEvent::Remove(index) => {
                records.write(items.remove(index).removal?);
                None
            }
        }
    }
}

fn items(section: Section, profile: &Profile) -> Result<Vec<Item>> {
    Ok(match section {
        Section::Approvals => (profile.approvals()?.into_iter())
            .map(|it| Item {
                title: it.tool.clone(),
                detail: format!("{}, since {}", it.origin, when(it.granted)),
                url: it.origin.clone(),
                removal: Some(Box::new(move |profile| {
                    profile.revoke(&it.origin, &it.tool)
                })),
            })
            .collect(),
        Section::Permissions => (profile.site_permissions()?.into_iter())
            .map(|it| Item {
                title: it.origin.clone(),
                detail: format!(
                    "{} {}",
                    if it.allowed { "May" } else { "May not" },
                    it.permission
                ),
                url: it.origin.clone(),
                removal: Some(Box::new(move |profile| {
                    profile.forget_site_permission(&it.origin, &it.permission)
                })),
            })
            .collect(),
        Section::Bookmarks => (profile.bookmarks()?.into_iter())
            .map(|it| Item {
                title: it.title,
                detail: it.url.clone(),
                url: it.url.clone(),
                removal: Some(Box::new(move |profile| profile.remove_bookmark(&it.url))),
            })
            .collect(),
        _ => (profile.history(HISTORY_SHOWN)?.into_iter())
            .map(|it| Item {
                title: it.title,
                detail: format!("{}   {}", when(it.visited), it.url),
                url: it.url,
                removal: None,
            })
            .collect(),
    })
}
