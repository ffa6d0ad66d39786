//! Schemas in the form that a small model reads best.

use serde_json::Value;

pub struct Parameter<'a> {
    pub name: &'a str,
    pub schema: &'a Value,
    pub required: bool,
}

pub fn parameters(schema: &Value) -> impl Iterator<Item = Parameter<'_>> {
    let required = schema["required"].as_array();
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.map(move |(name, schema)| Parameter {
        name,
        schema,
        required: required.is_some_and(|names| names.iter().any(|required| required == name)),
    })
}

pub fn schema(original: &Value) -> Value {
    let mut copy = original.clone();
    for (_, property) in copy
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten()
    {
        fold_titles(property);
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

/// A form lists its choices twice, the second time only to give each a title. A sentence is far shorter.
fn fold_titles(property: &mut Value) {
    let titled = |choice: &Value| {
        Some(format!(
            "{} is {}",
            choice.get("const")?,
            choice["title"].as_str()?
        ))
    };
    let titles = property["anyOf"]
        .as_array()
        .and_then(|choices| choices.iter().map(titled).collect::<Option<Vec<_>>>());
    if let (Some(titles), true, Some(keywords)) = (
        titles,
        property["enum"].is_array(),
        property.as_object_mut(),
    ) {
        let description = keywords
            .get("description")
            .and_then(Value::as_str)
            .unwrap_or_default();
        let description = format!("{description} ({})", titles.join("; ").replace('"', ""));
        keywords.insert("description".into(), description.trim_start().into());
        keywords.shift_remove("anyOf");
    }
}

/// An emoji reaches a model as a few bytes that it can hardly tell from another's, so a choice among
/// emoji is offered as a choice among their names.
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
    fn titles_move_into_the_description() {
        let size = json!({"enum": ["1"], "anyOf": [{"const": "1", "title": "Small"}], "description": "Size"});
        assert_eq!(
            schema(&json!({"properties": {"size": size}}))["properties"]["size"],
            json!({"enum": ["1"], "description": "Size (1 is Small)"})
        );
    }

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
