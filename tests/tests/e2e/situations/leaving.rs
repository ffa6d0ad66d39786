//! A page that is being left, while the next one starts.

use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use serde_json::json;
use tokio::sync::Barrier;
use trimtab_tests::{Mcp, Site, html};

use super::open;
use crate::gate::scripted;

#[test]
fn a_page_saves_its_own_state_before_the_next_page_reads_it() {
    let script = "window.draft = 'draft' + location.search;
        for (const name of ['pagehide', 'unload']) addEventListener(name, () => {
            sessionStorage[name] = window.draft + ' at ' + window.location.search;
            window.alert('Goodbye');
        });
        const found = [sessionStorage.pagehide, sessionStorage.unload];
        tool('found', () => found)";
    let (site, mut mcp) = open(script, &[]);
    mcp.navigate(&site.url("/?0"));
    for page in 0..10 {
        mcp.navigate(&site.url(&format!("/?{}", page + 1)));
        let saved = format!("draft?{page} at ?{page}");
        let found = mcp.call("found", json!({}));
        assert_eq!(found["result"], json!([saved, saved]), "{found}");
    }
}

#[test]
fn the_tasks_of_a_page_that_was_left_never_touch_the_next_and_resume_on_going_back() {
    let script = "const own = location.search;
        const mark = () => (window.marks ??= new Set()).add(own);
        const {port1, port2} = new MessageChannel();
        const paint = () => { mark(); requestAnimationFrame(paint) };
        let tick = () => {};
        tool('start', () => {
            port1.onmessage = () => { mark(); port2.postMessage(0) };
            port2.postMessage(0);
            setInterval(() => { mark(); tick() });
            paint();
        });
        tool('marks', () => [...window.marks ?? []]);
        tool('ticks', () => new Promise(resolve => tick = () => resolve(own)))";
    let (site, mut mcp) = open(script, &[]);
    for page in 1..=5 {
        mcp.call("start", json!({}));
        mcp.navigate(&site.url(&format!("/?{page}")));
        assert_eq!(mcp.call("marks", json!({}))["result"], json!([]));
    }
    mcp.navigate("back");
    assert_eq!(mcp.call("ticks", json!({}))["result"], "?4");
}

#[test]
fn frames_at_any_depth_hear_once_that_their_page_is_left() {
    let script = "const depth = Number(location.search.slice(1));
        addEventListener(sessionStorage.event ?? 'none', () => localStorage.left += depth);
        addEventListener('load', () => tool('loaded' + depth, event => {
            const left = localStorage.left;
            localStorage.left = '';
            Object.assign(sessionStorage, event);
            return left;
        }));
        if (depth < 2) document.write(`<iframe src='/?${depth + 1}'></iframe>`)";
    let (site, mut mcp) = open(script, &[]);
    for event in ["pagehide", "unload"] {
        mcp.call("loaded0", json!({ "event": event }));
        mcp.navigate("reload");
        mcp.call("loaded0", json!({}));
        mcp.navigate(&site.url("/next"));
        mcp.navigate("back");
        assert_eq!(mcp.call("loaded0", json!({}))["result"], "012", "{event}");
        assert_eq!(mcp.call("loaded2", json!({}))["status"], "completed");
    }
}

#[test]
fn going_back_to_a_page_that_is_still_unloading_loads_it_again() {
    // The first page's handler holds its process until the second page is left.
    let page = scripted(
        "let unloaded = false;
        onunload = () => {
            unloaded = true;
            const request = new XMLHttpRequest();
            request.open('GET', '/meet', false);
            request.send();
        };
        tool('unloaded', () => unloaded)",
    );
    let both = Arc::new(Barrier::new(2));
    let meet = get(async move || _ = both.wait().await);
    let site = Site::new(Router::new().route("/", html(&page)).route("/meet", meet));
    let mut mcp = Mcp::headless(&[]);
    mcp.navigate(&site.url("/"));
    mcp.navigate(&site.cross_site_url("/"));
    let returned = mcp.navigate("back");
    assert!(returned.contains(&site.url("/")), "{returned}");
    assert_eq!(mcp.call("unloaded", json!({}))["result"], false);
}
