//! The browser's own interface, as egui views of plain state. It knows nothing of Servo or winit.

pub mod theme;
pub mod widgets;
