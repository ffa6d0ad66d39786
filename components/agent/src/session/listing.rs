//! Which tools a caller may see, which one it means, and how they have changed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

use serde_json::{Value, json};
use trimtab_protocol::{Annotations, Origin, TabId};
use trimtab_webmcp::{Status, Tool};

use super::clearance::Request;
use super::definitions::{ListTools, Word, signature};
use super::navigation::not_granted;
use super::reply::Passage;
use super::{Error, Result, Session, names_frame, source_of};
use crate::browser;
use crate::gate::{Caller, Source};
use crate::text::{self, shorten};

/// The most characters that news of tools adds to a reply. `list_tools` has the rest.
const NEWS_ROOM: usize = 10_000;
/// How long a page that seems to have changed its tools gets to finish registering them anew.
const GLANCE: Duration = Duration::from_millis(100);

/// A tool that a model may be shown, with its text neutralised.
#[derive(Clone, Debug, PartialEq)]
pub struct Offered {
    pub name: String,
    pub description: String,
    pub origin: Source,
    /// What tells it from another tool of the same name, if there is one.
    pub frame: Option<String>,
    /// An object, even if the tool has no schema.
    pub input_schema: Value,
    pub output_schema: Option<Value>,
    pub annotations: Annotations,
}

impl Offered {
    /// The arguments of the `call_tool` that runs this tool.
    pub fn call(&self, arguments: Value) -> Value {
        json!({ "name": self.name, "arguments": arguments, "frame": self.frame })
    }

    fn in_full(&self) -> Value {
        let mut entry = json!({ "name": self.name, "description": self.description });
        entry["inputSchema"] = self.input_schema.clone();
        if let Some(schema) = &self.output_schema {
            entry["outputSchema"] = schema.clone();
        }
        if let Some(frame) = &self.frame {
            entry["frame"] = frame.as_str().into();
        }
        for (hint, set) in [
            ("readOnly", self.annotations.read_only_hint),
            ("consequential", self.annotations.consequential_hint),
        ] {
            if set {
                entry[hint] = true.into();
            }
        }
        entry
    }
}

/// The page tools that the caller was last told of.
#[derive(Default)]
pub(super) struct Told {
    tools: Vec<Tool>,
    /// The tab and its revision then, if nothing was hidden. While they last, nothing has changed.
    version: Option<(TabId, u64)>,
}

#[derive(Default)]
pub(super) struct Change {
    /// New or redefined.
    added: Vec<(Tool, Offered)>,
    removed: Vec<String>,
}

impl Change {
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }
}

impl Session {
    /// The current tab's tools that this caller may see, once they have settled, sorted by name.
    pub async fn tools(&self) -> Vec<Tool> {
        let tools = self.visible(self.settle().await);
        self.reveal_tools(&tools);
        tools
    }

    /// The tools that a model may be shown now: the page's, then the remote servers'.
    pub async fn offered(&self) -> Vec<Offered> {
        let mut tools = match self.unchanged_tools() {
            Some(tools) => tools,
            None => self.tools().await,
        };
        self.state().told.tools.clone_from(&tools);
        self.reveal_tools(&tools);
        tools.extend(self.remote_tools().await);
        self.offers(&tools)
    }

    /// A sentence on the page's having no tools, with each cause that is known.
    pub async fn why_no_tools(&self) -> String {
        let mut text = "The page has no tools.".to_owned();
        let Some(tab) = self.tab() else { return text };
        let hindrances = self.browser().hindrances(tab).await;
        let hindrances = hindrances
            .iter()
            .filter(|h| self.may_read(&source_of(&h.document)));
        for hindrance in hindrances.take(5) {
            let source = source_of(&hindrance.document);
            if self.reveal(&source) {
                let place = hindrance
                    .document
                    .parent
                    .map(|_| format!("In a frame of {source}: "));
                let cause = hindrance.cause.to_string();
                text += &format!("\n{}{}", place.unwrap_or_default(), shorten(&cause, 400));
            }
        }
        text
    }

