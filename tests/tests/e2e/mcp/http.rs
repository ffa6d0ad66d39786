use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use serde_json::{Value, json};
use tempfile::TempDir;
use trimtab_tests::{Mcp, Process, STATELESS, command, eventually, trimtab};

use super::{DEADLINE, Shop, assert_rejected, descendants, is_alive};

/// `trimtab mcp --headless --http`
pub struct Lab {
    pub url: String,
    pub token: String,
    port: u16,
    process: Process,
    _home: TempDir,
}

struct Response {
    status: u16,
    session: Option<String>,
    /// The last JSON-RPC message, if any.
    message: Value,
}

impl Lab {
    pub fn start(args: &[&str]) -> Self {
        Self::listening("0", args)
    }

    fn listening(address: &str, args: &[&str]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut command = command(home.path());
        command.args(["mcp", "--headless", "--json", "--http", address]);
        let mut process = Process::spawn(command.args(args).stdout(Stdio::piped()));
        let mut lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
        let said: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        let url = said["url"].as_str().unwrap();
        let port = url.trim_end_matches("/mcp").rsplit(':').next().unwrap();
        Self {
            url: url.into(),
            token: said["token"].as_str().unwrap_or_default().into(),
            port: port.parse().unwrap(),
            process,
            _home: home,
        }
    }

    /// A header in `headers` replaces the usual one; an empty value leaves it out.
    fn begin(&self, request: &str, headers: &[(&str, &str)], body: &Value) -> TcpStream {
        let body = body.to_string();
        let usual = [
            ("Host", &*format!("127.0.0.1:{}", self.port)),
            ("Authorization", &format!("Bearer {}", self.token)),
            ("Accept", "application/json, text/event-stream"),
            ("Content-Type", "application/json"),
            ("Content-Length", &body.len().to_string()),
        ];
        let headers: std::collections::HashMap<_, _> =
            usual.iter().chain(headers).copied().collect();
        let headers = headers.iter().filter(|(_, value)| !value.is_empty());
        let headers: String = headers
            .map(|(name, it)| format!("{name}: {it}\r\n"))
            .collect();
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        // HTTP/1.0 has no chunks: the body ends with the connection.
        let request = format!("{request} HTTP/1.0\r\n{headers}\r\n{body}");
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    fn send(&self, request: &str, headers: &[(&str, &str)], body: &Value) -> Response {
        Self::response(self.begin(request, headers, body))
    }

    fn response(mut stream: TcpStream) -> Response {
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        let session = text
            .lines()
            .find_map(|it| it.strip_prefix("mcp-session-id: "));
        let message = |line: &str| serde_json::from_str(line.trim_start_matches("data:")).ok();
        Response {
            status: text[9..12].parse().unwrap(),
            session: session.map(Into::into),
            message: text.lines().rev().find_map(message).unwrap_or_default(),
        }
    }

    fn initialize(&self, headers: &[(&str, &str)]) -> Response {
        let params = json!({
            "protocolVersion": "2025-11-25", "capabilities": {},
            "clientInfo": {"name": "tests", "version": "1"},
        });
        self.send("POST /mcp", headers, &request("initialize", params))
    }

    fn session(&self) -> Client<'_> {
        Client::Session(self, self.initialize(&[]).session.unwrap())
    }

    pub fn named(&self, name: &str) -> Client<'_> {
        Client::Stateless(self, format!("/mcp/{name}"))
    }
}

fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

pub enum Client<'a> {
    Session(&'a Lab, String),
    Stateless(&'a Lab, String),
}

impl Client<'_> {
    fn begin(&self, name: &str, arguments: Value) -> TcpStream {
        let mut call = request("tools/call", json!({"name": name, "arguments": arguments}));
        match self {
            Self::Session(lab, id) => lab.begin("POST /mcp", &[("Mcp-Session-Id", id)], &call),
            Self::Stateless(lab, path) => {
                call["params"]["_meta"] = Mcp::stateless_meta(json!({}));
                let headers = [
                    ("MCP-Protocol-Version", STATELESS),
                    ("Mcp-Method", "tools/call"),
                    ("Mcp-Name", name),
                ];
                lab.begin(&format!("POST {path}"), &headers, &call)
            }
        }
    }

    fn send(&self, name: &str, arguments: Value) -> Value {
        Lab::response(self.begin(name, arguments)).message
    }

    #[track_caller]
    fn tool(&self, name: &str, arguments: Value) -> Value {
        let mut response = self.send(name, arguments);
        assert!(response["result"].is_object(), "{response}");
        response["result"].take()
    }

    #[track_caller]
    pub fn navigate(&self, url: &str) {
        let mut result = self.tool("navigate", json!({"url": url}));
        while result["structuredContent"]["status"] == "running" {
            result = self.tool(
                "call_result",
                json!({"id": result["structuredContent"]["id"]}),
            );
        }
        assert_eq!(result["isError"], false, "{result}");
    }

    #[track_caller]
    fn call(&self, name: &str, arguments: Value) -> Value {
        let arguments = json!({"name": name, "arguments": arguments});
        self.tool("call_tool", arguments)["structuredContent"].take()
    }

    fn leave(self) {
        if let Self::Session(lab, id) = self {
            lab.send("DELETE /mcp", &[("Mcp-Session-Id", &id)], &Value::Null);
        }
    }
}

