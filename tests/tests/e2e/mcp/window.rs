//! `trimtab mcp` in the user's window.

use serde_json::json;
use trimtab_tests::{Area, Mcp, Screen, ScriptedModel, Site, command, eventually, run};

use super::{Shop, descendants, is_alive, kill};

const SIDEBAR: Area = Area {
    left: 902,
    top: 84,
    right: 1280,
    bottom: 800,
};
/// The colours of a prompt's border, and of its "Allow once" button when that can be pressed.
const PROMPT: u32 = 0x8f5400;
const ALLOW_ONCE: u32 = 0x1d5bd6;

#[test]
fn two_clients_and_a_person_share_the_window() {
    let (shop, screen) = (Shop::new(), Screen::default());
    let home = tempfile::tempdir().unwrap();
    let mine = Site::pages([("/", "<title>Mine</title>"), ("/2", "<title>Two</title>")]);
    // With no model, the sidebar would offer a download, on a button of the same colour.
    let (model, url) = (ScriptedModel::new([]), mine.url("/"));
    let model = model.args();
    let args: Vec<&str> = model.iter().chain([&url]).map(String::as_str).collect();
    let mut window = screen.start(home.path(), &args);
    screen.expect_title("Mine");

    // Neither client has a display.
    let args = ["mcp", "--allow", &shop.site.origin()];
    let [mut first, mut second] = [(); 2].map(|()| {
        let mcp = Mcp::spawn(command(home.path()).args(args));
        let mut mcp = mcp.open("2025-11-25", json!({"elicitation": {}}));
        mcp.navigate(&shop.url());
        mcp
    });
    let tabs = first.text("tabs", json!({}));
    assert!(!tabs.contains("Mine"), "{tabs}");

    // The window asks, not the client.
    let id = first.begin(
        "call_tool",
        json!({"name": "pay", "arguments": {"amount": 5}}),
    );
    let (_, top) = screen.expect_color(PROMPT, SIDEBAR, 200);
    let (x, y) = screen.expect_color(ALLOW_ONCE, SIDEBAR.rows(top..800), 200);
    screen.click((x + 100, y + 10), 1);
    assert_eq!(first.result(id)["structuredContent"]["status"], "completed");
    assert_eq!(first.call("done", json!({}))["result"], json!(["paid 5"]));
    assert_eq!(second.call("done", json!({}))["result"], json!([]));
    screen.expect_title("Mine");

    // The person closes the first client's tab.
    screen.keys("ctrl+2");
    screen.expect_title("Shop");
    screen.keys("ctrl+w");
    eventually("the tab closes", || {
        first.call("done", json!({}))["status"] == "rejected"
    });
    first.navigate(&shop.url());
    assert_eq!(first.call("done", json!({}))["result"], json!([]));

    let (output, unread) = first.finish();
    assert_eq!((output.code, unread), (Some(0), vec![]));
    drop(second);
    run(command(home.path()).arg(mine.url("/2"))).exits(0);
    screen.expect_title("Two");
    assert!(window.0.try_wait().unwrap().is_none());
}

#[test]
fn the_first_call_opens_the_window_which_then_stays() {
    /// The window is no child of the test's, so nothing else would end it.
    struct Opened(u32);
    impl Drop for Opened {
        fn drop(&mut self) {
            kill(self.0);
        }
    }

    let (shop, screen) = (Shop::new(), Screen::default());
    let home = tempfile::tempdir().unwrap();
    let args = ["mcp", "--allow", &shop.site.origin()];
    let mut mcp = Mcp::start(screen.command(home.path()).args(args));
    mcp.request("tools/list", json!({}));
    assert!(descendants(mcp.process.0.id()).is_empty());
    mcp.text("tabs", json!({}));
    let window = Opened(descendants(mcp.process.0.id())[0]);
    mcp.navigate(&shop.url());
    assert_eq!(mcp.call("echo", json!({}))["status"], "completed");
    mcp.finish().0.exits(0);
    assert!(is_alive(window.0));
}

#[test]
fn a_window_that_cannot_open_is_reported() {
    let home = tempfile::tempdir().unwrap();
    let mut command = command(home.path());
    command.env("WAYLAND_DISPLAY", home.path().join("no-such-socket"));
    let result = Mcp::start(command.arg("mcp")).tool("tabs", json!({}));
    assert_eq!(result["isError"], true);
    assert!(result.to_string().contains("--headless"), "{result}");
}
