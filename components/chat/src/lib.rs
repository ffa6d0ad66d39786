//! Models, and the loop in which one drives the agent tools. A model reaches a page only through a
//! session, and so through the gate. This crate knows nothing of Servo, windows or terminals.

mod choice;
mod discover;
mod error;
pub mod keys;
mod local;
#[allow(dead_code)]
mod model;
mod portable;
mod prompt;
mod remote;
#[allow(dead_code)]
mod transcript;

pub use choice::{Choice, Provider};
pub use discover::discover;
pub use error::Error;
pub use model::{Call, Delta, Model, Progress, Step, Tool, Usage};
pub use portable::{alias, is_portable_name, portable_schema, schema_faults};
pub use transcript::Transcript;
