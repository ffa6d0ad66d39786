//! Saving downloads, and the list of them that the window shows.

use std::collections::VecDeque;
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{Stream, TryStreamExt};
use parking_lot::Mutex;
use tempfile::TempPath;
use tokio::io::AsyncWriteExt;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::file_name::{Offer, numbered};

/// A page can start a download without a click, so it could otherwise bury the folder.
const MAX_PER_MINUTE: usize = 20;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct DownloadId(u64);

#[derive(Clone, Debug, PartialEq)]
pub struct Download {
    pub id: DownloadId,
    pub url: Url,
    pub name: String,
    pub received: u64,
    pub total: Option<u64>,
    pub state: State,
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Running,
    Done(PathBuf),
    Failed(String),
    Cancelled,
}

/// A handle to the downloads of one run of the browser. Clones share them.
#[derive(Clone)]
pub struct Downloads(Arc<Shared>);

struct Shared {
    /// `None` for the user's, which is looked up when it is needed.
    folder: Option<PathBuf>,
    on_change: Box<dyn Fn() + Send + Sync>,
    list: Mutex<List>,
}

#[derive(Default)]
struct List {
    entries: Vec<(Download, CancellationToken)>,
    last_id: u64,
    /// When the downloads of the last minute began.
    starts: VecDeque<Instant>,
}

impl Downloads {
    /// Saves to the user's downloads folder. `on_change` is called from any thread.
    pub fn new(on_change: impl Fn() + Send + Sync + 'static) -> Self {
        Self::with_folder(None, on_change)
    }

    fn with_folder(folder: Option<PathBuf>, on_change: impl Fn() + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared {
            folder,
            on_change: Box::new(on_change),
            list: Mutex::default(),
        }))
    }

    /// Oldest first.
    pub fn list(&self) -> Vec<Download> {
        let list = self.0.list.lock();
        list.entries.iter().map(|entry| entry.0.clone()).collect()
    }

    /// Stops a download, and deletes what had arrived of it.
    pub fn cancel(&self, id: DownloadId) {
        let list = self.0.list.lock();
        if let Some((_, cancel)) = list.entries.iter().find(|entry| entry.0.id == id) {
            cancel.cancel();
        }
    }

    /// Forgets the downloads that have ended. Their files stay.
    pub fn clear_finished(&self) {
        let running = |entry: &(Download, _)| entry.0.state == State::Running;
        self.0.list.lock().entries.retain(running);
        (self.0.on_change)();
    }

    /// Streams `body` to a new file, which takes its real name only once it is whole.
    pub async fn save(self, offer: Offer, body: impl Stream<Item = io::Result<impl AsRef<[u8]>>>) {
        let name = offer.file_name();
        let started = self.0.list.lock().start(offer, &name);
        (self.0.on_change)();
        let Some((id, cancel)) = started else { return };
        let state = match cancel
            .run_until_cancelled(self.write(id, &name, body))
            .await
        {
            Some(Ok(path)) => State::Done(path),
            Some(Err(error)) => State::Failed(error.to_string()),
            None => State::Cancelled,
        };
        self.update(id, |download| {
            if let State::Done(path) = &state {
                download.name = path.file_name().unwrap_or_default().display().to_string();
            }
            download.state = state;
        });
    }

    async fn write(
        &self,
        id: DownloadId,
        name: &str,
        body: impl Stream<Item = io::Result<impl AsRef<[u8]>>>,
    ) -> io::Result<PathBuf> {
        let folder = self.folder()?;
        let (file, partial) = create_partial(&folder, name).map_err(|error| {
            io::Error::other(format!("cannot write to {}: {error}", folder.display()))
        })?;
        let mut file = tokio::fs::File::from_std(file);
        let mut body = pin!(body);
        let (mut received, mut reported) = (0, Instant::now());
        while let Some(chunk) = body.try_next().await.map_err(interrupted)? {
            file.write_all(chunk.as_ref()).await?;
            let first = received == 0;
            received += chunk.as_ref().len() as u64;
            if first || reported.elapsed() >= PROGRESS_INTERVAL {
                reported = Instant::now();
                self.update(id, |download| download.received = received);
            }
        }
        file.flush().await?;
        self.update(id, |download| download.received = received);
        keep(partial, &folder, name)
    }

    fn folder(&self) -> io::Result<PathBuf> {
        (self.0.folder.clone())
            .or_else(dirs::download_dir)
            .or_else(|| Some(dirs::home_dir()?.join("Downloads")))
            .ok_or_else(|| io::Error::other("there is no downloads folder; set HOME"))
    }

    fn update(&self, id: DownloadId, change: impl FnOnce(&mut Download)) {
        if let Some(entry) = (self.0.list.lock().entries.iter_mut()).find(|e| e.0.id == id) {
            change(&mut entry.0);
        }
        (self.0.on_change)();
    }
}

