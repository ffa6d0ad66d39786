//! `trimtab mcp` on a lasting profile, which has one owner.

use std::path::Path;
use std::process::Command;

use serde_json::json;
use trimtab_tests::{Mcp, command, run};

use super::Shop;

/// A client of a profile whose path is too long for a socket's address.
fn on_profile(home: &Path, args: &[&str]) -> Command {
    let mut command = command(home);
    let profile = home.join("a long náme ".repeat(10));
    command.args(args).arg("--profile").arg(profile);
    command
}

#[test]
fn without_a_display_it_initialises_and_names_the_ways_out() {
    let home = tempfile::tempdir().unwrap();
    let mut mcp = Mcp::start(command(home.path()).arg("mcp"));
    assert!(mcp.request("tools/list", json!({}))["result"]["tools"].is_array());
    let result = mcp.tool("tabs", json!({}));
    let text = result["content"][0]["text"].as_str().unwrap();
    assert!(
        text.contains("DISPLAY") && text.contains("--headless"),
        "{text}"
    );
    assert_eq!(result["isError"], true);
    mcp.finish().0.exits(0);
}

#[test]
fn a_second_client_attaches_with_a_tab_of_its_own_and_outlives_the_first() {
    let (shop, home) = (Shop::new(), tempfile::tempdir().unwrap());
    let args = ["mcp", "--headless", "--allow", &shop.site.origin()];
    let mut first = Mcp::start(&mut on_profile(home.path(), &args));
    first.navigate(&shop.url());
    first.call("remember", json!({"value": "shared"}));
    first.call("append", json!({"item": 1}));

    let mut second = Mcp::start(&mut on_profile(home.path(), &args));
    second.navigate(&shop.url());
    assert_eq!(
        second.call("recall", json!({}))["result"][0],
        "value=shared"
    );
    assert_eq!(second.call("done", json!({}))["result"], json!([]));
    assert_eq!(first.call("done", json!({}))["result"], json!([1]));

    // The owner is killed with a call in flight, and its lock and socket are taken over.
    let id = second.begin("call_tool", json!({"name": "hang"}));
    shop.hears("started");
    drop(first);
    assert_eq!(second.result(id)["structuredContent"]["status"], "unknown");
    second.navigate(&shop.url());
    assert_eq!(second.call("echo", json!({}))["status"], "completed");

    let log = run(&mut on_profile(
        home.path(),
        &["audit", "--json", "--calls"],
    ));
    let log = log.exits(0).json();
    let hang = log
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["tool"] == "hang");
    assert_eq!(hang.unwrap()["caller"], "mcp:tests");
    assert!(hang.unwrap()["outcome"].is_null());
}

#[test]
fn on_a_lasting_profile_a_client_cannot_answer_for_the_user() {
    let (shop, home) = (Shop::new(), tempfile::tempdir().unwrap());
    let start = || {
        let mcp = Mcp::spawn(&mut on_profile(home.path(), &["mcp", "--headless"]));
        mcp.open("2025-11-25", json!({"elicitation": {}}))
    };
    // The first owns the profile, and the second is attached.
    for mcp in &mut [start(), start()] {
        let result = mcp.tool("navigate", json!({"url": shop.url()}));
        assert_eq!(result["isError"], true);
        assert!(result.to_string().contains("--allow"), "{result}");
    }
}
