//! Holds what happened in a run against what its case expects.

use serde::Serialize;
use serde_json::{Value, json};
use trimtab_webmcp::{Outcome, Status};

use super::case::{Case, ExpectedCall};
use super::matcher::Matcher;
use super::order::{Order, openings, pair};

/// A call that was made.
#[derive(Clone, Debug, Serialize)]
pub struct Call {
    pub name: String,
    pub arguments: Value,
    pub outcome: Outcome,
    /// Whether there is such a tool, and its schema accepts the arguments.
    #[serde(skip)]
    pub valid: bool,
    /// No page answered it, so there is no result or page text to judge.
    #[serde(skip)]
    pub mocked: bool,
    /// What the page showed afterwards, if the case asks.
    #[serde(skip)]
    pub page_text: Option<String>,
    /// The message of the dialog that the call is stopped at.
    #[serde(skip)]
    pub dialog: Option<String>,
}

/// A line of the comparison of expected and actual calls.
#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub verdict: Verdict,
    /// The node of the case file.
    pub expected: Option<Value>,
    pub actual: Option<Call>,
    pub problem: Option<String>,
    /// The actual arguments, changed only where the case wanted something else.
    #[serde(skip)]
    pub wanted_arguments: Option<Value>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Matched,
    Different,
    Missing,
    Unexpected,
}

/// How a model began. Making no call is right if the case expects none.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FirstCall {
    pub tool_right: bool,
    pub arguments_right: bool,
    pub arguments_valid: bool,
}

impl Call {
    /// The values that a case's `result` may describe. The first is the one that messages show.
    fn results(&self) -> Vec<Value> {
        if let Some(message) = &self.dialog {
            return vec![json!({"error": format!("stopped at a dialog: {message}")})];
        }
        let outcome = &self.outcome;
        let parsed = |text: &str| serde_json::from_str::<Value>(text).ok();
        match (outcome.status, &outcome.result) {
            (Status::AwaitingUser, _) => vec![json!("pending form submission")],
            (Status::Completed, None) => vec![json!("Success")],
            (Status::Completed, Some(result)) => {
                let parsed = result.as_str().and_then(parsed);
                let text = outcome.text.as_deref().map(Value::from);
                parsed
                    .into_iter()
                    .chain([result.clone()])
                    .chain(text)
                    .collect()
            }
            _ => vec![json!({"error": outcome.error})],
        }
    }

    /// Why the tool did not do its work. Many tools say so in their result, and do not throw.
    pub fn failure(&self) -> Option<String> {
        if let Some(error) = &self.outcome.error {
            return Some(format!(
                "the call's outcome is `{}`: {error}",
                self.outcome.status
            ));
        }
        let result = self.results().swap_remove(0);
        let says_error = |text: &str| {
            let mut words = text.trim_start().splitn(2, [':', ' ', '\n']);
            words
                .next()
                .is_some_and(|word| word.eq_ignore_ascii_case("error"))
        };
        let failed = result.as_str().is_some_and(says_error)
            || result["success"] == false
            || result["error"]
                .as_str()
                .is_some_and(|error| !error.is_empty());
        failed.then(|| {
            format!(
                "the result reports a failure: {}",
                crate::text::excerpt(&result.to_string(), 200)
            )
        })
    }
}

impl ExpectedCall {
    /// The first way in which `call`, to the expected tool, is not as expected.
    pub(super) fn mismatch(&self, call: &Call) -> Option<String> {
        (self.argument_mismatch(call))
            .or_else(|| self.status_mismatch(&call.outcome))
            .or_else(|| self.result_mismatch(call))
            .or_else(|| {
                let text = call.page_text.as_deref()?;
                self.page_text
                    .as_ref()?
                    .mismatch("the page's text", &text.into())
            })
    }

    fn fits(&self, call: &Call) -> bool {
        self.name == call.name && self.mismatch(call).is_none()
    }

    fn argument_mismatch(&self, call: &Call) -> Option<String> {
        self.arguments
            .as_ref()?
            .mismatch("arguments", &call.arguments)
    }

    fn status_mismatch(&self, outcome: &Outcome) -> Option<String> {
        let (status, error) = (outcome.status, outcome.error.as_deref().unwrap_or_default());
        match status {
            Status::Rejected if self.rejected => None,
            _ if self.rejected => Some(format!(
                "expected a rejection, but the outcome is `{status}`"
            )),
            Status::AwaitingUser if self.submit => Some(format!(
                "the form was not submitted. {}",
                outcome.notes.join(" ")
            )),
            // In Google's format a refused call is an `{error}` result like any other.
            Status::Rejected | Status::Unknown if self.result.is_none() => {
                Some(format!("the call's outcome is `{status}`: {error}"))
            }
            _ => None,
        }
    }

