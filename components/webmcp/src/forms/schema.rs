//! The JSON Schema of a form.

use serde_json::{Map, Value, json};
use trimtab_protocol::form::{Control, Kind, Snapshot};

use super::numbers::{self, Scale};
use super::parameters::{Parameter, parameters};
use super::{dates, describe};

/// Word for word what Chromium says, as authors test their prompts against it.
const DATE_HINT: &str = "Dates MUST be provided in 'YYYY-MM-DD' format.";

pub(super) fn of_form(snapshot: &Snapshot) -> Value {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for (name, parameter) in parameters(snapshot) {
        if parameter.is_required() {
            required.push(name);
        }
        properties.insert(name.to_owned(), of_parameter(snapshot, &parameter));
    }
    let mut schema = json!({"type": "object"});
    schema["properties"] = properties.into();
    schema["required"] = required.into();
    schema
}

fn of_parameter(snapshot: &Snapshot, parameter: &Parameter) -> Value {
    let control = parameter.first();
    let mut schema = match control.kind {
        Kind::Checkbox if parameter.is_group() => several(of_boxes(parameter)),
        Kind::Checkbox => json!({"type": "boolean"}),
        Kind::Radio => of_boxes(parameter),
        Kind::Select if control.multiple => several(of_options(control)),
        Kind::Select => of_options(control),
        Kind::Number | Kind::Range => of_number(control),
        Kind::Date | Kind::Month | Kind::Week | Kind::Time | Kind::DateTime => of_date(control),
        Kind::Color => json!({"type": "string", "pattern": "^#[0-9a-fA-F]{6}$"}),
        Kind::Hidden => json!({"type": "string"}),
        _ => of_text(control),
    };
    let description = match (control.kind, describe::parameter(snapshot, parameter)) {
        (Kind::Date, Some(text)) => Some(format!("{text} ({DATE_HINT})")),
        (Kind::Date, None) => Some(DATE_HINT.to_owned()),
        (_, text) => text,
    };
    set(&mut schema, "description", description);
    schema
}

fn of_text(control: &Control) -> Value {
    // Both the format and the pattern are those of one address, not of a list.
    let is_list = control.kind == Kind::Email && control.multiple;
    let format = match control.kind {
        Kind::Email if !is_list => Some("email"),
        Kind::Url => Some("uri"),
        Kind::Password => Some("password"),
        _ => None,
    };
    let mut schema = json!({"type": "string"});
    set(&mut schema, "format", format);
    set(&mut schema, "minLength", control.min_length);
    set(&mut schema, "maxLength", control.max_length);
    if control.kind != Kind::TextArea && !is_list {
        set(&mut schema, "pattern", anchored_pattern(control));
    }
    schema
}

fn of_number(control: &Control) -> Value {
    let scale = Scale::of(control);
    let is_range = control.kind == Kind::Range;
    // Chromium offers whole numbers for a slider with no step, and so pages expect them.
    let step = scale.step.or(is_range.then_some(1.0));
    // `multipleOf` counts from zero, so it cannot state steps that count from elsewhere.
    let step = step.filter(|&step| numbers::is_multiple(scale.base, step));
    let mut schema = json!({"type": "number"});
    set(&mut schema, "minimum", scale.min.map(numbers::to_json));
    set(&mut schema, "maximum", scale.max.map(numbers::to_json));
    set(&mut schema, "multipleOf", step.map(numbers::to_json));
    if !is_range {
        set(&mut schema, "pattern", anchored_pattern(control));
    }
    schema
}

fn of_date(control: &Control) -> Value {
    let bound = |text: &String| dates::is_valid(control.kind, text).then(|| text.clone());
    let mut schema = json!({"type": "string"});
    set(
        &mut schema,
        "format",
        (control.kind == Kind::Date).then_some("date"),
    );
    set(&mut schema, "pattern", dates::pattern(control));
    set(&mut schema, "formatMinimum", bound(&control.min));
    set(&mut schema, "formatMaximum", bound(&control.max));
    schema
}

fn of_boxes(parameter: &Parameter) -> Value {
    one_of(parameter.members.iter().map(|member| {
        let mut choice = json!({"type": "string", "const": member.control.value});
        set(&mut choice, "title", describe::choice(member.control));
        choice
    }))
}

fn of_options(select: &Control) -> Value {
    one_of(select.options.iter().map(|option| {
        let mut choice = json!({"type": "string", "const": option.value, "title": option.text});
        set(
            &mut choice,
            "description",
            option.disabled.then_some("Cannot be chosen"),
        );
        choice
    }))
}

fn one_of(choices: impl Iterator<Item = Value>) -> Value {
    let choices: Vec<Value> = choices.collect();
    let values: Vec<Value> = choices
        .iter()
        .map(|choice| choice["const"].clone())
        .collect();
    let mut schema = json!({"type": "string"});
    // An empty `anyOf` would make the whole schema invalid.
    set(
        &mut schema,
        "anyOf",
        (!choices.is_empty()).then_some(choices),
    );
    schema["enum"] = values.into();
    schema
}

fn several(items: Value) -> Value {
    let mut schema = json!({"type": "array"});
    schema["items"] = items;
    schema["uniqueItems"] = true.into();
    schema
}

/// HTML matches a pattern against the whole value, and JSON Schema against any part of it.
fn anchored_pattern(control: &Control) -> Option<String> {
    (!control.pattern.is_empty()).then(|| format!("^(?:{})$", control.pattern))
}

fn set(schema: &mut Value, keyword: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        schema[keyword] = value.into();
    }
}
