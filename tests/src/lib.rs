//! What the end-to-end tests share: loopback sites, and the real binary run under a deadline.
//! `cargo xtask test` builds the binary and names it in `TRIMTAB_BIN`.

mod model;
mod run;
mod site;

pub use model::{Asked, Say, ScriptedModel};
pub use run::{Output, Process, command, run, trimtab};
pub use site::{Site, html};
