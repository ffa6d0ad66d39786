//! Schemas in the form that a small model reads best.
//!
//! An emoji reaches a model as a few bytes that it can hardly tell from another's, so a choice among
//! emoji is offered as a choice among their names.

use serde_json::Value;

pub fn schema(original: &Value) -> Value {
    let mut copy = original.clone();
    for (_, property) in copy
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten()
    {
        if let Some(names) = emoji_names(property) {
            property["enum"] = names.into();
        }
    }
    copy
}

/// Turns arguments for [`schema`]'s copy into arguments for the original.
pub fn restore(mut arguments: Value, original: &Value) -> Value {
    for (name, value) in arguments.as_object_mut().into_iter().flatten() {
        let property = &original["properties"][name];
        if let Some(index) =
            emoji_names(property).and_then(|names| names.iter().position(|name| value == name))
        {
            *value = property["enum"][index].clone();
        }
    }
    arguments
}

fn emoji_names(property: &Value) -> Option<Vec<&'static str>> {
    let choices = property["enum"].as_array()?.iter();
    choices
        .map(|choice| Some(emojis::get(choice.as_str()?)?.name()))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn emoji_are_chosen_by_name() {
        let original =
            json!({"properties": {"mood": {"enum": ["🚀", "❤️"]}, "word": {"enum": ["rocket"]}}});
        assert_eq!(
            schema(&original)["properties"]["mood"]["enum"],
            json!(["rocket", "red heart"])
        );
        assert_eq!(
            restore(json!({"mood": "red heart", "word": "rocket"}), &original),
            json!({"mood": "❤️", "word": "rocket"})
        );
    }
}
