//! Tools as frameworks and polyfills register them.

use serde_json::{Value, json};
use trimtab_tests::{Site, eventually, trimtab};

use super::{open, witness};
use crate::gate::scripted;

/// `pay` is registered anew, with a new callback, at every render.
const RENDERS: &str = "let old, renders = 0;
    function render() {
        const version = ++renders;
        old?.abort(); old = new AbortController();
        tool('pay', () => version, {annotations: {consequentialHint: true}}, old).catch(() => {});
    }
    render();";

#[test]
fn an_identical_tool_registered_again_keeps_its_approval_and_causes_no_notice() {
    let (_witness, tell, told) = witness();
    let script = format!("{tell} {RENDERS} setInterval(() => {{ render(); tell(renders) }}, 20)");
    let (_site, mut mcp) = open(&script, &["--mirror"]);
    mcp.expect("notifications/tools/list_changed");
    let paying = mcp.begin("call_tool", json!({"name": "pay"}));
    let question = mcp.expect("elicitation/create");
    let newest = || told.try_iter().map(|it| it.parse::<u64>().unwrap()).max();
    let when_asked = newest().unwrap_or_default();
    eventually("it renders again", || newest() > Some(when_asked + 5));

    mcp.write(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept"}}));
    let outcome = mcp.result(paying)["structuredContent"].take();
    assert!(
        outcome["result"].as_u64() > Some(when_asked + 5),
        "{outcome}"
    );
    assert_eq!(outcome.get("toolsChanged"), None);
    assert_eq!(mcp.finish().1, [] as [Value; 0]);
}

/// A wait for quiet lasts 2 seconds, and would always see `late`. A busy machine may too, at times.
#[test]
fn a_page_that_keeps_registering_the_same_tool_is_quiet() {
    let script = "setInterval(render, 5); setTimeout(() => tool('late', () => 0), 1500)";
    let (site, mut mcp) = open(&format!("{RENDERS} {script}"), &[]);
    eventually("a listing does not wait", || {
        let listing = mcp.navigate(&site.url("/"));
        listing.contains("pay") && !listing.contains("late")
    });
}

#[test]
fn a_call_that_changes_nothing_does_not_wait_for_quiet() {
    let (_site, mut mcp) = open(
        "tool('now', () => { setTimeout(() => {}, 400); return performance.now() })",
        &[],
    );
    let mut now = || mcp.call("now", json!({}))["result"].as_f64().unwrap();
    eventually("the reply comes before the tool's timer", || {
        let first = now();
        now() - first < 400.0
    });
}

#[test]
fn an_empty_list_names_the_polyfill_or_the_old_api() {
    let own = "{value: {async registerTool() {}}}";
    for (script, cause) in [
        (
            format!("Object.defineProperty(document, 'modelContext', {own}); tool('a', () => 1)"),
            "A script replaced document.modelContext",
        ),
        (
            format!("Object.defineProperty(navigator, 'modelContext', {own})"),
            "A script defines navigator.modelContext",
        ),
        (
            "navigator.modelContext?.registerTool({})".into(),
            "Use document.modelContext",
        ),
        (
            "const once = new AbortController();
             tool('a', () => 1, {}, once).then(async () => {
                const [a] = await document.modelContext.getTools();
                await document.modelContext.executeTool(a, '{}').catch(() => {});
                once.abort();
             }).then(() => window.done());
             document.modelContext.waitForToolsUntil(new Promise(it => window.done = it))"
                .into(),
            "was given JSON text",
        ),
    ] {
        let site = Site::page(&scripted(&script));
        let listed = trimtab(["tools", &site.url("/")]).exits(0);
        assert!(listed.stdout.contains(cause), "{listed:?}");
        let (site, mut mcp) = open(&script, &[]);
        let told = mcp.navigate(&site.url("/"));
        assert!(told.contains(cause), "{told}");
    }
}

#[test]
fn a_wrapped_api_still_reaches_the_native_registry() {
    let (_site, mut mcp) = open(
        "const native = document.modelContext;
         const registerTool = it => native.registerTool({...it, execute: () => `(${it.execute()})`});
         Object.defineProperty(document, 'modelContext', {value: {registerTool, getTools: () => []}});
         tool('a', () => 'ran')",
        &[],
    );
    assert_eq!(mcp.call("a", json!({}))["result"], "(ran)");
}
