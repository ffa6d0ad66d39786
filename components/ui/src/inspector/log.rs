//! What has happened in each tab. It is kept from the start, so it is there when the inspector opens.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use trimtab_agent::browser::Event;
use trimtab_agent::engine::{self, ConsoleLevel};
use trimtab_agent::text::shorten;
use trimtab_protocol::{CallId, Notice, TabId};
use trimtab_webmcp::{self as webmcp, Call, Outcome, Tool};

/// Past either limit, a tab's oldest entries go.
const MAX_ENTRIES: usize = 2_000;
const MAX_BYTES: usize = 32 << 20;
/// Registrations this close together are one entry.
const BURST: Duration = Duration::from_millis(250);
/// The most names that such an entry keeps.
const MAX_NAMES: usize = 200;

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub number: u64,
    pub time: Timestamp,
    pub what: What,
    /// Where the tab was.
    pub url: Arc<str>,
    pub began: Instant,
    bytes: usize,
}

#[derive(Clone, Debug)]
pub(super) enum What {
    Opened(String),
    Tools {
        registered: bool,
        count: usize,
        names: Vec<String>,
    },
    Call(Arc<Call>, Stage),
    Notice(Notice),
    Console(ConsoleLevel, String),
    Crashed(String),
}

#[derive(Clone, Debug)]
pub(super) enum Stage {
    Running,
    Waiting,
    Ended {
        outcome: Arc<Outcome>,
        stack: Option<String>,
        took: Duration,
    },
}

#[derive(Default)]
pub(super) struct TabLog {
    pub entries: VecDeque<Entry>,
    /// Grows with every change.
    pub revision: u64,
    bytes: usize,
    url: Arc<str>,
}

#[derive(Default)]
pub(super) struct Log(HashMap<TabId, TabLog>);

impl Log {
    pub fn tab(&mut self, tab: TabId) -> &mut TabLog {
        self.0.entry(tab).or_default()
    }

    /// `url_of` gives a tab's present address, or `None` if the tab has closed.
    pub fn record(&mut self, event: Event, url_of: impl Fn(TabId) -> Option<String>) {
        match event {
            Event::Webmcp(event) => {
                let tab = event.tab();
                if !self.0.contains_key(&tab) && url_of(tab).is_none() {
                    return;
                }
                self.tab(tab).record(event, || url_of(tab));
            }
            Event::Engine(engine::Event::TabClosed(tab)) => drop(self.0.remove(&tab)),
            Event::Engine(engine::Event::Crashed { tab, reason }) => {
                self.tab(tab).push(What::Crashed(reason), 0)
            }
            Event::Engine(engine::Event::Console { tab, level, text }) if url_of(tab).is_some() => {
                let text = shorten(&text, 10_000).into_owned();
                let bytes = text.len();
                self.tab(tab).push(What::Console(level, text), bytes);
            }
            Event::Engine(_) => {}
        }
    }
}

impl TabLog {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.bytes = 0;
        self.revision += 1;
    }

    fn record(&mut self, event: webmcp::Event, url: impl FnOnce() -> Option<String>) {
        match event {
            webmcp::Event::Registered(tool) => self.tool_changed(&tool, true),
            webmcp::Event::Unregistered(tool) => self.tool_changed(&tool, false),
            webmcp::Event::CallStarted(call) => {
                let bytes = call.input.len();
                self.push(What::Call(call, Stage::Running), bytes);
            }
            webmcp::Event::CallWaiting(call) => self.advance(call.id, 0, |_| Stage::Waiting),
            webmcp::Event::CallEnded {
                call,
                outcome,
                stack,
            } => {
                let images: usize = outcome.images.iter().map(|image| image.data.len()).sum();
                let bytes = images
                    + outcome
                        .result
                        .as_ref()
                        .map_or(0, |result| result.to_string().len());
                self.advance(call.id, bytes, |took| Stage::Ended {
                    outcome,
                    stack,
                    took,
                });
            }
            webmcp::Event::Notice { notice, .. } => self.push(What::Notice(notice), 0),
            webmcp::Event::Navigation(_) => {
                if let Some(url) = url().filter(|url| !url.is_empty() && **url != *self.url) {
                    self.push(What::Opened(shorten(&url, 2_000).into_owned()), 0);
                    self.url = url.into();
                }
            }
        }
    }

    fn tool_changed(&mut self, tool: &Tool, is_registered: bool) {
        match self.entries.back_mut() {
            Some(Entry {
                what:
                    What::Tools {
                        registered,
                        count,
                        names,
                    },
                began,
                ..
            }) if *registered == is_registered && began.elapsed() < BURST => {
                *began = Instant::now();
                *count += 1;
                names.extend((names.len() < MAX_NAMES).then(|| tool.name.clone()));
                self.revision += 1;
            }
            _ => self.push(
                What::Tools {
                    registered: is_registered,
                    count: 1,
                    names: vec![tool.name.clone()],
                },
                0,
            ),
        }
    }

    fn advance(&mut self, id: CallId, bytes: usize, next: impl FnOnce(Duration) -> Stage) {
        let is_it =
            |entry: &&mut Entry| matches!(&entry.what, What::Call(call, _) if call.id == id);
        if let Some(entry) = self.entries.iter_mut().rfind(is_it)
            && let What::Call(_, stage) = &mut entry.what
        {
            *stage = next(entry.began.elapsed());
            entry.bytes += bytes;
            self.grew(bytes);
        }
    }

    fn push(&mut self, what: What, bytes: usize) {
        let (number, time, began) = (self.revision, Timestamp::now(), Instant::now());
        self.entries.push_back(Entry {
            number,
            time,
            what,
            url: self.url.clone(),
            began,
            bytes,
        });
        self.grew(bytes);
    }

    fn grew(&mut self, bytes: usize) {
        self.revision += 1;
        self.bytes += bytes;
        while self.entries.len() > MAX_ENTRIES || (self.bytes > MAX_BYTES && self.entries.len() > 1)
        {
            self.bytes -= self.entries.pop_front().map_or(0, |entry| entry.bytes);
        }
    }
}
