//! Runs the files of tests/testharness.

use std::collections::HashMap;
use std::path::Path;

use axum::Router;
use axum::extract::Query;
use axum::http::{HeaderMap, HeaderName, Uri};
use serde_json::json;
use trimtab_tests::Site;

use super::webdriver::Session;

/// Each parameter of the query comes back as a header.
async fn serve(uri: Uri, Query(query): Query<HashMap<String, String>>) -> (HeaderMap, Vec<u8>) {
    let folder = match uri.path() {
        "/testharness.js" => "node_modules/wpt-runner/testharness",
        _ => "testharness",
    };
    let file = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(folder)
        .join(&uri.path()[1..]);
    let kind = mime_guess::from_path(&file)
        .first_or_text_plain()
        .to_string();
    let headers = query
        .into_iter()
        .chain([("content-type".into(), kind + ";charset=utf-8")]);
    let headers =
        headers.map(|(name, value)| (name.parse::<HeaderName>().unwrap(), value.parse().unwrap()));
    (headers.collect(), std::fs::read(file).unwrap_or_default())
}

fn passes(file: &str) {
    let [site, other] = [(); 2].map(|()| Site::new(Router::new().fallback(serve)));
    let session = Session::start();
    session.post("timeouts", json!({"script": 90_000}));
    session.go(&site.url(&format!("/{file}?other={}", other.port)));
    let results = session.run("return results.promise");
    assert_eq!(results["failures"], json!([]), "{:#}", results["failures"]);
    assert_ne!(results["count"], 0);
}

#[test]
fn registering() {
    passes("register.html");
}

#[test]
fn executing() {
    passes("execute.html");
}

#[test]
fn the_order_of_events() {
    passes("events.html");
}

#[test]
fn frames_and_processes() {
    passes("frames.html");
}

#[test]
fn the_permissions_policy() {
    passes("policy.html");
}

#[test]
fn the_back_forward_cache() {
    passes("history.html");
}

#[test]
fn lazy_frames() {
    passes("lazy.html");
}

#[test]
fn validity_after_random_edits() {
    passes("validity.html");
}
