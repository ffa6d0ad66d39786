//! A run with a model: it is given the case's conversation and the site's tools, and no others.

use std::collections::VecDeque;

use jiff::civil::Date;
use trimtab_chat::{Model, Transcript};

use super::case::{Case, Message};
use super::judge::{compare, first_call};
use super::results::Run;
use super::stage::Stage;

pub(super) async fn run(
    case: &Case,
    stage: &mut Stage<'_>,
    model: &Model,
    max_steps: usize,
    today: Date,
) -> Run {
    let mut transcript = history(&case.messages);
    let mut run = Run::default();
    let mut calls = Vec::new();
    let mut trouble = None;
    for _ in 0..max_steps {
        let tools = stage.offer().await;
        let step = match model.step(&mut transcript, &tools, today, |_| {}).await {
            Ok(step) => step,
            Err(error) => {
                trouble = Some(format!("the model did not answer: {error}"));
                break;
            }
        };
        run.tokens += step.usage;
        if step.calls.is_empty() {
            run.answer = Some(step.text);
            break;
        }
        for asked in &step.calls {
            let (call, reply) = stage.answer(asked).await;
            transcript.push_result(asked, &reply);
            calls.push(call);
        }
    }
    run.unreachable = trouble.is_some() && calls.is_empty();
    if !run.unreachable {
        run.first_call = Some(first_call(case, calls.first()));
        (run.steps, run.problems) = compare(case, calls);
        if case.expect_question && !run.answer.as_deref().is_some_and(asks) {
            run.problems
                .push("the model did not end with a question to the user".into());
        }
    }
    run.problems.splice(..0, trouble);
    run
}

/// Whether the text has a question mark, in any script, that is not inside a word or a URL.
fn asks(text: &str) -> bool {
    let ends_there = |(at, _)| !text[at + 1..].starts_with(char::is_alphanumeric);
    text.contains(['？', '؟', '\u{37e}']) || text.match_indices('?').any(ends_there)
}

/// Providers refuse a call that has no response and a response that has no call, so each gets one.
fn history(messages: &[Message]) -> Transcript {
    let mut transcript = Transcript::default();
    let mut rest: VecDeque<_> = messages.iter().collect();
    while let Some(message) = rest.pop_front() {
        let (name, arguments, response) = match message {
            Message::User(text) => {
                transcript.push_user(text);
                continue;
            }
            Message::Model(text) => {
                transcript.push_assistant(text);
                continue;
            }
            Message::Call { name, arguments } => {
                let answers = |later: &&Message| matches!(later, Message::Response { name: to, .. } if to == name);
                let response = match rest.iter().position(answers).and_then(|at| rest.remove(at)) {
                    Some(Message::Response { response, .. }) => response.to_string(),
                    _ => "{}".into(),
                };
                (name, arguments.clone(), response)
            }
            Message::Response { name, response } => {
                (name, serde_json::json!({}), response.to_string())
            }
        };
        let call = transcript.push_call(name, arguments);
        transcript.push_result(&call, &response);
    }
    transcript
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_is_told_from_a_link() {
        assert!(
            asks("Which day? Any is free.") && asks("**For how many?**") && asks("何名様ですか？")
        );
        assert!(!asks("Booked: https://example.com/?id=7") && !asks(""));
    }
}
