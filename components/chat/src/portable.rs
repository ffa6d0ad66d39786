//! Names and schemas that every provider accepts. One tool that a provider dislikes fails the whole
//! request, so models get copies made here; arguments are still checked against the original.

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

const MAX_NAME: usize = 64;
/// Keywords that OpenAI or Anthropic refuse at the root of a schema.
const NOT_AT_ROOT: [&str; 7] = ["anyOf", "oneOf", "allOf", "enum", "const", "not", "$ref"];
const TYPES: [&str; 7] = [
    "object", "array", "string", "number", "integer", "boolean", "null",
];
/// How many references may be expanded in one schema, which bounds both cycles and blow-up.
const MAX_EXPANSIONS: usize = 64;
const MAX_DEPTH: usize = 10;

/// Whether every provider takes `name` as a function's name.
pub fn is_portable_name(name: &str) -> bool {
    name.len() <= MAX_NAME
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(is_name_character)
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// `name` if it is portable and free; otherwise a readable stem and a digest, which stay the same
/// from step to step.
pub fn alias(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    if is_portable_name(name) && !is_taken(name) {
        return name.into();
    }
    let lead = if name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        ""
    } else {
        "_"
    };
    let stem = lead
        .chars()
        .chain(name.chars())
        .map(|c| if is_name_character(c) { c } else { '_' });
    let stem: String = stem.take(MAX_NAME - 5).collect();
    (0_u32..)
        .map(|attempt| Sha256::digest(format!("{attempt} {name}")))
        .map(|digest| format!("{stem}_{:02x}{:02x}", digest[0], digest[1]))
        .find(|alias| !is_taken(alias))
        .expect("some digest is free")
}

/// What in a schema makes a provider refuse it, each as a phrase.
pub fn schema_faults(schema: &Value) -> Vec<String> {
    simplify(schema).1
}

/// A copy of an input schema that every provider takes: an object at the root, references
/// expanded, and only well-formed, widely known keywords.
pub fn portable_schema(schema: &Value) -> Value {
    simplify(schema).0
}

fn simplify(schema: &Value) -> (Value, Vec<String>) {
    let mut copier = Copier {
        root: schema,
        expansions: 0,
        faults: Vec::new(),
    };
    let mut root = copier.copy(schema, 0);
    if schema["type"] != "object" {
        copier.fault("its root does not have \"type\": \"object\"".into());
    }
    for keyword in NOT_AT_ROOT
        .into_iter()
        .filter(|keyword| schema.get(keyword).is_some())
    {
        copier.fault(format!("its root uses {keyword}"));
    }
    flatten(&mut root);
    root.insert("type".into(), "object".into());
    root.entry("properties").or_insert(json!({}));
    (root.into(), copier.faults)
}

/// Replaces a root's alternatives by the union of their properties.
fn flatten(root: &mut Map<String, Value>) {
    for keyword in NOT_AT_ROOT {
        let Some(Value::Array(branches)) = root.shift_remove(keyword) else {
            continue;
        };
        for branch in branches {
            let Value::Object(mut branch) = branch else {
                continue;
            };
            flatten(&mut branch);
            if let Some(Value::Object(properties)) = branch.remove("properties") {
                let all = root.entry("properties").or_insert(json!({}));
                for (name, schema) in properties {
                    all[&name] = match all[&name].take() {
                        Value::Null => schema,
                        known if known == schema || keyword == "allOf" => known,
                        known => json!({"anyOf": [known, schema]}),
                    };
                }
            }
            if let ("allOf", Some(Value::Array(names))) = (keyword, branch.remove("required"))
                && let Value::Array(required) = root.entry("required").or_insert(json!([]))
            {
                required.retain(|name| !names.contains(name));
                required.extend(names);
            }
        }
    }
}

struct Copier<'a> {
    root: &'a Value,
    expansions: usize,
    faults: Vec<String>,
}

