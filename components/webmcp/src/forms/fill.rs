//! From a call's arguments to the writes that fill its form.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::Value;
use trimtab_protocol::form::{Control, Fill, Kind, Setting, Snapshot, Write};

use super::dates;
use super::numbers::{self, Scale};
use super::parameters::{Member, Parameter, parameters};

/// The most names or choices that one error lists.
const MAX_LISTED: usize = 20;

/// The writes that `arguments` make, or what is wrong with each argument that does not fit.
///
/// A page's call is written in the order of its keys. An agent's is written from the top of the
/// form down and may do only what a person could. No error repeats a value: it may be a password.
pub fn plan(snapshot: &Snapshot, arguments: &Value, by_agent: bool) -> Result<Fill, String> {
    let arguments = arguments
        .as_object()
        .ok_or("the arguments must be an object")?;
    let parameters = parameters(snapshot);
    let mut writes = Vec::new();
    let mut faults = Vec::new();
    for (name, value) in arguments {
        let planned = match parameters.get(name.as_str()) {
            Some(parameter) => writes_for(parameter, value, by_agent),
            None if parameters.is_empty() => Err("the form has no parameters".to_owned()),
            None => Err(format!(
                "no such parameter; the form has {}",
                list(parameters.keys())
            )),
        };
        match planned {
            Ok(more) => writes.extend(more),
            Err(fault) => faults.push(format!("{name}: {fault}")),
        }
    }
    if !faults.is_empty() {
        return Err(faults.join("\n"));
    }
    if by_agent {
        writes.sort_by_key(|write| write.control);
    }
    Ok(Fill {
        revision: snapshot.revision,
        by_agent,
        announce_only: false,
        writes,
    })
}

fn writes_for(parameter: &Parameter, value: &Value, by_agent: bool) -> Result<Vec<Write>, String> {
    let write = |member: &Member, setting| Write {
        control: member.index,
        setting,
    };
    let members = &parameter.members;
    let box_values = || {
        members
            .iter()
            .map(|member| member.control.value.as_str())
            .collect()
    };
    let control = parameter.first();
    let setting = match control.kind {
        Kind::Checkbox if parameter.is_group() => {
            let chosen: HashSet<String> =
                choose_several(value, &box_values())?.into_iter().collect();
            let setting =
                |member: &Member| Setting::Checked(chosen.contains(&member.control.value));
            return Ok(members
                .iter()
                .map(|member| write(member, setting(member)))
                .collect());
        }
        Kind::Radio => {
            let chosen = choose(value, &box_values())?;
            let member = members.iter().find(|member| member.control.value == chosen);
            return Ok(Vec::from_iter(
                member.map(|member| write(member, Setting::Checked(true))),
            ));
        }
        Kind::Checkbox => Setting::Checked(checkedness(value).ok_or("must be true or false")?),
        Kind::Select => Setting::Selected(selection(control, value, by_agent)?),
        _ => Setting::Text(typed(control, value, by_agent)?),
    };
    Ok(vec![write(&members[0], setting)])
}

fn checkedness(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(checked) => Some(*checked),
        Value::Number(number) => number.as_i64().map(|number| number != 0),
        Value::String(text) => match text.to_ascii_lowercase().as_str() {
            "true" | "1" => Some(true),
            "false" | "0" => Some(false),
            _ => None,
        },
        _ => None,
    }
}

fn selection(select: &Control, value: &Value, by_agent: bool) -> Result<Vec<String>, String> {
    let offered = (select.options.iter())
        .filter(|option| !(by_agent && option.disabled))
        .map(|option| option.value.as_str())
        .collect();
    let chosen = if select.multiple {
        choose_several(value, &offered)
    } else {
        choose(value, &offered).map(|chosen| vec![chosen])
    };
    chosen.map_err(|fault| {
        let asked = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        let asked: HashSet<String> = asked.iter().filter_map(text).collect();
        let withheld = (select.options.iter())
            .find(|option| asked.contains(&option.value) && !offered.contains(&*option.value));
        match withheld {
            Some(option) => format!("the option {:?} is disabled; {fault}", option.text.trim()),
            None => fault,
        }
    })
}

fn choose(value: &Value, offered: &IndexSet<&str>) -> Result<String, String> {
    match text(value) {
        Some(text) if offered.contains(text.as_str()) => Ok(text),
        _ if offered.is_empty() => Err("there is nothing to choose".to_owned()),
        _ => Err(format!("must be one of {}", list(offered.iter()))),
    }
}

fn choose_several(value: &Value, offered: &IndexSet<&str>) -> Result<Vec<String>, String> {
    let mut chosen = IndexSet::new();
    for item in value.as_array().ok_or("must be an array")? {
        if !chosen.insert(choose(item, offered)?) {
            return Err("must not repeat a value".to_owned());
        }
    }
    Ok(chosen.into_iter().collect())
}

/// The text to put in a control that is typed into.
fn typed(control: &Control, value: &Value, by_agent: bool) -> Result<String, String> {
    let text = text(value).ok_or("must be a string, a number or a boolean")?;
    if let Some(notation) = dates::notation(control.kind) {
        let is_valid = text.is_empty() || dates::is_valid(control.kind, &text);
        return is_valid
            .then_some(text)
            .ok_or(format!("must exist and be written {notation}"));
    }
    match control.kind {
        Kind::Number | Kind::Range if by_agent => check_step(control, &text)?,
        Kind::Number if numbers::parse(&text).is_none() => return Err("must be a number".into()),
        Kind::Number | Kind::Range | Kind::Color | Kind::Hidden => {}
        _ => check_length(control, &text)?,
    }
    Ok(text)
}

/// The schema cannot state every step, and a slider would move to the nearest without a word.
fn check_step(control: &Control, text: &str) -> Result<(), String> {
    let number = numbers::parse(text).ok_or("must be a number")?;
    let Scale { step, base, .. } = Scale::of(control);
    match step {
        Some(step) if !numbers::is_multiple(number - base, step) => {
            Err(format!("must be {base} plus a multiple of {step}"))
        }
        _ => Ok(()),
    }
}

/// HTML checks lengths only for what a person typed, so the form itself would let these pass.
fn check_length(control: &Control, text: &str) -> Result<(), String> {
    let kept = match control.kind {
        Kind::TextArea => text.replace("\r\n", "\n"),
        Kind::Email | Kind::Url => text.trim_ascii().replace(['\r', '\n'], ""),
        _ => text.replace(['\r', '\n'], ""),
    };
    let length = kept.encode_utf16().count();
    match (control.min_length, control.max_length) {
        _ if text.is_empty() => Ok(()),
        _ if kept.is_empty() => Err("must not be only white space".to_owned()),
        (Some(min), _) if length < min as usize => {
            Err(format!("must have at least {min} characters"))
        }
        (_, Some(max)) if length > max as usize => {
            Err(format!("must have at most {max} characters"))
        }
        _ => Ok(()),
    }
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(numbers::to_text(number)),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

fn list<'a>(items: impl ExactSizeIterator<Item = &'a &'a str>) -> String {
    let left_out = items.len().saturating_sub(MAX_LISTED);
    let shown: Vec<String> = items
        .take(MAX_LISTED)
        .map(|item| format!("{item:?}"))
        .collect();
    match left_out {
        0 => shown.join(", "),
        _ => format!("{} and {left_out} more", shown.join(", ")),
    }
}
