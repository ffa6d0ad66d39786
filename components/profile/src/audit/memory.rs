//! A throwaway profile's log. Most records repeat an earlier one's words, so they share them.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use jiff::Timestamp;

use super::{CallRecord, Event, Lane, MAX_CALLS, MAX_CHANGES, Record, milliseconds};

#[derive(Default)]
pub(super) struct Memory {
    lanes: [Queue<MAX_CALLS>; 2],
    changes: Queue<MAX_CHANGES>,
}

/// The latest `MOST` records.
#[derive(Default)]
pub(super) struct Queue<const MOST: usize> {
    entries: VecDeque<Entry>,
    words: HashSet<Arc<Words>>,
    /// The id of the first entry.
    first: i64,
}

struct Entry {
    time: Timestamp,
    words: Arc<Words>,
    /// A call's status, and how many microseconds it took.
    ending: Option<(Box<str>, i64)>,
}

#[derive(Eq, Hash, PartialEq)]
struct Words {
    origin: String,
    tool: String,
    kind: Kind,
}

#[derive(Clone, Eq, Hash, PartialEq)]
enum Kind {
    Call([String; 4]),
    Registered,
    Removed,
}

impl<const MOST: usize> Queue<MOST> {
    pub fn begin(&mut self, record: Record) -> i64 {
        if self.entries.len() == MOST
            && let Some(oldest) = self.entries.pop_front()
        {
            self.first += 1;
            // The other owner is the set.
            if Arc::strong_count(&oldest.words) == 2 {
                self.words.remove(&oldest.words);
            }
        }
        let (time, words) = (record.time, Words::from(record));
        let words = self.words.get(&words).cloned().unwrap_or_else(|| {
            let words = Arc::new(words);
            self.words.insert(words.clone());
            words
        });
        self.entries.push_back(Entry {
            time,
            words,
            ending: None,
        });
        self.first + self.entries.len() as i64 - 1
    }

    pub fn finish(&mut self, id: i64, status: &str, micros: i64) {
        if let Ok(index) = usize::try_from(id - self.first)
            && let Some(entry) = self.entries.get_mut(index)
        {
            entry.ending = Some((status.into(), micros));
        }
    }

    fn clear(&mut self) {
        *self = Self {
            first: self.first + self.entries.len() as i64,
            ..Self::default()
        };
    }
}

impl From<Record> for Words {
    fn from(record: Record) -> Self {
        let kind = match record.event {
            Event::Call(it) => Kind::Call([it.caller, it.arguments, it.decision, it.decided_by]),
            Event::Registered => Kind::Registered,
            Event::Removed => Kind::Removed,
        };
        Self {
            origin: record.origin,
            tool: record.tool,
            kind,
        }
    }
}

impl From<&Entry> for Record {
    fn from(entry: &Entry) -> Self {
        let ending = entry.ending.as_ref();
        let event = match entry.words.kind.clone() {
            Kind::Call([caller, arguments, decision, decided_by]) => Event::Call(CallRecord {
                caller,
                arguments,
                decision,
                decided_by,
                outcome: ending.map(|(status, _)| status.to_string()),
                duration_ms: ending.map(|&(_, micros)| milliseconds(micros)),
            }),
            Kind::Registered => Event::Registered,
            Kind::Removed => Event::Removed,
        };
        Self {
            time: entry.time,
            origin: entry.words.origin.clone(),
            tool: entry.words.tool.clone(),
            event,
        }
    }
}

impl Memory {
    pub fn calls(&mut self, lane: Lane) -> &mut Queue<MAX_CALLS> {
        &mut self.lanes[lane as usize]
    }

    pub fn change(&mut self, record: Record) {
        self.changes.begin(record);
    }

    pub fn records(&self) -> Vec<Record> {
        let calls = self.lanes.iter().flat_map(|calls| &calls.entries);
        let all = self.changes.entries.iter().chain(calls);
        all.map(Record::from).collect()
    }

    pub fn clear(&mut self) {
        self.lanes.iter_mut().for_each(Queue::clear);
        self.changes.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::super::record;
    use super::*;

    #[test]
    fn words_are_kept_once_and_go_with_their_last_record() {
        let mut queue = Queue::<3>::default();
        let mut add = |tool| {
            queue.begin(record("https://shop.example", tool, Event::Registered));
            queue.words.len()
        };
        let kept = ["a", "a", "b", "c", "c", "c"].map(&mut add);
        assert_eq!(kept, [1, 1, 2, 3, 2, 1]);
    }
}
