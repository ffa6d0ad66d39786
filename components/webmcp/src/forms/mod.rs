//! Tool forms: the schema that a form offers, and the writes that a call's arguments make.
//!
//! Both are pure functions of a [`Snapshot`], and take time in step with its size.

mod dates;
mod describe;
mod fill;
mod numbers;
mod parameters;
mod remarks;
mod schema;
#[cfg(test)]
mod tests;

use trimtab_protocol::Definition;
use trimtab_protocol::form::Snapshot;

pub use self::fill::plan;
pub use self::remarks::{Omission, Remark, remarks};

/// The tool that a form is. A password parameter has `"format": "password"`.
pub fn definition(snapshot: &Snapshot) -> Definition {
    Definition {
        name: snapshot.name.clone(),
        title: snapshot.title.clone(),
        description: snapshot.description.clone(),
        input_schema: Some(schema::of_form(snapshot).to_string()),
        output_schema: None,
        annotations: None,
    }
}
