//! The link from a process that speaks MCP (the front) to the one that owns the browser: the window,
//! or a headless child. It carries agent tools, not MCP, so protocol versions, transports and
//! `running` are dealt with once, in the front.

mod destination;
mod front;
mod owner;
mod socket;
mod wire;

pub use self::destination::{Destination, Lab};
pub(crate) use self::front::Linked;
pub use self::owner::{serve_link, serve_socket, serve_window};
pub use self::socket::hand_over;
pub use self::wire::Terms;
