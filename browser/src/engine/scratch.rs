//! A temporary folder that goes however the browser ends, `kill -9` included.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::Builder;

pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let mut names = Builder::new();
        names
            .prefix("trimtab-")
            .rand_bytes(16)
            .disable_cleanup(true);
        // The janitor comes first, so the folder is never without one.
        let made = names.make(|path| {
            hire_janitor(path)?;
            DirBuilder::new().mode(0o700).create(path)
        })?;
        Ok(Self(made.path().to_owned()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

/// Starts a shell that removes `folder` when its input closes, as it does when this process ends.
fn hire_janitor(folder: &Path) -> io::Result<()> {
    let script = r#"trap '' HUP INT TERM; read -r _; [ ! -d "$0" ] || exec rm -rf -- "$0""#;
    Command::new("/bin/sh")
        .args(["-c", script])
        .arg(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
        .map(std::mem::forget)
}

impl Drop for Scratch {
    /// Whatever the engine's threads write after this is the janitor's.
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}
