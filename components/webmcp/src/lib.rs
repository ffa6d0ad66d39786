//! WebMCP's decisions, made on plain data: who may see and run which tool, whether arguments fit,
//! and how a call ended. No I/O, no clock, and nothing of Servo.

mod broker;
mod event;
pub mod forms;
mod meter;
mod outcome;
mod policy;
mod schema;
mod text;
mod tool;

pub use broker::{Broker, Effect, LinkId, Load, Records};
pub use event::{Call, Caller, Disabled, Document, Event};
pub use outcome::{Image, Outcome, Status};
pub use schema::{Problem, Schema};
pub use text::{clip, origin_text, parse_json, shorten};
pub use tool::{Fingerprint, Kind, Tool, ToolData};
