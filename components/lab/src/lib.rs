//! `check`, which finds faults in a site's tools, and `eval`, which runs cases against them. Rules
//! and judgements are pure functions; a page is reached only through a session, and so the gate.

mod batch;
pub mod check;
pub mod eval;
mod page_text;
mod report;
mod text;

pub use batch::{Shard, in_parallel};
pub use report::Report;
pub use text::count;
