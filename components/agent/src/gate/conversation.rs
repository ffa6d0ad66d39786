//! What the gate remembers of one conversation.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use trimtab_protocol::TabId;
use url::Url;

use super::Source;
use crate::address;

/// Save it with the messages: a restored conversation must keep its origins.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Conversation {
    /// Where the user started the agent.
    pub(super) homes: BTreeSet<Source>,
    /// What else the user lets it read.
    pub(super) readable: BTreeSet<Source>,
    /// Which of those the user knows to be at a loopback or private address.
    #[serde(default)]
    pub(super) private: BTreeSet<Source>,
    /// Whose content the model has been shown.
    pub(super) seen: BTreeSet<Source>,
    /// For each destination, whose content may go there.
    pub(super) flows: BTreeMap<Source, BTreeSet<Source>>,
    /// The URLs that the user wrote or had open.
    user_urls: BTreeSet<Url>,
    /// Where the last turn ended.
    stopped_on: Option<Source>,
    /// The tabs in which a turn has begun or ended. Their numbers last only as long as the browser.
    #[serde(skip)]
    tabs: BTreeSet<TabId>,
    /// Where the agent may click and type until the turn ends.
    #[serde(skip)]
    pub(super) acting: BTreeSet<Source>,
}

impl Conversation {
    /// The user opened this page for the agent.
    pub fn open(&mut self, source: Source, url: Option<Url>) {
        self.homes.insert(source);
        self.user_urls.extend(url);
    }

    /// A turn begins on this page. The user chose it only if the tab is new to the conversation:
    /// in any other, the agent or a page's timer may have.
    pub fn start_on(&mut self, tab: TabId, source: Source, url: Option<Url>) {
        let chosen = self.tabs.insert(tab) && self.stopped_on.as_ref() != Some(&source);
        if chosen || self.is_home(&source) {
            self.open(source, url);
        }
    }

    pub fn stop_on(&mut self, tab: TabId, source: Source) {
        self.tabs.insert(tab);
        self.stopped_on = Some(source);
    }

    /// Takes note of the URLs in the user's own words.
    pub fn hear(&mut self, message: &str) {
        let urls = message.split_whitespace().filter_map(|word| {
            let word = word.trim_start_matches(['(', '<', '"', '\'', '`']);
            let word = word.trim_end_matches([')', '>', '"', '\'', '`', '.', ',', ';', '!', '?']);
            address::recognise(word)
        });
        self.user_urls.extend(urls);
    }

    /// Content from `source` is about to reach the model.
    pub fn see(&mut self, source: &Source) {
        if !self.seen.contains(source) {
            self.seen.insert(source.clone());
        }
    }

    pub fn end_turn(&mut self) {
        self.acting.clear();
    }

    /// The origins whose content is in the conversation.
    pub fn origins(&self) -> impl Iterator<Item = &Source> {
        self.seen.iter()
    }

    pub fn is_home(&self, source: &Source) -> bool {
        self.homes.contains(source)
    }

    pub fn is_user_url(&self, url: &Url) -> bool {
        self.user_urls.contains(url)
    }

    /// Whose content could leak to `destination` without the user having said that it may.
    pub(super) fn leaks_to(&self, destination: &Source) -> Vec<Source> {
        let granted = self.flows.get(destination);
        let leaks = |from: &&Source| {
            *from != destination && !granted.is_some_and(|granted| granted.contains(*from))
        };
        self.seen.iter().filter(leaks).cloned().collect()
    }
}
