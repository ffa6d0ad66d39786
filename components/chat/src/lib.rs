//! Models, and the loop in which one drives the agent tools. A model reaches a page only through a
//! session, and so through the gate. This crate knows nothing of Servo, windows or terminals.

mod choice;
mod conversation;
mod discover;
mod error;
pub mod keys;
mod local;
mod model;
mod portable;
mod prompt;
mod remote;
mod toolbox;
mod transcript;

pub use choice::{Choice, Provider};
pub use conversation::{CallReport, Conversation, Ending, Event, MAX_STEPS};
pub use discover::discover;
pub use error::Error;
pub use model::{Call, Delta, Model, Progress, Step, Tool, Usage};
pub use portable::{alias, is_portable_name, portable_schema, schema_faults};
pub use transcript::Transcript;
