//! `trimtab mcp`, and the remote servers that our own agent uses.

mod attach;
mod http;
mod remote;
mod sdk;
mod soak;
mod stdio;
mod window;

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use axum::Router;
use axum::extract::RawQuery;
use axum::routing::get;
use serde_json::Value;
use trimtab_tests::processes::{descendants, is_alive, kill};
use trimtab_tests::{STATELESS, Site, html};

/// The last version with a handshake, and the first without.
const BOTH_ERAS: [&str; 2] = ["2025-11-25", STATELESS];
const DEADLINE: Duration = Duration::from_secs(120);

const SHOP: &str = r#"<title>Shop</title><script>
  const tool = (name, execute, annotations, signal) => document.modelContext.registerTool(
    { name, description: `The ${name} tool`, inputSchema: { type: "object" }, execute, annotations },
    { signal });
  const done = [];
  tool("echo", input => input);
  tool("done", () => done, { readOnlyHint: true });
  tool("pay", ({ amount }) => done.push(`paid ${amount}`), { consequentialHint: true });
  tool("append", async ({ item, ms }) => {
    await new Promise(resolve => setTimeout(resolve, ms));
    done.push(item);
  });
  tool("hang", (_, { signal }) => new Promise(() => {
    signal.onabort = () => fetch("/tell?aborted");
    fetch("/tell?started");
  }));
  tool("slow", () => new Promise(resolve => addEventListener("release", () => resolve("released"))),
    { readOnlyHint: true });
  tool("release", () => dispatchEvent(new Event("release")), { readOnlyHint: true });
  tool("register", async ({ name }) => void await tool(name, () => `ran ${name}`));
  tool("remember", ({ value }) => {
    document.cookie = `value=${value}`;
    localStorage.value = value;
  });
  tool("recall", () => [document.cookie, localStorage.value ?? ""]);
  tool("shout", () => { console.log("noise"); console.error("noise"); return "\ud83d"; });
</script>"#;

/// A site with the tools of [`SHOP`], which tells the test when `hang` starts and is aborted.
struct Shop {
    site: Site,
    told: Receiver<String>,
}

impl Shop {
    fn new() -> Self {
        let (tell, told) = channel();
        let tell = async move |RawQuery(news): RawQuery| drop(tell.send(news.unwrap()));
        let router = Router::new().route("/", html(SHOP));
        let site = Site::new(router.route("/tell", get(tell)));
        Self { site, told }
    }

    fn url(&self) -> String {
        self.site.url("/")
    }

    #[track_caller]
    fn hears(&self, news: &str) {
        assert_eq!(self.told.recv_timeout(DEADLINE).unwrap(), news);
    }
}

/// A file or folder of the tests' crate.
fn in_tests(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[track_caller]
fn assert_rejected(outcome: &Value, cause: &str) {
    assert_eq!(outcome["status"], "rejected", "{outcome}");
    let error = outcome["error"].as_str().unwrap();
    assert!(error.contains(cause), "{outcome}");
}
