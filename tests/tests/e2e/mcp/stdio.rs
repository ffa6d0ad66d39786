use serde_json::{Value, json};
use trimtab_tests::{Mcp, STATELESS, command, eventually, run};

use super::{BOTH_ERAS, Shop, assert_rejected, descendants, is_alive};

fn tool_names(mcp: &mut Mcp) -> Vec<String> {
    let list = mcp.request("tools/list", json!({}));
    let tools = list["result"]["tools"].as_array().unwrap().iter();
    tools
        .map(|it| it["name"].as_str().unwrap().into())
        .collect()
}

#[test]
fn every_protocol_version_calls_a_tool_from_a_list_under_6_kb() {
    let shop = Shop::new();
    for version in [
        "2024-11-05",
        "2025-03-26",
        "2025-06-18",
        "2025-11-25",
        STATELESS,
    ] {
        let mut mcp = Mcp::unopened(&[]).open(version, json!({}));
        assert!(mcp.navigate(&shop.url()).contains("echo"));
        assert!(mcp.request("tools/list", json!({})).to_string().len() < 6000);
        assert_eq!(tool_names(&mut mcp).len(), 8);

        let arguments = json!({"name": "echo", "arguments": {"n": "42"}});
        let result = mcp.tool("call_tool", arguments);
        let outcome = &result["structuredContent"];
        assert_eq!(outcome["status"], "completed");
        assert_eq!(outcome["result"], json!({"n": "42"}));
        let text = result["content"][0]["text"].as_str().unwrap();
        assert_eq!(serde_json::from_str::<Value>(text).unwrap(), *outcome);
        assert_eq!(result["isError"], false);
    }
}

#[test]
fn a_client_that_ignores_list_changed_is_told_of_new_tools_in_replies() {
    let shop = Shop::new();
    let mut mcp = Mcp::headless(&[]);
    mcp.navigate(&shop.url());
    let outcome = mcp.call("register", json!({"name": "fresh"}));
    assert!(outcome.to_string().contains("fresh"), "{outcome}");
    assert_eq!(mcp.call("fresh", json!({}))["result"], "ran fresh");
    assert_eq!(mcp.finish().1, [] as [Value; 0]);
}

#[test]
fn standard_output_carries_only_json_rpc() {
    let shop = Shop::new();
    let home = tempfile::tempdir().unwrap();
    let mut command = command(home.path());
    command
        .args(["mcp", "--headless"])
        .env("TRIMTAB_LOG", "trace");
    let mut mcp = Mcp::start(&mut command);
    mcp.navigate(&shop.url());
    assert_eq!(mcp.call("shout", json!({}))["result"], "\u{FFFD}");
    // Whatever a library or a child prints goes where standard error does.
    let server = mcp.process.0.id();
    for pid in descendants(server).into_iter().chain([server]) {
        let stream = |pid, fd| std::fs::read_link(format!("/proc/{pid}/fd/{fd}")).ok();
        let harmless = [stream(server, 2), Some("/dev/null".into()), None];
        assert!(harmless.contains(&stream(pid, 1)));
    }
    let (output, unread) = mcp.finish();
    assert_eq!((output.code, unread), (Some(0), vec![]));
}

