//! A throwaway profile's log.

use std::collections::VecDeque;

use super::{Event, MAX_CALLS, MAX_CHANGES, Record, milliseconds};

#[derive(Default)]
pub(super) struct Memory {
    calls: VecDeque<Record>,
    /// The id of the first of `calls`.
    first: i64,
    changes: VecDeque<Record>,
}

impl Memory {
    pub fn begin(&mut self, record: Record) -> i64 {
        if self.calls.len() == MAX_CALLS {
            self.calls.pop_front();
            self.first += 1;
        }
        self.calls.push_back(record);
        self.first + self.calls.len() as i64 - 1
    }

    pub fn finish(&mut self, id: i64, status: &str, micros: i64) {
        if let Ok(index) = usize::try_from(id - self.first)
            && let Some(record) = self.calls.get_mut(index)
            && let Event::Call(call) = &mut record.event
        {
            call.outcome = Some(status.into());
            call.duration_ms = Some(milliseconds(micros));
        }
    }

    pub fn change(&mut self, record: Record) {
        if self.changes.len() == MAX_CHANGES {
            self.changes.pop_front();
        }
        self.changes.push_back(record);
    }

    pub fn records(&self) -> Vec<Record> {
        self.changes.iter().chain(&self.calls).cloned().collect()
    }

    pub fn clear(&mut self) {
        self.first += self.calls.len() as i64;
        self.calls.clear();
        self.changes.clear();
    }
}
