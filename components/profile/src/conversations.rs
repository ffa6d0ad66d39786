//! The sidebar's conversations, as JSON that the profile does not look into.

use jiff::Timestamp;
use rusqlite::Error::FromSqlConversionFailure;
use rusqlite::types::Type;
use serde_json::Value;

use crate::{Profile, Result, now, timestamp};

/// Never used twice, even after its conversation is deleted.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct ConversationId(pub i64);

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct ConversationSummary {
    pub id: ConversationId,
    pub title: String,
    pub updated: Timestamp,
}

impl Profile {
    /// Replaces the conversation `id` or, given none, adds one.
    pub fn save_conversation(
        &self,
        id: Option<ConversationId>,
        title: &str,
        content: &Value,
    ) -> Result<ConversationId> {
        let json = content.to_string();
        self.with(|db| {
            db.prepare_cached("REPLACE INTO conversations VALUES (?, ?, ?, ?)")?
                .insert((id.map(|id| id.0), title, now(), &json))
                .map(ConversationId)
        })
    }

    pub fn conversation(&self, id: ConversationId) -> Result<Option<Value>> {
        let sql = "SELECT json FROM conversations WHERE id = ?";
        let mut rows = self.query(sql, [id.0], |row| {
            serde_json::from_str(row.get_ref(0)?.as_str()?)
                .map_err(|error| FromSqlConversionFailure(0, Type::Text, error.into()))
        })?;
        Ok(rows.pop())
    }

    /// Newest first.
    pub fn conversations(&self) -> Result<Vec<ConversationSummary>> {
        let sql = "SELECT id, title, updated FROM conversations ORDER BY updated DESC";
        self.query(sql, [], |row| {
            Ok(ConversationSummary {
                id: ConversationId(row.get(0)?),
                title: row.get(1)?,
                updated: timestamp(row.get(2)?),
            })
        })
    }

    pub fn delete_conversation(&self, id: ConversationId) -> Result<()> {
        self.execute("DELETE FROM conversations WHERE id = ?", [id.0])
    }
}
