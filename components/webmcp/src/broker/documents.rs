//! The frame tree, and the lives of its documents.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use trimtab_protocol::{
    CallId, DocumentId, DocumentInfo, FrameId, Notice, Origin, RequestId, TabId, ToDocument,
};

use super::registry::Registry;
use super::{Asker, Broker, Effect, LinkId};
use crate::policy::{Container, Policy};
use crate::{Disabled, Event};

#[derive(Default)]
pub(super) struct TabState {
    pub top: Frame,
    /// Frames whose next document may bring tools, with the document that began each load.
    pub loads: HashMap<FrameId, DocumentId>,
    /// The same for documents that can have no tools, which only a reader waits for.
    pub plain_loads: HashMap<FrameId, DocumentId>,
}

/// The documents that claim a frame and have not left it. The last has it; any others are about to
/// say that they left, unless the last was heard of late, or its navigation is given up.
#[derive(Default)]
pub(super) struct Frame(Vec<DocumentId>);

impl Frame {
    pub fn document(&self) -> Option<DocumentId> {
        self.0.last().copied()
    }
}

pub(super) struct DocumentState {
    pub link: LinkId,
    pub info: DocumentInfo,
    /// `None` until the parent and its `<iframe>` are known.
    pub policy: Option<Policy>,
    /// By its own word, it is in the back/forward cache.
    frozen: bool,
    /// It is the document of its frame, and so are all its ancestors.
    pub shown: bool,
    /// The broker's counter when it last became its frame's document.
    pub arrived: u64,
    pub parsed: bool,
    pub tools_pending: bool,
    pub containers: HashMap<FrameId, Container>,
    children: BTreeMap<FrameId, Frame>,
    pub tools: Registry,
    /// Calls that run here.
    pub calls: BTreeSet<CallId>,
    /// Calls that it made.
    pub requests: BTreeMap<RequestId, CallId>,
    pub questions: BTreeMap<RequestId, Asker>,
    pub notices: VecDeque<Notice>,
}

impl DocumentState {
    pub fn disabled(&self) -> Option<Disabled> {
        match &self.policy {
            _ if !self.info.secure_context => Some(Disabled::InsecureContext),
            _ if !self.info.origin_keyed => Some(Disabled::NotOriginKeyed),
            Some(policy) => policy.denial,
            None => Some(Disabled::AncestorPolicy),
        }
    }

    /// Whether it offers, sees and runs tools.
    pub fn takes_part(&self) -> bool {
        self.shown && self.disabled().is_none()
    }
}

