use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each message is whole: it names the file and the cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot find the home folder; set HOME, or name a profile with --profile")]
    NoHome,
    #[error("there is no profile in {0}")]
    Missing(PathBuf),
    #[error("the profile {0} is in use by another Trimtab; close that one, or use another profile")]
    InUse(PathBuf),
    #[error(
        "{path} is from a newer version of Trimtab (format {found}; this one reads up to \
         {supported}) and was left untouched; update Trimtab, or use another profile"
    )]
    Newer {
        path: PathBuf,
        found: u32,
        supported: u32,
    },
    #[error("cannot write to the profile: {0} is read-only, or belongs to another user")]
    ReadOnly(PathBuf),
    #[error("cannot write to the profile: the disk that holds {0} is full")]
    Full(PathBuf),
    #[error("the profile's file {0} is damaged")]
    Damaged(PathBuf),
    #[error("cannot use the profile's {path}: {cause}")]
    Other { path: PathBuf, cause: String },
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        use io::ErrorKind::*;
        move |error| match error.kind() {
            PermissionDenied | ReadOnlyFilesystem => Self::ReadOnly(path.into()),
            StorageFull | QuotaExceeded => Self::Full(path.into()),
            _ => Self::other(path, error),
        }
    }

    pub(crate) fn sqlite(path: &Path) -> impl FnOnce(rusqlite::Error) -> Self {
        use ErrorCode::*;
        move |error| match error.sqlite_error_code() {
            Some(ReadOnly | PermissionDenied) => Self::ReadOnly(path.into()),
            Some(DiskFull) => Self::Full(path.into()),
            Some(DatabaseCorrupt | NotADatabase) => Self::Damaged(path.into()),
            Some(SystemIoFailure) => Self::other(path, format!("{error}; is the disk full?")),
            _ => Self::other(path, error),
        }
    }

    fn other(path: &Path, cause: impl ToString) -> Self {
        Self::Other {
            path: path.into(),
            cause: cause.to_string(),
        }
    }
}
