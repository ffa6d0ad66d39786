//! What the conversation says, for telling an argument that it called for from one that a model made up.

use std::collections::HashSet;

use deunicode::deunicode_char;
use serde_json::Value;

use crate::wire::Message;

pub struct Said {
    words: HashSet<String>,
    by_user: String,
}

impl Said {
    pub fn of(messages: &[Message]) -> Self {
        let (mut all, mut by_user) = (HashSet::new(), String::new());
        for message in messages {
            match message {
                Message::Situation(text) | Message::Result(text) => all.extend(words(text)),
                Message::User(text) => by_user.extend([text, "\n"]),
                Message::Assistant { calls, .. } => {
                    all.extend(
                        calls
                            .iter()
                            .flat_map(|call| words(&call.arguments.to_string())),
                    );
                }
            }
        }
        all.extend(words(&by_user));
        Self {
            words: all,
            by_user,
        }
    }

    /// Whether there is ground for the value: the conversation has its words, or the model `is_sure` of it.
    pub fn supports(&self, name: &str, value: &Value, is_sure: bool) -> bool {
        match value.to_string().as_str() {
            // An empty value clears a field, so the field must have come up.
            "\"\"" | "[]" | "{}" => self.has_most_of(name),
            // Models pad a call with zeros, and are sure of them.
            "0" => self.has_most_of("0") || self.has_most_of("zero") || self.has_most_of(name),
            "true" | "false" => is_sure || self.has_most_of(name),
            json => is_sure || self.has_most_of(value.as_str().unwrap_or(json)),
        }
    }

    fn has_most_of(&self, text: &str) -> bool {
        let words = words(text);
        2 * words
            .iter()
            .filter(|&word| self.words.contains(word))
            .count()
            > words.len()
    }

    /// `text` with the accents and capitals that the user gave it, which models tidy away. Plain
    /// lower case is taken for haste, and left to the model.
    pub fn as_spelt(&self, text: &str) -> String {
        let bare = |c| deunicode_char(c).unwrap_or_default().to_ascii_lowercase();
        let (written, wanted): (Vec<_>, Vec<_>) = (
            self.by_user.chars().collect(),
            text.chars().map(bare).collect(),
        );
        let source: Vec<_> = written.iter().copied().map(bare).collect();
        let is_in_word = |at: Option<usize>| {
            at.and_then(|at| written.get(at))
                .is_some_and(|c| c.is_alphanumeric())
        };
        let is_match = |&at: &usize| {
            source[at..].starts_with(&wanted)
                && !is_in_word(at.checked_sub(1))
                && !is_in_word(Some(at + wanted.len()))
        };
        let found = (0..source.len()).rev().find(is_match);
        let passage = found.map(|at| String::from_iter(&written[at..at + wanted.len()]));
        let is_careful = |passage: &String| {
            !self.by_user.contains(text) && *passage != passage.to_ascii_lowercase()
        };
        passage.filter(is_careful).unwrap_or_else(|| text.into())
    }
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_was_said_or_surely_meant_is_kept() {
        let said = Said::of(&[Message::User(
            "Send it to the Oslo office, in Norway, and clear the note".into(),
        )]);
        for (name, value, is_sure, kept) in [
            ("place", json!("Oslo office"), false, true),
            ("country", json!("NO"), true, true),
            ("email", json!("someone@example.com"), false, false),
            ("note", json!(""), true, true),
            ("tags", json!([]), true, false),
            ("minPrice", json!(0), true, false),
            ("send", json!(true), false, true),
        ] {
            assert_eq!(said.supports(name, &value, is_sure), kept, "{name}");
        }
    }

    #[test]
    fn the_users_spelling_is_restored() {
        let said = Said::of(&[Message::User("Zoë McKAY of Mainz, flying from lhr".into())]);
        for (text, spelt) in [
            ("Zoe McKay", "Zoë McKAY"),
            ("LHR", "LHR"),
            ("MAIN", "MAIN"),
            ("", ""),
        ] {
            assert_eq!(said.as_spelt(text), spelt);
        }
    }
}