impl List {
    /// Lists a download, and returns `None` if it is past the limit.
    fn start(&mut self, offer: Offer, name: &str) -> Option<(DownloadId, CancellationToken)> {
        self.starts.retain(|start| start.elapsed().as_secs() < 60);
        let allowed = self.starts.len() < MAX_PER_MINUTE;
        let state = if allowed {
            self.starts.push_back(Instant::now());
            State::Running
        } else {
            let refused = State::Failed(format!(
                "more than {MAX_PER_MINUTE} downloads began within a minute"
            ));
            // One entry speaks for a whole flood.
            self.entries.pop_if(|last| last.0.state == refused);
            refused
        };
        self.last_id += 1;
        let (id, cancel) = (DownloadId(self.last_id), CancellationToken::new());
        let download = Download {
            id,
            url: offer.url,
            name: name.to_owned(),
            received: 0,
            total: offer.size,
            state,
        };
        self.entries.push((download, cancel.clone()));
        allowed.then_some((id, cancel))
    }
}

fn interrupted(error: io::Error) -> io::Error {
    io::Error::other(format!("the transfer broke off: {error}"))
}

/// A file that is deleted when its path is dropped.
fn create_partial(folder: &Path, name: &str) -> io::Result<(std::fs::File, TempPath)> {
    std::fs::create_dir_all(folder)?;
    let file = tempfile::Builder::new()
        .prefix(&format!("{name}."))
        .suffix(".part")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    Ok(file.into_parts())
}

/// Gives a finished file the first free name, never replacing another.
fn keep(mut partial: TempPath, folder: &Path, name: &str) -> io::Result<PathBuf> {
    let mut number = 0;
    loop {
        let path = folder.join(numbered(name, number));
        match partial.persist_noclobber(&path) {
            Ok(()) => return Ok(path),
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => {
                partial = taken.path;
                number += 1;
            }
            Err(failed) => return Err(failed.error),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use futures::{StreamExt, stream};
    use tempfile::TempDir;

    use super::*;

    fn setup() -> (Downloads, TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let downloads = Downloads::with_folder(Some(folder.path().into()), || {});
        (downloads, folder)
    }

    fn offer() -> Offer {
        Offer {
            url: "http://a.test/a.txt".parse().unwrap(),
            disposition: String::new(),
            link_name: String::new(),
            media_type: String::new(),
            size: None,
        }
    }

    fn files(folder: &TempDir) -> usize {
        fs::read_dir(folder).unwrap().count()
    }

    #[tokio::test]
    async fn a_download_never_replaces_a_file() {
        let (downloads, folder) = setup();
        fs::write(folder.path().join("a.txt"), "mine").unwrap();
        let body = stream::iter([Ok("the"), Ok("irs")]);
        downloads.clone().save(offer(), body).await;

        let path = folder.path().join("a (1).txt");
        assert_eq!(fs::read(folder.path().join("a.txt")).unwrap(), b"mine");
        assert_eq!(fs::read(&path).unwrap(), b"theirs");
        let download = downloads.list().remove(0);
        assert_eq!((download.received, &*download.name), (6, "a (1).txt"));
        assert_eq!((download.state, files(&folder)), (State::Done(path), 2));
    }

    #[tokio::test]
    async fn a_broken_or_cancelled_download_leaves_nothing() {
        let (downloads, folder) = setup();
        let broken = stream::iter([Ok("half"), Err(io::Error::other("reset"))]);
        downloads.clone().save(offer(), broken).await;
        let cancelling = stream::iter([Ok("half")])
            .inspect(|_| downloads.cancel(downloads.list()[1].id))
            .chain(stream::pending());
        downloads.clone().save(offer(), cancelling).await;

        let states: Vec<_> = downloads.list().into_iter().map(|d| d.state).collect();
        let failed = State::Failed("the transfer broke off: reset".into());
        assert_eq!(states, [failed, State::Cancelled]);
        assert_eq!(files(&folder), 0);
    }

    #[tokio::test]
    async fn a_flood_is_cut_off() {
        let (downloads, folder) = setup();
        for _ in 0..MAX_PER_MINUTE + 5 {
            let body = stream::iter([Ok("x")]);
            downloads.clone().save(offer(), body).await;
        }
        assert_eq!(files(&folder), MAX_PER_MINUTE);
        assert_eq!(downloads.list().len(), MAX_PER_MINUTE + 1);
    }
}
