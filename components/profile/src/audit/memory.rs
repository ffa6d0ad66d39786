//! A throwaway profile's log.

use std::collections::VecDeque;

use super::{Event, Lane, MAX_CALLS, MAX_CHANGES, Record, milliseconds};

#[derive(Default)]
pub(super) struct Memory {
    lanes: [Calls; 2],
    changes: VecDeque<Record>,
}

#[derive(Default)]
pub(super) struct Calls {
    records: VecDeque<Record>,
    /// The id of the first record.
    first: i64,
}

impl Calls {
    pub fn begin(&mut self, record: Record) -> i64 {
        if self.records.len() == MAX_CALLS {
            self.records.pop_front();
            self.first += 1;
        }
        self.records.push_back(record);
        self.first + self.records.len() as i64 - 1
    }

    pub fn finish(&mut self, id: i64, status: &str, micros: i64) {
        if let Ok(index) = usize::try_from(id - self.first)
            && let Some(record) = self.records.get_mut(index)
            && let Event::Call(call) = &mut record.event
        {
            call.outcome = Some(status.into());
            call.duration_ms = Some(milliseconds(micros));
        }
    }
}

impl Memory {
    pub fn calls(&mut self, lane: Lane) -> &mut Calls {
        &mut self.lanes[lane as usize]
    }

    pub fn change(&mut self, record: Record) {
        if self.changes.len() == MAX_CHANGES {
            self.changes.pop_front();
        }
        self.changes.push_back(record);
    }

    pub fn records(&self) -> Vec<Record> {
        let calls = self.lanes.iter().flat_map(|calls| &calls.records);
        self.changes.iter().chain(calls).cloned().collect()
    }

    pub fn clear(&mut self) {
        for calls in &mut self.lanes {
            calls.first += calls.records.len() as i64;
            calls.records.clear();
        }
        self.changes.clear();
    }
}