#[test]
fn a_request_needs_the_token_our_host_and_no_foreign_origin() {
    let lab = Lab::start(&["--allow-host", "Lab.example"]);
    assert!(lab.url.starts_with("http://127.0.0.1:"));
    let own = format!("http://127.0.0.1:{}", lab.port);
    let cases = [
        ("Authorization", "", 401),
        ("Authorization", "Bearer wrong", 401),
        ("Authorization", &lab.token, 401),
        ("Authorization", &format!("bearer {}", lab.token), 200),
        ("Host", "", 403),
        ("Host", "rebound.example", 403),
        ("Host", "localhost.rebound.example", 403),
        ("Host", "LOCALHOST:1", 200),
        ("Host", "[::1]:1", 200),
        ("Host", "lab.example:443", 200),
        ("Origin", "https://page.example", 403),
        ("Origin", "http://127.0.0.1:1", 403),
        ("Origin", "null", 403),
        ("Origin", &own, 200),
    ];
    for (name, value, status) in cases {
        let response = lab.initialize(&[(name, value)]);
        assert_eq!(response.status, status, "{name}: {value}");
    }
}

#[test]
fn a_given_token_is_used_and_never_printed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{FEFF}s3cret \r\n").unwrap();
    let lab = Lab::start(&["--token-file", file.path().to_str().unwrap()]);
    assert_eq!(lab.token, "");
    assert_eq!(lab.initialize(&[]).status, 401);
    let given = [("Authorization", "Bearer s3cret")];
    assert_eq!(lab.initialize(&given).status, 200);
}

#[test]
fn what_cannot_be_served_is_refused_at_once() {
    let lab = Lab::start(&[]);
    let taken = trimtab(["mcp", "--headless", "--http", &lab.port.to_string()]);
    assert!(taken.exits(6).stderr.contains("cannot listen"));
    trimtab(["mcp", "--headless", "--http", "0", "--profile", "p"]).exits(2);
    trimtab(["mcp", "--headless", "--http", "0", "--cookies", "missing"]).exits(2);
    trimtab(["mcp", "--http", "0.0.0.0:0"]).exits(2);
}

#[test]
fn lab_clients_share_no_cookies_storage_or_tabs() {
    let (shop, lab) = (Shop::new(), Lab::start(&[]));
    let clients = [lab.session(), lab.session(), lab.named("a"), lab.named("b")];
    for (n, client) in clients.iter().enumerate() {
        client.navigate(&shop.site.url(&format!("/?client-{n}")));
        assert_eq!(client.call("recall", json!({}))["result"], json!(["", ""]));
        client.call("remember", json!({"value": n}));
    }
    for (n, client) in clients.iter().enumerate() {
        let expected = json!([format!("value={n}"), n.to_string()]);
        assert_eq!(client.call("recall", json!({}))["result"], expected);
        let tabs = client.tool("tabs", json!({})).to_string();
        assert_eq!(tabs.matches("client-").count(), 1, "{tabs}");
        assert!(tabs.contains(&format!("client-{n}")), "{tabs}");
    }
    // With no session and no name, two clients would look the same.
    let anonymous = Client::Stateless(&lab, "/mcp".into()).send("tabs", json!({}));
    let error = anonymous["error"].to_string();
    assert!(error.contains("/mcp/NAME"), "{anonymous}");
}

#[test]
fn twenty_clients_at_once_all_get_right_answers() {
    let (shop, lab) = (Shop::new(), Lab::start(&[]));
    let (url, lab) = (&shop.url(), &lab);
    std::thread::scope(|scope| {
        for n in 0..20 {
            scope.spawn(move || {
                let client = match n % 2 {
                    0 => lab.session(),
                    _ => lab.named(&n.to_string()),
                };
                client.navigate(url);
                for round in 0..10 {
                    let value = format!("{n}-{round}");
                    client.call("remember", json!({"value": value}));
                    let expected = json!([format!("value={value}"), value]);
                    assert_eq!(client.call("recall", json!({}))["result"], expected);
                }
            });
        }
    });
}

