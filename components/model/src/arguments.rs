//! Writing a call's arguments, each held to its schema. A small model fills in optional parameters in
//! the schema's order, whatever was asked, so each is kept only if there is ground for its value.

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::readable::{self, Parameter, parameters};
use crate::said::Said;
use crate::wire::{Message, Tool};
use crate::writer::{Writer, Written};
use crate::{grammar, prompt};

/// What closes a call's arguments, and the call.
const CLOSE: &str = "}}\n";
/// A value that nobody mentioned is a guess if it is less likely than this.
const PLAUSIBLE: f32 = 0.25;
/// The geometric mean of the probabilities of a sure value's tokens.
const SURE_OF_TOKEN: f32 = 0.8;
/// Models close a call too soon, so the other parameters are tried unless the end is this likely.
const SURE_OF_END: f32 = 0.9;
/// Once a call has an argument, a parameter this unlikely is not tried.
const NOT_WORTH_TRYING: f32 = 0.003;

pub struct Filled {
    pub arguments: Value,
    /// What to ask the user, if the call rests on a guess.
    pub question: Option<String>,
}

/// Writes properties in any order, each at most once, and closes only when none is left that is required or `carried`.
pub fn write(writer: &mut Writer, tool: &Tool, carried: &[&str], said: &Said) -> Result<Filled> {
    let schema = readable::schema(&tool.parameters);
    let is_due = |parameter: &Parameter| parameter.required || carried.contains(&parameter.name);
    let mut left: Vec<_> = parameters(&schema).collect();
    let (mut arguments, mut guessed, mut dropped) = (Map::new(), None, None);
    let mut would_close = false;
    let start = writer.tokens.len();
    while !left.is_empty() {
        // What was dropped is taken back, or the model goes on to fill in all the rest.
        rewrite(
            writer,
            start,
            &arguments,
            if arguments.is_empty() { "" } else { "," },
        );
        let may_close = !left.iter().any(is_due);
        let Some(next) = next_name(writer, &left, arguments.is_empty(), may_close)? else {
            break;
        };
        let parameter = left.remove(next);
        let tails: &[_] = if left.iter().any(is_due) {
            &[","]
        } else {
            &[",", CLOSE]
        };
        let written = writer.constrained(grammar::value_then(
            parameter.schema,
            !parameter.required,
            tails,
        ))?;
        let value = read(&written.text, &parameter, said);
        // Past where the model would have closed, only something said and not yet passed counts.
        let is_repeat = would_close && arguments.values().any(|given| *given == value);
        let is_sure = !would_close && is_sure(&written);
        let is_founded =
            !value.is_null() && !is_repeat && said.supports(parameter.name, &value, is_sure);
        if !is_founded && !parameter.required {
            dropped.get_or_insert(parameter);
            continue;
        }
        arguments.insert(parameter.name.into(), value);
        if !is_founded && !is_free_text(parameter.schema) && chance(&written) < PLAUSIBLE {
            guessed.get_or_insert(parameter);
        }
        would_close |= written.text.ends_with(CLOSE);
        if written.text.ends_with(CLOSE) && written.chances.last() >= Some(&SURE_OF_END) {
            break;
        }
    }
    // A choice that the model could not make is more likely one that is not on offer.
    let unmade = dropped.filter(|first| arguments.is_empty() && first.schema["enum"].is_array());
    let end = if arguments.is_empty() {
        " {}}\n"
    } else {
        CLOSE
    };
    rewrite(writer, start, &arguments, end);
    Ok(Filled {
        arguments: readable::restore(arguments.into(), &tool.parameters),
        question: guessed.or(unmade).as_ref().map(ask_for),
    })
}

/// Puts the `arguments` so far, and then `tail`, in place of the tokens from `start` on.
fn rewrite(writer: &mut Writer, start: usize, arguments: &Map<String, Value>, tail: &str) {
    let object = format!(" {}", prompt::spaced(&arguments.clone().into()));
    let unclosed = if arguments.is_empty() {
        ""
    } else {
        &object[..object.len() - 1]
    };
    writer.tokens.truncate(start);
    writer.force_text(&format!(" \"arguments\":{unclosed}{tail}"));
}