    pub(super) async fn list_tools(
        &self,
        asked: ListTools,
        request: Request<'_>,
    ) -> Result<Vec<Passage>> {
        let frame = Word::given(&asked.frame);
        let remote = self.remote_tools().await;
        let top = self.top();
        if remote.is_empty() || top.is_ok() {
            let top = top?;
            self.settle().await;
            let documents = self.browser().documents(top.tab);
            let named = |d: &&_| frame.is_some_and(|f| names_frame(f, &source_of(d), d.frame));
            let wanted = documents.iter().find(named).unwrap_or(&top);
            if !frame.is_some_and(|frame| frame.starts_with("mcp:")) {
                self.clear_reading(&source_of(wanted), request).await?;
            }
        }
        let on_page = self.tools_now();
        let mut tools = self.visible(on_page.clone());
        self.state().told.tools.clone_from(&tools);
        let mut passages = Vec::new();
        if on_page.is_empty() {
            passages.extend(self.no_tools_in_words().await);
        }
        tools.extend(remote);

        let words = asked.filter.unwrap_or_default().to_lowercase();
        let fits = |(tool, offer): &(&Tool, Offered)| {
            let about = format!("{} {} {}", tool.name, tool.title, tool.description).to_lowercase();
            frame.is_none_or(|frame| names_frame(frame, &offer.origin, tool.frame))
                && (words.trim().is_empty() || words.split_whitespace().any(|w| about.contains(w)))
        };
        let (listed, offers): (Vec<_>, Vec<_>) =
            tools.iter().zip(self.offers(&tools)).filter(fits).unzip();
        self.reveal_tools(listed);
        if !tools.is_empty() {
            passages.push(Passage::Ours(format!(
                "{} of {} tools:",
                offers.len(),
                tools.len()
            )));
        }
        passages.extend(by_origin(offers.iter().map(|o| (&o.origin, o.in_full()))));
        passages.extend(self.hidden_in_words(&on_page));
        self.log_ungated(request, Status::Completed);
        Ok(passages)
    }

    /// The one tool that a caller means.
    pub(super) async fn resolve(&self, name: &str, frame: Option<&str>) -> Result<Tool> {
        let meant = |tool: &Tool| {
            tool.name == name
                && (self.caller() == Caller::Person || !tool.annotations.debugging)
                && frame.is_none_or(|f| names_frame(f, &self.source_of_tool(tool), tool.frame))
        };
        let mut found = self.remote_tools().await;
        found.retain(meant);
        let tab = self.state().tab;
        let on_page = match tab {
            _ if !found.is_empty() => self.tools_now(),
            None => return Err(Error::NoPage),
            Some(tab) => match self.browser().find_tool(tab, name, None).await {
                // The frame that is meant may be slower than the one that answered.
                Ok(tool) if frame.is_some() && !meant(&tool) => self.settle().await,
                Ok(tool) => vec![tool],
                Err(browser::Error::AmbiguousTool(tools)) => tools,
                Err(browser::Error::UnknownTool(_)) => Vec::new(),
                Err(browser::Error::TabClosed) => return Err(Error::NoPage),
                Err(error) => return Err(error.into()),
            },
        };
        found.extend(on_page.into_iter().filter(meant));
        // A frame that the caller cannot see is not what it means, and cannot spoil its call.
        if found.len() > 1 && found.iter().any(|tool| self.is_visible(tool)) {
            found.retain(|tool| self.is_visible(tool));
        }
        if found.len() > 1 {
            let place = |tool: &Tool| match self.source_of_tool(tool) {
                server if server.is_server() => server.to_string(),
                source => format!("{} ({source})", tool.frame.0),
            };
            let places: Vec<_> = found.iter().take(20).map(place).collect();
            return Err(Error::Refused(format!(
                "{} frames have a tool named {name:?}. Say which frame: {}.",
                found.len(),
                places.join(", ")
            )));
        }
        match found.pop() {
            Some(tool) => Ok(tool),
            None => Err(Error::Refused(self.unknown_tool(name, frame).await)),
        }
    }

    async fn unknown_tool(&self, name: &str, frame: Option<&str>) -> String {
        let place = frame.map(|frame| format!(" in the frame {:?}", shorten(frame, 100)));
        let name = shorten(name, 130);
        let text = format!(
            "There is no tool named {name:?}{}.",
            place.unwrap_or_default()
        );
        let on_page = self.tools_now();
        if on_page.is_empty() {
            return format!("{text} {}", self.why_no_tools().await);
        }
        let mut tools = self.visible(on_page);
        let typed = name.to_lowercase();
        tools.sort_by_cached_key(|tool| strsim::levenshtein(&tool.name.to_lowercase(), &typed));
        let nearest = &tools[..tools.len().min(10)];
        self.reveal_tools(nearest);
        let names: Vec<_> = nearest.iter().map(|tool| tool.name.as_str()).collect();
        match tools.len() - names.len() {
            _ if names.is_empty() => text,
            0 => format!("{text} The page has: {}.", names.join(", ")),
            more => format!(
                "{text} The page has: {}, and {more} more.",
                names.join(", ")
            ),
        }
    }

