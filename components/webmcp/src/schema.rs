//! A tool's JSON Schema, parsed and compiled when first needed.

use std::sync::OnceLock;

use indexmap::IndexMap;
use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::{Map, Value};
use trimtab_protocol::{MAX_SCHEMA_BYTES, MAX_SCHEMA_DEPTH};

use crate::meter;
use crate::text::{clip, parse_json};

/// Steps of backtracking that one match of a `pattern` may take.
const MAX_BACKTRACKS: usize = 100_000;
/// Bytes that a schema's compiled patterns share.
const MAX_PATTERN_BYTES: usize = 64 << 20;
/// References followed to decide whether a value fits, and to say why not, which takes memory.
const MAX_STEPS_TO_JUDGE: u32 = 8_000_000;
const MAX_STEPS_TO_EXPLAIN: u32 = 20_000;
/// Bytes of schema times parts of a value.
const MAX_CHEAP_WORK: usize = 1 << 26;
/// The most places that one message finds fault with.
const MAX_PROBLEMS: usize = 50;
/// The most choices of an `enum` that one message lists.
const MAX_CHOICES: usize = 30;

/// One way in which a value breaks a schema.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Problem {
    /// Where in the value, as a JSON Pointer.
    pub pointer: String,
    /// Names the place too. It never quotes the value, which may be secret or huge.
    pub message: String,
}

#[derive(Debug)]
pub struct Schema {
    text: String,
    value: OnceLock<Value>,
    validator: OnceLock<Result<Validator, String>>,
}

impl Schema {
    pub fn new(text: String) -> Self {
        Self {
            text,
            value: OnceLock::new(),
            validator: OnceLock::new(),
        }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The schema as the page gave it; `null` if that was not JSON.
    pub fn value(&self) -> &Value {
        self.value
            .get_or_init(|| parse_json(&self.text).unwrap_or_default())
    }

    /// Why the schema does not compile. Such a schema accepts everything.
    pub fn fault(&self) -> Option<&str> {
        self.validator().as_ref().err().map(String::as_str)
    }

    pub fn problems(&self, value: &Value) -> Vec<Problem> {
        let Ok(validator) = self.validator() else {
            return Vec::new();
        };
        let overall = |message: &str| {
            let (pointer, message) = (String::new(), message.to_owned());
            vec![Problem { pointer, message }]
        };
        match meter::within(MAX_STEPS_TO_JUDGE, || validator.is_valid(value)) {
            Some(true) => Vec::new(),
            Some(false) => meter::within(MAX_STEPS_TO_EXPLAIN, || describe(validator, value))
                .unwrap_or_else(|| overall("the value does not fit the schema")),
            None => overall("the schema's references take too much work to follow"),
        }
    }

    /// Whether the work of a check, which may pit each part of the schema against each part of the
    /// value, is worth doing when a page chose both.
    pub(crate) fn is_cheap_to_check(&self, value: &Value) -> bool {
        self.text.len().saturating_mul(count(value, &|_| 1)) <= MAX_CHEAP_WORK
    }

    /// The problems, as one message.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        let messages: Vec<_> = self
            .problems(value)
            .into_iter()
            .map(|p| p.message)
            .collect();
        if messages.is_empty() {
            Ok(())
        } else {
            Err(messages.join("; "))
        }
    }

    /// Removes the members that are `null` where the schema does not allow it.
    pub(crate) fn drop_nulls(&self, value: &mut Value) {
        let Ok(validator) = self.validator() else {
            return;
        };
        let mut pointers = Vec::new();
        meter::within(MAX_STEPS_TO_EXPLAIN, || {
            for error in validator.iter_errors(value) {
                refused_nulls(&error, &mut pointers);
            }
        });
        for (parent, key) in pointers.iter().filter_map(|path| path.rsplit_once('/')) {
            if let Some(Value::Object(parent)) = value.pointer_mut(parent) {
                parent.shift_remove(&unescape(key));
            }
        }
    }

    pub(crate) fn is_compiled(&self) -> bool {
        self.validator.get().is_some()
    }

    fn validator(&self) -> &Result<Validator, String> {
        self.validator.get_or_init(|| self.compile())
    }

