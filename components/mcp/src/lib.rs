//! The Model Context Protocol, both ways: the browser served to outside agents, and remote servers
//! offered to ours. Either way a call goes through a session, and so through the gate.
//!
//! ```text
//! client ─ stdio or http ─▶ server ─▶ backend ─┬─ a session in this process
//!                                              └─ link ─▶ a session in the window, or in a child
//! ```

mod backend;
mod http;
mod lines;
mod link;
mod remote;
mod server;
mod stdio;

use std::time::Duration;

pub use crate::backend::{Host, Step, Window};
pub use crate::http::{Http, HttpOptions};
pub use crate::link::{Destination, Lab, Terms, hand_over, serve_link, serve_socket, serve_window};
pub use crate::remote::{ConfigError, Servers};
pub use crate::server::{Options, Target};
pub use crate::stdio::Stdio;

/// The most bytes in one MCP message: arguments at their limit, with room for JSON's escapes.
const MAX_MESSAGE_BYTES: usize = 4 * trimtab_protocol::MAX_VALUE_BYTES;
/// How long the cancelled calls of a client that has left get to reach the audit log.
const WIND_DOWN: Duration = Duration::from_secs(2);
/// The environment variable that holds the HTTP server's bearer token.
pub const TOKEN_VARIABLE: &str = "TRIMTAB_MCP_TOKEN";
