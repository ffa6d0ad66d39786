//! The browser's own interface, as egui views of plain state. It knows nothing of Servo or winit:
//! its owner feeds a [`Chrome`] news of the pages, draws it, and carries out its [`Action`]s.

mod action;
mod background;
mod chrome;
mod command;
pub mod inspector;
pub mod location;
pub mod page;
pub mod raster;
mod records;
mod services;
mod settings;
pub mod sidebar;
pub mod tabs;
pub mod theme;
pub mod widgets;

pub use action::{Action, Placement};
pub use chrome::Chrome;
pub use command::Command;
pub use services::Services;
