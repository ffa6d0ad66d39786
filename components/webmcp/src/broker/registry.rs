//! Each document's tools, and who may see them.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use trimtab_protocol::form::Snapshot;
use trimtab_protocol::{
    Definition, DocumentId, FrameId, ListedTool, MAX_SCHEMA_BYTES, MAX_TOOLS, Notice, Origin,
    RegistrationId, RequestId, ToDocument,
};

use super::Broker;
use crate::{Event, Kind, Tool, ToolData, forms};

/// How many compiled definitions a document keeps after their tools have gone.
const MAX_RETIRED: usize = 32;
/// The most bytes of definitions that the browser holds for one content process.
const MAX_HELD_BYTES: usize = 256 << 20;

#[derive(Default)]
pub(super) struct Registry {
    bytes: usize,
    tools: BTreeMap<RegistrationId, Tool>,
    names: HashMap<String, RegistrationId>,
    /// Frameworks register the same tool anew on every render; this spares compiling it again.
    retired: VecDeque<Tool>,
}

impl Registry {
    pub fn get(&self, registration: RegistrationId) -> Option<&Tool> {
        self.tools.get(&registration)
    }

    pub fn named(&self, name: &str) -> Option<&Tool> {
        self.get(*self.names.get(name)?)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Tool> {
        self.tools.values()
    }

    fn insert(&mut self, mut tool: ToolData) -> Tool {
        if let Some(same) = self
            .retired
            .iter()
            .find(|t| t.fingerprint == tool.fingerprint)
        {
            (tool.input, tool.output) = (same.input.clone(), same.output.clone());
        }
        self.bytes += size(&tool);
        let tool = Tool::from(tool);
        self.names.insert(tool.name.clone(), tool.registration);
        self.tools.insert(tool.registration, tool.clone());
        tool
    }

    fn remove(&mut self, registration: RegistrationId) -> Option<Tool> {
        let tool = self.tools.remove(&registration)?;
        self.names.remove(&tool.name);
        self.bytes -= size(&tool);
        if tool
            .input
            .iter()
            .chain(&tool.output)
            .any(|schema| schema.is_compiled())
        {
            self.retired.retain(|t| t.fingerprint != tool.fingerprint);
            self.retired.truncate(MAX_RETIRED - 1);
            self.retired.push_front(tool.clone());
        }
        Some(tool)
    }

    /// What the document should have refused by itself.
    fn refusal(&self, tool: &ToolData) -> Option<&'static str> {
        let mut schemas = tool.input.iter().chain(&tool.output);
        if !is_valid_name(&tool.name) {
            Some("its name is not 1 to 128 letters, digits, '_', '-' or '.'")
        } else if self.names.contains_key(&tool.name) || self.get(tool.registration).is_some() {
            Some("it is already registered")
        } else if self.tools.len() >= MAX_TOOLS {
            Some("the document is at the limit of 10,000 tools")
        } else if schemas.any(|schema| schema.text().len() > MAX_SCHEMA_BYTES) {
            Some("its schema is over the limit of 1 MB")
        } else {
            None
        }
    }
}

fn size(tool: &ToolData) -> usize {
    let schemas = tool.input.iter().chain(&tool.output);
    tool.title.len() + tool.description.len() + schemas.map(|it| it.text().len()).sum::<usize>()
}

fn is_valid_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    (1..=128).contains(&name.len()) && name.bytes().all(is_allowed)
}

/// Whether the tool's owner lets documents of `origin` see and run it.
pub(super) fn is_exposed(tool: &Tool, origin: &Origin) -> bool {
    tool.origin == *origin || tool.exposed_to.contains(origin)
}

impl Broker {
    pub(super) fn register_script(
        &mut self,
        id: DocumentId,
        registration: RegistrationId,
        definition: Definition,
        mut exposed_to: Vec<Origin>,
    ) {
        exposed_to.retain(|origin| matches!(origin, Origin::Tuple(_)));
        let mut tool = self.tool_of(id, registration, definition, None);
        tool.exposed_to = exposed_to;
        self.add(id, tool);
        self.send(id, ToDocument::Registered(registration));
    }

