//! What the engine's network layer keeps for each site, such as its cookies. The values are opaque here.

use std::path::Path;

use parking_lot::Mutex;

use crate::Result;
use crate::database::{Database, Format};

pub(crate) const FORMAT: Format = Format {
    file: "sites.sqlite",
    migrations: &["CREATE TABLE sites (
        kind TEXT NOT NULL,
        site TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (kind, site)
    ) STRICT"],
    synchronous: "NORMAL",
};

const PUT: &str = "REPLACE INTO sites VALUES (?, ?, ?)";

/// A file of its own, so that a request never waits behind a search of the history.
pub struct Sites(Mutex<Database>);

impl Sites {
    /// `folder` is the [`engine_folder`](crate::Profile::engine_folder) of an open profile.
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self(Mutex::new(Database::open(&FORMAT, folder)?)))
    }

    /// Every site and value, of every kind.
    pub fn all(&self) -> Result<Vec<(String, String)>> {
        self.0.lock().with(|db| {
            let mut select = db.prepare("SELECT site, value FROM sites")?;
            select.query_map([], |row| row.try_into())?.collect()
        })
    }

    pub fn put(&self, kind: &str, site: &str, value: &str) -> Result<()> {
        let mut database = self.0.lock();
        database.with(|db| {
            db.prepare_cached(PUT)?
                .execute((kind, site, value))
                .map(drop)
        })
    }

    /// Erases all of one kind, from the files too, but for these sites and values.
    pub fn replace(&self, kind: &str, kept: &[(String, String)]) -> Result<()> {
        self.0.lock().with(|db| {
            let transaction = db.transaction()?;
            transaction.execute("DELETE FROM sites WHERE kind = ?", [kind])?;
            for (site, value) in kept {
                transaction.execute(PUT, (kind, site, value))?;
            }
            transaction.commit()?;
            crate::database::checkpoint(db)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replacing_erases_the_rest_of_that_kind() {
        let folder = tempfile::tempdir().unwrap();
        let sites = Sites::open(folder.path()).unwrap();
        sites.put("cookies", "a.test", "secret").unwrap();
        sites.put("hsts", "a.test", "policy").unwrap();
        let kept = ("b.test".to_owned(), "kept".to_owned());
        sites
            .replace("cookies", std::slice::from_ref(&kept))
            .unwrap();

        let mut all = Sites::open(folder.path()).unwrap().all().unwrap();
        all.sort();
        assert_eq!(all, [("a.test".into(), "policy".into()), kept]);
        for file in std::fs::read_dir(folder.path()).unwrap() {
            let bytes = std::fs::read(file.unwrap().path()).unwrap();
            assert!(!bytes.windows(6).any(|window| window == b"secret"));
        }
    }
}
