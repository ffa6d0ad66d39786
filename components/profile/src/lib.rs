//! What the browser remembers: settings, approvals, history, tabs, conversations and the audit log.
//! Knows nothing of Servo or of agents.
//!
//! A write that has returned survives `kill -9`.

mod approvals;
pub mod audit;
mod conversations;
mod database;
mod error;
mod folder;
mod history;
mod settings;
mod sites;
mod tabs;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::{Connection, Params, Row};

pub use crate::approvals::{Approval, SitePermission};
use crate::audit::AuditLog;
pub use crate::conversations::{ConversationId, ConversationSummary};
use crate::database::{Database, Format};
pub use crate::error::{Error, Result};
pub use crate::folder::user_folder;
pub use crate::history::{Bookmark, Suggestion, Visit};
pub use crate::settings::{Settings, Theme, WindowShape};
pub use crate::sites::Sites;
pub use crate::tabs::SavedTab;

const FORMAT: Format = Format {
    file: "profile.sqlite",
    migrations: &[include_str!("profile-1.sql")],
    synchronous: "NORMAL",
};

/// A handle to one profile. Clones share it, and the last one to go releases its lock.
#[derive(Clone)]
pub struct Profile(Arc<Inner>);

struct Inner {
    folder: Option<PathBuf>,
    database: Mutex<Database>,
    audit: AuditLog,
    /// Last, so that it outlives the databases.
    _lock: Option<File>,
}

/// A kind of data that the user can clear. Cookies and site storage are the engine's to clear.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Data {
    History,
    Bookmarks,
    Conversations,
    Approvals,
    SitePermissions,
    AuditLog,
}

impl Profile {
    /// Opens the user's profile, in [`user_folder`].
    pub fn user() -> Result<Self> {
        Self::open(user_folder()?)
    }

    /// Opens the profile in `folder`, or makes it, and becomes its only owner. While another
    /// process owns it this fails with [`Error::InUse`].
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let folder = std::path::absolute(folder).map_err(Error::io(folder))?;
        for format in [&FORMAT, &audit::FORMAT] {
            format.refuse_newer(&folder)?;
        }
        sites::FORMAT.refuse_newer(&folder.join(folder::ENGINE))?;
        let lock = folder::claim(&folder)?;
        Ok(Self(Arc::new(Inner {
            database: Mutex::new(Database::open(&FORMAT, &folder)?),
            audit: AuditLog::open(&folder)?,
            folder: Some(folder),
            _lock: Some(lock),
        })))
    }

    /// A profile in memory, which costs nothing until it is used.
    pub fn throwaway() -> Self {
        Self(Arc::new(Inner {
            folder: None,
            database: Mutex::new(Database::in_memory(&FORMAT)),
            audit: AuditLog::in_memory(),
            _lock: None,
        }))
    }

    pub fn is_throwaway(&self) -> bool {
        self.0.folder.is_none()
    }

    /// The profile's folder, unless it is a throwaway.
    pub fn folder(&self) -> Option<&Path> {
        self.0.folder.as_deref()
    }

    /// The folder for the engine's cookies and storage. It exists.
    pub fn engine_folder(&self) -> Option<PathBuf> {
        self.folder().map(|folder| folder.join(folder::ENGINE))
    }

    /// Where the user lists remote MCP servers. The file need not exist. It is configuration, not
    /// data, so a throwaway profile has the user's.
    pub fn mcp_servers_file(&self) -> Option<PathBuf> {
        folder::mcp_servers_file(self.folder())
    }

    pub fn audit(&self) -> &AuditLog {
        &self.0.audit
    }

    /// The damaged files that were moved aside since the profile was opened, to tell the user of.
    pub fn kept_aside(&self) -> Vec<PathBuf> {
        let mut files = self.0.database.lock().kept_aside().to_vec();
        files.extend(self.0.audit.kept_aside());
        files
    }

    /// Erases one kind of data, from the files too.
    pub fn clear(&self, data: Data) -> Result<()> {
        let table = match data {
            Data::History => "history",
            Data::Bookmarks => "bookmarks",
            Data::Conversations => "conversations",
            Data::Approvals => "approvals",
            Data::SitePermissions => "site_permissions",
            Data::AuditLog => return self.0.audit.clear(),
        };
        self.0.database.lock().erase(table)
    }

    fn with<T>(&self, work: impl Fn(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.0.database.lock().with(work)
    }

    fn execute(&self, sql: &str, params: impl Params + Copy) -> Result<()> {
        self.with(|db| db.prepare_cached(sql)?.execute(params).map(drop))
    }

    fn query<T>(
        &self,
        sql: &str,
        params: impl Params + Copy,
        read: impl Fn(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut database = self.0.database.lock();
        if database.is_unused() {
            return Ok(Vec::new());
        }
        database.with(|db| db.prepare_cached(sql)?.query_map(params, &read)?.collect())
    }
}

impl std::fmt::Debug for Profile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Profile").field(&self.0.folder).finish()
    }
}

/// The time as it is stored: microseconds since 1970.
fn now() -> i64 {
    Timestamp::now().as_microsecond()
}

fn timestamp(stored: i64) -> Timestamp {
    Timestamp::from_microsecond(stored).unwrap_or_default()
}

/// At most `bytes` of `text`, cut between characters.
fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
