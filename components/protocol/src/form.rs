//! A tool form as plain data, and the writes that fill it.

use serde::{Deserialize, Serialize};

/// All that a form's schema depends on.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Snapshot {
    pub name: String,
    pub title: String,
    pub description: String,
    pub autosubmit: bool,
}

/// The writes that one call makes.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Fill {}
