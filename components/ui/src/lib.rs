//! The browser's own interface, as egui views of plain state. It knows nothing of Servo or winit.

mod background;
pub mod inspector;
pub mod theme;
pub mod widgets;
