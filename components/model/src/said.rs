//! Telling an optional argument that the conversation called for from one that a model filled in
//! only because the schema lists it.

use std::collections::HashSet;

use serde_json::Value;

use crate::wire::Message;

/// A value that nobody mentioned is kept if the model gave it this probability, as it does when it
/// turns a name into its code.
const INFERRED: f32 = 0.5;

/// The words of a conversation.
pub struct Said(HashSet<String>);

impl Said {
    pub fn of(messages: &[Message]) -> Self {
        let text = |message: &Message| match message {
            Message::Situation(text) | Message::User(text) | Message::Result(text) => text.clone(),
            Message::Assistant { calls, .. } => calls
                .iter()
                .map(|call| call.arguments.to_string())
                .collect(),
        };
        Self(
            messages
                .iter()
                .flat_map(|message| words(&text(message)))
                .collect(),
        )
    }

    pub fn supports(&self, name: &str, value: &Value, probability: f32) -> bool {
        match value {
            Value::Null => false,
            // An empty value clears a field, so the field must have come up.
            _ if matches!(value.to_string().as_str(), "\"\"" | "[]" | "{}") => {
                self.has_most_of(name)
            }
            Value::String(text) => probability >= INFERRED || self.has_most_of(text),
            _ => probability >= INFERRED || self.has_most_of(&value.to_string()),
        }
    }

    fn has_most_of(&self, text: &str) -> bool {
        let words = words(text);
        2 * words.iter().filter(|&word| self.0.contains(word)).count() > words.len()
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
        for (name, value, probability, kept) in [
            ("place", json!("Oslo office"), 0.1, true),
            ("country", json!("NO"), 0.9, true),
            ("email", json!("someone@example.com"), 0.2, false),
            ("note", json!(""), 0.9, true),
            ("tags", json!([]), 0.9, false),
            ("note", json!(null), 0.9, false),
        ] {
            assert_eq!(said.supports(name, &value, probability), kept, "{name}");
        }
    }
}
