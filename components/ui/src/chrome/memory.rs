//! Keeps the profile in step with the window, so that a browser that is killed loses nothing.

use std::collections::HashMap;

use trimtab_profile::{SavedTab, Settings};
use trimtab_protocol::TabId;
use url::Url;

use super::Chrome;
use crate::location::START_PAGE;
use crate::tabs::Tab;
use crate::{Action, Placement, theme};

/// What the profile was last told.
pub(super) struct Memory {
    settings: Settings,
    /// `None` until the saved tabs are open again, so that they are not overwritten first.
    tabs: Option<Vec<SavedTab>>,
    visits: HashMap<TabId, (Url, String)>,
    /// Whether this address is bookmarked.
    bookmark: Option<(Url, bool)>,
}

impl Memory {
    pub fn new(settings: &Settings) -> Self {
        Self {
            settings: settings.clone(),
            tabs: None,
            visits: HashMap::new(),
            bookmark: None,
        }
    }

    pub fn forget_bookmark(&mut self) {
        self.bookmark = None;
    }
}

impl Chrome {
    /// Opens the tabs of the last run, and then `urls`.
    pub fn restore(&mut self, urls: Vec<Url>) {
        let saved = self.records.profile.open_tabs().unwrap_or_else(|error| {
            self.alert = Some(format!("Could not restore your tabs: {error}"));
            Vec::new()
        });
        let reopen = |tab: SavedTab| {
            let (shown, conversation) = (tab.active, tab.conversation);
            let unused = tab.url == START_PAGE && conversation.is_none() && !urls.is_empty();
            let url = Url::parse(&tab.url).ok().filter(|_| !unused)?;
            Some(Action::Open(
                url,
                Placement::Restored {
                    shown,
                    conversation,
                },
            ))
        };
        self.actions.extend(saved.into_iter().filter_map(reopen));
        if self.actions.is_empty() || !urls.is_empty() {
            self.open(urls);
        }
    }

    pub(super) fn remember(&mut self) {
        if self.memory.settings != self.settings && !self.ctx.egui_is_using_pointer() {
            theme::prefer(&self.ctx, self.settings.theme);
            let settings = self.settings.clone();
            self.memory.settings = settings.clone();
            self.records
                .write(move |profile| profile.set_settings(&settings));
        }
        self.remember_visits();
        self.remember_tabs();
    }

    fn remember_tabs(&mut self) {
        if self.tabs.all().is_empty() && self.memory.tabs.is_none() {
            return;
        }
        // Titles are left out: a page that animates its own would otherwise keep the disk busy.
        let saved = |tab: &Tab| {
            Some(SavedTab {
                url: tab.address()?.to_string(),
                active: self.tabs.active_id() == Some(tab.id),
                conversation: self.sidebar.conversation(tab.id),
                ..SavedTab::default()
            })
        };
        let tabs: Vec<_> = self.tabs.all().iter().filter_map(saved).collect();
        if self.memory.tabs.as_ref() != Some(&tabs) {
            self.memory.tabs = Some(tabs.clone());
            self.records
                .write(move |profile| profile.set_open_tabs(&tabs));
        }
    }

    fn remember_visits(&mut self) {
        let visits = &mut self.memory.visits;
        visits.retain(|id, _| self.tabs.get(*id).is_some());
        for tab in self.tabs.all().iter().filter(|tab| !tab.failed) {
            let Some(url) = tab.url.as_ref().filter(|url| url.as_str() != START_PAGE) else {
                continue;
            };
            let known = visits.get(&tab.id).filter(|known| known.0 == *url);
            if known.is_some_and(|known| known.1 == tab.title) {
                continue;
            }
            let (new, address, title) = (known.is_none(), url.to_string(), tab.title.clone());
            visits.insert(tab.id, (url.clone(), title.clone()));
            self.records.write(move |profile| match new {
                true => profile.record_visit(&address, &title),
                false => profile.set_title(&address, &title),
            });
        }
    }

    /// `None` if the tab on show has no address to bookmark.
    pub(super) fn is_bookmarked(&mut self) -> Option<bool> {
        let url = self.tabs.active()?.url.as_ref();
        let url = url.filter(|url| {
            matches!(url.scheme(), "http" | "https" | "file") && url.as_str() != START_PAGE
        })?;
        self.memory.bookmark.take_if(|known| known.0 != *url);
        let look_up = || {
            (
                url.clone(),
                self.records
                    .profile
                    .is_bookmarked(url.as_str())
                    .unwrap_or(false),
            )
        };
        Some(self.memory.bookmark.get_or_insert_with(look_up).1)
    }

    pub(super) fn toggle_bookmark(&mut self) -> Option<()> {
        self.is_bookmarked()?;
        let (url, kept) = self.memory.bookmark.as_mut()?;
        *kept = !*kept;
        let (url, kept, title) = (url.to_string(), *kept, self.tabs.active()?.title.clone());
        self.records.write(move |profile| match kept {
            true => profile.add_bookmark(&url, &title),
            false => profile.remove_bookmark(&url),
        });
        Some(())
    }
}
