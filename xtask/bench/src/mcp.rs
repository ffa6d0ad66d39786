//! The peers that speak MCP on standard input and output.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::peer::{Client, Peer, Programs};
use crate::processes::{DEADLINE, Family};

pub struct Mcp {
    peer: Peer,
    family: Family,
    stream: BufReader<UnixStream>,
    last_id: u64,
}

/// The parameters of `initialize`.
pub fn hello() -> Value {
    let about = json!({"name": "bench", "version": "1"});
    json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about})
}

impl Mcp {
    pub fn trimtab(programs: &Programs) -> Result<Self> {
        let mut command = Command::new(&programs.trimtab);
        command.args(["mcp", "--headless"]);
        Self::start(Peer::Trimtab, command, TempDir::new()?)
    }

    /// Over a socket pair, which is what Node's clients give a server too.
    pub fn start(peer: Peer, mut command: Command, home: TempDir) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(DEADLINE))?;
        command
            .stdin(OwnedFd::from(theirs.try_clone()?))
            .stdout(OwnedFd::from(theirs));
        command.stderr(Stdio::null()).current_dir(home.path());
        let family = Family::start(&mut command, home)?;
        drop(command);
        let mut client = Self {
            peer,
            family,
            stream: BufReader::new(ours),
            last_id: 0,
        };
        client.request("initialize", hello())?;
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(client)
    }

    fn send(&mut self, message: Value) -> Result<()> {
        Ok(self
            .stream
            .get_mut()
            .write_all(format!("{message}\n").as_bytes())?)
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        self.send(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        )?;
        loop {
            let mut line = String::new();
            self.stream.read_line(&mut line)?;
            let mut message: Value = serde_json::from_str(&line).context("the server has gone")?;
            if message["id"] == self.last_id && message["method"].is_null() {
                ensure!(message["error"].is_null(), "{method}: {}", message["error"]);
                return Ok(message["result"].take());
            }
        }
    }

    /// Calls one of the server's own tools.
    pub fn tool(&mut self, name: &str, arguments: Value) -> Result<String> {
        let result = self.request("tools/call", json!({"name": name, "arguments": arguments}))?;
        ensure!(result["isError"] != true, "{name}: {result}");
        Ok(result["content"].to_string())
    }
}

impl Client for Mcp {
    fn family(&self) -> &Family {
        &self.family
    }

    fn open(&mut self, url: &str, _: &str) -> Result<()> {
        let (name, arguments) = match self.peer {
            Peer::ChromeDevtoolsMcp => ("navigate_page", json!({"pageId": 1, "url": url})),
            Peer::AgentBrowser => ("agent_browser_open", json!({"url": url})),
            Peer::PlaywrightMcp => ("browser_navigate", json!({"url": url})),
            _ => ("navigate", json!({"url": url})),
        };
        self.tool(name, arguments).map(drop)
    }

    fn call(&mut self, tool: &str, arguments: &Value) -> Result<String> {
        match self.peer {
            Peer::ChromeDevtoolsMcp => self.tool(
                "execute_webmcp_tool",
                json!({"pageId": 1, "toolName": tool, "input": arguments.to_string()}),
            ),
            Peer::AgentBrowser => self.tool(
                "agent_browser_webmcp_invoke",
                json!({"tool": tool, "params": arguments}),
            ),
            Peer::PlaywrightMcp => self.tool(&format!("webmcp_{tool}"), arguments.clone()),
            _ => self.tool("call_tool", json!({"name": tool, "arguments": arguments})),
        }
    }
}
