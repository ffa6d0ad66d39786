//! A lasting profile's log.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};

use parking_lot::Mutex;
use rusqlite::{Connection, Row};

use super::{CallRecord, Event, Lane, MAX_CALLS, MAX_CHANGES, Record, milliseconds, warn_of};
use crate::database::{Database, Format};
use crate::{Error, Result, now, timestamp};

/// A file of its own, because it is never flushed: a power cut may damage the log, and nothing else.
pub(crate) const FORMAT: Format = Format {
    file: "audit.sqlite",
    migrations: &[include_str!("audit-1.sql")],
    synchronous: "OFF",
};

/// Old calls are deleted this many at a time.
const TRIM_EVERY: i64 = 100;

/// Each lane has its own range of this many ids.
const LANE_IDS: i64 = 1_000_000_000_000_000;

fn first_id(lane: Lane) -> i64 {
    lane as i64 * LANE_IDS
}

pub(super) struct Disk {
    database: Mutex<Database>,
    /// Counted here, so that a running call's id is not given out again after the log is cleared.
    last_calls: [AtomicI64; 2],
    waiting: Mutex<VecDeque<Record>>,
    wake_writer: SyncSender<()>,
}

impl Disk {
    pub fn open(folder: &Path) -> Result<Arc<Self>> {
        let mut database = Database::open(&FORMAT, folder)?;
        let mut last_call = |lane| {
            let sql = "SELECT coalesce(max(id), ?1) FROM calls WHERE id >= ?1 AND id < ?1 + ?2";
            let range = [first_id(lane), LANE_IDS];
            database.with(|db| {
                db.query_row(sql, range, |row| row.get(0))
                    .map(AtomicI64::new)
            })
        };
        let last_calls = [last_call(Lane::Agents)?, last_call(Lane::Pages)?];
        let (wake_writer, wakes) = sync_channel(1);
        let disk = Arc::new(Self {
            database: Mutex::new(database),
            last_calls,
            waiting: Mutex::default(),
            wake_writer,
        });
        let weak = Arc::downgrade(&disk);
        let writer = move || {
            for disk in wakes.iter().map_while(|()| weak.upgrade()) {
                warn_of(disk.flush());
            }
        };
        let thread = std::thread::Builder::new().name("audit".into());
        thread.spawn(writer).map_err(Error::io(folder))?;
        Ok(disk)
    }

    pub fn begin(&self, lane: Lane, origin: &str, tool: &str, call: &CallRecord) -> Result<i64> {
        let id = self.last_calls[lane as usize].fetch_add(1, Ordering::Relaxed) + 1;
        let row = (
            id,
            now(),
            origin,
            tool,
            &call.caller,
            &call.arguments,
            &call.decision,
            &call.decided_by,
        );
        self.database.lock().with(|db| {
            if id % TRIM_EVERY == 0 {
                db.prepare_cached("DELETE FROM calls WHERE id >= ? AND id < ?")?
                    .execute([first_id(lane), id + TRIM_EVERY - MAX_CALLS as i64])?;
            }
            db.prepare_cached("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)")?
                .insert(row)
        })
    }

    pub fn finish(&self, id: i64, status: &str, micros: i64) -> Result<()> {
        self.database.lock().with(|db| {
            db.prepare_cached("UPDATE calls SET outcome = ?, duration = ? WHERE id = ?")?
                .execute((status, micros, id))
                .map(drop)
        })
    }

    pub fn change(&self, record: Record) {
        let mut waiting = self.waiting.lock();
        if waiting.len() == MAX_CHANGES {
            waiting.pop_front();
        }
        waiting.push_back(record);
        // A full channel means that the writer is already due to wake.
        let _ = self.wake_writer.try_send(());
    }

    pub fn flush(&self) -> Result<()> {
        let mut database = self.database.lock();
        let changes = std::mem::take(&mut *self.waiting.lock());
        if changes.is_empty() {
            return Ok(());
        }
        database.with(|db| {
            let transaction = db.transaction()?;
            let mut last = 0;
            for change in &changes {
                let registered = change.event == Event::Registered;
                let time = change.time.as_microsecond();
                last = transaction
                    .prepare_cached("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?)")?
                    .insert((time, &change.origin, &change.tool, registered))?;
            }
            transaction
                .prepare_cached("DELETE FROM changes WHERE id <= ?")?
                .execute([last - MAX_CHANGES as i64])?;
            transaction.commit()
        })
    }

    pub fn records(&self) -> Result<Vec<Record>> {
        self.flush()?;
        self.database.lock().with(|db| records(db))
    }

    pub fn clear(&self) -> Result<()> {
        let mut database = self.database.lock();
        self.waiting.lock().clear();
        database.erase("changes")?;
        database.erase("calls")
    }

    pub fn kept_aside(&self) -> Vec<PathBuf> {
        self.database.lock().kept_aside().to_vec()
    }
}

pub(super) fn records(db: &Connection) -> rusqlite::Result<Vec<Record>> {
    let mut changes = db.prepare("SELECT * FROM changes ORDER BY id")?;
    let changes = changes.query_map([], |row| match row.get("registered")? {
        true => record(row, Event::Registered),
        false => record(row, Event::Removed),
    })?;
    let mut calls = db.prepare("SELECT * FROM calls ORDER BY id")?;
    let calls = calls.query_map([], |row| {
        let call = CallRecord {
            caller: row.get("caller")?,
            arguments: row.get("arguments")?,
            decision: row.get("decision")?,
            decided_by: row.get("decided_by")?,
            outcome: row.get("outcome")?,
            duration_ms: row.get::<_, Option<i64>>("duration")?.map(milliseconds),
        };
        record(row, Event::Call(call))
    })?;
    changes.chain(calls).collect()
}

fn record(row: &Row, event: Event) -> rusqlite::Result<Record> {
    Ok(Record {
        time: timestamp(row.get("time")?),
        origin: row.get("origin")?,
        tool: row.get("tool")?,
        event,
    })
}
