//! Installing the benchmark's peers, and running it.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::shell::{Run, cargo};
use crate::{Project, build, system};

const FROM_NPM: [&str; 3] = [
    "@playwright/mcp@0.0.88",
    "agent-browser@0.41.2",
    "chrome-devtools-mcp@1.13.0",
];
const FROM_PYPI: &str = "lightpanda==1.0.2";

pub fn bench(project: &Project, arguments: &[OsString]) -> Result<()> {
    let browser = build::build(project)?;
    command(project, &browser)?.args(arguments).run()
}

/// The benchmark of `browser`, with its peers installed.
pub fn command(project: &Project, browser: &Path) -> Result<Command> {
    system::ensure(&["chromium", "npm", "python3-pip", "xdotool", "xvfb"])?;
    let peers = project.cache.join("peers");
    let npm = [
        "install",
        "--silent",
        "--ignore-scripts",
        "--no-audit",
        "--prefix",
    ];
    Command::new("npm")
        .args(npm)
        .arg(&peers)
        .args(FROM_NPM)
        .run()?;
    let pip = [
        "-m",
        "pip",
        "install",
        "--quiet",
        "--upgrade",
        FROM_PYPI,
        "--target",
    ];
    Command::new("python3")
        .args(pip)
        .arg(peers.join("python"))
        .run()?;
    // Optimised, because the client's own time is part of every figure.
    let mut command = cargo(&project.root);
    command
        .args([
            "run",
            "--quiet",
            "--release",
            "--package",
            "trimtab-bench",
            "--",
        ])
        .env("TRIMTAB_BIN", browser)
        .env("TRIMTAB_PEERS", peers);
    Ok(command)
}
