//! The core that the sidebar, the CLI and MCP are faces on: a handle on the browser, the gate, and
//! the agent tools. It knows nothing of Servo, models or terminals.

pub mod address;
pub mod audit;
pub mod browser;
pub mod engine;
pub mod gate;
pub mod session;
pub mod text;
