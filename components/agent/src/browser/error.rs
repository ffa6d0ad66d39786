use std::time::Duration;

use trimtab_webmcp::Tool;

use crate::engine::Dialog;

/// Why the browser could not do something. No message quotes a page.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("The tab is closed.")]
    TabClosed,
    #[error("The page crashed: {0}")]
    Crashed(String),
    #[error("The page has opened a dialog, which must be answered first.")]
    Dialog(Dialog),
    #[error("No dialog is open.")]
    NoDialog,
    #[error("The dialog has closed meanwhile.")]
    DialogClosed,
    #[error("Could not load {url}: {reason}")]
    Load { url: String, reason: String },
    #[error("No page was loaded: the answer was empty or a download, or the load was refused.")]
    Abandoned,
    #[error("The tab's history has no such entry.")]
    NoHistory,
    #[error("The page asked to stay open.")]
    Stayed,
    #[error("The page did not load within {} seconds.", .0.as_secs_f64())]
    LoadTimeout(Duration),
    #[error("The page does not answer. Navigating or reloading restarts it.")]
    NoAnswer,
    #[error("The page has been replaced.")]
    DocumentGone,
    #[error("Could not take a screenshot: {0}")]
    Screenshot(String),
    #[error("The page has no tool named {0:?}.")]
    UnknownTool(String),
    /// Each of the tools.
    #[error("{} frames have a tool of that name. Say which frame.", .0.len())]
    AmbiguousTool(Vec<Tool>),
}