#[test]
fn cancelling_aborts_the_tool_in_the_client_s_browser() {
    let (shop, lab) = (Shop::new(), Lab::start(&[]));
    for client in [lab.session(), lab.named("a")] {
        client.navigate(&shop.url());
        let call = client.begin("call_tool", json!({"name": "hang"}));
        shop.hears("started");
        match &client {
            Client::Session(_, id) => {
                let (method, params) = ("notifications/cancelled", json!({"requestId": 1}));
                let cancel = json!({"jsonrpc": "2.0", "method": method, "params": params});
                lab.send("POST /mcp", &[("Mcp-Session-Id", id)], &cancel);
            }
            // With no session, hanging up is the way to cancel.
            Client::Stateless(..) => drop(call),
        }
        shop.hears("aborted");
        assert_eq!(client.call("echo", json!({}))["status"], "completed");
    }
}

#[test]
fn mirror_says_when_the_tools_change() {
    let (shop, lab) = (Shop::new(), Lab::start(&["--mirror"]));
    for client in [lab.session(), lab.named("a")] {
        let stream = match &client {
            Client::Session(_, id) => {
                let session = [("Mcp-Session-Id", &**id)];
                let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
                lab.send("POST /mcp", &session, &ready);
                lab.begin("GET /mcp", &session, &Value::Null)
            }
            Client::Stateless(_, path) => {
                let (method, meta) = ("subscriptions/listen", Mcp::stateless_meta(json!({})));
                let params = json!({"notifications": {"toolsListChanged": true}, "_meta": meta});
                let headers = [("MCP-Protocol-Version", STATELESS), ("Mcp-Method", method)];
                lab.begin(&format!("POST {path}"), &headers, &request(method, params))
            }
        };
        let mut lines = BufReader::new(stream).lines().map(Result::unwrap);
        assert!(lines.next().unwrap().contains("200"));
        client.navigate(&shop.url());
        // Keep-alives would otherwise hold the deadline off for good.
        let mut lines = lines.take(30);
        assert!(lines.any(|line| line.contains("notifications/tools/list_changed")));
    }
}

#[test]
fn a_full_lab_refuses_until_a_client_leaves() {
    let (shop, lab) = (Shop::new(), Lab::start(&["--max-clients", "1"]));
    let (first, second) = (lab.session(), lab.session());
    first.navigate(&shop.url());
    let navigate = || second.tool("navigate", json!({"url": shop.url()}));
    assert_rejected(&navigate()["structuredContent"], "--max-clients");
    first.leave();
    eventually("a place is free", || navigate()["isError"] == false);
}

#[test]
fn an_idle_browser_is_closed_and_its_client_told() {
    let (shop, lab) = (Shop::new(), Lab::start(&["--idle-timeout", "0.5"]));
    let client = lab.session();
    client.navigate(&shop.url());
    eventually("the idle browser ends", || {
        descendants(lab.process.0.id()).is_empty()
    });
    assert_rejected(&client.call("echo", json!({})), "--idle-timeout");
    client.navigate(&shop.url());
}

#[test]
fn a_browser_that_dies_costs_one_call() {
    let (shop, lab) = (Shop::new(), Lab::start(&[]));
    let client = lab.named("a");
    client.navigate(&shop.url());
    let browser = descendants(lab.process.0.id())[0];
    std::thread::scope(|scope| {
        let call = scope.spawn(|| client.call("hang", json!({})));
        shop.hears("started");
        super::kill(browser);
        assert_eq!(call.join().unwrap()["status"], "unknown");
    });
    client.navigate(&shop.url());
    assert_eq!(client.call("echo", json!({}))["status"], "completed");
}

#[test]
fn a_killed_lab_leaves_no_browser() {
    let (shop, lab) = (Shop::new(), Lab::start(&[]));
    lab.session().navigate(&shop.url());
    let browsers = descendants(lab.process.0.id());
    assert!(!browsers.is_empty());
    drop(lab);
    eventually("the browsers end", || {
        !browsers.iter().copied().any(is_alive)
    });
}

#[test]
fn beyond_loopback_clients_cannot_reach_loopback() {
    let (shop, lab) = (Shop::new(), Lab::listening("0.0.0.0:0", &[]));
    for url in [shop.url(), shop.site.cross_site_url("/")] {
        let result = lab.session().tool("navigate", json!({"url": url}));
        assert_eq!(result["isError"], true, "{result}");
        assert!(result.to_string().contains("private"), "{result}");
    }
}
