//! The socket in a profile's folder, on which the profile's owner listens.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::net::{UnixListener, UnixStream};
use url::Url;

use super::wire::{Inbox, ToFront, ToOwner};
use crate::lines::{self, Reader, Writer};

/// How long an owner may take from its start to answering on its socket.
pub(super) const START_UP: Duration = Duration::from_secs(30);

/// A socket's address holds about 100 bytes, and a folder's path may be longer; its descriptor's
/// path never is.
fn address(folder: &File) -> PathBuf {
    format!("/proc/self/fd/{}/socket", folder.as_raw_fd()).into()
}

/// The caller holds the profile's lock, so a socket that is already there is a dead owner's.
pub(super) fn listen(folder: &Path) -> io::Result<UnixListener> {
    let folder = File::open(folder)?;
    let address = address(&folder);
    let _ = fs::remove_file(&address);
    let listener = UnixListener::bind(&address)?;
    fs::set_permissions(&address, Permissions::from_mode(0o600))?;
    Ok(listener)
}

pub(super) async fn connect(folder: &Path) -> io::Result<(Reader, Writer)> {
    let folder = File::open(folder)?;
    streams(UnixStream::connect(address(&folder)).await?)
}

/// Connects as soon as the owner listens.
pub(super) async fn connect_when_ready(folder: &Path) -> (Reader, Writer) {
    loop {
        match connect(folder).await {
            Ok(streams) => return streams,
            Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
}

/// Refuses another user's process, at either end.
pub(super) fn streams(stream: UnixStream) -> io::Result<(Reader, Writer)> {
    if stream.peer_cred()?.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let (reader, writer) = stream.into_split();
    Ok((Box::new(reader), Box::new(writer)))
}

/// Gives `urls` to the window that owns the profile in `folder`. False if its owner is no window.
pub async fn hand_over(folder: &Path, urls: Vec<Url>) -> bool {
    // An owner that never listens, such as `trimtab call`, must not keep the user waiting long.
    const PATIENCE: Duration = Duration::from_secs(5);
    let exchange = async {
        let (reader, writer) = connect_when_ready(folder).await;
        let outbox = lines::outbox(writer).0;
        outbox.send(ToOwner::Open(urls)).ok()?;
        Inbox::new(reader).next().await
    };
    let answer = tokio::time::timeout(PATIENCE, exchange).await;
    matches!(answer, Ok(Some(ToFront::Opened(true))))
}
