//! What the end-to-end tests share: loopback sites, and the real binary run under a deadline.
//! `cargo xtask test` builds the binary and names it in `TRIMTAB_BIN`.

mod mcp;
mod model;
pub mod processes;
mod run;
mod screen;
mod site;

pub use mcp::{Mcp, STATELESS};
pub use model::{Asked, Say, ScriptedModel};
pub use run::{DEADLINE, Output, Process, command, run, trimtab};
pub use screen::{Area, Screen, eventually};
pub use site::{ClosedPort, Site, html};
