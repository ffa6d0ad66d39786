//! The shape of a call's arguments: their names and types, and nothing of their values, not even a
//! length.

use serde_json::{Map, Value};

use crate::clip;

/// Roughly the most bytes in a shape. What does not fit shows as `…`.
const BUDGET: usize = 512;
const MAX_KEY_BYTES: usize = 64;
const MAX_DEPTH: usize = 4;

/// Which of an object's keys are the tool's own words, and so safe to keep.
#[derive(Clone, Copy)]
enum Keys<'a> {
    All,
    DeclaredIn(&'a Value),
}

/// As JSON text. An array shows its first item; keys that may be data show as one `*`.
pub(super) fn shape(arguments: &Value, schema: Option<&Value>) -> String {
    let keys = schema.map_or(Keys::All, Keys::DeclaredIn);
    let mut budget = BUDGET;
    describe(arguments, keys, MAX_DEPTH, &mut budget).to_string()
}

fn describe(value: &Value, keys: Keys, depth: usize, budget: &mut usize) -> Value {
    let schema = match keys {
        Keys::All => &Value::Null,
        Keys::DeclaredIn(schema) => schema,
    };
    match value {
        Value::Null => "null".into(),
        Value::Bool(_) => "boolean".into(),
        Value::Number(_) => "number".into(),
        Value::String(_) => "string".into(),
        Value::Array(_) if depth == 0 => "array".into(),
        Value::Object(_) if depth == 0 => "object".into(),
        Value::Array(items) => {
            let keys = Keys::DeclaredIn(&schema["items"]);
            let first = items.iter().take(1);
            first
                .map(|item| describe(item, keys, depth - 1, budget))
                .collect()
        }
        Value::Object(fields) => {
            let mut shape = Map::new();
            for (key, value) in fields {
                let declared = schema["properties"].get(key);
                let name = match (keys, declared) {
                    (Keys::DeclaredIn(_), None) => "*",
                    _ => clip(key, MAX_KEY_BYTES),
                };
                let Some(left) = budget.checked_sub(name.len() + r#""":"string","#.len()) else {
                    shape.insert("…".into(), "…".into());
                    break;
                };
                if !shape.contains_key(name) {
                    *budget = left;
                    let keys = Keys::DeclaredIn(declared.unwrap_or(&Value::Null));
                    shape.insert(name.into(), describe(value, keys, depth - 1, budget));
                }
            }
            shape.into()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keeps_declared_names_and_types_only() {
        let schema = json!({"properties": {
            "to": {"items": {"properties": {"name": {}}}}, "notes": {}, "n": {}
        }});
        let arguments = json!({
            "to": [{"name": "Ada", "secret-1": 1}, {"name": "Bo"}],
            "notes": {"secret-2": true, "secret-3": null},
            "n": 4111,
            "secret-4": "x",
        });
        assert_eq!(
            shape(&arguments, Some(&schema)),
            r#"{"to":[{"name":"string","*":"number"}],"notes":{"*":"boolean"},"n":"number","*":"string"}"#
        );
    }

    #[test]
    fn without_a_schema_keeps_only_the_top_names() {
        let arguments = json!({"url": "secret", "more": {"secret": []}});
        assert_eq!(
            shape(&arguments, None),
            r#"{"url":"string","more":{"*":[]}}"#
        );
    }

    #[test]
    fn is_bounded() {
        let wide: Map<_, _> = (0..10_000).map(|n| (format!("k{n}"), json!(n))).collect();
        let wide = shape(&wide.into(), None);
        assert!(wide.len() < 2 * BUDGET && wide.ends_with(r#""…":"…"}"#));
        assert_eq!(shape(&json!([[[[[[1]]]]]]), None), r#"[[[["array"]]]]"#);
    }
}
