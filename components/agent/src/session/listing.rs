//! Which tools a caller may see.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};
use trimtab_protocol::{Annotations, Origin};
use trimtab_webmcp::{Status, Tool};

use super::clearance::Request;
use super::definitions::{ListTools, Word};
use super::navigation::not_granted;
use super::reply::Passage;
use super::{Result, Session, names_frame, source_of};
use crate::gate::{Caller, Source};
use crate::text::{self, shorten};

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

    pub(super) fn in_full(&self) -> Value {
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
        let mut hindrances = self.browser().hindrances(tab).await;
        // Only an author cares that an advert's frame may have no tools.
        hindrances.retain(|h| self.caller() == Caller::Person || h.document.parent.is_none());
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

    pub(super) fn is_visible(&self, tool: &Tool) -> bool {
        let source = self.source_of_tool(tool);
        source.is_server() || self.may_read(&source)
    }

    pub(super) fn visible(&self, mut tools: Vec<Tool>) -> Vec<Tool> {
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
    pub(super) fn reveal_tools<'a>(&self, tools: impl IntoIterator<Item = &'a Tool>) {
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

    pub(super) async fn remote_tools(&self) -> Vec<Tool> {
        let Some(remote) = &self.core.options.remote else {
            return Vec::new();
        };
        let standalone = |tool: super::RemoteTool| {
            let origin = Origin::Tuple(Source::server(&tool.server).to_string());
            Tool::standalone(origin, tool.definition)
        };
        remote.tools().await.into_iter().map(standalone).collect()
    }

    pub(super) fn offers(&self, tools: &[Tool]) -> Vec<Offered> {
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
pub(super) fn by_origin<'a>(entries: impl Iterator<Item = (&'a Source, Value)>) -> Vec<Passage> {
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
