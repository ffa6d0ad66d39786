//! Concrete arguments for a smoke run, where a case gives only constraints.

use jiff::civil::Date;
use jsonschema_regex::{pattern_example, pattern_example_through_optional_parts};
use serde_json::{Value, json};
use trimtab_webmcp::Schema;

use super::matcher::{Constraint, Matcher};

/// A value that `matcher` accepts and, if one can be found, that `schema` accepts too. `path` names
/// the value.
pub(super) fn sample(
    matcher: &Matcher,
    schema: &Value,
    path: &str,
    today: Date,
) -> Result<Value, String> {
    match matcher {
        Matcher::Scalar(value) => Ok(value.clone()),
        Matcher::Array(items) => items
            .iter()
            .enumerate()
            .map(|(i, item)| sample(item, &schema["items"], &format!("{path}[{i}]"), today))
            .collect(),
        Matcher::Object(entries) => entries
            .iter()
            .map(|(key, entry)| {
                let value = sample(
                    entry,
                    &schema["properties"][key],
                    &format!("{path}.{key}"),
                    today,
                )?;
                Ok((key.clone(), value))
            })
            .collect(),
        Matcher::Constraints(constraints) => {
            let mut candidates = from_constraints(constraints);
            candidates.extend(from_schema(schema, path, today));
            candidates.extend([
                json!("sample"),
                json!(1),
                json!(true),
                json!([]),
                json!({}),
                json!(null),
            ]);
            candidates.retain(|candidate| matcher.matches(candidate));
            let schema = Schema::new(schema.to_string());
            let valid = |candidate: &&Value| schema.check(candidate).is_ok();
            let chosen = candidates.iter().find(valid).or(candidates.first());
            chosen.cloned().ok_or_else(|| {
                format!(
                    "{path}: found no value that meets the constraint; write one in the case, or \
                     add one to the schema's `examples`"
                )
            })
        }
    }
}

fn from_constraints(constraints: &[Constraint]) -> Vec<Value> {
    let (mut texts, mut bounds) = (Vec::new(), Vec::new());
    for constraint in constraints {
        match constraint {
            Constraint::Contains(part) => texts.push(part.clone()),
            Constraint::Pattern(pattern) => texts.extend(examples(&pattern.body)),
            Constraint::Above(bound)
            | Constraint::AtLeast(bound)
            | Constraint::Below(bound)
            | Constraint::AtMost(bound) => bounds.push(*bound),
            Constraint::Type(_) | Constraint::Any => {}
        }
    }
    if !texts.is_empty() {
        let backwards: Vec<_> = texts.iter().rev().cloned().collect();
        texts.extend([texts.join(" "), backwards.join(" ")]);
    }
    texts
        .into_iter()
        .map(Value::from)
        .chain(near(&bounds))
        .collect()
}

/// Text that may match. The first has a space for each `.*`, so `Ann.*Lee` gives `Ann Lee`.
fn examples(pattern: &str) -> impl Iterator<Item = String> {
    let spaced = pattern_example_through_optional_parts(pattern).map(|text| text.trim().to_owned());
    spaced.into_iter().chain(pattern_example(pattern))
}

/// Numbers at, beside and between some bounds.
fn near(bounds: &[f64]) -> Vec<Value> {
    let beside = bounds
        .iter()
        .flat_map(|&bound| [bound, bound.floor() + 1.0, bound.ceil() - 1.0]);
    let between = bounds.windows(2).map(|pair| pair[0].midpoint(pair[1]));
    let number = |n: f64| {
        if n.fract() == 0.0 && n.abs() < 1e15 {
            json!(n as i64)
        } else {
            json!(n)
        }
    };
    beside.chain(between).map(number).collect()
}

