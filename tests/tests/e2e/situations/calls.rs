//! Dialogs, queues and hidden tabs.

use serde_json::{Value, json};
use trimtab_tests::{Mcp, Screen, ScriptedModel, Site, command, eventually};

use super::{open, witness};
use crate::gate::scripted;

#[test]
fn an_alert_is_reported_at_once_and_answered() {
    let (_site, mut mcp) = open("tool('greet', () => alert('Hello') ?? 'seen')", &[]);
    let waiting = mcp.call("greet", json!({}));
    assert_eq!(waiting["status"], "awaiting_user");
    assert!(waiting["notes"].to_string().contains("Hello"), "{waiting}");
    mcp.text("act", json!({"action": "accept"}));
    let ended = mcp.tool("call_result", json!({"id": waiting["id"]}));
    assert_eq!(ended["structuredContent"]["result"], "seen");
}

#[test]
fn navigating_dismisses_a_dialog_however_many_follow() {
    for opens in [
        "alert('Hello')",
        "if (confirm('Sure?')) localStorage.agreed = 1",
        "setInterval(alert); alert()",
        "for (;;) alert()",
    ] {
        let script =
            format!("tool('ask', () => {{ {opens} }}); tool('kept', () => localStorage.length)");
        let (site, mut mcp) = open(&script, &[]);
        // The next page shares the process, or has its own.
        for next in [site.url("/next"), site.cross_site_url("/next")] {
            assert_eq!(mcp.call("ask", json!({}))["status"], "awaiting_user");
            let arrived = mcp.navigate(&next);
            assert!(
                arrived.contains("arrived") && !arrived.contains("dialog"),
                "{opens}: {arrived}"
            );
            assert_eq!(mcp.call("arrived", json!({}))["result"], "here", "{opens}");
            mcp.navigate(&site.url("/"));
            assert_eq!(mcp.call("kept", json!({}))["result"], 0, "{opens}");
        }
    }
}

#[test]
fn the_next_pages_dialog_is_left_to_be_answered() {
    let (site, mut mcp) = open("alert(location.search)", &[]);
    let arrived = mcp.navigate(&site.url("/?second"));
    assert!(arrived.contains("stopped at an alert"), "{arrived}");
    assert_eq!(arrived.matches("?second").count(), 2, "{arrived}");
}

#[test]
fn navigating_from_a_guarded_page_asks_first() {
    let guarded = "onbeforeunload = event => event.preventDefault(); tool('stayed', () => true)";
    let (site, mut mcp) = open(guarded, &[]);
    for (answer, tool) in [("dismiss", "stayed"), ("accept", "arrived")] {
        let asked = mcp.navigate(&site.url("/next"));
        assert!(
            asked.contains("has not moved") && asked.contains("leave-this-page"),
            "{asked}"
        );
        mcp.text("act", json!({"action": answer}));
        assert_eq!(mcp.call(tool, json!({}))["status"], "completed");
    }
}

#[test]
fn call_result_and_cancellation_pass_a_call_that_holds_the_tab() {
    let (_witness, tell, told) = witness();
    let tools = "const ran = [];
        tool('long', () => 'x'.repeat(20000));
        tool('hold', () => new Promise(() => tell(ran.push('hold'))));
        tool('add', ({item}) => (ran.push(item), ran))";
    let (_site, mut mcp) = open(&(tell + tools), &[]);
    let rest = mcp.call("long", json!({}))["id"].take();
    let add = |item| json!({"name": "add", "arguments": {"item": item}});
    let holding = mcp.begin("call_tool", json!({"name": "hold"}));
    let withdrawn = mcp.begin("call_tool", add("withdrawn"));
    let queued = mcp.begin("call_tool", add("queued"));
    eventually("the first call runs", || told.try_recv().is_ok());

    let part = mcp.tool("call_result", json!({"id": rest}));
    assert_eq!(part["structuredContent"]["status"], "completed");
    for id in [withdrawn, holding] {
        mcp.notify("notifications/cancelled", json!({"requestId": id}));
    }
    let ran = mcp.result(queued)["structuredContent"]["result"].take();
    assert_eq!(ran, json!(["hold", "queued"]));
}

#[test]
fn a_needless_null_is_dropped_before_the_person_is_asked() {
    let (_site, mut mcp) = open(
        "tool('pay', input => input, {annotations: {consequentialHint: true}, inputSchema: {
            type: 'object', properties: {amount: {type: 'number'}, coupon: {type: 'string'}}}})",
        &[],
    );
    let arguments = json!({"amount": 5, "coupon": Value::Null});
    let paying = mcp.begin("call_tool", json!({"name": "pay", "arguments": arguments}));
    let question = mcp.expect("elicitation/create");
    let shown = question["params"]["message"].as_str().unwrap();
    assert!(
        shown.contains("amount") && !shown.contains("coupon"),
        "{shown}"
    );
    mcp.write(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept"}}));
    let received = mcp.result(paying)["structuredContent"]["result"].take();
    assert_eq!(received, json!({"amount": 5}));
}

/// A throttled timer fires once a second, so 200 in a row would outlast the call.
#[test]
fn timers_and_frames_run_in_a_hidden_tab_and_a_minimised_window() {
    let page = scripted(
        "tool('wait', async () => {
            for (let n = 0; n < 3; n++) await new Promise(requestAnimationFrame);
            for (let n = 0; n < 200; n++) await new Promise(done => setTimeout(done));
            return 'woke' })",
    );
    let site = Site::pages([("/", page.as_str()), ("/mine", "<title>Mine</title>")]);
    let (screen, home) = (Screen::default(), tempfile::tempdir().unwrap());
    let (model, url) = (ScriptedModel::new([]), site.url("/mine"));
    let model = model.args();
    let args: Vec<&str> = model.iter().chain([&url]).map(String::as_str).collect();
    let _window = screen.start(home.path(), &args);
    screen.expect_title("Mine");
    let mut mcp = Mcp::start(command(home.path()).args(["mcp", "--allow", &site.origin()]));
    mcp.navigate(&site.url("/"));
    assert_eq!(mcp.call("wait", json!({}))["result"], "woke");
    screen.expect_title("Mine");
    screen.minimise();
    assert_eq!(mcp.call("wait", json!({}))["result"], "woke");
}
