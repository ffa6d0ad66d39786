mod audit;
mod data;
mod faults;
mod kill;

use serde_json::Value;
use tempfile::TempDir;
use trimtab_profile::Profile;
use trimtab_profile::audit::{Call, CallRecord, Event, Record};

const ORIGIN: &str = "https://shop.example";

fn on_disk() -> (TempDir, Profile) {
    let folder = tempfile::tempdir().unwrap();
    let profile = Profile::open(folder.path()).unwrap();
    (folder, profile)
}

/// Both kinds of profile must behave alike.
fn on_both(check: impl Fn(&Profile)) {
    check(&Profile::throwaway());
    check(&on_disk().1);
}

fn call<'a>(tool: &'a str, arguments: &'a Value) -> Call<'a> {
    Call {
        caller: "cli",
        origin: ORIGIN,
        tool,
        arguments,
        schema: None,
        allowed: true,
        decided_by: "user",
    }
}

fn calls(records: &[Record]) -> Vec<(&str, &CallRecord)> {
    let calls = records.iter().filter_map(|record| match &record.event {
        Event::Call(call) => Some((record.tool.as_str(), call)),
        _ => None,
    });
    calls.collect()
}

/// Whether any file in the folder holds this text.
fn holds(folder: &TempDir, text: &str) -> bool {
    let files = std::fs::read_dir(folder).unwrap();
    files
        .filter_map(|entry| std::fs::read(entry.unwrap().path()).ok())
        .any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
}
