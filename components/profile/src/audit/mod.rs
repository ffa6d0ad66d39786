//! The audit log: every call, and every tool that came or went. It holds no argument's value, no
//! result, no error message and no URL beyond its origin.

mod disk;
mod memory;
mod shape;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Serialize, Serializer};
use serde_json::Value;

use self::disk::Disk;
pub(crate) use self::disk::FORMAT;
use self::memory::Memory;
use crate::{Error, Result, clip};

/// The most calls of agents and people, and again of pages, that the log keeps. The oldest go first.
pub const MAX_CALLS: usize = 20_000;
/// The most registrations and removals that the log keeps.
pub const MAX_CHANGES: usize = 20_000;
/// Pages and clients choose the names in a record, so each is cut to this.
const MAX_NAME_BYTES: usize = 256;

/// A call that the gate has decided on.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// Who made it: `sidebar`, `cli`, `mcp:CLIENT`, `page:ORIGIN`…
    pub caller: &'a str,
    pub origin: &'a str,
    pub tool: &'a str,
    /// Only their shape is kept.
    pub arguments: &'a Value,
    /// The tool's input schema. A key can be data too, so only those that this declares are kept;
    /// with no schema, only those at the top.
    pub schema: Option<&'a Value>,
    pub allowed: bool,
    /// Who or what decided, in fixed words: `user`, `remembered`, `--allow`, `read-only`, `schema`…
    pub decided_by: &'a str,
}

/// Pages' own calls are counted apart, so that a page cannot push an agent's out of the log.
#[derive(Clone, Copy, Debug)]
enum Lane {
    Agents,
    Pages,
}

impl Lane {
    fn of(caller: &str) -> Self {
        match caller.starts_with("page:") {
            true => Self::Pages,
            false => Self::Agents,
        }
    }
}

/// A call that is in the log, to give its outcome to.
#[derive(Clone, Copy, Debug)]
pub struct Ticket {
    lane: Lane,
    id: i64,
    started: Instant,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Record {
    pub time: Timestamp,
    pub origin: String,
    pub tool: String,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Event {
    Call(CallRecord),
    Registered,
    Removed,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CallRecord {
    pub caller: String,
    /// The arguments' shape, as JSON text: `{"size":"string","toppings":["string"]}`.
    #[serde(serialize_with = "as_json")]
    pub arguments: String,
    /// `allowed` or `denied`.
    pub decision: String,
    pub decided_by: String,
    /// The outcome's status; `None` while the call runs, and for good if the browser died then.
    pub outcome: Option<String>,
    pub duration_ms: Option<f64>,
}

fn as_json<S: Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
    let value: Value = serde_json::from_str(text).map_err(serde::ser::Error::custom)?;
    value.serialize(serializer)
}

pub struct AuditLog(Store);

enum Store {
    Memory(Box<Mutex<Memory>>),
    Disk(Arc<Disk>),
}

impl AuditLog {
    pub(crate) fn in_memory() -> Self {
        Self(Store::Memory(Box::default()))
    }

    pub(crate) fn open(folder: &Path) -> Result<Self> {
        Ok(Self(Store::Disk(Disk::open(folder)?)))
    }

    /// Records a call before it starts. If this fails, the call must not start.
    pub fn begin(&self, call: Call) -> Result<Ticket> {
        let details = CallRecord {
            caller: name(call.caller),
            arguments: shape::shape(call.arguments, call.schema),
            decision: if call.allowed { "allowed" } else { "denied" }.into(),
            decided_by: name(call.decided_by),
            outcome: None,
            duration_ms: None,
        };
        let lane = Lane::of(call.caller);
        let id = match &self.0 {
            Store::Memory(memory) => {
                let record = record(call.origin, call.tool, Event::Call(details));
                memory.lock().calls(lane).begin(record)
            }
            Store::Disk(disk) => {
                disk.begin(lane, &name(call.origin), &name(call.tool), &details)?
            }
        };
        let started = Instant::now();
        Ok(Ticket { lane, id, started })
    }

    /// Records a call's status and duration; a later status replaces it. A failure to write is
    /// only logged, since the call has happened and its caller must get the outcome.
    pub fn finish(&self, ticket: Ticket, status: &str) {
        let micros = ticket.started.elapsed().as_micros() as i64;
        match &self.0 {
            Store::Memory(memory) => memory
                .lock()
                .calls(ticket.lane)
                .finish(ticket.id, status, micros),
            Store::Disk(disk) => warn_of(disk.finish(ticket.id, status, micros)),
        }
    }

    /// Never waits for the disk: these are written in batches, by another thread.
    pub fn registered(&self, origin: &str, tool: &str) {
        self.change(record(origin, tool, Event::Registered));
    }

    /// As cheap as [`Self::registered`].
    pub fn removed(&self, origin: &str, tool: &str) {
        self.change(record(origin, tool, Event::Removed));
    }

    /// Writes the registrations and removals that still wait, for a process that is about to exit
    /// without dropping its profile.
    pub fn flush(&self) {
        if let Store::Disk(disk) = &self.0 {
            warn_of(disk.flush());
        }
    }

    /// Oldest first.
    pub fn records(&self) -> Result<Vec<Record>> {
        match &self.0 {
            Store::Memory(memory) => Ok(in_order(memory.lock().records())),
            Store::Disk(disk) => disk.records().map(in_order),
        }
    }

    fn change(&self, record: Record) {
        match &self.0 {
            Store::Memory(memory) => memory.lock().change(record),
            Store::Disk(disk) => disk.change(record),
        }
    }

    pub(crate) fn clear(&self) -> Result<()> {
        match &self.0 {
            Store::Memory(memory) => memory.lock().clear(),
            Store::Disk(disk) => disk.clear()?,
        }
        Ok(())
    }

    pub(crate) fn kept_aside(&self) -> Vec<PathBuf> {
        match &self.0 {
            Store::Memory(_) => Vec::new(),
            Store::Disk(disk) => disk.kept_aside(),
        }
    }
}

impl Drop for AuditLog {
    fn drop(&mut self) {
        self.flush();
    }
}

/// The log of the profile in `folder`, oldest first, whether or not a browser has it open.
pub fn read(folder: &Path) -> Result<Vec<Record>> {
    if !folder.is_dir() {
        return Err(Error::Missing(folder.into()));
    }
    FORMAT.refuse_newer(folder)?;
    let records = FORMAT.read(folder, disk::records)?;
    Ok(in_order(records.unwrap_or_default()))
}

fn record(origin: &str, tool: &str, event: Event) -> Record {
    Record {
        time: Timestamp::now(),
        origin: name(origin),
        tool: name(tool),
        event,
    }
}

fn name(text: &str) -> String {
    clip(text, MAX_NAME_BYTES).into()
}

fn in_order(mut records: Vec<Record>) -> Vec<Record> {
    records.sort_by_key(|record| record.time);
    records
}

fn milliseconds(micros: i64) -> f64 {
    micros as f64 / 1000.0
}

fn warn_of(result: Result<()>) {
    if let Err(error) = result {
        tracing::warn!("the audit log missed a record: {error}");
    }
}
