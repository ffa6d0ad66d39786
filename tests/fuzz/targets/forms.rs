//! Any form: its schema is JSON, and a fill writes only to controls that it has.

#![no_main]

use serde_json::{Value, json};
use trimtab_protocol::form::Snapshot;
use trimtab_webmcp::forms;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok((snapshot, rest)) = postcard::take_from_bytes::<Snapshot>(bytes) else {
        return;
    };
    forms::remarks(&snapshot);
    let schema = forms::definition(&snapshot).input_schema.unwrap();
    serde_json::from_str::<Value>(&schema).unwrap();

    let value =
        serde_json::from_slice(rest).unwrap_or_else(|_| json!(String::from_utf8_lossy(rest)));
    for control in &snapshot.controls {
        if let Ok(fill) = forms::plan(&snapshot, &json!({ &control.name: value }), true) {
            assert!(
                fill.writes
                    .iter()
                    .all(|write| write.control < snapshot.controls.len())
            );
        }
    }
});
