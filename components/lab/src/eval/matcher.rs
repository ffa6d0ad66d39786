//! What a case expects of a JSON value.

use std::fmt;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Number, Value};

use super::source::{Malformed, Spot};
use crate::text::excerpt;

const OPERATORS: &str = "$contains, $pattern, $gt, $gte, $lt, $lte, $type and $any";

#[derive(Clone, Debug)]
pub enum Matcher {
    /// Null, a boolean, a number or a string.
    Scalar(Value),
    /// As many items, in this order.
    Array(Vec<Matcher>),
    /// At least these keys.
    Object(IndexMap<String, Matcher>),
    /// All of these hold.
    Constraints(Vec<Constraint>),
}

#[derive(Clone, Debug)]
pub enum Constraint {
    Contains(String),
    Pattern(Box<Pattern>),
    Above(f64),
    AtLeast(f64),
    Below(f64),
    AtMost(f64),
    Type(JsonType),
    Any,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum JsonType {
    String,
    Number,
    Boolean,
    Array,
    Object,
    Null,
}

/// A JavaScript regular expression.
#[derive(Clone, Debug)]
pub struct Pattern {
    written: String,
    /// Without the flags.
    pub body: String,
    regex: fancy_regex::Regex,
}

impl Pattern {
    fn new(written: String) -> Result<Self, String> {
        let (flags, body) = written
            .strip_prefix("(?")
            .and_then(|rest| rest.split_once(')'))
            .filter(|(flags, _)| flags.chars().all(|flag| flag.is_ascii_alphabetic()))
            .unwrap_or(("", &written));
        if let Some(flag) = flags.chars().find(|flag| !"dgimsuvy".contains(*flag)) {
            return Err(format!("JavaScript has no flag `{flag}`"));
        }
        // The translation knows nothing of the `s` flag, and refuses what only JavaScript's lax mode
        // takes, such as a bare `{`. The engine reads such a pattern well enough as it is.
        let translated = jsonschema_regex::to_rust_regex(body)
            .ok()
            .filter(|_| !flags.contains('s'));
        let translated = translated.as_deref().unwrap_or(body);
        let regex = fancy_regex::RegexBuilder::new(&match flags.contains('y') {
            true => format!(r"\A(?:{translated})"),
            false => translated.to_owned(),
        })
        .case_insensitive(flags.contains('i'))
        .multi_line(flags.contains('m'))
        .dot_matches_new_line(flags.contains('s'))
        .build()
        .map_err(|error| error.to_string())?;
        Ok(Self {
            body: body.to_owned(),
            written,
            regex,
        })
    }
}

impl Matcher {
    pub(super) fn read(spot: Spot) -> Result<Self, Malformed> {
        if let Some(items) = spot.items() {
            let items = items.into_iter().map(Self::read);
            return items.collect::<Result<_, _>>().map(Self::Array);
        }
        let Some(entries) = spot.entries() else {
            return spot.read("value").map(Self::Scalar);
        };
        if !entries.is_empty() && entries.keys().all(|key| key.starts_with('$')) {
            let constraints = entries
                .iter()
                .map(|(key, spot)| Constraint::read(key, *spot));
            return constraints.collect::<Result<_, _>>().map(Self::Constraints);
        }
        let entries = entries
            .into_iter()
            .map(|(key, spot)| Ok((key, Self::read(spot)?)));
        entries.collect::<Result<_, _>>().map(Self::Object)
    }

    /// Whether it has no constraint anywhere.
    pub fn is_exact(&self) -> bool {
        match self {
            Self::Scalar(_) => true,
            Self::Array(items) => items.iter().all(Self::is_exact),
            Self::Object(entries) => entries.values().all(Self::is_exact),
            Self::Constraints(_) => false,
        }
    }

    pub fn matches(&self, actual: &Value) -> bool {
        self.mismatch("", actual).is_none()
    }

    /// The first place where `actual`, which is called `path`, is not as expected.
    pub fn mismatch(&self, path: &str, actual: &Value) -> Option<String> {
        let differs = |expected: &dyn fmt::Display| {
            Some(format!(
                "{path}: expected {expected}, got {}",
                excerpt(&actual.to_string(), 200)
            ))
        };
        match (self, actual) {
            (Self::Scalar(Value::Number(expected)), Value::Number(actual))
                if same_number(expected, actual) =>
            {
                None
            }
            (Self::Scalar(expected), _) if expected == actual => None,
            (Self::Scalar(expected), _) => differs(expected),
            (Self::Array(expected), Value::Array(items)) if expected.len() == items.len() => {
                let mut pairs = expected.iter().zip(items).enumerate();
                pairs.find_map(|(i, (expected, item))| {
                    expected.mismatch(&format!("{path}[{i}]"), item)
                })
            }
            (Self::Array(expected), _) => differs(&format!("an array of {}", expected.len())),
            (Self::Object(expected), Value::Object(entries)) => {
                expected
                    .iter()
                    .find_map(|(key, expected)| match entries.get(key) {
                        Some(actual) => expected.mismatch(&format!("{path}.{key}"), actual),
                        None => Some(format!("{path}.{key} is missing")),
                    })
            }
            (Self::Object(_), _) => differs(&"an object"),
            (Self::Constraints(all), _) => differs(all.iter().find(|one| !one.holds(actual))?),
        }
    }
}

/// `2` is `2.0`, but two long integers that round to one float are not the same.
fn same_number(a: &Number, b: &Number) -> bool {
    if a.is_f64() || b.is_f64() {
        a.as_f64() == b.as_f64()
    } else {
        a == b
    }
}

impl Constraint {
    fn read(operator: &str, operand: Spot) -> Result<Self, Malformed> {
        Ok(match operator {
            "$contains" => Self::Contains(operand.read(operator)?),
            "$pattern" => Pattern::new(operand.read(operator)?)
                .map(|pattern| Self::Pattern(Box::new(pattern)))
                .map_err(|cause| operand.error(format!("`$pattern` does not compile: {cause}")))?,
            "$gt" => Self::Above(operand.read(operator)?),
            "$gte" => Self::AtLeast(operand.read(operator)?),
            "$lt" => Self::Below(operand.read(operator)?),
            "$lte" => Self::AtMost(operand.read(operator)?),
            "$type" => Self::Type(operand.read(operator)?),
            "$any" => Self::Any,
            _ => {
                let cause = format!("unknown operator `{operator}`; the operators are {OPERATORS}");
                return Err(operand.error(cause));
            }
        })
    }

