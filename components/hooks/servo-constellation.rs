//! What Trimtab adds to the constellation.

pub(crate) mod crashes;
pub(crate) mod frames;
pub(crate) mod history;
pub(crate) mod processes;
mod records;

pub use self::history::exits;
pub use self::processes::{forget_tab, kill_tab, on_link, start_spare};
pub use self::records::ContentProcess;
