//! The browser as it is at this moment, for views that draw it.

use trimtab_protocol::{DocumentId, Notice, TabId};
use trimtab_webmcp::{Document, Tool};

use super::Browser;
use super::state::State;
use crate::engine::{ConsoleLevel, Dialog};

#[derive(Clone, Debug, PartialEq)]
pub struct Tab {
    pub id: TabId,
    pub opener: Option<TabId>,
    pub title: String,
    /// The top document. There is none before the first one arrives, or straight after a crash.
    pub document: Option<Document>,
    pub can_go_back: bool,
    pub can_go_forward: bool,
    pub dialog: Option<Dialog>,
    /// Why the page crashed, until another is loaded.
    pub crashed: Option<String>,
    /// How many loads have ended with no document, as a download or a 204 does.
    pub abandoned_loads: u64,
    /// Grows whenever any of this, or the tab's documents, tools, notices or console, changes.
    pub revision: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConsoleLine {
    pub level: ConsoleLevel,
    pub text: String,
}

impl Browser {
    /// In the order that they were opened.
    pub fn tabs(&self) -> Vec<Tab> {
        self.read(|state| {
            let mut ids: Vec<_> = state.tabs.iter().map(|(id, t)| (t.order, *id)).collect();
            ids.sort_unstable();
            ids.iter().filter_map(|(_, id)| view(state, *id)).collect()
        })
    }

    pub fn tab(&self, tab: TabId) -> Option<Tab> {
        self.read(|state| view(state, tab))
    }

    /// Grows whenever the tab's tools may have changed. Unlike [`Tab::revision`], calls leave it.
    pub(crate) fn tool_revision(&self, tab: TabId) -> Option<u64> {
        self.read(|state| Some(state.tabs.get(&tab)?.tool_revision))
    }

    /// The tab's title, unless it is left over from another document than `top`.
    pub(crate) fn title_of(&self, top: &Document) -> String {
        self.read(|state| {
            let tab = state
                .tabs
                .get(&top.tab)
                .filter(|t| t.titled == Some(top.id));
            tab.map(|tab| tab.title.clone()).unwrap_or_default()
        })
    }

    /// The documents that a tab shows: the top one first, and each before its children.
    pub fn documents(&self, tab: TabId) -> Vec<Document> {
        self.read(|state| state.broker.documents(tab))
    }

    /// `None` unless a tab shows it.
    pub fn document(&self, document: DocumentId) -> Option<Document> {
        self.read(|state| state.broker.document(document))
    }

    /// The tools of all a tab's frames, sorted by name, `debugging` ones included. Unlike
    /// [`Browser::tools`], it waits for nothing.
    pub fn tools_now(&self, tab: TabId) -> Vec<Tool> {
        self.read(|state| state.broker.tools(tab))
    }

    /// A document's latest distinct notices, oldest first.
    pub fn notices(&self, document: DocumentId) -> Vec<Notice> {
        self.read(|state| state.broker.notices(document))
    }

    /// A tab's latest console lines, oldest first.
    pub fn console(&self, tab: TabId) -> Vec<ConsoleLine> {
        self.read(|state| {
            let lines = state.tabs.get(&tab).map(|tab| &tab.console);
            lines.into_iter().flatten().cloned().collect()
        })
    }
}

fn view(state: &State, id: TabId) -> Option<Tab> {
    let tab = state.tabs.get(&id)?;
    Some(Tab {
        id,
        opener: tab.opener,
        title: tab.title.clone(),
        document: state.broker.top(id),
        can_go_back: tab.can_go_back,
        can_go_forward: tab.can_go_forward,
        dialog: tab.dialog.clone(),
        crashed: tab.crash.as_ref().map(|crash| crash.reason.clone()),
        abandoned_loads: tab.abandoned_loads,
        revision: tab.revision,
    })
}
