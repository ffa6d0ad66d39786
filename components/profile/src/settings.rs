use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Profile, Result};

/// Each field is stored by its name, so adding one needs no new format version.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Settings {
    /// `PROVIDER:NAME`, once the user has chosen a model.
    pub model: Option<String>,
    pub base_url: Option<String>,
    /// A URL in which `%s` stands for the query.
    pub search_engine: String,
    pub theme: Theme,
    pub webmcp: bool,
    /// In logical pixels.
    pub sidebar_width: f32,
    pub sidebar_open: bool,
    /// As it was when it last closed.
    pub window: Option<WindowShape>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct WindowShape {
    /// In logical pixels.
    pub size: [u16; 2],
    pub maximized: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    #[default]
    System,
    Light,
    Dark,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: None,
            base_url: None,
            search_engine: "https://html.duckduckgo.com/html/?q=%s".into(),
            theme: Theme::System,
            webmcp: true,
            sidebar_width: 380.0,
            sidebar_open: true,
            window: None,
        }
    }
}

impl Profile {
    /// A stored value that cannot be read has its default, and costs none of the others.
    pub fn settings(&self) -> Result<Settings> {
        let rows: Vec<(String, String)> =
            self.query("SELECT name, json FROM settings", [], |row| row.try_into())?;
        let fields: Map<_, _> = rows
            .into_iter()
            .filter_map(|(name, json)| Some((name, serde_json::from_str::<Value>(&json).ok()?)))
            .filter(|field| Settings::deserialize(Map::from_iter([field.clone()])).is_ok())
            .collect();
        Ok(Settings::deserialize(fields).unwrap_or_default())
    }

    pub fn set_settings(&self, settings: &Settings) -> Result<()> {
        let fields = serde_json::json!(settings);
        self.with(|db| {
            let transaction = db.transaction()?;
            for (name, value) in fields.as_object().into_iter().flatten() {
                transaction
                    .prepare_cached("REPLACE INTO settings VALUES (?, ?)")?
                    .execute((name, value.to_string()))?;
            }
            transaction.commit()
        })
    }
}
