//! The official SDKs' clients, and the conformance suite.

use std::process::Command;

use serde_json::{Value, json};
use trimtab_tests::{STATELESS, Site, run};

use super::http::Lab;
use super::{Shop, in_tests};

/// Drives the shop on each transport and in each era, with a question on the way.
fn check(program: impl Fn() -> Command) {
    let (shop, lab) = (Shop::new(), Lab::start(&["--mirror"]));
    let binary = std::env::var("TRIMTAB_BIN").unwrap();
    let stdio = json!({"command": binary, "args": ["mcp", "--headless", "--mirror"]});
    let http = |name: &str| json!({"url": lab.url.clone() + name, "token": lab.token});
    let cases: [(Value, _, _); 4] = [
        (stdio.clone(), "legacy", "2025-11-25"),
        (stdio, "auto", STATELESS),
        (http(""), "auto", "2025-11-25"),
        (http("/mine"), STATELESS, STATELESS),
    ];
    for (mut script, mode, version) in cases {
        script["mode"] = mode.into();
        script["calls"] = json!([
            {"name": "navigate", "arguments": {"url": shop.url()}},
            {"name": "call_tool", "arguments": {"name": "pay", "arguments": {"amount": 7}}},
            {"name": "done", "arguments": {}},
        ]);
        let seen = run(program().arg(script.to_string())).exits(0).json();
        assert_eq!(seen["version"], version, "{script}");
        assert_eq!(seen["questions"].as_array().unwrap().len(), 1, "{seen}");
        let done = &seen["results"][2]["structuredContent"]["result"];
        assert_eq!(*done, json!(["paid 7"]), "{seen}");
        assert!(seen["tools"].as_array().unwrap().contains(&json!("echo")));
    }
}

fn node(script: &str) -> Command {
    let mut node = Command::new("node");
    node.arg(in_tests(script));
    node
}

#[test]
fn the_typescript_client() {
    check(|| node("mcp/client.mjs"));
}

#[test]
fn the_python_client() {
    check(|| {
        let mut python = Command::new(in_tests("../target/venv/bin/python"));
        python.arg(in_tests("mcp/client.py"));
        python
    });
}

/// The other scenarios need prompts, resources, logging, sampling, or tools that return those.
#[test]
fn the_conformance_scenarios() {
    let fixtures = Site::page(
        r#"<script>
          const tool = (name, execute) =>
            document.modelContext.registerTool({ name, description: "A fixture", execute });
          const canvas = document.createElement("canvas");
          canvas.getContext("2d").fillRect(0, 0, 9, 9);
          const image = { type: "image", mimeType: "image/png", data: canvas.toDataURL().split(",")[1] };
          tool("test_simple_text", () => "Some text");
          tool("test_image_content", () => ({ content: [image] }));
          tool("test_error_handling", () => { throw new Error("It failed"); });
        </script>"#,
    );
    let lab = Lab::start(&["--mirror"]);
    lab.named("suite").navigate(&fixtures.url("/"));
    let scenarios = [
        "server-initialize",
        "ping",
        "tools-list",
        "tools-call-simple-text",
        "tools-call-image",
        "tools-call-error",
        "server-sse-multiple-streams",
        "dns-rebinding-protection",
    ];
    let mut suite = node("mcp/conformance.mjs");
    suite.args([&format!("{}/suite", lab.url), &lab.token]);
    let output = run(suite.args(scenarios)).exits(0);
    let passed = output.stdout.matches(" 0 failed").count();
    assert_eq!(passed, scenarios.len(), "{}", output.stdout);
}
