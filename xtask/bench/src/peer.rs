//! The browsers that are compared, and how each is started.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::cdp::Cdp;
use crate::mcp::Mcp;
use crate::processes::Family;

#[derive(Args)]
pub struct Programs {
    #[arg(long, hide = true, env = "TRIMTAB_BIN")]
    pub trimtab: PathBuf,
    /// Where the peers from npm and PyPI are installed
    #[arg(long, hide = true, env = "TRIMTAB_PEERS")]
    installed: PathBuf,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Peer {
    #[value(skip)]
    Trimtab,
    Chromium,
    Lightpanda,
    ChromeDevtoolsMcp,
    AgentBrowser,
    PlaywrightMcp,
}

/// A running peer.
pub trait Client {
    fn family(&self) -> &Family;
    /// Loads the page, as far as `tool` needs.
    fn open(&mut self, url: &str, tool: &str) -> Result<()>;
    /// The reply, as text.
    fn call(&mut self, tool: &str, arguments: &Value) -> Result<String>;
}

/// What turns WebMCP on in Chromium, and its background traffic off.
pub fn chromium_flags() -> Vec<&'static str> {
    let mut flags = vec![
        "--enable-features=WebMCP",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ];
    flags.extend(
        rustix::process::geteuid()
            .is_root()
            .then_some("--no-sandbox"),
    );
    flags
}

pub fn chromium() -> Result<String> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path)
        .map(|it| it.join("chromium"))
        .find(|it| it.is_file());
    Ok(found
        .context("chromium is not on PATH")?
        .display()
        .to_string())
}

impl Peer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Trimtab => "Trimtab, MCP",
            Self::Chromium => "Chromium, bare CDP",
            Self::Lightpanda => "Lightpanda, bare CDP",
            Self::ChromeDevtoolsMcp => "Chrome DevTools MCP",
            Self::AgentBrowser => "agent-browser, MCP",
            Self::PlaywrightMcp => "Playwright MCP",
        }
    }

    pub fn launch(self, programs: &Programs) -> Result<Box<dyn Client>> {
        let home = TempDir::new()?;
        let npm =
            |name: &str| Command::new(programs.installed.join("node_modules/.bin").join(name));
        let mut command;
        match self {
            Self::Trimtab => return Ok(Box::new(Mcp::trimtab(programs)?)),
            Self::Chromium => {
                command = Command::new(chromium()?);
                command
                    .args(chromium_flags())
                    .args(["--headless", "about:blank"]);
                command.arg("--remote-debugging-port=0");
                command.arg(format!("--user-data-dir={}", home.path().display()));
                return Ok(Box::new(Cdp::chromium(command, home)?));
            }
            Self::Lightpanda => {
                let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
                command = Command::new(programs.installed.join("python/lightpanda/lightpanda"));
                command.args(["serve", "--host", "127.0.0.1", "--port", &port.to_string()]);
                command.env("LIGHTPANDA_DISABLE_TELEMETRY", "true");
                return Ok(Box::new(Cdp::lightpanda(command, home, port)?));
            }
            Self::ChromeDevtoolsMcp => {
                command = npm("chrome-devtools-mcp");
                command.args(["--headless", "--isolated", "--categoryExperimentalWebmcp"]);
                command.args(["--no-usage-statistics", "--no-performance-crux"]);
                command.env("CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS", "1");
                command.args(["--executablePath", &chromium()?]);
                command.args(
                    chromium_flags()
                        .iter()
                        .map(|flag| format!("--chromeArg={flag}")),
                );
            }
            Self::AgentBrowser => {
                command = npm("agent-browser");
                command.args(["mcp", "--tools", "core,webmcp"]);
                command.env("AGENT_BROWSER_EXECUTABLE_PATH", chromium()?);
                command.env("AGENT_BROWSER_ARGS", chromium_flags().join(","));
            }
            Self::PlaywrightMcp => {
                let config = home.path().join("config.json");
                let options = json!({"browser": {"launchOptions": {"args": chromium_flags()}}});
                std::fs::write(&config, options.to_string())?;
                command = npm("playwright-mcp");
                command.args([
                    "--headless",
                    "--isolated",
                    "--executable-path",
                    &chromium()?,
                ]);
                command.arg("--config").arg(config);
            }
        }
        Ok(Box::new(Mcp::start(self, command, home)?))
    }
}
