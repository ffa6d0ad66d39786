//! Trimtab over MCP's streamable HTTP.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use ureq::Agent;

use crate::mcp;
use crate::peer::Programs;
use crate::processes::{DEADLINE, Family};

pub struct Http {
    _family: Family,
    agent: Agent,
    url: String,
    headers: Vec<(&'static str, String)>,
}

impl Http {
    pub fn start(programs: &Programs) -> Result<Self> {
        let mut command = Command::new(&programs.trimtab);
        command.args(["mcp", "--headless", "--http", "0", "--json"]);
        command.stdout(Stdio::piped()).stderr(Stdio::null());
        let mut family = Family::start(&mut command, TempDir::new()?)?;
        let output = family.child.stdout.take().context("no output")?;
        let line = BufReader::new(output).lines().next();
        let about: Value = serde_json::from_str(&line.context("the server has gone")??)?;
        let text = |key: &str| about[key].as_str().unwrap_or_default().to_owned();
        let config = Agent::config_builder().proxy(None);
        let mut client = Self {
            _family: family,
            agent: config.timeout_global(Some(DEADLINE)).build().into(),
            url: text("url"),
            headers: vec![
                ("Authorization", format!("Bearer {}", text("token"))),
                ("Accept", "application/json, text/event-stream".into()),
                ("Content-Type", "application/json".into()),
            ],
        };
        client.post(json!({"id": 0, "method": "initialize", "params": mcp::hello()}))?;
        client.post(json!({"method": "notifications/initialized"}))?;
        Ok(client)
    }

    fn post(&mut self, mut message: Value) -> Result<String> {
        message["jsonrpc"] = "2.0".into();
        let request = (self.headers.iter()).fold(self.agent.post(&self.url), |request, header| {
            request.header(header.0, &header.1)
        });
        let mut response = request.send(message.to_string())?;
        if message["method"] == "initialize" {
            let session = response.headers().get("Mcp-Session-Id");
            let session = session.context("no session")?.to_str()?;
            self.headers.push(("Mcp-Session-Id", session.into()));
        }
        Ok(response.body_mut().read_to_string()?)
    }

    /// Calls one of the server's own tools, whose reply must hold `expected`.
    pub fn tool(&mut self, name: &str, arguments: Value, expected: &str) -> Result<()> {
        let params = json!({"name": name, "arguments": arguments});
        let reply = self.post(json!({"id": 1, "method": "tools/call", "params": params}))?;
        ensure!(reply.contains(expected), "{name}: {reply}");
        Ok(())
    }
}