fn from_schema(schema: &Value, path: &str, today: Date) -> Vec<Value> {
    let list = |keyword| schema[keyword].as_array().into_iter().flatten();
    let branches = || list("anyOf").chain(list("oneOf"));
    let mut values: Vec<Value> = list("examples")
        .chain(schema.get("default"))
        .cloned()
        .collect();
    values.extend(list("enum").chain(schema.get("const")).cloned());
    // A select's first option is often an empty "Choose…".
    values.sort_by_key(|value| value == "");
    values.extend(branches().flat_map(|branch| from_schema(branch, path, today)));

    // Tomorrow, since booking forms refuse the past.
    let date = today.tomorrow().unwrap_or(today);
    let name = path.rsplit('.').next().unwrap_or(path).to_lowercase();
    values.extend(match schema["format"].as_str() {
        Some("date") => Some(json!(date)),
        Some("date-time") => Some(json!(format!("{date}T12:00:00Z"))),
        Some("time") => Some(json!("12:00:00Z")),
        Some("email") => Some(json!("sample@example.com")),
        Some("uri") => Some(json!("https://example.com/")),
        Some("uuid") => Some(json!("00000000-0000-4000-8000-000000000000")),
        _ => name.contains("date").then(|| json!(date)),
    });
    values.extend(
        schema["pattern"]
            .as_str()
            .and_then(pattern_example)
            .map(Value::from),
    );
    if let Some(length) = schema["minLength"]
        .as_u64()
        .filter(|length| (7..=10_000).contains(length))
    {
        values.push(json!("a".repeat(length as usize)));
    }
    if let Some(length) = schema["maxLength"].as_u64().filter(|length| *length < 6) {
        values.push(json!("a".repeat(length as usize)));
    }
    let bounds = [
        "minimum",
        "exclusiveMinimum",
        "maximum",
        "exclusiveMaximum",
        "multipleOf",
    ];
    values.extend(near(
        &bounds
            .iter()
            .filter_map(|key| schema[key].as_f64())
            .collect::<Vec<_>>(),
    ));
    values
}

#[cfg(test)]
mod tests {
    use super::super::matcher::tests::matcher;
    use super::*;

    fn sample_of(expected: &Value, schema: &Value) -> Result<Value, String> {
        sample(
            &matcher(expected),
            schema,
            "arguments",
            jiff::civil::date(2030, 2, 28),
        )
    }

    #[test]
    fn a_sample_meets_the_constraint_and_the_schema() {
        let table = json!([
            [{"$pattern": "Ann.*Lee"}, null, "Ann Lee"],
            [{"$pattern": "(?i).*tea.*"}, null, "tea"],
            [{"$pattern": "^(10-19\\.5|20-29\\.5)$"}, null, "10-19.5"],
            [{"$pattern": "(?i)^boot"}, {"enum": ["Hats", "Boots"]}, "Boots"],
            [{"$contains": "nuts"}, {"type": "string"}, "nuts"],
            [{"$contains": "b", "$pattern": "^a"}, null, "a a b"],
            [{"$gt": 2}, null, 3], [{"$lte": 2}, null, 2], [{"$gt": 0, "$lt": 1}, null, 0.5],
            [{"$lt": 100}, {"type": "integer", "maximum": 8}, 8],
            [{"$type": "string"}, {"type": "string", "format": "date"}, "2030-03-01"],
            [{"$type": "string"}, {"type": "string", "maxLength": 3}, "aaa"],
            [{"dueDate": {"$type": "string"}}, null, {"dueDate": "2030-03-01"}],
            [{"$any": true}, {"enum": ["", "S"]}, "S"], [{"$any": true}, {"type": "boolean"}, true],
            [{"a": [{"$any": 1}, 2]}, {"properties": {"a": {"items": {"minimum": 2}}}}, {"a": [2, 2]}]
        ]);
        for row in table.as_array().unwrap() {
            assert_eq!(sample_of(&row[0], &row[1]).unwrap(), row[2], "{row}");
        }
    }

    #[test]
    fn an_impossible_constraint_is_named() {
        let error = sample_of(&json!({"n": {"$gt": 2, "$lt": 1}}), &Value::Null).unwrap_err();
        assert!(error.starts_with("arguments.n: found no value"), "{error}");
    }
}
