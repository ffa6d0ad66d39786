//! The fields that a schema calls for, and the value that they hold.

use serde_json::{Map, Value};

/// A field that is left empty has no value, and its parameter is left out.
#[derive(Clone, Debug)]
pub(super) enum Field {
    Text {
        text: String,
        hint: String,
        secret: bool,
    },
    /// A number, or anything that has no better field.
    Json {
        text: String,
        hint: String,
    },
    One {
        options: Vec<Choice>,
        chosen: Option<usize>,
    },
    Many {
        options: Vec<Choice>,
        chosen: Vec<usize>,
    },
    Object(Vec<Member>),
    List {
        blank: Box<Field>,
        items: Vec<Field>,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Choice {
    pub value: Value,
    pub label: String,
}

#[derive(Clone, Debug)]
pub(super) struct Member {
    pub name: String,
    pub description: String,
    pub required: bool,
    pub field: Field,
    /// As last drawn, so that a member out of view need not be laid out.
    pub height: Option<f32>,
}

/// More choices than this are not shown side by side.
pub(super) const FEW: usize = 12;

impl Field {
    /// `schema` has no `$ref` left in it.
    pub fn new(schema: &Value) -> Self {
        let schema = without_null(schema);
        if let Some(options) = choices(schema) {
            return Self::One {
                options,
                chosen: None,
            };
        }
        let text = String::new();
        match type_of(schema) {
            "string" => Self::Text {
                text,
                hint: hint(schema, "text"),
                secret: schema["format"] == "password",
            },
            "array" => match choices(&schema["items"]).filter(|options| options.len() <= FEW) {
                Some(options) => Self::Many {
                    options,
                    chosen: Vec::new(),
                },
                None => Self::List {
                    blank: Box::new(Self::new(&schema["items"])),
                    items: Vec::new(),
                },
            },
            "object" if schema["properties"].is_object() => Self::Object(members(schema)),
            kind @ ("number" | "integer") => Self::Json {
                text,
                hint: hint(schema, kind),
            },
            _ => Self::Json {
                text,
                hint: hint(schema, "JSON"),
            },
        }
    }

    pub fn value(&self) -> Option<Value> {
        match self {
            Self::Text { text, .. } => (!text.is_empty()).then(|| text.as_str().into()),
            // Text that is not JSON stays text, and the schema then says what is wrong with it.
            Self::Json { text, .. } => (!text.trim().is_empty())
                .then(|| serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into())),
            Self::One { options, chosen } => chosen.map(|index| options[index].value.clone()),
            Self::Many { options, chosen } => (!chosen.is_empty()).then(|| {
                chosen
                    .iter()
                    .map(|&index| options[index].value.clone())
                    .collect()
            }),
            Self::Object(members) => Some(object(members))
                .filter(|object| !object.is_empty())
                .map(Value::Object),
            Self::List { items, .. } => {
                (!items.is_empty()).then(|| items.iter().map(Self::value_or_empty).collect())
            }
        }
    }

    /// For a place that must have a value.
    pub fn value_or_empty(&self) -> Value {
        self.value().unwrap_or_else(|| match self {
            Self::Text { .. } => "".into(),
            Self::Object(_) => Map::new().into(),
            Self::Many { .. } | Self::List { .. } => Value::Array(Vec::new()),
            Self::Json { .. } | Self::One { .. } => Value::Null,
        })
    }

    /// Shows as much of `value` as the field can.
    pub fn set(&mut self, value: Option<&Value>) {
        let place = |options: &[Choice], value: &Value| {
            options.iter().position(|option| option.value == *value)
        };
        let listed = || value.and_then(Value::as_array).into_iter().flatten();
        match self {
            Self::Text { text, .. } => {
                *text = value.and_then(Value::as_str).unwrap_or_default().into()
            }
            Self::Json { text, .. } => *text = value.map(Value::to_string).unwrap_or_default(),
            Self::One { options, chosen } => {
                *chosen = value.and_then(|value| place(options, value))
            }
            Self::Many { options, chosen } => {
                *chosen = listed().filter_map(|value| place(options, value)).collect()
            }
            Self::Object(members) => {
                for member in members {
                    member
                        .field
                        .set(value.and_then(|value| value.get(&member.name)));
                }
            }
            Self::List { blank, items } => {
                let item = |value| {
                    let mut item = (**blank).clone();
                    item.set(Some(value));
                    item
                };
                *items = listed().map(item).collect();
            }
        }
    }
}

fn object(members: &[Member]) -> Map<String, Value> {
    let entry = |member: &Member| Some((member.name.clone(), member.field.value()?));
    members.iter().filter_map(entry).collect()
}

fn members(schema: &Value) -> Vec<Member> {
    let required = schema["required"].as_array().into_iter().flatten();
    let required: std::collections::HashSet<_> = required.filter_map(Value::as_str).collect();
    let member = |(name, schema): (&String, &Value)| Member {
        name: name.clone(),
        description: schema["description"]
            .as_str()
            .or(schema["title"].as_str())
            .unwrap_or_default()
            .into(),
        required: required.contains(name.as_str()),
        field: Field::new(schema),
        height: None,
    };
    schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(member)
        .collect()
}

fn branches(schema: &Value) -> &[Value] {
    let branches = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
    branches.map_or(&[], Vec::as_slice)
}

/// Schema libraries write an optional value as a choice between it and null.
fn without_null(schema: &Value) -> &Value {
    match branches(schema) {
        [real, null] | [null, real] if null["type"] == "null" => real,
        _ => schema,
    }
}

/// The one type other than null that the schema allows; empty if there are more.
fn type_of(schema: &Value) -> &str {
    match schema["type"].as_array().map(Vec::as_slice) {
        Some([real]) => real,
        Some([real, null] | [null, real]) if null == "null" => real,
        _ => &schema["type"],
    }
    .as_str()
    .unwrap_or_default()
}

fn choices(schema: &Value) -> Option<Vec<Choice>> {
    let choice = |value: &Value, title: Option<&str>| {
        let text = value
            .as_str()
            .filter(|text| !text.is_empty())
            .map_or_else(|| value.to_string(), str::to_owned);
        let title = title
            .map(str::trim)
            .filter(|title| !title.is_empty() && *title != text);
        Choice {
            value: value.clone(),
            label: title.map_or(text.clone(), |title| format!("{title} ({text})")),
        }
    };
    let titled = branches(schema)
        .iter()
        .map(|branch| Some(choice(branch.get("const")?, branch["title"].as_str())));
    let titled = titled
        .collect::<Option<Vec<_>>>()
        .filter(|options| !options.is_empty());
    titled.or_else(|| {
        let values = match (schema["enum"].as_array(), schema.get("const")) {
            (Some(values), _) => values.as_slice(),
            (None, Some(value)) => std::slice::from_ref(value),
            (None, None) if type_of(schema) == "boolean" => {
                &[Value::Bool(true), Value::Bool(false)]
            }
            (None, None) => return None,
        };
        Some(values.iter().map(|value| choice(value, None)).collect())
    })
}

/// What an empty field says about the value that it takes.
fn hint(schema: &Value, kind: &str) -> String {
    let mut hint = match schema["format"].as_str() {
        Some("date") => "YYYY-MM-DD",
        Some("date-time") => "YYYY-MM-DDThh:mm:ssZ",
        format => format.unwrap_or(kind),
    }
    .to_owned();
    for (keyword, words) in [
        ("minimum", " from"),
        ("maximum", " up to"),
        ("pattern", " matching"),
        ("default", ", by default"),
    ] {
        if let Some(value) = schema.get(keyword) {
            hint += &format!(
                "{words} {}",
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), str::to_owned)
            );
        }
    }
    crate::widgets::prefix(&hint, 120).to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_kind_of_field_gives_back_what_it_was_given() {
        let mut form = Field::new(&json!({"type": "object", "properties": {
            "text": {"type": ["string", "null"]},
            "number": {"anyOf": [{"type": "number"}, {"type": "null"}]},
            "flag": {"type": "boolean"},
            "one": {"oneOf": [{"const": 1, "title": "One"}, {"const": "1"}]},
            "many": {"type": "array", "items": {"enum": ["a", "b"]}},
            "list": {"type": "array", "items": {"type": "object", "properties": {"to": {"type": "string"}}}},
            "any": {},
            "unused": {"type": "object", "properties": {"a": {"type": "boolean"}}},
        }}));
        assert_eq!(form.value_or_empty(), json!({}));
        let value = json!({
            "text": "42", "number": 19.99, "flag": false, "one": "1", "many": ["b", "a"],
            "list": [{"to": "Oslo"}, {}], "any": {"x": [null]},
        });
        form.set(Some(&value));
        assert_eq!(form.value(), Some(value));
    }
}
