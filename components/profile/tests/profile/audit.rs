use serde_json::json;
use trimtab_profile::Data;
use trimtab_profile::audit::{self, MAX_CALLS, MAX_CHANGES};

use crate::{ORIGIN, call, calls, holds, on_both, on_disk};

#[test]
fn a_call_is_on_record_before_it_ends() {
    on_both(|profile| {
        let log = profile.audit();
        log.registered(ORIGIN, "buy");
        let ticket = log.begin(call("buy", &json!({"count": 2}))).unwrap();
        assert_eq!(calls(&log.records().unwrap())[0].1.outcome, None);
        log.finish(ticket, "awaiting_user");
        log.finish(ticket, "completed");

        let mut records = json!(log.records().unwrap());
        assert_eq!(records[0]["event"], "registered");
        assert!(records[1]["time"].take().is_string());
        assert!(records[1]["durationMs"].take().is_number());
        let expected = json!({
            "time": null, "origin": ORIGIN, "tool": "buy", "event": "call", "caller": "cli",
            "arguments": {"count": "number"}, "decision": "allowed", "decidedBy": "user",
            "outcome": "completed", "durationMs": null,
        });
        assert_eq!(records[1], expected);
    });
}

#[test]
fn the_log_is_read_while_its_owner_runs_and_holds_no_value() {
    let (folder, profile) = on_disk();
    let arguments = json!({"password": "hunter2", "notes": {"hunter2": 1}});
    profile.audit().begin(call("sign_in", &arguments)).unwrap();
    assert_eq!(calls(&audit::read(folder.path()).unwrap())[0].0, "sign_in");
    assert!(holds(&folder, "sign_in") && !holds(&folder, "hunter2"));
}

#[test]
fn a_flood_of_registrations_is_bounded_and_pushes_out_no_call() {
    on_both(|profile| {
        let log = profile.audit();
        log.begin(call("first", &json!({}))).unwrap();
        for n in 0..MAX_CHANGES {
            log.registered(ORIGIN, &n.to_string());
            log.removed(ORIGIN, &n.to_string());
        }
        let records = log.records().unwrap();
        assert_eq!(records.len(), MAX_CHANGES + 1);
        assert_eq!(records[0].tool, "first");
        assert_eq!(records.last().unwrap().tool, (MAX_CHANGES - 1).to_string());
    });
}

#[test]
fn a_flood_of_a_page_s_own_calls_pushes_out_no_agent_s() {
    on_both(|profile| {
        let (log, arguments) = (profile.audit(), json!({}));
        let agent = log.begin(call("first", &arguments)).unwrap();
        let mut own = call("own", &arguments);
        own.caller = "page:https://shop.example";
        for _ in 0..MAX_CALLS + 150 {
            log.finish(log.begin(own).unwrap(), "failed");
        }
        log.finish(agent, "completed");
        let records = log.records().unwrap();
        assert!(records.len() <= MAX_CALLS + 1);
        let (tool, first) = calls(&records)[0];
        assert_eq!(
            (tool, first.outcome.as_deref()),
            ("first", Some("completed"))
        );
    });
}

#[test]
fn the_oldest_calls_go() {
    on_both(|profile| {
        let log = profile.audit();
        let oldest = log.begin(call("oldest", &json!({}))).unwrap();
        for _ in 0..MAX_CALLS + 150 {
            log.begin(call("later", &json!({}))).unwrap();
        }
        log.finish(oldest, "completed");
        let records = log.records().unwrap();
        assert!((MAX_CALLS - 100..=MAX_CALLS).contains(&records.len()));
        let calls = calls(&records);
        assert!(calls.iter().all(|(tool, _)| *tool == "later"));
        assert!(calls.iter().all(|(_, call)| call.outcome.is_none()));
    });
}

#[test]
fn a_cleared_call_does_not_finish_another() {
    on_both(|profile| {
        let log = profile.audit();
        let cleared = log.begin(call("cleared", &json!({}))).unwrap();
        profile.clear(Data::AuditLog).unwrap();
        log.begin(call("next", &json!({}))).unwrap();
        log.finish(cleared, "completed");
        let records = log.records().unwrap();
        assert_eq!(records.len(), 1);
        assert_eq!(calls(&records)[0].1.outcome, None);
    });
}