impl Copier<'_> {
    fn fault(&mut self, fault: String) {
        if !self.faults.contains(&fault) {
            self.faults.push(fault);
        }
    }

    fn copy(&mut self, schema: &Value, depth: usize) -> Map<String, Value> {
        let Some(schema) = schema.as_object().filter(|_| depth < MAX_DEPTH) else {
            return Map::new();
        };
        let mut copy = schema
            .get("$ref")
            .map(|target| self.expand(target, depth))
            .unwrap_or_default();
        for (keyword, value) in schema {
            if let Some(value) = self.keyword(keyword, value, depth + 1) {
                copy.insert(keyword.clone(), value);
            }
        }
        if copy.get("type").is_some_and(|kind| kind == "array") && !copy.contains_key("items") {
            self.fault("an array has no items".into());
            copy.insert("items".into(), json!({}));
        }
        copy
    }

    fn expand(&mut self, reference: &Value, depth: usize) -> Map<String, Value> {
        let root = self.root;
        let Some(target) = reference
            .as_str()
            .and_then(|text| root.pointer(text.strip_prefix('#')?))
        else {
            self.fault("a $ref does not point into the schema".into());
            return Map::new();
        };
        self.expansions += 1;
        if self.expansions > MAX_EXPANSIONS {
            return Map::new();
        }
        self.copy(target, depth + 1)
    }

    /// The copy of one keyword's value, or `None` to leave the keyword out.
    fn keyword(&mut self, keyword: &str, value: &Value, depth: usize) -> Option<Value> {
        let keep_if = |well_formed: bool| well_formed.then(|| value.clone());
        let is_type = |kind: &Value| kind.as_str().is_some_and(|kind| TYPES.contains(&kind));
        let list = value.as_array().filter(|list| !list.is_empty());
        let copy = match keyword {
            "const" | "default" => Some(value.clone()),
            "type" => keep_if(is_type(value) || list.is_some_and(|list| list.iter().all(is_type))),
            "title" | "description" | "format" | "pattern" => keep_if(value.is_string()),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
                keep_if(value.is_number())
            }
            "minLength" | "maxLength" | "minItems" | "maxItems" => keep_if(value.is_u64()),
            "uniqueItems" => keep_if(value.is_boolean()),
            "examples" => keep_if(value.is_array()),
            "enum" => keep_if(list.is_some()),
            "required" => keep_if(
                value
                    .as_array()
                    .is_some_and(|names| names.iter().all(Value::is_string)),
            ),
            "additionalProperties" if value.is_boolean() => Some(value.clone()),
            "items" | "additionalProperties" => Some(self.copy(value, depth).into()),
            "anyOf" | "oneOf" | "allOf" => list.map(|list| {
                list.iter()
                    .map(|branch| Value::from(self.copy(branch, depth)))
                    .collect()
            }),
            "properties" => value.as_object().map(|properties| {
                properties
                    .iter()
                    .map(|(name, schema)| (name.clone(), self.copy(schema, depth)))
                    .collect()
            }),
            _ => return None,
        };
        if copy.is_none() {
            self.fault(format!("a value of {keyword} is malformed"));
        }
        copy
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_are_portable_and_never_collide() {
        let long = "x".repeat(100);
        let names = [
            "navigate",
            "cart.add",
            "cart_add",
            "cart.add",
            "1st",
            "é",
            "",
            &long,
            &format!("{long}y"),
        ];
        let mut taken = vec!["navigate".to_owned()];
        for name in names {
            let alias = alias(name, |alias| taken.iter().any(|other| other == alias));
            assert!(
                is_portable_name(&alias) && !taken.contains(&alias),
                "{alias}"
            );
            taken.push(alias);
        }
        assert_eq!(taken[3], "cart_add");
    }

    #[test]
    fn a_plain_schema_is_unchanged() {
        let schema = json!({"type": "object", "required": ["type"], "additionalProperties": false,
            "properties": {"type": {"type": "string", "enum": ["a"], "description": "Kind"}}});
        assert_eq!(simplify(&schema), (schema, vec![]));
    }

    #[test]
    fn root_alternatives_become_properties() {
        let schema = json!({"$defs": {"id": {"type": "integer"}}, "oneOf": [
            {"properties": {"by": {"const": "id"}, "id": {"$ref": "#/$defs/id"}}, "required": ["id"]},
            {"properties": {"by": {"const": "tags"}, "tags": {"type": "array", "required": true}}},
        ]});
        let (copy, faults) = simplify(&schema);
        assert_eq!(
            copy,
            json!({"type": "object", "properties": {
                "by": {"anyOf": [{"const": "id"}, {"const": "tags"}]},
                "id": {"type": "integer"},
                "tags": {"type": "array", "items": {}},
            }})
        );
        assert_eq!(faults.len(), 4, "{faults:?}");
    }

    #[test]
    fn anything_at_all_becomes_a_bounded_object_schema() {
        let cycle =
            json!({"properties": {"a": {"$ref": "#"}, "b": {"$ref": "#"}, "c": {"$ref": "#"}}});
        for schema in [
            json!(null),
            json!(true),
            json!([1]),
            json!({"enum": [1]}),
            json!({"$ref": "other.json"}),
            cycle,
        ] {
            let copy = portable_schema(&schema);
            assert_eq!(schema_faults(&copy), [""; 0], "{schema}");
            assert!(copy.to_string().len() < 5000);
        }
    }
}