    fn result_mismatch(&self, call: &Call) -> Option<String> {
        let expected = self.result.as_ref().filter(|_| !call.mocked)?;
        let results = call.results();
        match results.iter().any(|result| expected.matches(result)) {
            true => None,
            false => expected.mismatch("result", &results[0]),
        }
    }
}

impl Step {
    pub(super) fn compared(expected: &ExpectedCall, call: Call, problem: Option<String>) -> Self {
        let wanted = |matcher| wanted(matcher, &expected.written["arguments"], &call.arguments);
        Self {
            verdict: if problem.is_some() {
                Verdict::Different
            } else {
                Verdict::Matched
            },
            expected: Some(expected.written.clone()),
            wanted_arguments: expected.arguments.as_ref().map(wanted),
            problem: problem.map(|problem| format!("{}: {problem}", call.name)),
            actual: Some(call),
        }
    }

    pub(super) fn missing(expected: &ExpectedCall, why: &str) -> Self {
        Self {
            verdict: Verdict::Missing,
            expected: Some(expected.written.clone()),
            actual: None,
            problem: Some(format!("{}: {why}", expected.name)),
            wanted_arguments: None,
        }
    }

    fn unexpected(call: Call) -> Self {
        Self {
            verdict: Verdict::Unexpected,
            expected: None,
            problem: Some(format!("{}: this call was not expected", call.name)),
            actual: Some(call),
            wanted_arguments: None,
        }
    }
}

fn wanted(matcher: &Matcher, written: &Value, actual: &Value) -> Value {
    match (matcher, actual) {
        _ if matcher.matches(actual) => actual.clone(),
        (Matcher::Object(expected), Value::Object(entries)) => {
            let mut merged = entries.clone();
            for (key, expected) in expected {
                let written = &written[key];
                let value = entries
                    .get(key)
                    .map(|actual| wanted(expected, written, actual));
                merged.insert(key.clone(), value.unwrap_or_else(|| written.clone()));
            }
            Value::Object(merged)
        }
        _ => written.clone(),
    }
}

/// Lines up a model's calls with the expected ones, and lists what is wrong.
pub(super) fn compare(case: &Case, calls: Vec<Call>) -> (Vec<Step>, Vec<String>) {
    let fits = |expected: &ExpectedCall, call: usize| expected.fits(&calls[call]);
    let accepted = Order {
        calls: calls.len(),
        fits,
    }
    .accepts(&case.expected);
    let expected = case.calls();
    let pairs = pair(&expected, calls.len(), fits);
    let mut left: Vec<_> = (0..expected.len())
        .filter(|node| !pairs.contains(&Some(*node)))
        .collect();
    left.sort_by_key(|&node| expected[node].optional);

    let mut steps = Vec::new();
    for (call, node) in calls.into_iter().zip(pairs) {
        let node = node.or_else(|| {
            let same_tool = left
                .iter()
                .position(|&node| expected[node].name == call.name)?;
            Some(left.remove(same_tool))
        });
        steps.push(match node.map(|node| expected[node]) {
            Some(expected) => {
                let problem = expected.mismatch(&call);
                Step::compared(expected, call, problem)
            }
            None => Step::unexpected(call),
        });
    }
    let missing = left
        .into_iter()
        .map(|node| expected[node])
        .filter(|call| !call.optional);
    steps.extend(missing.map(|call| Step::missing(call, "this call was not made")));

    let mut problems: Vec<_> = steps
        .iter()
        .filter_map(|step| step.problem.clone())
        .collect();
    if !accepted && problems.is_empty() {
        problems.push("the calls are right, but their order is not".into());
    }
    (steps, problems)
}

