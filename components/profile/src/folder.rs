//! Where a profile lives, and who owns it.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::{Error, Result};

pub(crate) const ENGINE: &str = "engine";

/// The folder of the user's profile: `$XDG_DATA_HOME/trimtab/profile`.
pub fn user_folder() -> Result<PathBuf> {
    let base = etcetera::choose_base_strategy().map_err(|_| Error::NoHome)?;
    Ok(base.data_dir().join("trimtab/profile"))
}

fn is_users(folder: &Path) -> bool {
    user_folder().is_ok_and(|users| users == folder)
}

/// People edit this file, so the user's is with their other configuration.
pub(crate) fn mcp_servers_file(folder: Option<&Path>) -> Option<PathBuf> {
    if let Some(folder) = folder.filter(|folder| !is_users(folder)) {
        return Some(folder.join("mcp.json"));
    }
    let base = etcetera::choose_base_strategy().ok()?;
    Some(base.config_dir().join("trimtab/mcp.json"))
}

/// Makes the folder and takes its lock. The kernel drops the lock when its owner dies, so none is
/// ever stale.
pub(crate) fn claim(folder: &Path) -> Result<File> {
    create(folder).map_err(Error::io(folder))?;
    let lock = private_file(&folder.join("lock")).map_err(Error::io(folder))?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err(Error::InUse(folder.into())),
        Err(TryLockError::Error(error)) => Err(Error::io(folder)(error)),
    }
}

/// A folder that holds the user's other files keeps its mode; what we put there is private anyway.
fn create(folder: &Path) -> io::Result<()> {
    let mut private = DirBuilder::new();
    private.recursive(true).mode(0o700).create(folder)?;
    let mode = fs::metadata(folder)?.permissions().mode();
    if mode & 0o077 != 0 && (is_users(folder) || fs::read_dir(folder)?.next().is_none()) {
        fs::set_permissions(folder, Permissions::from_mode(mode & !0o077))?;
    }
    private.create(folder.join(ENGINE))
}

/// Opens a file for writing, making it readable by its owner alone if it is new.
pub(crate) fn private_file(path: &Path) -> io::Result<File> {
    File::options()
        .create(true)
        .truncate(false)
        .write(true)
        .mode(0o600)
        .open(path)
}