#[test]
fn odd_input_is_answered_and_costs_nothing_else() {
    let shop = Shop::new();
    let mut mcp = Mcp::headless(&["--mirror"]);
    mcp.navigate(&shop.url());
    mcp.write("not json");
    mcp.write("");
    let mut echo = |id: u64, arguments: &str| {
        let params = format!(r#"{{"name": "echo", "arguments": {arguments}}}"#);
        let request = format!(r#""id": {id}, "method": "tools/call", "params": {params}"#);
        mcp.write(format!("\u{FEFF}{{\"jsonrpc\": \"2.0\", {request}}}\r"));
        mcp.result(id)["structuredContent"]["result"].take()
    };
    assert_eq!(echo(101, r#"{"a": "\ud83d"}"#), json!({"a": "\u{FFFD}"}));
    assert_eq!(echo(102, r#""{\"a\": 1}""#), json!({"a": 1}));
    assert_eq!(echo(103, "null"), json!({}));
    assert_eq!(mcp.call("echo", json!(r#"{"a": 1}"#))["result"]["a"], 1);
    assert_eq!(mcp.tool("navigate", json!({}))["isError"], true);

    let deep = "[".repeat(1000) + &"]".repeat(1000);
    mcp.write(format!(
        r#"{{"jsonrpc": "2.0", "method": "tools/call", "params": {deep}, "id": 104}}"#
    ));
    assert!(mcp.response(104)["error"].is_object());
    assert_eq!(mcp.call("echo", json!({}))["status"], "completed");
}

#[test]
fn requests_may_come_from_a_file() {
    let home = tempfile::tempdir().unwrap();
    let params = json!({"_meta": Mcp::stateless_meta(json!({}))});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": params});
    let file = home.path().join("requests");
    std::fs::write(&file, request.to_string()).unwrap();
    let input = std::fs::File::open(file).unwrap();
    let output = run(command(home.path())
        .args(["mcp", "--headless"])
        .stdin(input));
    assert_eq!(
        output.exits(0).json()["result"]["tools"][0]["name"],
        "navigate"
    );
}

#[test]
fn calls_sent_together_run_in_order() {
    let shop = Shop::new();
    let mut mcp = Mcp::headless(&[]);
    mcp.begin("navigate", json!({"url": shop.url()}));
    for item in 0..20 {
        let arguments = json!({"item": item, "ms": 20 - item});
        mcp.begin(
            "call_tool",
            json!({"name": "append", "arguments": arguments}),
        );
    }
    let expected: Value = (0..20).collect();
    assert_eq!(mcp.call("done", json!({}))["result"], expected);
}

#[test]
fn cancelling_aborts_the_tool() {
    let shop = Shop::new();
    for version in BOTH_ERAS {
        let mut mcp = Mcp::unopened(&[]).open(version, json!({}));
        mcp.navigate(&shop.url());
        let id = mcp.begin("call_tool", json!({"name": "hang"}));
        shop.hears("started");
        mcp.notify("notifications/cancelled", json!({"requestId": id}));
        shop.hears("aborted");
        assert_eq!(mcp.call("echo", json!({}))["status"], "completed");
        assert_eq!(mcp.finish().1, [] as [Value; 0]);
    }
}

#[test]
fn a_slow_call_reports_progress_then_running_then_its_outcome() {
    let shop = Shop::new();
    for version in BOTH_ERAS {
        let mut mcp = Mcp::unopened(&["--running-after", "2.5"]).open(version, json!({}));
        mcp.navigate(&shop.url());
        let params = json!({
            "name": "call_tool", "arguments": {"name": "slow"}, "_meta": {"progressToken": "p"},
        });
        let running = mcp.request("tools/call", params)["result"].take();
        let progress = mcp.expect("notifications/progress");
        assert_eq!(progress["params"]["progressToken"], "p");
        assert_eq!(running["isError"], false);
        assert_eq!(running["structuredContent"]["status"], "running");

        let id = json!({"id": running["structuredContent"]["id"]});
        let given_up = mcp.begin("call_result", id.clone());
        mcp.notify("notifications/cancelled", json!({"requestId": given_up}));
        mcp.call("release", json!({}));
        for _ in 0..2 {
            let result = mcp.tool("call_result", id.clone());
            assert_eq!(result["structuredContent"]["result"], "released");
        }
    }
}

#[test]
fn a_server_that_never_answers_holds_up_no_later_page() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let shop = Shop::new();
    let mut mcp = Mcp::headless(&[]);
    mcp.navigate(&shop.url());
    let url = silent.local_addr().unwrap().to_string();
    let id = mcp.begin("navigate", json!({"url": url}));
    let _connection = silent.accept().unwrap();
    mcp.notify("notifications/cancelled", json!({"requestId": id}));
    assert!(mcp.navigate(&shop.site.url("/?again")).contains("again"));
}

/// Calls `pay`, gives its question the answer `action`, and returns the outcome.
fn pay(mcp: &mut Mcp, version: &str, amount: u32, action: &str) -> Value {
    let arguments = json!({"name": "pay", "arguments": {"amount": amount}});
    let answer = json!({"action": action, "content": {}});
    let first = mcp.begin("call_tool", arguments.clone());
    let (question, mut result) = if version == STATELESS {
        let asked = mcp.result(first);
        assert_eq!(asked["resultType"], "input_required");
        let params = json!({
            "name": "call_tool", "arguments": arguments,
            "requestState": asked["requestState"], "inputResponses": {"approval": answer},
        });
        let result = mcp.request("tools/call", params.clone())["result"].take();
        assert!(mcp.request("tools/call", params)["error"].is_object());
        (asked["inputRequests"]["approval"].clone(), result)
    } else {
        let question = mcp.expect("elicitation/create");
        mcp.write(json!({"jsonrpc": "2.0", "id": question["id"], "result": answer}));
        (question, mcp.result(first))
    };
    let message = question["params"]["message"].as_str().unwrap();
    assert!(message.contains(&format!("amount: {amount}")), "{message}");
    result["structuredContent"].take()
}

#[test]
fn a_consequential_tool_runs_only_if_the_user_accepts() {
    let shop = Shop::new();
    for version in BOTH_ERAS {
        let mut mcp = Mcp::unopened(&[]).open(version, json!({"elicitation": {}}));
        mcp.navigate(&shop.url());
        assert_rejected(&pay(&mut mcp, version, 1, "decline"), "declined");
        assert_eq!(pay(&mut mcp, version, 2, "accept")["status"], "completed");
        assert_rejected(&pay(&mut mcp, version, 3, "cancel"), "declined");
        assert_eq!(mcp.call("done", json!({}))["result"], json!(["paid 2"]));
    }
}

#[test]
fn a_cancelled_call_withdraws_its_question() {
    let shop = Shop::new();
    let mut mcp = Mcp::unopened(&[]).open("2025-11-25", json!({"elicitation": {}}));
    mcp.navigate(&shop.url());
    let id = mcp.begin("call_tool", json!({"name": "pay"}));
    let question = mcp.expect("elicitation/create")["id"].take();
    mcp.notify("notifications/cancelled", json!({"requestId": id}));
    let withdrawn = mcp.expect("notifications/cancelled");
    assert_eq!(withdrawn["params"]["requestId"], question);
    mcp.write(json!({"jsonrpc": "2.0", "id": question, "result": {"action": "accept"}}));
    assert_eq!(mcp.call("done", json!({}))["result"], json!([]));
}

#[test]
fn with_nobody_to_ask_a_consequential_tool_needs_allow() {
    let shop = Shop::new();
    let allow = format!("{}#pay", shop.site.origin());
    let mut mcp = Mcp::headless(&[]);
    mcp.navigate(&shop.url());
    assert_rejected(&mcp.call("pay", json!({})), &allow);
    let mut mcp = Mcp::headless(&["--allow", &allow]);
    mcp.navigate(&shop.url());
    assert_eq!(mcp.call("pay", json!({}))["status"], "completed");
}

#[test]
fn mirror_lists_page_tools_and_says_when_they_change() {
    let shop = Shop::new();
    for version in BOTH_ERAS {
        let mut mcp = Mcp::unopened(&["--mirror"]).open(version, json!({}));
        if version == STATELESS {
            let params = json!({"notifications": {"toolsListChanged": true}});
            mcp.send("subscriptions/listen", params);
            mcp.expect("notifications/subscriptions/acknowledged");
        }
        mcp.navigate(&shop.url());
        mcp.expect("notifications/tools/list_changed");
        assert!(tool_names(&mut mcp).contains(&"echo".into()));
        let result = mcp.tool("echo", json!({"a": 1}));
        assert_eq!(result["structuredContent"]["result"], json!({"a": 1}));
        assert_rejected(&mcp.tool("pay", json!({}))["structuredContent"], "--allow");

        // Neither name may be listed as it is.
        for name in ["navigate", "a.b"] {
            let before = tool_names(&mut mcp);
            mcp.tool("register", json!({"name": name}));
            mcp.expect("notifications/tools/list_changed");
            let mut added = tool_names(&mut mcp);
            added.retain(|listed| !before.contains(listed));
            assert!(added.len() == 1 && added[0] != name, "{added:?}");
            let result = mcp.tool(&added[0], json!({}));
            assert_eq!(result["structuredContent"]["result"], format!("ran {name}"));
        }
    }
}

#[test]
fn a_reply_with_an_image_has_content_alone() {
    let shop = Shop::new();
    let mut mcp = Mcp::headless(&[]);
    mcp.navigate(&shop.url());
    let result = mcp.tool("screenshot", json!({}));
    assert_eq!(result["content"][1]["type"], "image", "{result}");
    assert!(result.get("structuredContent").is_none());
}

#[test]
fn a_client_that_vanishes_mid_call_leaves_no_process_and_no_file() {
    let shop = Shop::new();
    let home = tempfile::tempdir().unwrap();
    let mut mcp = Mcp::start(command(home.path()).args(["mcp", "--headless"]));
    mcp.navigate(&shop.url());
    mcp.call("remember", json!({"value": "x"}));
    mcp.begin("call_tool", json!({"name": "hang"}));
    shop.hears("started");
    let children = descendants(mcp.process.0.id());
    assert!(!children.is_empty());
    mcp.finish().0.exits(0);
    eventually("the content processes end", || {
        !children.iter().copied().any(is_alive)
    });
    let left: Vec<_> = std::fs::read_dir(home.path()).unwrap().collect();
    assert!(left.is_empty(), "{left:?}");
}
