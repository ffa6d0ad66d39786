//! A faulty tool costs one call and at worst its tab. The next page of the same site works.

use serde_json::{Value, json};
use trimtab_tests::{Mcp, Site, command, processes};

use super::tool;

fn site(execute: &str) -> Site {
    Site::pages([
        ("/", &*tool("faulty", execute)),
        ("/next", &tool("sound", "() => 'fine'")),
    ])
}

#[track_caller]
fn recovers(mcp: &mut Mcp, site: &Site) {
    mcp.navigate(&site.url("/next"));
    assert_eq!(mcp.call("sound", json!({}))["result"], "fine");
}

fn outcome(execute: &str, timeout: &str) -> Value {
    let (site, mut mcp) = (site(execute), Mcp::headless(&["--timeout", timeout]));
    mcp.navigate(&site.url("/"));
    let outcome = mcp.call("faulty", json!({}));
    recovers(&mut mcp, &site);
    outcome
}

#[test]
fn a_tool_that_spins() {
    assert_eq!(outcome("() => { for (;;); }", "2")["status"], "unknown");
}

#[test]
fn a_tool_that_allocates_without_end() {
    let outcome = outcome(
        "() => { for (const all = [];;) all.push(new Uint8Array(1 << 28)); }",
        "20",
    );
    assert!(
        outcome["status"] == "failed" || outcome["status"] == "unknown",
        "{outcome}"
    );
}

#[test]
fn a_tool_that_recurses() {
    let outcome = outcome("function again() { return again() + 1 }", "20");
    assert_eq!(outcome["status"], "failed");
    assert!(
        outcome["error"].as_str().unwrap().contains("recursion"),
        "{outcome}"
    );
}

#[test]
fn a_tool_that_floods_registrations_and_the_console() {
    let flood = "() => { for (let n = 0; n < 15000; n++) { console.log(n); \
        document.modelContext.registerTool({name: 't' + n, description: 'd', execute() {}}).catch(() => {}); } }";
    assert_eq!(outcome(flood, "25")["status"], "completed");
}

#[test]
fn a_tool_that_floods_history() {
    let flood = "() => { for (let n = 0; n < 20000; n++) history.pushState(0, '', '?' + n); return history.length }";
    let length = outcome(flood, "60")["result"].as_u64().unwrap();
    assert!((100..110).contains(&length), "{length}");
}

/// With the 1,024 descriptors that a desktop starts a program with.
#[test]
fn a_tool_that_floods_requests() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let site = site(&format!(
        "() => new Promise(done => {{ for (let n = 1; n <= 4000; n++)
            fetch('http://{}/' + n).catch(() => done(n)) }})",
        silent.local_addr().unwrap()
    ));
    let home = tempfile::tempdir().unwrap();
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", r#"ulimit -Sn 1024; exec "$@""#, "sh"]);
    shell.arg(command(home.path()).get_program());
    let mut mcp = Mcp::start(shell.args(["mcp", "--headless"]));
    mcp.navigate(&site.url("/"));
    let first_refused = mcp.call("faulty", json!({}))["result"].as_u64().unwrap();
    assert!((2_495..=2_501).contains(&first_refused), "{first_refused}");
    recovers(&mut mcp, &site);
}

#[test]
fn a_tool_that_returns_nonsense() {
    for nonsense in [
        "() => Symbol()",
        "() => { const cycle = []; cycle[0] = cycle; return cycle }",
        "() => { let deep = []; for (let n = 0; n < 100000; n++) deep = [deep]; return deep }",
        "() => { throw new Proxy({}, {get() { throw 1 }}) }",
    ] {
        assert_eq!(outcome(nonsense, "20")["status"], "failed", "{nonsense}");
    }
}

#[test]
fn a_content_process_that_is_killed_during_a_call() {
    let (running, started) = std::sync::mpsc::channel();
    let witness =
        Site::new(axum::Router::new().fallback(move || async move { running.send(()).unwrap() }));
    let site = site(&format!(
        "() => {{ fetch('{}', {{mode: 'no-cors'}}); return new Promise(() => {{}}) }}",
        witness.url("/")
    ));
    let mut mcp = Mcp::headless(&[]);
    mcp.navigate(&site.url("/"));
    let call = mcp.begin("call_tool", json!({"name": "faulty"}));
    started
        .recv_timeout(std::time::Duration::from_secs(60))
        .unwrap();
    let children = processes::descendants(mcp.process.0.id());
    children.into_iter().for_each(processes::kill);
    assert_eq!(mcp.result(call)["structuredContent"]["status"], "unknown");
    recovers(&mut mcp, &site);
}
