//! Makes a case from what really happened.

use std::io::{ErrorKind, Write};
use std::path::Path;

use serde_json::{Value, json};
use trimtab_webmcp::{Outcome, Status};

use super::parse_cases;
use crate::text::excerpt;

/// A step of a conversation.
#[derive(Clone, Debug)]
pub enum Turn {
    User(String),
    Model(String),
    /// A call to one of the page's tools.
    Call {
        name: String,
        arguments: Value,
        outcome: Box<Outcome>,
    },
}

/// All up to the user's last message is history, and the calls after it are expected. Results
/// often hold times and ids, so they are left for the author to add.
pub fn record_case(turns: &[Turn]) -> Value {
    let last_prompt = turns.iter().rposition(|turn| matches!(turn, Turn::User(_)));
    let (history, rest) = turns.split_at(last_prompt.map_or(0, |at| at + 1));
    let name = match history.last() {
        Some(Turn::User(prompt)) => excerpt(prompt, 80),
        _ => String::new(),
    };
    let expected: Vec<_> = rest.iter().filter_map(expected_call).collect();
    let messages: Vec<_> = history.iter().flat_map(messages).collect();
    json!({"name": name, "messages": messages, "expectedCall": expected})
}

fn messages(turn: &Turn) -> Vec<Value> {
    match turn {
        Turn::User(text) => vec![json!({"role": "user", "type": "message", "content": text})],
        Turn::Model(text) => vec![json!({"role": "model", "type": "message", "content": text})],
        Turn::Call {
            name,
            arguments,
            outcome,
        } => {
            let response = match &outcome.error {
                Some(error) => json!({"error": error}),
                None => json!({"result": outcome.result}),
            };
            vec![
                json!({"role": "model", "type": "functioncall", "name": name, "arguments": arguments}),
                json!({"role": "user", "type": "functionresponse", "name": name, "response": response}),
            ]
        }
    }
}

fn expected_call(turn: &Turn) -> Option<Value> {
    let Turn::Call {
        name,
        arguments,
        outcome,
    } = turn
    else {
        return None;
    };
    let mut call = json!({"functionName": name, "arguments": arguments});
    match outcome.status {
        Status::Rejected => call["rejected"] = true.into(),
        Status::Failed => call["result"] = json!({"error": outcome.error}),
        _ => {}
    }
    Some(call)
}

/// Adds a case to the end of a case file, or starts one. The text that is there stays as it is, and
/// a file that is not a case file is left alone.
pub fn add_case(path: &Path, case: &Value) -> Result<(), String> {
    let refuse =
        |cause: &dyn std::fmt::Display| format!("Cannot add to {}: {cause}", path.display());
    let path = &path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let old = match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        other => other.map_err(|error| refuse(&error))?,
    };
    let head = match old.trim_end().strip_suffix(']').map(str::trim_end) {
        _ if old.trim().is_empty() => "[".into(),
        Some(head) if head.ends_with('[') => head.into(),
        Some(head) => format!("{head},"),
        None => return Err(refuse(&"it is not an array of cases")),
    };
    let new = format!(
        "{head}\n  {}\n]\n",
        format!("{case:#}").replace('\n', "\n  ")
    );
    parse_cases("", new.trim_start_matches('\u{feff}')).map_err(|error| refuse(&error))?;
    replace(path, &new).map_err(|error| refuse(&error))
}

/// All at once, so that a full disk does not cost the cases that were there.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let mut file =
        tempfile::NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
    file.write_all(text.as_bytes())?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    Ok(file.persist(path).map(drop)?)
}

#[cfg(test)]
mod tests {
    use super::super::case::Message;
    use super::*;

    fn call(name: &str, outcome: Outcome) -> Turn {
        Turn::Call {
            name: name.into(),
            arguments: json!({"n": 1}),
            outcome: Box::new(outcome),
        }
    }

    #[test]
    fn a_recorded_case_can_be_read_back() {
        let case = record_case(&[
            Turn::User("One".into()),
            call("a", Outcome::completed(Some(json!(7)))),
            Turn::User("Two".into()),
            call("b", Outcome::rejected("No")),
            Turn::Model("Sorry".into()),
        ]);
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("evals.json");
        add_case(&path, &case).unwrap();
        add_case(&path, &case).unwrap();
        let cases = parse_cases("", &std::fs::read_to_string(&path).unwrap()).unwrap();
        assert_eq!((cases.len(), cases[1].name.as_str()), (2, "Two"));
        assert_eq!(
            cases[1].messages[2],
            Message::Response {
                name: "a".into(),
                response: json!({"result": 7})
            }
        );
        assert_eq!(
            cases[1]
                .calls()
                .iter()
                .map(|call| (call.name.as_str(), call.rejected))
                .collect::<Vec<_>>(),
            [("b", true)]
        );
    }

    #[test]
    fn another_kind_of_file_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("package.json");
        for text in ["{}", "[1, 2]", "notes [x]"] {
            std::fs::write(&path, text).unwrap();
            assert!(
                add_case(&path, &record_case(&[Turn::User("Hi".into())])).is_err(),
                "{text}"
            );
            assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
        }
    }
}
