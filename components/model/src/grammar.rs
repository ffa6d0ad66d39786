//! Grammars that hold a call to its tool's schema.
//!
//! One grammar for a whole object would fix the order of its properties, and a model that skipped
//! one could never go back to it. So each property's value has a grammar of its own.

use llama_cpp_2::json_schema_to_grammar;
use serde_json::{Value, json};

pub const ROOT: &str = "stage-root";
/// A grammar spells a repetition out, so larger upper bounds are left to validation.
const MAX_BOUND: u64 = 200;

/// Grammars for a space, a value of `schema` and one of `tails`, strictest first: llama.cpp refuses some.
/// A model that has begun an optional property may back out of it with `null`.
pub fn value_then(schema: &Value, optional: bool, tails: &[&str]) -> impl Iterator<Item = String> {
    let value = if optional {
        "(root | \"null\")"
    } else {
        "root"
    };
    let tails: Vec<String> = tails.iter().map(|tail| json!(tail).to_string()).collect();
    let stage = format!("{ROOT} ::= \" \" {value} ({})\n", tails.join(" | "));
    let kind = schema
        .get("type")
        .map_or(json!({}), |kind| json!({"type": kind}));
    [enforceable(schema), kind, json!({})]
        .into_iter()
        .filter_map(move |schema| Some(json_schema_to_grammar(&schema.to_string()).ok()? + &stage))
}

/// The schema in the terms that llama.cpp turns into a grammar.
fn enforceable(schema: &Value) -> Value {
    let Value::Object(keywords) = schema else {
        return schema.clone();
    };
    let mut copy = keywords.clone();
    copy.retain(|keyword, value| {
        !matches!(keyword.as_str(), "maxLength" | "maxItems") || value.as_u64() <= Some(MAX_BOUND)
    });
    for (keyword, value) in &mut copy {
        match (keyword.as_str(), value) {
            ("pattern", Value::String(pattern)) => *pattern = spell_out_classes(pattern),
            ("properties", Value::Object(schemas)) => schemas
                .values_mut()
                .for_each(|schema| *schema = enforceable(schema)),
            ("anyOf" | "oneOf" | "allOf", Value::Array(schemas)) => schemas
                .iter_mut()
                .for_each(|schema| *schema = enforceable(schema)),
            ("items", value) => *value = enforceable(value),
            // Only the bounds of integers are enforced.
            ("type", value)
                if *value == "number"
                    && schema["multipleOf"]
                        .as_f64()
                        .is_some_and(|step| step.fract() == 0.0) =>
            {
                *value = "integer".into();
            }
            _ => {}
        }
    }
    copy.into()
}

/// Replaces `\d`, `\w` and `\s`, at which llama.cpp gives up on a pattern.
fn spell_out_classes(pattern: &str) -> String {
    let (mut plain, mut in_class) = (String::new(), false);
    let mut characters = pattern.chars().peekable();
    while let Some(c) = characters.next() {
        if c != '\\' {
            in_class = (in_class || c == '[') && c != ']';
            plain.push(c);
            continue;
        }
        let class = match characters.next() {
            Some('d') => "0-9",
            Some('w') => "A-Za-z0-9_",
            Some('s') => " ",
            Some('.') if in_class => ".",
            Some('-') if in_class => "\\x2D",
            other => {
                plain.extend([c].into_iter().chain(other));
                continue;
            }
        };
        if !in_class {
            plain += &format!("[{class}]");
            continue;
        }
        plain += class;
        // After a class, a hyphen is itself and no range.
        if class.contains('-') && characters.next_if_eq(&'-').is_some() {
            plain += "\\x2D";
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_spelt_out() {
        assert_eq!(
            spell_out_classes(r"^\d{4}\.[\w-\.]+\\d$"),
            r"^[0-9]{4}\.[A-Za-z0-9_\x2D.]+\\d$"
        );
    }

    #[test]
    fn a_pattern_with_classes_reaches_the_grammar() {
        let schema =
            json!({"type": "string", "pattern": r"^(?:[\w-]+@\d{2})$", "maxLength": 50_000});
        let grammar = value_then(&schema, false, &["}"]).next().unwrap();
        assert!(
            grammar.contains("[A-Za-z0-9_\\x2D]+") && grammar.contains("{2,2}"),
            "{grammar}"
        );
    }
}
