//! What the chrome draws over a page: the controls that the engine leaves to it, scroll bars, the find
//! bar, and notices about the page's health.

mod color;
mod controls;
mod dialogs;
mod find;
mod menus;
mod notices;
mod scroll_bars;

pub use controls::{Choice, Control, ControlId, MenuEntry, Reply};
pub use find::FindStep;
pub use notices::Complaint;
pub use scroll_bars::{Scroller, ScrollerId};

pub(crate) use find::Find;
pub(crate) use notices::{crashed, fullscreen_notice, hung_bar, link_preview};
