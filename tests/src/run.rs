//! Running the real binary.

use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use serde_json::Value;
use wait_timeout::ChildExt;

/// How long any child process may take. Generous: it catches hangs, and measures nothing.
pub const DEADLINE: Duration = Duration::from_secs(120);

/// The binary with no display, no keys, and `home` for its home folder.
pub fn command(home: &Path) -> Command {
    let binary = std::env::var_os("TRIMTAB_BIN").expect("TRIMTAB_BIN is set by `cargo xtask test`");
    let mut command = Command::new(binary);
    command
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| name == "PATH"))
        .env("HOME", home)
        .env("TMPDIR", home)
        .stdin(Stdio::null());
    command
}

/// Runs `trimtab ARGS` to its end, in a home folder of its own.
pub fn trimtab(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Output {
    let home = tempfile::tempdir().unwrap();
    run(command(home.path()).args(args))
}

/// Runs a command to its end.
pub fn run(command: &mut Command) -> Output {
    Process::spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped())).finish()
}

/// A child process, killed when dropped.
pub struct Process(pub Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        Self(
            command
                .spawn()
                .unwrap_or_else(|error| panic!("{command:?}: {error}")),
        )
    }

    /// Waits for the end, collecting whichever outputs are still piped.
    pub fn finish(mut self) -> Output {
        let stdout = collect(self.0.stdout.take());
        let stderr = collect(self.0.stderr.take());
        let status = self.0.wait_timeout(DEADLINE).unwrap();
        drop(self);
        let output = Output {
            code: status.and_then(|status| status.code()),
            stdout: stdout.join().unwrap(),
            stderr: stderr.join().unwrap(),
        };
        assert!(
            status.is_some(),
            "still running after {DEADLINE:?}: {output:?}"
        );
        output
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn collect(pipe: Option<impl Read + Send + 'static>) -> thread::JoinHandle<String> {
    thread::spawn(move || {
        let mut text = String::new();
        if let Some(mut pipe) = pipe {
            pipe.read_to_string(&mut text).unwrap();
        }
        text
    })
}

#[derive(Debug)]
pub struct Output {
    /// `None` if a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:?}");
        self
    }

    /// Standard output, which must be one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("{error}: {self:?}"),
        }
    }
}
