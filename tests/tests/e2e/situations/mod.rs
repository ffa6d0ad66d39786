//! Situations that break other WebMCP clients, and that no one feature's tests meet.

mod calls;
mod leaving;
mod models;
mod registration;

use std::sync::mpsc::{Receiver, channel};

use axum::Router;
use axum::extract::RawQuery;
use trimtab_tests::{Mcp, Site};

use crate::gate::scripted;

/// A client that can be asked, on a page that runs `script`. The site has another page at `/next`.
fn open(script: &str, args: &[&str]) -> (Site, Mcp) {
    let next = scripted("tool('arrived', () => 'here')");
    let site = Site::pages([("/", scripted(script).as_str()), ("/next", &next)]);
    let can_be_asked = serde_json::json!({"elicitation": {}});
    let mut mcp = Mcp::unopened(args).open("2025-11-25", can_be_asked);
    mcp.navigate(&site.url("/"));
    (site, mcp)
}

/// A server that a page tells of its progress, and the function `tell(news)` that does so.
fn witness() -> (Site, String, Receiver<String>) {
    let (tell, told) = channel();
    let hear = async move |RawQuery(news): RawQuery| drop(tell.send(news.unwrap()));
    let site = Site::new(Router::new().fallback(hear));
    let url = site.url("/?");
    let script = format!("const tell = news => fetch('{url}' + news, {{mode: 'no-cors'}});");
    (site, script, told)
}
