//! A temporary folder that goes however the browser ends, `kill -9` included.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::Builder;

pub struct Scratch {
    path: PathBuf,
    /// A shell that removes the folder when its input closes, as it does when this process dies.
    janitor: Child,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let folder = (Builder::new().prefix("trimtab-"))
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir()?;
        let janitor = Command::new("/bin/sh")
            .args([
                "-c",
                r#"trap '' HUP INT TERM; read -r _; exec rm -rf -- "$0""#,
            ])
            .arg(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let path = folder.keep();
        Ok(Self { path, janitor })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.janitor.wait();
    }
}
