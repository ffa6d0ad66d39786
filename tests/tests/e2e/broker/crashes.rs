//! A tab after its process has been killed: its history, and what the browser still holds.

use std::sync::mpsc::channel;

use axum::Router;
use axum::response::Html;
use serde_json::json;
use trimtab_tests::{Mcp, Site, eventually, html, processes};

use super::tool;

fn open() -> (Site, Mcp) {
    let page = tool("where", "() => location.search");
    let worker = "<script>new Worker(URL.createObjectURL(new Blob(['setInterval(() => {}, 1000)'])))</script>";
    (Site::page(&(page + worker)), Mcp::headless(&[]))
}

fn crash(mcp: &mut Mcp) {
    processes::kill_pages(mcp.process.0.id());
    eventually("the crash is noticed", || {
        mcp.tool("read_page", json!({}))
            .to_string()
            .contains("crashed")
    });
}

#[track_caller]
fn steps(mcp: &mut Mcp, steps: &[(&str, &str)]) {
    for (step, place) in steps {
        mcp.navigate(step);
        assert_eq!(mcp.call("where", json!({}))["result"], *place, "{step}");
    }
}

#[test]
fn a_reload_takes_the_crashed_pages_place() {
    let (site, mut mcp) = open();
    for page in ["/?1", "/?2", "/?3"] {
        mcp.navigate(&site.url(page));
    }
    mcp.navigate("back");
    crash(&mut mcp);
    steps(
        &mut mcp,
        &[
            ("reload", "?2"),
            ("back", "?1"),
            ("forward", "?2"),
            ("forward", "?3"),
        ],
    );
}

#[test]
fn history_leads_to_the_page_that_crashed_and_not_to_the_crash_page() {
    let (site, mut mcp) = open();
    mcp.navigate(&site.url("/?1"));
    mcp.navigate(&site.url("/?2"));
    crash(&mut mcp);
    steps(&mut mcp, &[("back", "?1"), ("forward", "?2")]);
    crash(&mut mcp);
    steps(
        &mut mcp,
        &[(&site.url("/?3"), "?3"), ("back", "?2"), ("back", "?1")],
    );
}

#[test]
fn a_page_whose_process_died_out_of_sight_loads_again() {
    let (site, mut mcp) = open();
    mcp.navigate(&site.url("/?1"));
    let first = processes::pages(mcp.process.0.id());
    mcp.navigate(&site.cross_site_url("/?2"));
    for pid in first {
        processes::kill(pid);
        eventually("it is reaped", || {
            !processes::descendants(mcp.process.0.id()).contains(&pid)
        });
    }
    steps(&mut mcp, &[("back", "?1"), ("forward", "?2")]);
}

#[test]
fn no_step_through_history_posts_a_form_again() {
    let form = "<form toolname=pay tooldescription=Pays toolautosubmit method=post action=/?paid>
        <button></button></form>";
    let page = tool("where", "() => location.search") + form;
    let (posted, posts) = channel();
    let receipt = Html(page.clone());
    let pay = move || async move { posted.send(()).map(|()| receipt).unwrap() };
    let site = Site::new(Router::new().route("/", html(&page).post(pay)));
    let mut mcp = Mcp::headless(&[]);
    mcp.navigate(&site.url("/"));
    assert_eq!(mcp.call("pay", json!({}))["url"], site.url("/?paid"));
    // More pages than history keeps alive.
    for page in 0..8 {
        mcp.navigate(&site.url(&format!("/?{page}")));
    }
    for _ in 0..7 {
        mcp.navigate("back");
    }
    steps(&mut mcp, &[("back", "?paid")]);
    assert_eq!(posts.try_iter().count(), 1);

    for steps_after_a_crash in [
        &[("reload", "?paid")][..],
        &[("back", ""), ("forward", "?paid")],
    ] {
        mcp.navigate(&site.url("/"));
        mcp.call("pay", json!({}));
        crash(&mut mcp);
        steps(&mut mcp, steps_after_a_crash);
        assert_eq!(posts.try_iter().count(), 1);
    }

    mcp.navigate(&site.url("/"));
    mcp.call("pay", json!({}));
    steps(&mut mcp, &[("reload", "?paid")]);
    assert_eq!(posts.try_iter().count(), 1);
}

#[test]
fn killed_processes_leave_no_descriptor_behind() {
    let (site, mut mcp) = open();
    let browser = mcp.process.0.id();
    let mut crash_and_reload = |times| {
        mcp.navigate(&site.url("/"));
        for _ in 0..times {
            crash(&mut mcp);
            steps(&mut mcp, &[("reload", "")]);
        }
    };
    let settled = || {
        // The page, the spare that waits for one, and the temporary folder's janitor.
        eventually("the rest end", || {
            processes::descendants(browser).len() == 3
        });
        processes::descriptors(browser)
    };
    crash_and_reload(1);
    let before = settled();
    crash_and_reload(12);
    // Connections to the site come and go, but one leak a crash would be 12.
    eventually("the descriptors close", || settled() < before + 6);
}
