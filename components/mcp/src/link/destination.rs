//! Finding the process that owns a client's browser, or starting one.

use std::ffi::OsString;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::process::Command;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::socket::{self, START_UP};
use crate::lines::{Reader, Writer};

/// How long a child whose link has closed gets to exit by itself.
const EXIT: Duration = Duration::from_secs(5);

/// `arguments` are those with which to start this program as the owner.
#[derive(Clone)]
pub enum Destination {
    /// The profile's owner or, with none, a new window.
    Window {
        folder: PathBuf,
        arguments: Vec<OsString>,
    },
    /// The profile's owner or, with none, a headless child.
    Headless {
        folder: PathBuf,
        arguments: Vec<OsString>,
    },
    Lab(Lab),
}

/// A throwaway child for each client.
#[derive(Clone)]
pub struct Lab {
    arguments: Vec<OsString>,
    max_clients: usize,
    places: Arc<Semaphore>,
    idle_timeout: Duration,
}

impl Lab {
    pub fn new(arguments: Vec<OsString>, max_clients: usize, idle_timeout: Duration) -> Self {
        Self {
            arguments,
            max_clients,
            places: Arc::new(Semaphore::new(max_clients)),
            idle_timeout,
        }
    }

    fn place(&self) -> Result<OwnedSemaphorePermit, String> {
        self.places.clone().try_acquire_owned().map_err(|_| {
            let most = self.max_clients;
            format!("the lab is full: {most} clients have a browser (--max-clients); try later")
        })
    }
}

/// An owner that lives as long as its link.
pub(super) struct Child {
    process: tokio::process::Child,
    _place: Option<OwnedSemaphorePermit>,
}

impl Child {
    /// Call it once the link is closed.
    pub async fn end(mut self) {
        if timeout(EXIT, self.process.wait()).await.is_err() {
            let _ = self.process.kill().await;
        }
    }
}

type Reached = ((Reader, Writer), Option<Child>);

impl Destination {
    pub(super) fn idle_timeout(&self) -> Option<Duration> {
        match self {
            Self::Lab(lab) => Some(lab.idle_timeout),
            _ => None,
        }
    }

    /// An error is a sentence for the client.
    pub(super) async fn reach(&self) -> Result<Reached, String> {
        if let Self::Window { folder, .. } | Self::Headless { folder, .. } = self
            && let Ok(streams) = socket::connect(folder).await
        {
            return Ok((streams, None));
        }
        let reached = match self {
            Self::Window { folder, arguments } => open_window(folder, arguments).await,
            Self::Headless { arguments, .. } => start_child(arguments, None),
            Self::Lab(lab) => start_child(&lab.arguments, Some(lab.place()?)),
        };
        reached.map_err(|error| format!("cannot start the browser: {error}"))
    }
}

/// In a process group of its own, so that a Ctrl-C meant for us reaches only us.
fn this_program(arguments: &[OsString]) -> io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(arguments)
        .env_remove(crate::TOKEN_VARIABLE)
        .process_group(0);
    Ok(command)
}

fn start_child(arguments: &[OsString], place: Option<OwnedSemaphorePermit>) -> io::Result<Reached> {
    let mut process = this_program(arguments)?
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let reader = process.stdout.take().expect("it is piped");
    let writer = process.stdin.take().expect("it is piped");
    let child = Child {
        process,
        _place: place,
    };
    Ok(((Box::new(reader), Box::new(writer)), Some(child)))
}

/// The window is the user's from then on: it outlives us, so it holds none of our streams.
async fn open_window(folder: &Path, arguments: &[OsString]) -> io::Result<Reached> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if !is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY") {
        return Err(io::Error::other(
            "no Trimtab window is open, and DISPLAY (or WAYLAND_DISPLAY) is not set to open one. \
             The user can start Trimtab, set DISPLAY in this server's configuration, or add \
             --headless to it",
        ));
    }
    let mut log = tempfile::tempfile()?;
    let mut window = this_program(arguments)?
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(log.try_clone()?)
        .spawn()?;
    // It exits with 0 if another window won the race for the profile, and that one will do.
    let failed = async { window.wait().await.is_ok_and(|status| !status.success()) };
    tokio::select! {
        streams = timeout(START_UP, socket::connect_when_ready(folder)) => {
            Ok((streams.map_err(|_| io::Error::other("its window does not answer"))?, None))
        }
        true = failed => {
            let mut said = String::new();
            log.rewind()?;
            log.read_to_string(&mut said)?;
            let said = trimtab_agent::text::shorten(said.trim(), 500);
            Err(io::Error::other(format!("{said} (check DISPLAY, or use --headless)")))
        }
    }
}