/// Writes the name of one of the parameters that are `left`, and returns its place unless the call is to end.
fn next_name(
    writer: &mut Writer,
    left: &[Parameter],
    is_first: bool,
    may_close: bool,
) -> Result<Option<usize>> {
    let opening = if is_first { " {" } else { " " };
    let names = left
        .iter()
        .map(|parameter| format!("{opening}{}:", json!(parameter.name)));
    let nothing = (is_first && may_close).then(|| format!("{opening}{CLOSE}"));
    let (next, chance) = writer.pick(names.chain(nothing))?;
    let is_worth_trying = is_first || !may_close || chance >= NOT_WORTH_TRYING;
    Ok((next < left.len() && is_worth_trying).then_some(next))
}

/// The probability of a value. Its last token does not count: that one says what comes next.
fn chance(written: &Written) -> f32 {
    written.chances.iter().rev().skip(1).product()
}

/// Whether the model knew the value, as it does when it turns a name into its code.
fn is_sure(written: &Written) -> bool {
    let tokens = written.chances.len() as i32 - 1;
    chance(written) >= PLAUSIBLE.max(SURE_OF_TOKEN.powi(tokens))
}

/// The parameters of the last call, if it was of this tool and the tool has several and requires none. Such a tool
/// tends to set a whole state, as a filter does, so that leaving one out would undo it.
pub fn carried_over<'m>(tool: &Tool, messages: &'m [Message]) -> Vec<&'m str> {
    let last = messages.iter().rev().find_map(|message| match message {
        Message::Assistant { calls, .. } => calls.last(),
        _ => None,
    });
    let sets_state = parameters(&tool.parameters).count() > 2
        && parameters(&tool.parameters).all(|parameter| !parameter.required);
    let last = last.filter(|call| sets_state && call.name == tool.name);
    let arguments = last.and_then(|call| call.arguments.as_object());
    arguments
        .into_iter()
        .flatten()
        .map(|(name, _)| name.as_str())
        .collect()
}

/// In our own words: a small model that is told to ask makes the call anyway.
fn ask_for(Parameter { name, schema, .. }: &Parameter) -> String {
    match schema["enum"].as_array() {
        Some(choices) => {
            let choices = Vec::from_iter(choices.iter().map(Value::to_string)).join(", ");
            format!("The choices for `{name}` are {choices}. Which should I use?")
        }
        None => format!("I am not sure of the value for `{name}`. What should I use?"),
    }
}

fn read(written: &str, parameter: &Parameter, said: &Said) -> Value {
    let text = written
        .strip_suffix(CLOSE)
        .or(written.strip_suffix(','))
        .unwrap_or(written);
    // A pattern can let through what JSON cannot hold. Validation then tells the model.
    match serde_json::from_str(text).unwrap_or_else(|_| Value::from(text)) {
        Value::String(text) if is_free_text(parameter.schema) => said.as_spelt(&text).into(),
        value => value,
    }
}

/// There are many ways to word such a value, so doubt about a word is no sign of a guess.
fn is_free_text(schema: &Value) -> bool {
    let limits = ["enum", "const", "anyOf", "oneOf", "pattern", "format"];
    schema["type"] == "string" && limits.iter().all(|limit| schema.get(limit).is_none())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::Call;

    #[test]
    fn only_a_tool_that_requires_nothing_carries_arguments_over() {
        let calls = vec![Call {
            name: "filter".into(),
            arguments: json!({"b": 1}),
        }];
        let messages = [Message::Assistant {
            text: String::new(),
            calls,
        }];
        let carried = |name: &str, required: &[&str]| {
            let parameters =
                json!({"properties": {"a": {}, "b": {}, "c": {}, "d": {}}, "required": required});
            carried_over(
                &Tool {
                    name: name.into(),
                    description: String::new(),
                    parameters,
                },
                &messages,
            )
        };
        assert_eq!(carried("filter", &[]), ["b"]);
        assert!(carried("filter", &["a"]).is_empty() && carried("sort", &[]).is_empty());
    }
}
