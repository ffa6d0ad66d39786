//! Our markup, against what Chromium 156 did with it.
//!
//! `data/*-differences.json` holds each case where Trimtab differs on purpose: the reason, and the
//! values that replace Chromium's, by JSON Pointer. A difference that is no longer one fails too.

use axum::Router;
use serde_json::{Value, json};
use trimtab_tests::{Site, html};

use super::call;

fn check(cases: &str, differences: &str, recorded: impl Fn(&Value) -> Value) {
    let cases: Vec<Value> = serde_json::from_str(cases).unwrap();
    let differences: Value = serde_json::from_str(differences).unwrap();
    let mut router = Router::new().route(
        "/",
        html(include_str!("../../../pages/forms/recorded.html")),
    );
    for (index, case) in cases.iter().enumerate() {
        router = router.route(
            &format!("/case/{index}"),
            html(case["html"].as_str().unwrap()),
        );
    }
    let site = Site::new(router);
    let inputs: Vec<_> = cases
        .iter()
        .map(|case| case.get("input").map(Value::to_string))
        .collect();
    let outcome = call(&site.url("/"), "run", &json!({"inputs": inputs}), &[]);
    let text = outcome["result"]
        .as_str()
        .unwrap_or_else(|| panic!("{outcome}"));
    let results: Vec<Value> = serde_json::from_str(text).unwrap();
    assert_eq!(results.len(), cases.len());

    let mut failures = Vec::new();
    for (case, actual) in cases.iter().zip(results) {
        let id = case["id"].as_str().unwrap();
        let mut expected = recorded(case);
        for (pointer, value) in differences[id]["instead"].as_object().into_iter().flatten() {
            let chromiums = expected.pointer_mut(pointer).unwrap();
            assert_ne!(chromiums, value, "{id} no longer differs at {pointer}");
            *chromiums = value.clone();
        }
        if actual != expected {
            failures.push(format!("{id}\n  expected {expected}\n  actual   {actual}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn schemas_agree() {
    check(
        include_str!("../../../data/forms.json"),
        include_str!("../../../data/forms-differences.json"),
        |case| case["tools"].clone(),
    );
}

/// Errors are not compared: Chromium's are all `UnknownError`, and ours follow the draft.
#[test]
fn fills_agree() {
    check(
        include_str!("../../../data/fills.json"),
        include_str!("../../../data/fills-differences.json"),
        |case| {
            let mut outcome = case["outcome"].as_object().unwrap().clone();
            outcome.retain(|key, _| !["error", "message", "cdp"].contains(&key.as_str()));
            outcome.into()
        },
    );
}
