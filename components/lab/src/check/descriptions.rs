//! Rules about descriptions, which are all that a model has to choose a tool by.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use trimtab_webmcp::{Kind, Tool};

use super::Severity::{Error, Info, Warning};
use super::finding::list;
use super::schemas::parameters;
use super::{Findings, Rule};
use crate::text::words;

/// Chrome's advice for a tool's description, and for a parameter's, in characters.
const MAX_DESCRIPTION: usize = 500;
const MAX_PARAMETER_DESCRIPTION: usize = 150;
/// In a shorter description one word is a real difference. A longer one is already too long.
const COMPARED_WORDS: std::ops::RangeInclusive<usize> = 6..=100;

pub(super) fn check(tool: &Tool, findings: &mut Findings) {
    let length = tool.description.chars().count();
    if tool.description.trim().is_empty() {
        findings.on_tool(
            tool,
            Rule::DescriptionMissing,
            Error,
            "The description is blank.",
        );
    } else if words(&tool.description) == words(&tool.name) {
        findings.on_tool(
            tool,
            Rule::DescriptionMissing,
            Warning,
            "The description only repeats the name.",
        );
    } else if length > MAX_DESCRIPTION {
        let message = format!("The description has {length} characters.");
        findings.on_tool(tool, Rule::DescriptionLong, Warning, &message);
    }
    // The browser writes a form's schema. Its controls have rules of their own.
    let Some(schema) = tool.input_schema().filter(|_| tool.kind == Kind::Script) else {
        return;
    };
    let (mut long, mut undescribed) = (Vec::new(), Vec::new());
    for parameter in parameters(schema)
        .into_iter()
        .filter(|parameter| parameter.is_property)
    {
        let text = |keyword| {
            parameter.schema[keyword]
                .as_str()
                .unwrap_or_default()
                .trim()
        };
        let speaks_for_itself = [
            "enum",
            "const",
            "anyOf",
            "oneOf",
            "allOf",
            "$ref",
            "properties",
            "items",
        ];
        if text("description").chars().count() > MAX_PARAMETER_DESCRIPTION {
            long.push(parameter.path);
        } else if text("description").is_empty()
            && text("title").is_empty()
            && !speaks_for_itself
                .iter()
                .any(|keyword| parameter.schema.get(keyword).is_some())
        {
            undescribed.push(parameter.path);
        }
    }
    if !long.is_empty() {
        let message = format!(
            "The description of {} is over {MAX_PARAMETER_DESCRIPTION} characters.",
            list(&long)
        );
        findings.on_tool(tool, Rule::DescriptionLong, Warning, &message);
    }
    if !undescribed.is_empty() {
        let message = format!("Nothing describes {}.", list(&undescribed));
        findings.on_tool(tool, Rule::ParameterUndescribed, Info, &message);
    }
}

/// Finds descriptions that are the same, or the same but for one word that is no number and in
/// neither name. Each is filed under itself and under itself less each word, so no pairs are compared.
pub(super) fn check_together(tools: &[Tool], findings: &mut Findings) {
    let hasher = RandomState::new();
    let mut seen = HashMap::<u64, (&Tool, bool)>::new();
    for tool in tools {
        let mut text = words(&tool.description);
        text.retain(|word| !["a", "an", "the"].contains(&word.as_str()));
        if text.is_empty() {
            continue;
        }
        let hashes: Vec<_> = text.iter().map(|word| hasher.hash_one(word)).collect();
        let mut keys = vec![(hasher.hash_one(&hashes), true)];
        if COMPARED_WORDS.contains(&text.len()) {
            let name = words(&tool.name);
            let explained =
                |word: &String| is_number(word) || name.iter().any(|part| same_stem(part, word));
            for at in (0..text.len()).filter(|&at| !explained(&text[at])) {
                keys.push((
                    hasher.hash_one([&hashes[..at], &hashes[at + 1..]].concat()),
                    false,
                ));
            }
        }
        let twin = keys.iter().find_map(|(key, whole)| {
            let (other, other_whole) =
                seen.get(key).filter(|(other, _)| other.name != tool.name)?;
            Some((other, *whole && *other_whole))
        });
        if let Some((other, same)) = twin {
            let relation = if same {
                "says the same as"
            } else {
                "is one word away from"
            };
            let message = format!("The description {relation} that of `{}`.", other.name);
            findings.on_tool(tool, Rule::DescriptionSimilar, Warning, &message);
        }
        for (key, whole) in keys {
            seen.entry(key).or_insert((tool, whole));
        }
    }
}

fn is_number(word: &str) -> bool {
    let ordinals = ["first", "second", "third", "fourth", "fifth", "last"];
    word.contains(char::is_numeric) || ordinals.contains(&word)
}

/// `add` and `adds`; `prev` and `previous`.
fn same_stem(a: &str, b: &str) -> bool {
    a == b || (a.len().min(b.len()) >= 3 && (a.starts_with(b) || b.starts_with(a)))
}