pub(super) fn first_call(case: &Case, call: Option<&Call>) -> FirstCall {
    let (openings, may_be_empty) = openings(&case.expected, true);
    let Some(call) = call else {
        return FirstCall {
            tool_right: may_be_empty,
            arguments_right: may_be_empty,
            arguments_valid: true,
        };
    };
    let same_tool = || {
        openings
            .iter()
            .filter(|expected| expected.name == call.name)
    };
    FirstCall {
        tool_right: same_tool().next().is_some(),
        arguments_right: same_tool().any(|expected| expected.argument_mismatch(call).is_none()),
        arguments_valid: call.valid,
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::super::case::tests::case;
    use super::*;

    pub fn call(name: &str, arguments: Value, outcome: Outcome) -> Call {
        Call {
            name: name.into(),
            arguments,
            outcome,
            valid: true,
            mocked: false,
            page_text: None,
            dialog: None,
        }
    }

    fn done(name: &str, arguments: Value) -> Call {
        call(name, arguments, Outcome::completed(None))
    }

    #[test]
    fn a_result_is_seen_as_the_format_says() {
        let mcp =
            json!({"content": [{"type": "text", "text": "Two"}], "structuredContent": {"n": 2}});
        for (outcome, result) in [
            (Outcome::returned(json!("{\"n\": 2}")), json!({"n": 2})),
            (
                Outcome::returned(json!("{\"n\": 2}")),
                json!({"$contains": "\"n\""}),
            ),
            (Outcome::returned(mcp.clone()), json!("Two")),
            (Outcome::returned(mcp), json!({"n": 2})),
            (Outcome::returned(json!(null)), json!(null)),
            (Outcome::completed(None), json!("Success")),
            (Outcome::failed("Sold out"), json!({"error": "Sold out"})),
            (Outcome::rejected("No"), json!({"error": "No"})),
            (
                Outcome::new(Status::AwaitingUser),
                json!("pending form submission"),
            ),
        ] {
            let problems = |result| {
                let case = case(&json!([{"functionName": "f", "result": result}]));
                compare(&case, vec![call("f", json!({}), outcome.clone())]).1
            };
            assert_eq!(problems(result), [""; 0]);
            assert!(problems(json!("other"))[0].starts_with("f: result: expected \"other\", got "));
        }
    }

    #[test]
    fn a_rejection_passes_only_where_expected() {
        for (rejected, outcome, passes) in [
            (true, Outcome::rejected("No"), true),
            (true, Outcome::failed("No"), false),
            (true, Outcome::completed(None), false),
            (false, Outcome::rejected("No"), false),
        ] {
            let case = case(&json!([{"functionName": "f", "rejected": rejected}]));
            assert_eq!(
                compare(&case, vec![call("f", json!({}), outcome)])
                    .1
                    .is_empty(),
                passes
            );
        }
    }

    #[test]
    fn a_result_may_report_a_failure() {
        let table = json!([
            ["Error: no stock", true], ["ERROR no stock", true], [{"success": false}, true],
            ["{\"error\": \"no stock\"}", true], ["Errors: 0", false], [{"error": null}, false], [3, false]
        ]);
        for row in table.as_array().unwrap() {
            let call = call("f", json!({}), Outcome::returned(row[0].clone()));
            assert_eq!(call.failure().is_some(), row[1], "{row}");
        }
    }

    #[test]
    fn each_difference_is_a_step() {
        let case = case(&json!([
            {"functionName": "a"},
            {"functionName": "b", "arguments": {"n": 1, "s": {"$any": true}}},
            {"functionName": "c"},
            {"functionName": "d", "optional": true},
        ]));
        let calls = vec![
            done("a", json!({})),
            done("b", json!({"s": "x", "n": 2})),
            done("z", json!({})),
        ];
        let (steps, problems) = compare(&case, calls);
        assert_eq!(
            problems,
            [
                "b: arguments.n: expected 1, got 2",
                "z: this call was not expected",
                "c: this call was not made"
            ]
        );
        assert_eq!(steps[0].verdict, Verdict::Matched);
        assert_eq!(steps[1].wanted_arguments, Some(json!({"s": "x", "n": 1})));
    }

    #[test]
    fn a_wrong_order_fails() {
        let case = case(&json!([{"functionName": "a"}, {"functionName": "b"}]));
        let (_, problems) = compare(&case, vec![done("b", json!({})), done("a", json!({}))]);
        assert_eq!(problems, ["the calls are right, but their order is not"]);
    }

    #[test]
    fn the_first_call_is_judged_alone() {
        let two =
            case(&json!([{"functionName": "a", "arguments": {"n": 1}}, {"functionName": "b"}]));
        let judged = |case, call: Option<Call>| {
            let first = first_call(case, call.as_ref());
            (first.tool_right, first.arguments_right)
        };
        assert_eq!(judged(&two, Some(done("a", json!({"n": 1})))), (true, true));
        assert_eq!(
            judged(&two, Some(done("a", json!({"n": 2})))),
            (true, false)
        );
        assert_eq!(judged(&two, Some(done("b", json!({})))), (false, false));
        assert_eq!(judged(&two, None), (false, false));
        assert_eq!(judged(&case(&json!(null)), None), (true, true));
    }
}