    /// Waits until the page is quiet, and returns all its tools.
    pub(super) async fn settle(&self) -> Vec<Tool> {
        match self.tab() {
            Some(tab) => self.browser().tools(tab).await.unwrap_or_default(),
            None => Vec::new(),
        }
    }

    pub(super) fn tools_now(&self) -> Vec<Tool> {
        let tab = self.state().tab;
        tab.map_or_else(Vec::new, |tab| self.browser().tools_now(tab))
    }

    fn version(&self) -> Option<(TabId, u64)> {
        let tab = self.state().tab?;
        Some((tab, self.browser().tab(tab)?.revision))
    }

    /// The visible tools, if the caller has been told of them all and there are some.
    fn unchanged_tools(&self) -> Option<Vec<Tool>> {
        let tools = self.visible(self.tools_now());
        let told = &self.state().told;
        (tools == told.tools && (told.version.is_some() || !tools.is_empty())).then_some(tools)
    }

    /// How the tools differ from those that the caller was last told of. It is now told.
    pub(super) async fn tool_change(&self) -> Change {
        let version = self.version();
        if version.is_some() && version == self.state().told.version {
            return Change::default();
        }
        let mut all = self.tools_now();
        let mut tools = self.visible(all.clone());
        let same_document = |told: &Tool| self.browser().document(told.document).is_some();
        let told = self.state().told.tools.clone();
        if tools != told && told.first().is_some_and(same_document) {
            let settled = tokio::time::timeout(GLANCE, self.settle()).await;
            all = settled.unwrap_or_else(|_| self.tools_now());
            tools = self.visible(all.clone());
        }
        let mut change = Change::default();
        if tools != told {
            let identity = |tool: &Tool| (tool.origin.clone(), tool.fingerprint);
            let known: HashSet<_> = told.iter().map(identity).collect();
            let names: HashSet<_> = tools.iter().map(|tool| &tool.name).collect();
            let offers = tools.iter().cloned().zip(self.offers(&tools));
            change.added = offers
                .filter(|(tool, _)| !known.contains(&identity(tool)))
                .collect();
            let gone = told.iter().filter(|tool| !names.contains(&tool.name));
            change.removed = gone.map(|tool| tool.name.clone()).collect();
            self.reveal_tools(change.added.iter().map(|(tool, _)| tool));
        }
        let version = version.filter(|_| all.len() == tools.len());
        self.state().told = Told { tools, version };
        change
    }

    /// Has the next reply list every tool as new, as after a navigation.
    pub(super) fn forget_told(&self) {
        self.state().told = Told::default();
    }

    pub(super) fn change_as_json(&self, change: &Change) -> Value {
        let (entries, more) = self.news(change);
        let entry = |(origin, mut entry): (&Source, Value)| {
            if entry.is_object() {
                entry["origin"] = origin.as_str().into();
            }
            entry
        };
        let mut news = json!({
            "added": entries.into_iter().map(entry).collect::<Vec<_>>(),
            "removed": change.removed[..change.removed.len().min(30)],
        });
        if more > 0 || change.removed.len() > 30 {
            news["more"] = "list_tools has them all".into();
        }
        news
    }

    pub(super) fn change_in_words(&self, change: &Change) -> Vec<Passage> {
        let mut passages = Vec::new();
        if !change.removed.is_empty() {
            let names = change.removed.join(", ");
            passages.push(Passage::Ours(format!(
                "Tools that are gone: {}",
                shorten(&names, 1_000)
            )));
        }
        if !change.added.is_empty() {
            let (entries, more) = self.news(change);
            passages.push(Passage::Ours("Tools that the page now offers:".into()));
            passages.extend(by_origin(entries.into_iter()));
            passages
                .extend((more > 0).then(|| Passage::Ours(format!("list_tools has {more} more."))));
        }
        passages
    }

