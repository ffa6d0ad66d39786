//! One browser, through a seeded mix of good and faulty pages. Every call gets exactly one outcome,
//! and after each fault a good page works, on the same site too.
//!
//! `SOAK_MINUTES`, `SOAK_SEED` and `SOAK_PAUSE_MS` (between rounds) make a longer run of it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};
use trimtab_tests::{Mcp, Site, processes};

const PAGE: &str = r#"<script>
  const tool = (name, execute) =>
    document.modelContext.registerTool({ name, description: name, execute });
  tool("echo", input => input);
  tool("throw", () => { throw new Error("no"); });
  tool("recurse", function again() { return again() + 1; });
  tool("cycle", () => { const value = {}; return value.self = value; });
  tool("symbol", () => Symbol());
  tool("huge", () => "x".repeat(17 << 20));
  tool("never", () => new Promise(() => {}));
  tool("spin", () => { for (;;); });
  tool("logs", () => { for (let n = 0; n < 5000; n++) console.log(n); });
  tool("floods", () => { for (let n = 0; n < 1000; n++) tool(`t${n}`, () => n); });
  tool("leaves", () => { location.search = Math.random(); return new Promise(() => {}); });
  tool("alerts", () => alert("Hello"));
</script>"#;

/// Each fault, and the statuses that its call may have. `killed` and `cancelled` happen to `never`.
const FAULTS: [(&str, &[&str]); 13] = [
    ("throw", &["failed"]),
    ("recurse", &["failed"]),
    ("cycle", &["failed"]),
    ("symbol", &["failed"]),
    ("huge", &["failed"]),
    ("never", &["unknown"]),
    ("spin", &["unknown"]),
    ("logs", &["completed"]),
    ("floods", &["completed"]),
    ("leaves", &["completed", "unknown"]),
    ("alerts", &["completed"]),
    ("killed", &["unknown", "rejected"]),
    ("cancelled", &[]),
];

/// The browser needs about 80, and 9 for each content process that history keeps alive.
const MOST_DESCRIPTORS: usize = 160;

fn setting(name: &str) -> Option<u64> {
    Some(std::env::var(name).ok()?.parse().unwrap())
}

/// Opens the page and sends it several calls at once. Gives their number.
fn good_calls(mcp: &mut Mcp, url: &str, random: &mut StdRng) -> usize {
    let opened = mcp.tool("navigate", json!({"url": url}));
    assert_eq!(opened["isError"], false, "{opened}");
    let sent: Vec<_> = (0..random.random_range(1..20))
        .map(|_| {
            let arguments = json!({"n": random.random::<u32>()});
            let call = json!({"name": "echo", "arguments": arguments});
            (mcp.begin("call_tool", call), arguments)
        })
        .collect();
    for (id, arguments) in &sent {
        let outcome = mcp.result(*id)["structuredContent"].take();
        assert_eq!(outcome["result"], *arguments, "{outcome}");
    }
    sent.len()
}

/// The outcome, unless the client cancelled the call.
fn faulty_call(mcp: &mut Mcp, fault: &str) -> Option<Value> {
    let is_ours = matches!(fault, "killed" | "cancelled");
    let name = if is_ours { "never" } else { fault };
    let id = mcp.begin("call_tool", json!({"name": name}));
    if fault == "cancelled" {
        mcp.notify("notifications/cancelled", json!({"requestId": id}));
        return None;
    }
    if fault == "killed" {
        processes::kill_pages(mcp.process.0.id());
    }
    let mut result = mcp.result(id);
    if fault == "alerts" {
        mcp.tool("act", json!({"action": "dismiss"}));
        result = mcp.tool(
            "call_result",
            json!({"id": result["structuredContent"]["id"]}),
        );
    }
    Some(result["structuredContent"].take())
}

#[test]
fn every_call_has_one_outcome_and_the_next_page_works() {
    let mut random = StdRng::seed_from_u64(setting("SOAK_SEED").unwrap_or(1));
    let until = Instant::now() + Duration::from_secs(60 * setting("SOAK_MINUTES").unwrap_or(0));
    let pause = Duration::from_millis(setting("SOAK_PAUSE_MS").unwrap_or(0));
    let site = Site::page(PAGE);
    let mut mcp = Mcp::headless(&["--timeout", "4"]);
    let mut counts = BTreeMap::<&str, usize>::new();
    while counts.is_empty() || Instant::now() < until {
        let mut faults = FAULTS;
        faults.shuffle(&mut random);
        for (fault, statuses) in faults {
            let url = match random.random_bool(0.7) {
                true => site.url("/"),
                false => site.cross_site_url("/"),
            };
            eprintln!("{fault} on {url}");
            let before = good_calls(&mut mcp, &url, &mut random);
            if let Some(outcome) = faulty_call(&mut mcp, fault) {
                let is_allowed = statuses.iter().any(|it| outcome["status"] == *it);
                assert!(is_allowed, "{outcome}");
            }
            let after = good_calls(&mut mcp, &url, &mut random);
            *counts.entry(fault).or_default() += 1;
            *counts.entry("echo").or_default() += before + after;
            std::thread::sleep(pause);
        }
        let descriptors = processes::descriptors(mcp.process.0.id());
        eprintln!("{descriptors} descriptors");
        assert!(descriptors < MOST_DESCRIPTORS);
    }
    let (output, unread) = mcp.finish();
    assert_eq!((output.code, unread), (Some(0), vec![]));
    eprintln!("calls: {counts:?}");
}
