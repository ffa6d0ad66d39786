//! `trimtab ask` with a real server from npm, over stdio and HTTP.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use trimtab_tests::{Output, Process, Say, ScriptedModel, Site, command, run};

use super::http::Lab;
use super::{assert_rejected, in_tests};

const SERVER: &str = "node_modules/@modelcontextprotocol/server-everything/dist/index.js";

fn over_stdio() -> Value {
    json!({"command": "node", "args": [in_tests(SERVER), "stdio"], "env": {"GIVEN": "${WORD}"}})
}

/// Runs the script as the model, with these servers in the user's configuration.
fn ask(servers: Value, script: Vec<Say>, args: &[&str]) -> (Output, ScriptedModel) {
    let (site, home) = (
        Site::page("<p>A private note"),
        tempfile::tempdir().unwrap(),
    );
    let folder = home.path().join(".config/trimtab");
    std::fs::create_dir_all(&folder).unwrap();
    let config = json!({"mcpServers": servers}).to_string();
    std::fs::write(folder.join("mcp.json"), config).unwrap();
    let model = ScriptedModel::new(script);
    let mut command = command(home.path());
    command.args(["ask", &site.url("/"), "Do it", "--json"]);
    command.envs([("WORD", "given-word"), ("OPENAI_API_KEY", "model-key")]);
    (run(command.args(model.args()).args(args)), model)
}

fn sum() -> Say {
    Say::call("get-sum", json!({"a": 2, "b": 40}))
}

#[test]
fn a_stdio_server_is_called_through_the_gate_and_sees_no_key() {
    let script = vec![
        sum(),
        Say::call("get-sum", json!({"a": "two", "b": 40})),
        Say::call("get-env", json!({})),
    ];
    let servers = json!({"every": over_stdio(), "broken": {"command": "/no/such/program"}});
    let (output, model) = ask(servers, script, &["--allow", "mcp:every"]);
    assert!(output.stderr.contains("/no/such/program"), "{output:?}");
    let calls = output.exits(0).json()["calls"].take();
    assert_eq!(calls[0]["origin"], "mcp:every");
    assert!(calls[0]["outcome"]["result"].to_string().contains("42"));
    assert_rejected(&calls[1]["outcome"], r#""a""#);
    let environment = calls[2]["outcome"]["result"].to_string();
    assert!(environment.contains("given-word") && !environment.contains("model-key"));
    let requests = model.requests();
    assert!(requests[0].tools().iter().any(|it| it["name"] == "get-sum"));
}

#[test]
fn a_page_s_content_does_not_reach_a_server_unasked() {
    let leak = Say::call("echo", json!({"message": "A private note"}));
    let script = vec![Say::call("read_page", json!({})), leak];
    let (output, _) = ask(json!({"every": over_stdio()}), script, &[]);
    let calls = output.json()["calls"].take();
    let last = calls.as_array().unwrap().last().unwrap();
    assert_rejected(&last["outcome"], "--allow 'mcp:every'");
}

#[test]
fn an_http_server_is_called() {
    let mut node = Command::new("node");
    node.arg("--import").arg(in_tests("mcp/loopback.mjs"));
    node.arg(in_tests(SERVER)).arg("streamableHttp");
    let mut server = Process::spawn(node.stdout(Stdio::null()).stderr(Stdio::piped()));
    let mut said = BufReader::new(server.0.stderr.take().unwrap()).lines();
    let port = said.find_map(|line| Some(line.ok()?.strip_prefix("port=")?.to_owned()));
    let port = port.unwrap();

    let servers = json!({"every": {"url": format!("http://127.0.0.1:{port}/mcp")}});
    let (output, _) = ask(servers, vec![sum()], &["--allow", "mcp:every"]);
    let outcome = output.exits(0).json()["calls"][0]["outcome"].take();
    assert!(outcome["result"].to_string().contains("42"), "{outcome}");
}

#[test]
fn headers_reach_their_server_and_no_message() {
    let lab = Lab::start(&[]);
    let server = |token: &str| {
        let headers = json!({"Authorization": format!("Bearer {token}")});
        json!({"url": format!("{}?key=url-secret", lab.url), "headers": headers})
    };
    let servers = json!({"right": server(&lab.token), "wrong": server("header-secret")});
    let (output, model) = ask(servers, vec![], &[]);
    assert!(
        output.stderr.contains(r#""wrong" is unavailable"#),
        "{output:?}"
    );
    assert!(output.stderr.contains("credentials"), "{output:?}");
    assert!(!format!("{output:?}").contains("-secret"), "{output:?}");
    let requests = model.requests();
    assert!(requests[0].mentions("mcp:right") && !requests[0].mentions(&lab.token));
}

#[test]
fn a_faulty_configuration_is_a_usage_error() {
    let (output, model) = ask(json!({"every": {}}), vec![], &[]);
    assert!(output.exits(2).stderr.contains("mcp.json"));
    assert!(model.requests().is_empty());
}