    fn compile(&self) -> Result<Validator, String> {
        if self.text.len() > MAX_SCHEMA_BYTES {
            return Err("it is over the limit of 1 MB".into());
        }
        if depth(self.value()) > MAX_SCHEMA_DEPTH {
            return Err(format!("it is over the limit of {MAX_SCHEMA_DEPTH} levels"));
        }
        let pattern_bytes = MAX_PATTERN_BYTES / count(self.value(), &patterns_in).max(1);
        let patterns = PatternOptions::fancy_regex()
            .backtrack_limit(MAX_BACKTRACKS)
            .size_limit(pattern_bytes);
        let mut metered = self.value().clone();
        meter::install(&mut metered);
        jsonschema::options()
            .offline()
            .should_validate_formats(true)
            .with_pattern_options(patterns)
            .with_keyword(meter::KEYWORD, meter::keyword)
            .build(&metered)
            .map_err(|error| located(&error, &error.to_string()))
    }
}

/// The sum of `weight` over a value and all that it holds.
fn count(value: &Value, weight: &impl Fn(&Value) -> usize) -> usize {
    let within = match value {
        Value::Array(items) => items.iter().map(|item| count(item, weight)).sum(),
        Value::Object(members) => members.values().map(|member| count(member, weight)).sum(),
        _ => 0,
    };
    weight(value) + within
}

fn patterns_in(schema: &Value) -> usize {
    let keyed = schema["patternProperties"].as_object().map_or(0, Map::len);
    usize::from(schema["pattern"].is_string()) + keyed
}

fn depth(value: &Value) -> usize {
    let deepest = match value {
        Value::Array(items) => items.iter().map(depth).max(),
        Value::Object(members) => members.values().map(depth).max(),
        _ => return 0,
    };
    1 + deepest.unwrap_or(0)
}

fn refused_nulls(error: &ValidationError, pointers: &mut Vec<String>) {
    if error.instance().is_null() {
        pointers.push(error.instance_path().to_string());
    } else if let Kind::AnyOf { context } | Kind::OneOfNotValid { context } = error.kind() {
        // Of several branches, only one that nulls alone broke says which of them to drop.
        let about_nulls =
            |branch: &&Vec<ValidationError>| branch.iter().all(|error| error.instance().is_null());
        for error in context.iter().find(about_nulls).into_iter().flatten() {
            refused_nulls(error, pointers);
        }
    }
}

fn describe(validator: &Validator, value: &Value) -> Vec<Problem> {
    let mut problems = IndexMap::<String, Vec<ValidationError>>::new();
    for error in validator.iter_errors(value) {
        let place = error.instance_path().to_string();
        if problems.len() == MAX_PROBLEMS && !problems.contains_key(&place) {
            break;
        }
        problems.entry(place).or_default().push(error);
    }
    let is_vague = |error: &ValidationError| matches!(error.kind(), Kind::AnyOf { .. });
    let mut messages = Vec::new();
    for (pointer, errors) in &problems {
        let all_vague = errors.iter().all(is_vague);
        let telling = errors.iter().filter(|error| all_vague || !is_vague(error));
        messages.extend(telling.take(MAX_PROBLEMS).map(|error| Problem {
            pointer: pointer.clone(),
            message: message(error),
        }));
    }
    messages
}

fn message(error: &ValidationError) -> String {
    let text = match error.kind() {
        Kind::Enum { options } => {
            let options = options.as_array().map_or(&[][..], Vec::as_slice);
            let mut listed: Vec<_> = options
                .iter()
                .take(MAX_CHOICES)
                .map(Value::to_string)
                .collect();
            if options.len() > MAX_CHOICES {
                listed.push(format!("or {} more", options.len() - MAX_CHOICES));
            }
            format!("value is not one of {}", listed.join(", "))
        }
        _ => error.masked().to_string(),
    };
    located(error, &text)
}

fn located(error: &ValidationError, text: &str) -> String {
    let pointer = error.instance_path().to_string();
    let path: Vec<_> = pointer.split('/').skip(1).map(unescape).collect();
    let text = clip(text, 1000);
    if path.is_empty() {
        text
    } else {
        format!("\"{}\": {text}", clip(&path.join("."), 200))
    }
}

/// One step of a JSON Pointer, as a key.
fn unescape(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}