    pub(super) fn register_form(
        &mut self,
        id: DocumentId,
        registration: RegistrationId,
        form: Snapshot,
    ) {
        let tool = self.tool_of(id, registration, forms::definition(&form), Some(form));
        let tools = &mut self.state_mut(id).tools;
        match tools.get(registration).cloned() {
            Some(old) if old.fingerprint == tool.fingerprint => {
                tools.remove(registration);
                tools.insert(tool);
            }
            Some(old) => {
                self.unregister(id, registration);
                self.form_changed(&old, &tool);
                self.add(id, tool);
            }
            None => self.add(id, tool),
        }
    }

    fn tool_of(
        &self,
        id: DocumentId,
        registration: RegistrationId,
        definition: Definition,
        form: Option<Snapshot>,
    ) -> ToolData {
        let info = &self.documents[&id].info;
        let (kind, autosubmit) = match &form {
            Some(form) => (Kind::Form, form.autosubmit),
            None => (Kind::Script, false),
        };
        let mut tool = ToolData::new(info.origin.clone(), definition, kind, autosubmit);
        (tool.tab, tool.frame, tool.document) = (info.tab, info.frame, id);
        tool.registration = registration;
        tool.form = form.map(Arc::new);
        tool
    }

    fn add(&mut self, id: DocumentId, tool: ToolData) {
        let link = self.documents[&id].link;
        let of_process = self.documents.values().filter(|it| it.link == link);
        let held = size(&tool) + of_process.map(|it| it.tools.bytes).sum::<usize>();
        let too_much =
            (held > MAX_HELD_BYTES).then_some("the site's tools are at the limit of 256 MB in all");
        let tools = &mut self.state_mut(id).tools;
        if let Some(reason) = tools.refusal(&tool).or(too_much) {
            let (name, reason) = (tool.name, reason.to_owned());
            return self.notice(id, Notice::Refused { name, reason });
        }
        let tool = tools.insert(tool);
        self.tool_changed(tool, Event::Registered);
    }

    pub(super) fn unregister(&mut self, id: DocumentId, registration: RegistrationId) {
        if let Some(tool) = self.state_mut(id).tools.remove(registration) {
            self.tool_changed(tool, Event::Unregistered);
        }
    }

    fn tool_changed(&mut self, tool: Tool, event: fn(Tool) -> Event) {
        if !self.documents[&tool.document].takes_part() {
            return;
        }
        for id in self.shown_in(tool.tab) {
            let document = &self.documents[&id];
            if document.takes_part() && is_exposed(&tool, &document.info.origin) {
                self.send(id, ToDocument::ToolChange);
            }
        }
        self.emit(event(tool));
    }

    /// Tells agents, but not pages, of tools that come or go with their document.
    pub(super) fn announce_tools(&mut self, id: DocumentId, event: fn(Tool) -> Event) {
        let document = &self.documents[&id];
        if document.takes_part() {
            let events = document.tools.iter().cloned().map(event);
            self.effects.extend(events.map(super::Effect::Event));
        }
    }

    pub(super) fn list(&mut self, id: DocumentId, request: RequestId, from_origins: &[Origin]) {
        let caller = &self.documents[&id];
        let origin = &caller.info.origin;
        let mut tools = self.tools(caller.info.tab);
        tools.retain(|tool| {
            let wanted = tool.origin == *origin || from_origins.contains(&tool.origin);
            caller.takes_part() && wanted && is_exposed(tool, origin)
        });
        let listed = |tool: &Tool| ListedTool {
            definition: tool.definition(),
            origin: tool.origin.clone(),
            document: tool.document,
            registration: tool.registration,
            frames: self.frames_down_to(tool.document),
        };
        let tools = tools.iter().map(listed).collect();
        self.send(id, ToDocument::Listed { request, tools });
    }

    fn frames_down_to(&self, id: DocumentId) -> Vec<FrameId> {
        let parent = |document: &&super::DocumentState| self.shown(document.info.parent?);
        let upwards = std::iter::successors(self.shown(id), parent);
        let mut frames: Vec<_> = upwards.map(|document| document.info.frame).collect();
        frames.reverse();
        frames
    }
}
