//! Declarative tools: `<form toolname tooldescription>`.
//!
//! This side only reads and writes the DOM. It reports each form as a snapshot, from which the
//! browser makes the schema, and carries out the writes that the browser plans. The draft has no
//! forms; attributes and events are Chromium's.

mod call;
mod controls;
pub(crate) mod html;
mod labels;
pub(crate) mod radios;
mod registry;
mod snapshot;
mod submission;
mod validity;

use std::cell::RefCell;
use std::rc::Rc;

use self::call::Call;
pub(crate) use self::call::{cancel, deactivate, form_reset, invoke, submit};
pub(crate) use self::controls::{is_submit_button, write};
pub(crate) use self::labels::Labels;
use self::registry::Registry;
pub(crate) use self::registry::{
    find, flush, form_changed, form_inserted, form_removed, name_freed, node_mutated,
};
pub(crate) use self::submission::{
    AgentSubmit, Step, navigation_planned, observe_submission, reached,
};
pub(crate) use self::validity::tell_person;
use super::attribute;

/// A document's tool forms and the calls that are running on them.
#[derive(Default, JSTraceable, MallocSizeOf)]
pub(crate) struct Forms {
    registry: Registry,
    #[no_trace]
    #[ignore_malloc_size_of = "Calls are few and short-lived"]
    calls: RefCell<Vec<Rc<Call>>>,
}
