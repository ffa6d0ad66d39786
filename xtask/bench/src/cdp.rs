//! The peers that speak the Chrome DevTools Protocol, driven with the fewest messages that work.

use std::net::TcpStream;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use tungstenite::WebSocket;

use crate::peer::Client;
use crate::processes::{DEADLINE, Family, poll};

pub struct Cdp {
    family: Family,
    socket: WebSocket<TcpStream>,
    session: Value,
    frame: Value,
    last_id: u64,
    /// Events that came while an answer was awaited.
    events: Vec<Value>,
}

impl Cdp {
    pub fn chromium(command: Command, home: TempDir) -> Result<Self> {
        let file = home.path().join("DevToolsActivePort");
        let family = start(command, home)?;
        let (port, path) = poll("Chromium's port", || {
            let text = std::fs::read_to_string(&file).ok()?;
            let (port, path) = text.split_once('\n')?;
            Some((port.parse().ok()?, path.to_owned()))
        })?;
        let mut client = Self::connect(family, port, &path)?;
        // Its first tab is there already, which is quicker than opening another.
        let tab = poll("Chromium's tab", || {
            let all = client.request("Target.getTargets", json!({})).ok()?;
            let tab = all["targetInfos"]
                .as_array()?
                .iter()
                .find(|it| it["type"] == "page")?;
            Some(tab["targetId"].clone())
        })?;
        client.attach(tab)
    }

    pub fn lightpanda(command: Command, home: TempDir, port: u16) -> Result<Self> {
        let mut client = Self::connect(start(command, home)?, port, "/")?;
        let mut tab = client.request("Target.createTarget", json!({"url": "about:blank"}))?;
        client.attach(tab["targetId"].take())
    }

    fn connect(family: Family, port: u16, path: &str) -> Result<Self> {
        let stream = poll("the port to open", || {
            TcpStream::connect(("127.0.0.1", port)).ok()
        })?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(DEADLINE))?;
        let (socket, _) = tungstenite::client(format!("ws://127.0.0.1:{port}{path}"), stream)?;
        let (session, frame, events) = Default::default();
        Ok(Self {
            family,
            socket,
            session,
            frame,
            last_id: 0,
            events,
        })
    }

    fn attach(mut self, tab: Value) -> Result<Self> {
        let mut attached = self.request(
            "Target.attachToTarget",
            json!({"targetId": tab, "flatten": true}),
        )?;
        self.session = attached["sessionId"].take();
        self.request("WebMCP.enable", json!({}))?;
        Ok(self)
    }

    fn read(&mut self) -> Result<Value> {
        Ok(serde_json::from_slice(&self.socket.read()?.into_data())?)
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        let mut message = json!({"id": self.last_id, "method": method, "params": params});
        if !self.session.is_null() {
            message["sessionId"] = self.session.clone();
        }
        self.socket.send(message.to_string().into())?;
        loop {
            let mut message = self.read()?;
            if message["id"] == self.last_id {
                ensure!(message["error"].is_null(), "{method}: {}", message["error"]);
                return Ok(message["result"].take());
            }
            self.events.push(message);
        }
    }

    fn event(&mut self, method: &str, wanted: impl Fn(&Value) -> bool) -> Result<Value> {
        loop {
            let mut event = match self.events.pop() {
                Some(event) => event,
                None => self
                    .read()
                    .with_context(|| format!("waiting for {method}"))?,
            };
            if event["method"] == method && wanted(&event["params"]) {
                self.events.clear();
                return Ok(event["params"].take());
            }
        }
    }
}

fn start(mut command: Command, home: TempDir) -> Result<Family> {
    Family::start(command.stdout(Stdio::null()).stderr(Stdio::null()), home)
}

impl Client for Cdp {
    fn family(&self) -> &Family {
        &self.family
    }

    /// Waits for the tool, and not for the page to load.
    fn open(&mut self, url: &str, tool: &str) -> Result<()> {
        self.events.clear();
        self.frame = self.request("Page.navigate", json!({"url": url}))?["frameId"].take();
        let has_tool = |added: &Value| {
            (added["tools"].as_array().into_iter().flatten()).any(|it| it["name"] == tool)
        };
        self.event("WebMCP.toolsAdded", has_tool).map(drop)
    }

    fn call(&mut self, tool: &str, arguments: &Value) -> Result<String> {
        let call = json!({"frameId": self.frame, "toolName": tool, "input": arguments});
        let id = self.request("WebMCP.invokeTool", call)?["invocationId"].take();
        let response = self.event("WebMCP.toolResponded", |it| it["invocationId"] == id)?;
        // Chromium drops a call to a form that the page's script is still setting up.
        if response["status"] == "Canceled" {
            return self.call(tool, arguments);
        }
        ensure!(response["status"] == "Completed", "{tool}: {response}");
        Ok(response["output"].to_string())
    }
}