/// The last few things that ended. Late news of them is told from early news of others by this.
pub(super) struct Recent<T>(VecDeque<T>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Recent<T> {
    const CAPACITY: usize = 1024;

    fn add(&mut self, item: T) {
        self.0.truncate(Self::CAPACITY - 1);
        self.0.push_front(item);
    }
}

impl Broker {
    /// The link's script thread is gone, and its documents with it.
    pub fn close_link(&mut self, link: LinkId) {
        for id in self.documents_where(|document| document.link == link) {
            let document = &self.documents[&id];
            if document.shown && document.info.parent.is_none() {
                self.effects.push_back(Effect::Lost(document.info.tab));
            }
            self.remove_abruptly(id, "The page's process ended during the call.");
        }
    }

    pub fn close_tab(&mut self, tab: TabId) {
        let reason = "The tab was closed during the call.";
        self.end_agent_calls(|tool| tool.tab == tab, reason);
        for id in self.documents_where(|document| document.info.tab == tab) {
            self.remove(id, reason);
        }
        self.tabs.remove(&tab);
        self.closed_tabs.add(tab);
    }

    /// The documents that the tab shows will never speak again.
    pub fn crash(&mut self, tab: TabId) {
        let reason = "The page crashed during the call.";
        self.end_agent_calls(|tool| tool.tab == tab, reason);
        // An error page is the engine's answer to the crash, heard of first.
        while let Some(top) = self.top(tab).filter(|top| top.load_error.is_none()) {
            for id in self.subtree(top.id) {
                self.remove(id, reason);
            }
        }
    }

    pub(super) fn create(&mut self, link: LinkId, id: DocumentId, info: DocumentInfo) {
        let document = DocumentState {
            link,
            info,
            policy: None,
            frozen: false,
            shown: false,
            arrived: 0,
            parsed: false,
            tools_pending: false,
            containers: HashMap::new(),
            children: BTreeMap::new(),
            tools: Registry::default(),
            calls: BTreeSet::new(),
            requests: BTreeMap::new(),
            questions: BTreeMap::new(),
            notices: VecDeque::new(),
        };
        self.documents.insert(id, document);
        self.place(vec![id]);
    }

    pub(super) fn set_container(
        &mut self,
        id: DocumentId,
        frame: FrameId,
        allow: &str,
        src: Origin,
    ) {
        let document = self.state_mut(id);
        let container = Container::new(allow, &document.info.origin, src);
        document.containers.insert(frame, container);
        self.place_children(id);
    }

    fn place_children(&mut self, id: DocumentId) {
        let waiting = self.unplaced.remove(&id).unwrap_or_default();
        self.place(waiting);
    }

    /// Gives each document its policy and its frame if that can be done yet, then those that were
    /// waiting for it.
    fn place(&mut self, documents: Vec<DocumentId>) {
        let mut queue = VecDeque::from(documents);
        while let Some(id) = queue.pop_front() {
            let Some(document) = self.documents.get(&id).filter(|d| d.policy.is_none()) else {
                continue;
            };
            let inherited = match self.inherited(document) {
                Ok(inherited) => inherited,
                Err(parent) => {
                    self.unplaced.entry(parent).or_default().push(id);
                    continue;
                }
            };
            let policy = Policy::new(&document.info, inherited);
            let allowed = policy.denial.is_none();
            self.state_mut(id).policy = Some(policy);
            self.send(id, ToDocument::Policy { allowed });
            // An initial document can be heard of after the one that replaced it.
            let document = &self.documents[&id];
            let occupant = self.occupant(&document.info).map(|id| &self.documents[&id]);
            let is_late =
                document.info.initial_blank && occupant.is_some_and(|o| o.link != document.link);
            if !document.frozen && !is_late {
                self.occupy(id);
            }
            queue.extend(self.unplaced.remove(&id).unwrap_or_default());
        }
    }

    /// Why a document's frame is denied tools, or else the parent that has yet to be heard from.
    fn inherited(&self, document: &DocumentState) -> Result<Option<Disabled>, DocumentId> {
        const DENIED: Result<Option<Disabled>, DocumentId> = Ok(Some(Disabled::AncestorPolicy));
        let info = &document.info;
        if self.closed_tabs.0.contains(&info.tab) {
            return DENIED;
        }
        let Some(parent_id) = info.parent else {
            return Ok(None);
        };
        let Some(parent) = self.documents.get(&parent_id) else {
            let is_gone = self.gone_documents.0.contains(&parent_id);
            return if is_gone { DENIED } else { Err(parent_id) };
        };
        let container = parent.containers.get(&info.frame);
        match &parent.policy {
            // On the parent's own link, a `Container` would have come first.
            Some(policy) if container.is_some() || parent.link == document.link => {
                Ok(policy.inherited(container, &info.origin))
            }
            _ => Err(parent_id),
        }
    }

    /// The document of the frame that `info` names.
    fn occupant(&self, info: &DocumentInfo) -> Option<DocumentId> {
        match info.parent {
            None => self.tabs.get(&info.tab)?.top.document(),
            Some(parent) => self
                .documents
                .get(&parent)?
                .children
                .get(&info.frame)?
                .document(),
        }
    }

    /// The frame that a document claims, if there can be one, and whether its ancestors are shown.
    fn frame_of(&mut self, id: DocumentId) -> Option<(&mut Frame, bool)> {
        let info = &self.documents[&id].info;
        let (tab, frame) = (info.tab, info.frame);
        if (frame.0 == tab.0) != info.parent.is_none() || self.closed_tabs.0.contains(&tab) {
            return None;
        }
        let Some(parent) = info.parent else {
            return Some((&mut self.tabs.entry(tab).or_default().top, true));
        };
        let parent = self
            .documents
            .get_mut(&parent)
            .filter(|p| p.info.tab == tab)?;
        Some((parent.children.entry(frame).or_default(), parent.shown))
    }

    /// Makes a document that of its frame.
    fn occupy(&mut self, id: DocumentId) {
        let info = &self.documents[&id].info;
        let (tab, frame, is_load) = (info.tab, info.frame, !info.initial_blank);
        let replaced = self.occupant(info);
        let blank = replaced.filter(|replaced| self.documents[replaced].info.initial_blank);
        let Some((claims, visible)) = self.frame_of(id) else {
            return;
        };
        claims.0.retain(|claim| Some(*claim) != blank);
        claims.0.push(id);
        self.state_mut(id).arrived = self.tick();
        // Calls that follow the frame move on before the old document can disappoint them.
        if visible && is_load {
            self.end_load(tab, frame);
            self.retarget_calls(id);
        }
        if let Some(replaced) = replaced {
            self.hide(replaced);
        }
        if visible {
            self.show(id);
            self.advance_calls(id);
        }
    }

    fn vacate(&mut self, id: DocumentId) {
        let info = &self.documents[&id].info;
        let (tab, frame, parent) = (info.tab, info.frame, info.parent);
        let was_shown = self.documents[&id].shown;
        let heir = self.frame_of(id).and_then(|(claims, _)| {
            claims.0.retain(|claim| *claim != id);
            claims.document()
        });
        if let (None, Some(parent)) = (heir, parent.and_then(|id| self.documents.get_mut(&id)))
            && parent
                .children
                .get(&frame)
                .is_some_and(|frame| frame.0.is_empty())
        {
            parent.children.remove(&frame);
        }
        if was_shown {
            self.end_load(tab, frame);
            self.hide(id);
            heir.into_iter().for_each(|heir| self.show(heir));
        }
    }

    fn show(&mut self, root: DocumentId) {
        for id in self.subtree(root) {
            if !std::mem::replace(&mut self.state_mut(id).shown, true) {
                self.announce_tools(id, Event::Registered);
            }
        }
        self.navigation_event(root);
    }

    /// Agents' calls outlast this: the document may have answered on a slower link, and will say
    /// for itself when it has left.
    fn hide(&mut self, root: DocumentId) {
        if !self.documents[&root].shown {
            return;
        }
        let subtree = self.subtree(root);
        for id in &subtree {
            self.announce_tools(*id, Event::Unregistered);
            self.state_mut(*id).shown = false;
        }
        for id in subtree {
            self.end_page_calls(id);
            let document = self.state_mut(id);
            let tab = document.info.tab;
            for (request, asker) in std::mem::take(&mut document.questions) {
                self.answer(id, request, asker, None);
            }
            self.lose_result_document(id);
            if let Some(tab) = self.tabs.get_mut(&tab) {
                tab.loads.retain(|_, starter| *starter != id);
                tab.plain_loads.retain(|_, starter| *starter != id);
            }
        }
        self.navigation_event(root);
    }

    fn leave(&mut self, root: DocumentId, reason: &str) {
        self.vacate(root);
        for id in self.subtree(root) {
            self.orphan_calls(id, reason);
        }
    }

    pub(super) fn freeze(&mut self, id: DocumentId) {
        self.state_mut(id).frozen = true;
        self.leave(id, "The page navigated away during the call.");
    }

    pub(super) fn restore(&mut self, id: DocumentId) {
        let document = self.state_mut(id);
        if std::mem::take(&mut document.frozen) && document.policy.is_some() {
            self.occupy(id);
        }
    }

    pub(super) fn remove(&mut self, id: DocumentId, reason: &str) {
        self.leave(id, reason);
        let parent = self.documents.remove(&id).and_then(|d| d.info.parent);
        if let Some(parent) = parent
            && let Some(siblings) = self.unplaced.get_mut(&parent)
        {
            siblings.retain(|sibling| *sibling != id);
            if siblings.is_empty() {
                self.unplaced.remove(&parent);
            }
        }
        self.gone_documents.add(id);
        self.place_children(id);
    }

    /// A navigation that the document had begun says nothing of how its calls ended.
    fn remove_abruptly(&mut self, id: DocumentId, reason: &str) {
        if self.documents[&id].shown {
            self.end_agent_calls(|tool| tool.document == id, reason);
        }
        self.remove(id, reason);
    }

    pub(super) fn parsed(&mut self, id: DocumentId) {
        self.state_mut(id).parsed = true;
        self.advance_calls(id);
        self.navigation_event(id);
    }

    pub(super) fn lose_isolation(&mut self, id: DocumentId) {
        self.announce_tools(id, Event::Unregistered);
        self.state_mut(id).info.origin_keyed = false;
        self.navigation_event(id);
    }

    /// The documents that a tab shows, each before its children.
    pub(super) fn shown_in(&self, tab: TabId) -> Vec<DocumentId> {
        let top = self.tabs.get(&tab).and_then(|tab| tab.top.document());
        top.map(|top| self.subtree(top)).unwrap_or_default()
    }

    pub(super) fn shown_at(&self, tab: TabId, frame: FrameId) -> Option<DocumentId> {
        let mut shown = self.shown_in(tab).into_iter();
        shown.find(|id| self.documents[id].info.frame == frame)
    }

    fn subtree(&self, root: DocumentId) -> Vec<DocumentId> {
        let (mut found, mut stack) = (Vec::new(), vec![root]);
        while let Some(id) = stack.pop() {
            found.push(id);
            stack.extend(
                self.documents[&id]
                    .children
                    .values()
                    .rev()
                    .filter_map(Frame::document),
            );
        }
        found
    }

    fn documents_where(&self, wanted: impl Fn(&DocumentState) -> bool) -> Vec<DocumentId> {
        let wanted = self.documents.iter().filter(|(_, state)| wanted(state));
        let mut ids: Vec<_> = wanted.map(|(id, _)| *id).collect();
        ids.sort_unstable();
        ids
    }
}
