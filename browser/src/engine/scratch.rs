//! A temporary folder that goes however the browser ends, `kill -9` included.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Context;
use tempfile::Builder;

/// Content processes are reached through a socket under the temporary folder, so that must take
/// files, and leave room in the 107 bytes of a socket's address.
pub fn prepare_temporary_folder() -> anyhow::Result<()> {
    const LONGEST: usize = 85;
    if std::env::temp_dir().as_os_str().len() > LONGEST {
        let _ = tempfile::env::override_temp_dir(Path::new("/tmp"));
    }
    let folder = tempfile::env::temp_dir();
    let advice = || {
        format!(
            "cannot write in {}; set TMPDIR to another folder",
            folder.display()
        )
    };
    tempfile::tempfile().map(drop).with_context(advice)
}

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
