//! History and bookmarks, and the address bar's suggestions from both.

use jiff::Timestamp;
use url::Url;

use crate::{Profile, Result, clip, now, timestamp};

/// The most pages in the history. The least recently visited go first.
const MAX_PAGES: u32 = 20_000;
/// A page chooses its URL and title, so both are bounded.
const MAX_URL_BYTES: usize = 8192;
const MAX_TITLE_BYTES: usize = 512;

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Visit {
    pub url: String,
    pub title: String,
    pub visits: u32,
    pub visited: Timestamp,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Bookmark {
    pub url: String,
    pub title: String,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Suggestion {
    pub url: String,
    pub title: String,
    pub bookmarked: bool,
}

impl Profile {
    /// Counts a visit. An empty title leaves the known one. Only `http(s)` and `file` URLs are
    /// kept, without their user name and password.
    pub fn record_visit(&self, url: &str, title: &str) -> Result<()> {
        let Some(url) = memorable(url) else {
            return Ok(());
        };
        let title = clip(title, MAX_TITLE_BYTES);
        self.with(|db| {
            let sql = "INSERT INTO history VALUES (?1, ?2, ?3, 1, ?4) ON CONFLICT DO UPDATE SET
                       title = iif(?2 = '', title, ?2), folded = iif(?2 = '', folded, ?3),
                       visits = visits + 1, visited = ?4";
            db.prepare_cached(sql)?
                .execute((&url, title, fold(&url, title), now()))?;
            let sql = "DELETE FROM history WHERE url IN (SELECT url FROM history ORDER BY visited
                       LIMIT max(0, (SELECT count(*) FROM history) - ?))";
            db.prepare_cached(sql)?.execute([MAX_PAGES]).map(drop)
        })
    }

    /// Names a page that is in the history, without counting a visit.
    pub fn set_title(&self, url: &str, title: &str) -> Result<()> {
        let Some(url) = memorable(url) else {
            return Ok(());
        };
        let title = clip(title, MAX_TITLE_BYTES);
        let sql = "UPDATE history SET title = ?, folded = ? WHERE url = ?";
        self.execute(sql, (title, &fold(&url, title), &url))
    }

    /// The pages last visited, newest first.
    pub fn history(&self, limit: usize) -> Result<Vec<Visit>> {
        let sql = "SELECT url, title, visits, visited FROM history ORDER BY visited DESC LIMIT ?";
        self.query(sql, [limit as i64], |row| {
            Ok(Visit {
                url: row.get(0)?,
                title: row.get(1)?,
                visits: row.get(2)?,
                visited: timestamp(row.get(3)?),
            })
        })
    }

    /// The pages whose URL or title holds every typed word, in any letter case. Hosts that start
    /// with the text come first, then bookmarks, then pages visited often and lately.
    pub fn suggestions(&self, typed: &str, limit: usize) -> Result<Vec<Suggestion>> {
        let typed = typed.to_lowercase();
        let words: Vec<_> = typed.split_whitespace().collect();
        let Some(&first) = words.first() else {
            return Ok(Vec::new());
        };
        let sql = "
            SELECT url, title, max(bookmarked) FROM (
                SELECT url, title, folded, 1 AS bookmarked, 0.0 AS score FROM bookmarks
                UNION ALL
                SELECT url, title, folded, 0, visits / (1 + abs(?3 - visited) / 604800e6)
                FROM history
            )
            WHERE instr(folded, ?1)
                AND NOT EXISTS (SELECT 1 FROM json_each(?2) WHERE NOT instr(folded, value))
            GROUP BY url
            ORDER BY instr(url, '://' || ?1) OR instr(url, '://www.' || ?1) DESC,
                3 DESC, sum(score) DESC, length(url)
            LIMIT ?4";
        let words = serde_json::json!(words).to_string();
        self.query(sql, (first, &words, now(), limit as i64), |row| {
            Ok(Suggestion {
                url: row.get(0)?,
                title: row.get(1)?,
                bookmarked: row.get(2)?,
            })
        })
    }

    /// Adds a bookmark, or renames it.
    pub fn add_bookmark(&self, url: &str, title: &str) -> Result<()> {
        let title = clip(title, MAX_TITLE_BYTES);
        let sql = "INSERT INTO bookmarks VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT DO UPDATE SET title = ?2, folded = ?3";
        self.execute(sql, (url, title, &fold(url, title), now()))
    }

    pub fn remove_bookmark(&self, url: &str) -> Result<()> {
        self.execute("DELETE FROM bookmarks WHERE url = ?", [url])
    }

    pub fn is_bookmarked(&self, url: &str) -> Result<bool> {
        let rows = self.query("SELECT 1 FROM bookmarks WHERE url = ?", [url], |_| Ok(()))?;
        Ok(!rows.is_empty())
    }

    /// Oldest first.
    pub fn bookmarks(&self) -> Result<Vec<Bookmark>> {
        let sql = "SELECT url, title FROM bookmarks ORDER BY added";
        self.query(sql, [], |row| {
            Ok(Bookmark {
                url: row.get(0)?,
                title: row.get(1)?,
            })
        })
    }
}

/// The form of a URL that the history keeps, if it keeps it.
fn memorable(url: &str) -> Option<String> {
    let mut url = Url::parse(url).ok()?;
    if !matches!(url.scheme(), "http" | "https" | "file") || url.as_str().len() > MAX_URL_BYTES {
        return None;
    }
    // These fail only for a URL that can have no credentials.
    let _ = (url.set_username(""), url.set_password(None));
    Some(url.into())
}

fn fold(url: &str, title: &str) -> String {
    format!("{url} {title}").to_lowercase()
}
