//! The broker's state, for reading. Only documents that a tab shows are ever seen here.

use trimtab_protocol::{CallId, DocumentId, Notice, TabId};

use super::Broker;
use super::registry::Registry;
use crate::{Document, Tool};

impl Broker {
    pub fn document(&self, id: DocumentId) -> Option<Document> {
        let document = self.shown(id)?;
        let info = &document.info;
        Some(Document {
            id,
            tab: info.tab,
            frame: info.frame,
            parent: info.parent,
            url: info.url.clone(),
            origin: info.origin.clone(),
            status: info.status,
            load_error: info.load_error.clone(),
            initial_blank: info.initial_blank,
            parsed: document.parsed,
            tools_pending: document.tools_pending,
            disabled: document.disabled(),
        })
    }

    pub fn top(&self, tab: TabId) -> Option<Document> {
        self.document(self.tabs.get(&tab)?.top.document()?)
    }

    /// Each before its children.
    pub fn documents(&self, tab: TabId) -> Vec<Document> {
        let shown = self.shown_in(tab).into_iter();
        shown.filter_map(|id| self.document(id)).collect()
    }

    /// The tools of every permitted frame, by name and then as their documents are ordered.
    pub fn tools(&self, tab: TabId) -> Vec<Tool> {
        let mut tools: Vec<_> = self
            .registries(tab)
            .flat_map(Registry::iter)
            .cloned()
            .collect();
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools
    }

    pub fn tools_named(&self, tab: TabId, name: &str) -> Vec<Tool> {
        let named = self.registries(tab).filter_map(|tools| tools.named(name));
        named.cloned().collect()
    }

    pub fn notices(&self, id: DocumentId) -> Vec<Notice> {
        let notices = self.shown(id).map(|document| &document.notices);
        notices.into_iter().flatten().cloned().collect()
    }

    /// The notes that an agent's open call has gathered so far.
    pub fn notes(&self, call: CallId) -> &[String] {
        self.runs.get(&call).map_or(&[], |run| &run.notes)
    }

    /// Whether a document that may bring tools is on its way to one of the tab's frames.
    pub fn is_loading(&self, tab: TabId) -> bool {
        self.tabs.get(&tab).is_some_and(|tab| !tab.loads.is_empty())
    }

    /// Whether a document that can have no tools is.
    pub fn is_loading_plain(&self, tab: TabId) -> bool {
        (self.tabs.get(&tab)).is_some_and(|tab| !tab.plain_loads.is_empty())
    }

    fn registries(&self, tab: TabId) -> impl Iterator<Item = &Registry> {
        let shown = self
            .shown_in(tab)
            .into_iter()
            .map(|id| &self.documents[&id]);
        shown.filter(|d| d.takes_part()).map(|d| &d.tools)
    }
}
