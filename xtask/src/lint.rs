//! rustfmt and clippy on all our Rust, including what is compiled inside Servo's crates.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::build::{BROWSER, MODEL, Tree};
use crate::shell::{Run, cargo};
use crate::{Project, files};

/// The folders whose files belong to no crate in the checkout.
const LOOSE: [&str; 2] = ["components/script", "components/hooks"];

pub fn format(project: &Project) -> Result<()> {
    cargo(&project.root)
        .args(["fmt", "--check", "--all"])
        .run()?;
    for folder in [BROWSER.folder, MODEL.folder, "tests/fuzz"] {
        cargo(&project.root.join(folder))
            .args(["fmt", "--check"])
            .run()?;
    }
    for folder in LOOSE.map(|folder| project.root.join(folder)) {
        let mut rustfmt = Command::new("rustfmt");
        rustfmt
            .args(["--check", "--edition", "2024"])
            .current_dir(&folder);
        let sources = files::read(&folder)?.into_keys();
        rustfmt
            .args(sources.filter(|file| file.extension() == Some("rs".as_ref())))
            .run()?;
    }
    Ok(())
}

/// `cargo clippy` lints only a workspace's members. So clippy stands in for the compiler, and what
/// it says of Servo's own files is dropped.
pub fn browser(tree: &Tree) -> Result<()> {
    let mut check = tree.cargo(BROWSER);
    check.args([
        "check",
        "--release",
        "--keep-going",
        "--message-format=json",
    ]);
    check.env("RUSTC_WRAPPER", "clippy-driver");
    check.env("CLIPPY_ARGS", "--cap-lints=warn");
    let output = check.stderr(std::process::Stdio::inherit()).output()?;
    let mut faults = 0;
    for line in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
        let message = &line?["message"];
        let mut files = message["spans"].as_array().into_iter().flatten();
        let in_ours = files.any(|span| span["file_name"].as_str().is_some_and(is_ours));
        if in_ours || message["level"] == "error" {
            eprint!("{}", message["rendered"].as_str().unwrap_or_default());
            faults += 1;
        }
    }
    ensure!(
        output.status.success() && faults == 0,
        "clippy found {faults} faults"
    );
    Ok(())
}

/// The compiler names the browser's and the engine's files relative to `browser/`.
fn is_ours(file: &str) -> bool {
    match file.strip_prefix("engine/") {
        Some(file) => file.contains("/dom/webmcp/") || file.contains("/trimtab"),
        None => file.starts_with("src/"),
    }
}
