//! One file a command: its arguments, and a `launch` that checks them and says what to start.

pub mod ask;
pub mod audit;
pub mod call;
pub mod check;
pub mod completions;
pub mod eval;
pub mod manual;
pub mod mcp;
pub mod read;
pub mod screenshot;
pub mod tools;
