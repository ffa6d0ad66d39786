//! How the page's tools differ from those that the caller was last told of.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Value, json};
use trimtab_protocol::TabId;
use trimtab_webmcp::Tool;

use super::listing::by_origin;
use super::reply::Passage;
use super::{Offered, Session, signature};
use crate::gate::Source;
use crate::text::shorten;

/// The most characters that news of tools adds to a reply. `list_tools` has the rest.
const NEWS_ROOM: usize = 10_000;

/// How long a page that seems to have changed its tools gets to finish registering them anew.
const GLANCE: Duration = Duration::from_millis(100);

/// The page tools that the caller was last told of.
#[derive(Default)]
pub(super) struct Told {
    pub tools: Vec<Tool>,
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
    fn version(&self) -> Option<(TabId, u64)> {
        let tab = self.state().tab?;
        Some((tab, self.browser().tool_revision(tab)?))
    }

    /// The visible tools, if the caller has been told of them all and there are some.
    pub(super) fn unchanged_tools(&self) -> Option<Vec<Tool>> {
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
        let version = version.filter(|_| all.iter().all(|tool| self.is_visible(tool)));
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
}
