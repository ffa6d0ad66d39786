//! The open tabs: their order, which one is shown, and what the chrome knows of each.

use egui::TextureHandle;
use trimtab_protocol::TabId;
use url::Url;

use crate::Placement;
use crate::page::{Complaint, Control, ControlId, Find};

/// How many closed tabs can be reopened.
const CLOSED_LIMIT: usize = 25;

pub struct Tab {
    pub id: TabId,
    /// The address of the document on screen, never of one that is still loading.
    pub url: Option<Url>,
    /// The address that the user asked for, until a document arrives.
    pub requested: Option<Url>,
    pub title: String,
    pub favicon: Option<TextureHandle>,
    pub load: Load,
    /// The document is an error page in place of the one at `url`.
    pub failed: bool,
    pub can_go_back: bool,
    pub can_go_forward: bool,
    pub zoom: f32,
    /// The link under the pointer.
    pub link: Option<String>,
    pub trouble: Option<Trouble>,
    /// It goes at the person's next key, click or scroll.
    pub complaint: Option<Complaint>,
    /// The page has asked for the whole screen.
    pub fullscreen: bool,
    /// What the page waits for an answer to, oldest first.
    pub controls: Vec<(ControlId, Control)>,
    pub(crate) find: Option<Find>,
    /// The core's count of loads that ended with no document, when last looked at.
    pub(crate) abandoned_loads: u64,
    opener: Option<TabId>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Load {
    Started,
    HeadParsed,
    Complete,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Trouble {
    /// The page has not handled input for a while.
    Hung,
    Crashed(String),
}

impl Tab {
    fn new(id: TabId, requested: Option<Url>) -> Self {
        Self {
            id,
            url: None,
            requested,
            title: String::new(),
            favicon: None,
            load: Load::Started,
            failed: false,
            can_go_back: false,
            can_go_forward: false,
            zoom: 1.0,
            link: None,
            trouble: None,
            complaint: None,
            fullscreen: false,
            controls: Vec::new(),
            find: None,
            abandoned_loads: 0,
            opener: None,
        }
    }

    /// The address that the tab is at or on its way to.
    pub fn address(&self) -> Option<&Url> {
        self.requested.as_ref().or(self.url.as_ref())
    }

    /// The title or, for a page without one, its address.
    pub fn label(&self) -> &str {
        match self.title.trim() {
            "" => self.address().map_or("New tab", Url::as_str),
            title => title,
        }
    }

    /// Notes that the tab shows `url`, and returns whether that is another origin than before.
    pub fn arrive(&mut self, url: Url) -> bool {
        let left = self
            .url
            .as_ref()
            .is_none_or(|old| old.origin() != url.origin());
        if left {
            (self.favicon, self.fullscreen) = (None, false);
        }
        self.trouble.take_if(|trouble| *trouble == Trouble::Hung);
        self.complaint = None;
        (self.url, self.requested, self.link) = (Some(url), None, None);
        left
    }

    /// Notes that the load under way will not arrive.
    pub fn stay(&mut self) {
        self.requested.take_if(|_| self.url.is_some());
        self.load = Load::Complete;
    }

    pub fn crashed(&self) -> bool {
        matches!(self.trouble, Some(Trouble::Crashed(_)))
    }
}

#[derive(Default)]
pub struct Tabs {
    list: Vec<Tab>,
    active: Option<TabId>,
    /// The address and index of each closed tab, latest last.
    closed: Vec<(Url, usize)>,
}

impl Tabs {
    pub fn all(&self) -> &[Tab] {
        &self.list
    }

    pub fn get(&self, id: TabId) -> Option<&Tab> {
        self.list.iter().find(|tab| tab.id == id)
    }

    pub fn get_mut(&mut self, id: TabId) -> Option<&mut Tab> {
        self.list.iter_mut().find(|tab| tab.id == id)
    }

    pub fn active(&self) -> Option<&Tab> {
        self.get(self.active?)
    }

    pub fn active_mut(&mut self) -> Option<&mut Tab> {
        self.get_mut(self.active?)
    }

    pub fn active_id(&self) -> Option<TabId> {
        self.active
    }

    pub fn index_of(&self, id: TabId) -> Option<usize> {
        self.list.iter().position(|tab| tab.id == id)
    }

    pub fn activate(&mut self, id: TabId) {
        self.active = self.get(id).map(|tab| tab.id).or(self.active);
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Tab> {
        self.list.iter_mut()
    }

    pub(crate) fn insert(&mut self, id: TabId, url: Option<Url>, placement: Placement) {
        let mut tab = Tab::new(id, url);
        let end = self.list.len();
        let (index, shown) = match placement {
            Placement::Foreground => (end, true),
            Placement::Background => (end, false),
            Placement::Restored { shown, .. } => (end, shown),
            Placement::At(index) => (index.min(end), true),
            Placement::Child { opener, shown } => {
                tab.opener = Some(opener);
                let family = |tab: &Tab| tab.id == opener || tab.opener == Some(opener);
                let last = self.list.iter().rposition(family);
                (last.map_or(end, |last| last + 1), shown)
            }
        };
        self.list.insert(index, tab);
        if shown || self.active.is_none() {
            self.active = Some(id);
        }
    }

    /// Closing the tab on screen shows the one that opened it, or else a neighbour.
    pub(crate) fn remove(&mut self, id: TabId) {
        let Some(index) = self.index_of(id) else {
            return;
        };
        let tab = self.list.remove(index);
        if self.active == Some(id) {
            let opener = tab.opener.and_then(|opener| self.get(opener));
            let next = opener.or(self.list.get(index)).or(self.list.last());
            self.active = next.map(|tab| tab.id);
        }
        self.closed
            .extend(tab.address().map(|url| (url.clone(), index)));
        let excess = self.closed.len().saturating_sub(CLOSED_LIMIT);
        self.closed.drain(..excess);
    }

    pub(crate) fn move_to(&mut self, id: TabId, index: usize) {
        if let Some(from) = self.index_of(id) {
            let tab = self.list.remove(from);
            self.list.insert(index.min(self.list.len()), tab);
        }
    }

    pub(crate) fn take_closed(&mut self) -> Option<(Url, usize)> {
        self.closed.pop()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(tabs: &mut Tabs, id: u64, placement: Placement) {
        let url = Url::parse(&format!("https://example.com/{id}")).ok();
        tabs.insert(TabId(id), url, placement);
    }

    fn order(tabs: &Tabs) -> Vec<u64> {
        tabs.all().iter().map(|tab| tab.id.0).collect()
    }

    #[test]
    fn children_line_up_after_their_opener_and_hand_back_to_it() {
        let mut tabs = Tabs::default();
        open(&mut tabs, 1, Placement::Foreground);
        open(&mut tabs, 2, Placement::Background);
        let opener = TabId(1);
        for (id, shown) in [(3, false), (4, true)] {
            open(&mut tabs, id, Placement::Child { opener, shown });
        }
        assert_eq!(
            (order(&tabs), tabs.active),
            (vec![1, 3, 4, 2], Some(TabId(4)))
        );
        tabs.remove(TabId(4));
        assert_eq!(tabs.active, Some(opener));
    }

    #[test]
    fn a_closed_tab_remembers_its_place() {
        let mut tabs = Tabs::default();
        (1..=3).for_each(|id| open(&mut tabs, id, Placement::Foreground));
        tabs.activate(TabId(2));
        tabs.remove(TabId(2));
        assert_eq!(tabs.active, Some(TabId(3)));
        let (url, index) = tabs.take_closed().unwrap();
        assert_eq!((url.path(), index), ("/2", 1));
    }
}
