//! A small MCP client over stdio, which sees every message as JSON.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::run::DEADLINE;
use crate::{Output, Process, command};

/// The protocol version with no handshake, whose requests describe their client.
pub const STATELESS: &str = "2026-07-28";

pub struct Mcp {
    pub process: Process,
    lines: Receiver<String>,
    /// What has arrived while something else was awaited.
    unread: VecDeque<Value>,
    last_id: u64,
    meta: Value,
    _home: Option<TempDir>,
}

impl Mcp {
    /// `trimtab mcp --headless ARGS`, in a home folder of its own, ready for calls.
    pub fn headless(args: &[&str]) -> Self {
        Self::unopened(args).open("2025-11-25", json!({}))
    }

    /// The same, before any handshake.
    pub fn unopened(args: &[&str]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut mcp = Self::spawn(command(home.path()).args(["mcp", "--headless"]).args(args));
        mcp._home = Some(home);
        mcp
    }

    /// Any stdio server, ready for calls.
    pub fn start(command: &mut Command) -> Self {
        Self::spawn(command).open("2025-11-25", json!({}))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut process = Process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let output = BufReader::new(process.0.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            output
                .lines()
                .try_for_each(|line| sender.send(line.unwrap()))
        });
        Self {
            process,
            lines,
            unread: VecDeque::new(),
            last_id: 0,
            meta: json!({}),
            _home: None,
        }
    }

    /// Starts to speak a protocol version, as a client named `tests`.
    pub fn open(mut self, version: &str, capabilities: Value) -> Self {
        if version == STATELESS {
            self.meta = Self::stateless_meta(capabilities);
            let found = self.request("server/discover", json!({}));
            assert!(found["result"].to_string().contains(version), "{found}");
        } else {
            let params = json!({
                "protocolVersion": version,
                "capabilities": capabilities,
                "clientInfo": {"name": "tests", "version": "1"},
            });
            let opened = self.request("initialize", params);
            assert_eq!(opened["result"]["protocolVersion"], version, "{opened}");
            self.notify("notifications/initialized", json!({}));
        }
        self
    }

    /// The `_meta` of every [`STATELESS`] request.
    pub fn stateless_meta(capabilities: Value) -> Value {
        json!({
            "io.modelcontextprotocol/protocolVersion": STATELESS,
            "io.modelcontextprotocol/clientCapabilities": capabilities,
            "io.modelcontextprotocol/clientInfo": {"name": "tests", "version": "1"},
        })
    }

    /// Runs an agent tool, and returns MCP's result: `content`, `structuredContent`, `isError`.
    #[track_caller]
    pub fn tool(&mut self, name: &str, arguments: Value) -> Value {
        let id = self.begin(name, arguments);
        self.result(id)
    }

    /// Runs an agent tool that must succeed, and returns its text.
    #[track_caller]
    pub fn text(&mut self, name: &str, arguments: Value) -> String {
        let result = self.tool(name, arguments);
        assert_eq!(result["isError"], false, "{result}");
        result["content"][0]["text"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn navigate(&mut self, url: &str) -> String {
        self.text("navigate", json!({ "url": url }))
    }

    /// Calls a page's tool, and returns the outcome.
    #[track_caller]
    pub fn call(&mut self, name: &str, arguments: Value) -> Value {
        let arguments = json!({ "name": name, "arguments": arguments });
        self.tool("call_tool", arguments)["structuredContent"].take()
    }

    /// Starts an agent tool, and returns the request's id.
    pub fn begin(&mut self, name: &str, arguments: Value) -> u64 {
        let params = json!({ "name": name, "arguments": arguments });
        self.send("tools/call", params)
    }

    /// Waits for a request's result.
    #[track_caller]
    pub fn result(&mut self, id: u64) -> Value {
        let mut response = self.response(id);
        assert!(response["result"].is_object(), "{response}");
        response["result"].take()
    }

    /// Sends a request and returns the whole response.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.response(id)
    }

    /// Sends a request and returns its id.
    pub fn send(&mut self, method: &str, mut params: Value) -> u64 {
        for (name, value) in self.meta.as_object().unwrap() {
            params["_meta"][name] = value.clone();
        }
        self.last_id += 1;
        let id = self.last_id;
        self.write(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        id
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Sends one line.
    pub fn write(&mut self, line: impl std::fmt::Display) {
        let input = self.process.0.stdin.as_mut().unwrap();
        input.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        self.receive(|message| message["id"] == id && message["method"].is_null())
    }

    /// Waits for a notification, or for a request of the server's.
    #[track_caller]
    pub fn expect(&mut self, method: &str) -> Value {
        self.receive(|message| message["method"] == method)
    }

    /// Closes the client's end and waits for the server to exit. Returns also the messages that
    /// nothing has read.
    pub fn finish(mut self) -> (Output, Vec<Value>) {
        self.process.0.stdin = None;
        let output = self.process.finish();
        self.unread.extend(self.lines.iter().map(|it| parse(&it)));
        (output, self.unread.into())
    }

    #[track_caller]
    fn receive(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(index) = self.unread.iter().position(&wanted) {
            return self.unread.remove(index).unwrap();
        }
        loop {
            match self.lines.recv_timeout(DEADLINE).map(|line| parse(&line)) {
                Ok(message) if wanted(&message) => return message,
                Ok(message) => self.unread.push_back(message),
                Err(error) => panic!("{error}; unread: {:?}", self.unread),
            }
        }
    }
}

fn parse(line: &str) -> Value {
    let message: Value = serde_json::from_str(line).unwrap_or_default();
    assert_eq!(message["jsonrpc"], "2.0", "not JSON-RPC: {line}");
    message
}