    fn holds(&self, actual: &Value) -> bool {
        let (text, number) = (actual.as_str(), actual.as_f64());
        match self {
            Self::Contains(part) => text.is_some_and(|text| text.contains(part)),
            Self::Pattern(pattern) => {
                text.is_some_and(|text| pattern.regex.is_match(text).unwrap_or(false))
            }
            Self::Above(bound) => number.is_some_and(|number| number > *bound),
            Self::AtLeast(bound) => number.is_some_and(|number| number >= *bound),
            Self::Below(bound) => number.is_some_and(|number| number < *bound),
            Self::AtMost(bound) => number.is_some_and(|number| number <= *bound),
            Self::Type(expected) => *expected == JsonType::of(actual),
            Self::Any => true,
        }
    }
}

impl JsonType {
    fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(_) => Self::Number,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Contains(part) => write!(f, "text containing {}", Value::from(part.as_str())),
            Self::Pattern(pattern) => write!(f, "text matching /{}/", pattern.written),
            Self::Above(bound) => write!(f, "a number above {bound}"),
            Self::AtLeast(bound) => write!(f, "a number of at least {bound}"),
            Self::Below(bound) => write!(f, "a number below {bound}"),
            Self::AtMost(bound) => write!(f, "a number of at most {bound}"),
            Self::Type(name) => write!(f, "the type {}", format!("{name:?}").to_lowercase()),
            Self::Any => f.write_str("any value"),
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use serde_json::json;

    use super::super::source::Source;
    use super::*;

    pub fn matcher(expected: &Value) -> Matcher {
        Matcher::read(Source::parse(&expected.to_string()).unwrap().root()).unwrap()
    }

    #[test]
    fn values_match_as_the_format_says() {
        let table = json!([
            [2, 2.0, true], [2, "2", false], [null, null, true], [null, false, false], ["a", "A", false],
            [9007199254740993_u64, 9007199254740992_u64, false],
            [[1, 2], [1, 2], true], [[1, 2], [2, 1], false], [[1], [1, 2], false], [[], {}, false],
            [{}, {"a": 1}, true], [{}, [], false], [{"a": null}, {}, false],
            [{"a": {"b": 1}}, {"a": {"b": 1, "c": 2}}, true],
            [{"$contains": "b"}, "abc", true], [{"$contains": "B"}, "abc", false],
            [{"$contains": "b"}, ["b"], false],
            [{"$pattern": "b.d"}, "abcde", true], [{"$pattern": "^b"}, "ab", false],
            [{"$pattern": "(?i)^colou?r$"}, "COLOR", true], [{"$pattern": "1"}, 1, false],
            [{"$pattern": "(?gs)a.b"}, "a\nb", true], [{"$pattern": "a.b"}, "a\nb", false],
            [{"$pattern": "(?m)^b$"}, "a\nb", true], [{"$pattern": "(?y)b"}, "ab", false],
            [{"$pattern": "^\\d$"}, "٣", false], [{"$pattern": "^(?=.*a)(?!.*z)"}, "cba", true],
            [{"$pattern": "{\\\"a\\\"\\:"}, "{\"a\":1}", true], [{"$pattern": "a\\/b"}, "a/b", true],
            [{"$gt": 1}, 1, false], [{"$gte": 1}, 1, true], [{"$lt": 1}, 1, false], [{"$lte": 1}, 1, true],
            [{"$gt": 1, "$lt": 3}, 3, false], [{"$gt": 1}, "2", false],
            [{"$type": "object"}, [], false], [{"$type": "array"}, [], true], [{"$type": "null"}, null, true],
            [{"a": {"$any": true}}, {"a": null}, true], [{"a": {"$any": true}}, {}, false],
            [{"$ref": "x", "a": 1}, {"$ref": "x", "a": 1}, true]
        ]);
        for row in table.as_array().unwrap() {
            assert_eq!(matcher(&row[0]).matches(&row[1]), row[2], "{row}");
        }
    }

    #[test]
    fn a_mismatch_names_its_place() {
        let expected = matcher(&json!({"legs": [{"seats": {"$lte": 4}}]}));
        assert_eq!(
            expected
                .mismatch("arguments", &json!({"legs": [{"seats": 5}]}))
                .unwrap(),
            "arguments.legs[0].seats: expected a number of at most 4, got 5"
        );
    }
}
