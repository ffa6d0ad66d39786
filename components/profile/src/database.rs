//! One SQLite file: its format version, and what happens when it is damaged.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use crate::{Error, Result, folder};

/// "Trim": tells our files from other SQLite databases.
const APPLICATION_ID: u32 = u32::from_be_bytes(*b"Trim");
/// A file up to this size is checked whole on opening. In a larger one that would delay every
/// start, so damage is found when a statement meets it.
const CHECKED_BYTES: u64 = 2 << 20;

pub(crate) struct Format {
    pub file: &'static str,
    /// The script that makes each version from the one before. A released one is never edited.
    pub migrations: &'static [&'static str],
    /// SQLite's `synchronous` setting, which matters only if the machine itself stops.
    pub synchronous: &'static str,
}

impl Format {
    fn version(&self) -> u32 {
        self.migrations.len() as u32
    }

    /// Reads the version from the file's header, since even opening a database can change files.
    pub fn refuse_newer(&self, folder: &Path) -> Result<()> {
        let path = folder.join(self.file);
        let mut header = [0; 72];
        let read = File::open(&path).and_then(|mut file| file.read_exact(&mut header));
        let field = |at: usize| u32::from_be_bytes(std::array::from_fn(|i| header[at + i]));
        if read.is_ok() && field(68) == APPLICATION_ID {
            self.accept(&path, field(60))?;
        }
        Ok(())
    }

    fn accept(&self, path: &Path, found: u32) -> Result<u32> {
        if found <= self.version() {
            return Ok(found);
        }
        Err(Error::Newer {
            path: path.into(),
            found,
            supported: self.version(),
        })
    }

    /// The format version of an open file; 0 if it is empty.
    fn version_of(&self, db: &Connection, path: &Path) -> Result<u32> {
        let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                   FROM pragma_application_id, pragma_user_version";
        let (id, version, tables): (i32, i32, u32) = db
            .query_row(sql, [], |row| row.try_into())
            .map_err(Error::sqlite(path))?;
        match (id as u32, version, tables) {
            (0, 0, 0) => Ok(0),
            (APPLICATION_ID, 1.., _) => self.accept(path, version as u32),
            _ => Err(Error::Damaged(path.into())),
        }
    }

    fn migrate(&self, db: &mut Connection, from: u32) -> rusqlite::Result<()> {
        if from == self.version() {
            return Ok(());
        }
        let transaction = db.transaction()?;
        for script in &self.migrations[from as usize..] {
            transaction.execute_batch(script)?;
        }
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", self.version())?;
        transaction.commit()
    }

    /// Reads the file without owning the profile. `None` if nothing was ever written to it.
    pub fn read<T>(
        &self,
        folder: &Path,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let path = folder.join(self.file);
        if !path.try_exists().map_err(Error::io(&path))? {
            return Ok(None);
        }
        let db = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)
            .map_err(Error::sqlite(&path))?;
        match self.version_of(&db, &path)? {
            0 => Ok(None),
            _ => work(&db).map(Some).map_err(Error::sqlite(&path)),
        }
    }

    fn connect(&self, path: &Path) -> Result<Connection> {
        // SQLite gives its other files the mode of this one.
        let file = folder::private_file(path).and_then(|file| file.metadata());
        let size = file.map_err(Error::io(path))?.len();
        let mut db = Connection::open(path).map_err(Error::sqlite(path))?;
        // Closing then neither waits for the disk nor rewrites a file that we turn out to refuse.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)
            .map_err(Error::sqlite(path))?;
        let version = self.version_of(&db, path)?;
        if size <= CHECKED_BYTES && !is_sound(&db).map_err(Error::sqlite(path))? {
            return Err(Error::Damaged(path.into()));
        }
        self.prepare(&mut db, version)
            .map_err(Error::sqlite(path))?;
        Ok(db)
    }

    fn prepare(&self, db: &mut Connection, version: u32) -> rusqlite::Result<()> {
        // A new file has nothing to lose, so the first start does not wait for the disk.
        let opening = if version == 0 { "OFF" } else { "NORMAL" };
        db.pragma_update(None, "synchronous", opening)?;
        db.pragma_update(None, "journal_mode", "WAL")?;
        self.migrate(db, version)?;
        if version != self.version() {
            // Puts the version in the header, where an older Trimtab looks for it.
            checkpoint(db)?;
        }
        db.pragma_update(None, "synchronous", self.synchronous)?;
        db.pragma_update(None, "secure_delete", true)?;
        db.pragma_update(None, "wal_autocheckpoint", 256)?;
        db.pragma_update(None, "journal_size_limit", 2 << 20)
    }
}