    /// The new tools in as much detail as fits, and how many did not fit at all.
    fn news<'a>(&self, change: &'a Change) -> (Vec<(&'a Source, Value)>, usize) {
        let within_room = |describe: &dyn Fn(&Tool, &Offered) -> Value| {
            let mut used = 0;
            let entries = change
                .added
                .iter()
                .map(|(t, o)| (&o.origin, describe(t, o)));
            let fits = |(_, entry): &(_, Value)| {
                used += entry.to_string().len();
                used <= NEWS_ROOM
            };
            let entries: Vec<_> = entries.take_while(fits).collect();
            let more = change.added.len() - entries.len();
            (entries, more)
        };
        // Our own model gets the definitions as native tools.
        if !self.is_outside_client() {
            return within_room(&|tool, _| tool.name.as_str().into());
        }
        match within_room(&|_, offer| offer.in_full()) {
            (entries, 0) => (entries, 0),
            _ => within_room(&|tool, _| {
                let (signature, about) = (signature(tool), shorten(&tool.description, 80));
                format!("{}: {about}", shorten(&signature, 300)).into()
            }),
        }
    }

    pub(super) async fn no_tools_in_words(&self) -> Option<Passage> {
        let source = source_of(&self.top().ok()?);
        let why = self.why_no_tools().await;
        Some(match why.contains('\n') {
            true => Passage::Theirs(source, why),
            false => Passage::Ours(why + " Use read_page and act."),
        })
    }

    /// Names the origins of frames whose tools the caller may not see.
    pub(super) fn hidden_in_words(&self, tools: &[Tool]) -> Vec<Passage> {
        let sources: BTreeSet<_> = tools.iter().map(|tool| self.source_of_tool(tool)).collect();
        let hidden = sources.iter().filter(|source| !self.may_read(source));
        let words = |source| format!("A frame has tools. {}", not_granted(source));
        hidden.take(10).map(words).map(Passage::Ours).collect()
    }

    fn is_visible(&self, tool: &Tool) -> bool {
        let source = self.source_of_tool(tool);
        source.is_server() || self.may_read(&source)
    }

    fn visible(&self, mut tools: Vec<Tool>) -> Vec<Tool> {
        let mut readable = HashMap::new();
        tools.retain(|tool| {
            (self.caller() == Caller::Person || !tool.annotations.debugging)
                && *readable
                    .entry(tool.document)
                    .or_insert_with(|| self.is_visible(tool))
        });
        tools
    }

    /// Descriptions are content, except those of the servers that the user configured.
    fn reveal_tools<'a>(&self, tools: impl IntoIterator<Item = &'a Tool>) {
        let mut done = HashSet::new();
        for tool in tools
            .into_iter()
            .filter(|tool| done.insert((tool.document, &tool.origin)))
        {
            let source = self.source_of_tool(tool);
            if !source.is_server() {
                self.state().conversation.see(&source);
            }
        }
    }

    async fn remote_tools(&self) -> Vec<Tool> {
        let Some(remote) = &self.core.options.remote else {
            return Vec::new();
        };
        let standalone = |tool: super::RemoteTool| {
            let origin = Origin::Tuple(Source::server(&tool.server).to_string());
            Tool::standalone(origin, tool.definition)
        };
        remote.tools().await.into_iter().map(standalone).collect()
    }

    fn offers(&self, tools: &[Tool]) -> Vec<Offered> {
        let mut uses = HashMap::<&str, usize>::new();
        for tool in tools {
            *uses.entry(&tool.name).or_default() += 1;
        }
        let neutral = |schema: &Value| {
            let mut schema = schema.clone();
            text::neutralise_json(&mut schema);
            schema
        };
        let offer = |tool: &Tool| {
            let origin = self.source_of_tool(tool);
            let frame = match origin.is_server() {
                true => origin.to_string(),
                false => tool.frame.0.to_string(),
            };
            let schema = tool.input_schema().filter(|schema| schema.is_object());
            Offered {
                name: tool.name.clone(),
                description: text::neutralise(&tool.description).into_owned(),
                origin,
                frame: (uses[tool.name.as_str()] > 1).then_some(frame),
                input_schema: schema.map_or_else(|| json!({ "type": "object" }), neutral),
                output_schema: tool.output_schema().map(neutral),
                annotations: tool.annotations,
            }
        };
        tools.iter().map(offer).collect()
    }
}

/// One passage for each origin, with an entry a line.
fn by_origin<'a>(entries: impl Iterator<Item = (&'a Source, Value)>) -> Vec<Passage> {
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    for (origin, entry) in entries {
        let line = entry
            .as_str()
            .map_or_else(|| entry.to_string(), str::to_owned);
        lines.entry(origin).or_default().push(line);
    }
    let passage =
        |(origin, lines): (&Source, Vec<_>)| Passage::Theirs(origin.clone(), lines.join("\n"));
    lines.into_iter().map(passage).collect()
}
