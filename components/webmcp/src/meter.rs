//! Bounds on the work that a page's schema can cause. References make a small schema as deep as the
//! stack, or exponential, and both would happen in the browser's own process.
//!
//! The validator has no such bounds, so each reference gets a keyword of ours in front of it, which
//! counts and can unwind out of the validation.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use jsonschema::paths::Location;
use jsonschema::{Keyword, ValidationError};
use serde_json::{Map, Value, json};

pub const KEYWORD: &str = "x-trimtab-meter";
const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// A quarter of a thread's default stack.
const MAX_STACK_BYTES: usize = 512 << 10;

thread_local! {
    static STEPS_LEFT: Cell<u32> = const { Cell::new(0) };
    static STACK_START: Cell<usize> = const { Cell::new(0) };
}

/// Runs a validation. `None` if it follows more than `steps` references, or goes too deep.
pub fn within<T>(steps: u32, validation: impl FnOnce() -> T) -> Option<T> {
    STEPS_LEFT.set(steps);
    STACK_START.set(stack_position());
    panic::catch_unwind(AssertUnwindSafe(validation)).ok()
}

/// Rewrites `{"$ref": X}` as `{"allOf": [METER, {"$ref": X}]}` throughout.
pub fn install(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(install),
        Value::Object(members) => {
            members.values_mut().for_each(install);
            for keyword in REFERENCES {
                if members.get(keyword).is_some_and(Value::is_string) {
                    let reference = json!({ keyword: members.shift_remove(keyword) });
                    if let Value::Array(all) = members.entry("allOf").or_insert(json!([])) {
                        all.extend([json!({ KEYWORD: true }), reference]);
                    }
                }
            }
        }
        _ => {}
    }
}

pub fn keyword<'a>(
    _: &'a Map<String, Value>,
    _: &'a Value,
    _: Location,
) -> Result<Box<dyn for<'i> Keyword<'i>>, ValidationError<'a>> {
    Ok(Box::new(Meter))
}

struct Meter;

impl<'i> Keyword<'i> for Meter {
    fn validate(&self, _: &'i Value) -> Result<(), ValidationError<'i>> {
        step();
        Ok(())
    }

    fn is_valid(&self, _: &'i Value) -> bool {
        step();
        true
    }
}

fn step() {
    let left = STEPS_LEFT.get();
    if left == 0 || STACK_START.get().abs_diff(stack_position()) > MAX_STACK_BYTES {
        // Unlike `panic!`, this runs no hook and prints nothing.
        panic::resume_unwind(Box::new(()));
    }
    STEPS_LEFT.set(left - 1);
}

fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}