fn is_sound(db: &Connection) -> rusqlite::Result<bool> {
    db.query_row("PRAGMA quick_check(1)", [], |row| {
        Ok(row.get::<_, String>(0)? == "ok")
    })
}

pub(crate) fn checkpoint(db: &Connection) -> rusqlite::Result<()> {
    db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))
}

pub(crate) struct Database {
    format: &'static Format,
    /// `None` in memory.
    path: Option<PathBuf>,
    connection: Option<Connection>,
    kept_aside: Vec<PathBuf>,
}

impl Database {
    /// The caller holds the profile's lock.
    pub fn open(format: &'static Format, folder: &Path) -> Result<Self> {
        let mut database = Self {
            path: Some(folder.join(format.file)),
            ..Self::in_memory(format)
        };
        database.with(|_| Ok(()))?;
        Ok(database)
    }

    pub fn in_memory(format: &'static Format) -> Self {
        Self {
            format,
            path: None,
            connection: None,
            kept_aside: Vec::new(),
        }
    }

    /// Whether this is in memory and was never written to, so that any query would find nothing.
    pub fn is_unused(&self) -> bool {
        self.path.is_none() && self.connection.is_none()
    }

    pub fn kept_aside(&self) -> &[PathBuf] {
        &self.kept_aside
    }

    /// Runs `work`. If the file proves damaged, moves it aside and runs `work` on a new one.
    pub fn with<T>(&mut self, work: impl Fn(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        match self.attempt(&work) {
            Err(Error::Damaged(path)) => {
                self.connection = None;
                let kept = keep_aside(&path).map_err(Error::io(&path))?;
                tracing::warn!(
                    "{} was damaged; it is kept as {}, and a new one takes its place",
                    path.display(),
                    kept.display()
                );
                self.kept_aside.push(kept);
                self.attempt(&work)
            }
            result => result,
        }
    }

    /// Empties a table, and the write-ahead log that still holds its rows.
    pub fn erase(&mut self, table: &'static str) -> Result<()> {
        self.with(|db| {
            db.execute(&format!("DELETE FROM {table}"), [])?;
            checkpoint(db)
        })
    }

    fn attempt<T>(&mut self, work: impl Fn(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let name = self.path.as_deref().unwrap_or(Path::new(self.format.file));
        let connection = match &mut self.connection {
            Some(connection) => connection,
            none if self.path.is_some() => none.insert(self.format.connect(name)?),
            none => {
                let mut db = Connection::open_in_memory().map_err(Error::sqlite(name))?;
                let migrated = self.format.migrate(&mut db, 0);
                migrated.map_err(Error::sqlite(name))?;
                none.insert(db)
            }
        };
        work(connection).map_err(Error::sqlite(name))
    }
}

/// Renames a database, with its logs, so that SQLite's recovery tools can still open it.
fn keep_aside(path: &Path) -> std::io::Result<PathBuf> {
    let suffixed = |path: &Path, suffix: &str| {
        let mut name = path.as_os_str().to_owned();
        name.push(suffix);
        PathBuf::from(name)
    };
    let time = Timestamp::now().strftime("%Y%m%dT%H%M%S%.6f");
    let kept = suffixed(path, &format!(".damaged-{time}"));
    for suffix in ["-wal", "-shm", "-journal", ""] {
        match fs::rename(suffixed(path, suffix), suffixed(&kept, suffix)) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(kept)
}
