use crate::{ConversationId, Profile, Result};

/// A tab to open again at the next start.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct SavedTab {
    pub url: String,
    pub title: String,
    pub active: bool,
    /// The conversation that the sidebar showed beside it.
    pub conversation: Option<ConversationId>,
}

impl Profile {
    /// The tabs last saved, left to right.
    pub fn open_tabs(&self) -> Result<Vec<SavedTab>> {
        let sql = "SELECT url, title, active, conversation FROM tabs ORDER BY position";
        self.query(sql, [], |row| {
            Ok(SavedTab {
                url: row.get(0)?,
                title: row.get(1)?,
                active: row.get(2)?,
                conversation: row.get::<_, Option<i64>>(3)?.map(ConversationId),
            })
        })
    }

    /// Replaces the saved tabs, all or none.
    pub fn set_open_tabs(&self, tabs: &[SavedTab]) -> Result<()> {
        self.with(|db| {
            let transaction = db.transaction()?;
            transaction.execute("DELETE FROM tabs", [])?;
            for tab in tabs {
                let conversation = tab.conversation.map(|id| id.0);
                transaction
                    .prepare_cached("INSERT INTO tabs VALUES (NULL, ?, ?, ?, ?)")?
                    .execute((&tab.url, &tab.title, tab.active, conversation))?;
            }
            transaction.commit()
        })
    }
}
