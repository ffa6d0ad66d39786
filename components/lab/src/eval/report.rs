//! An eval's results as text, JUnit XML and HTML.

use std::time::Duration;

use askama::Template;
use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use trimtab_agent::text::shorten;

use super::judge::{Step, Verdict};
use super::results::{CaseResult, CaseStatus, Results, Run};
use crate::report::{Report, duration, page, xml};
use crate::text::{count, one_line};

const SKIPPED: &str = "it expects no call, so only a model can run it";

impl Report for Results {
    fn text(&self) -> String {
        let mut lines = Vec::new();
        for case in &self.cases {
            lines.push(format!(
                "{}  {}  ({})",
                case.status.mark(),
                one_line(&case.name),
                case.figures()
            ));
            if case.passes() < case.runs.len() {
                lines.extend(case.details().lines().map(|line| format!("      {line}")));
            }
        }
        let summary = &self.summary;
        lines.push(format!(
            "\n{} passed, {} failed, {} skipped in {}",
            summary.passed,
            summary.failed,
            summary.skipped,
            duration(summary.seconds)
        ));
        if let Some(first) = summary.first_call {
            lines.push(format!(
                "First calls of {}: tool right in {}, arguments right in {}, arguments valid in {}",
                count(first.runs, "run"),
                first.tool_right,
                first.arguments_right,
                first.arguments_valid
            ));
            lines.push(format!(
                "Tokens: {} in, {} out",
                summary.tokens.input, summary.tokens.output
            ));
        }
        lines.join("\n")
    }

    fn junit(&self) -> String {
        let mut suites = IndexMap::<&str, TestSuite>::new();
        for case in &self.cases {
            let suite = suites
                .entry(&case.file)
                .or_insert_with(|| TestSuite::new(&case.file));
            suite.add_test_case(case.test_case());
        }
        let mut report = quick_junit::Report::new("trimtab eval");
        report.set_time(Duration::from_secs_f64(self.summary.seconds));
        xml(report.add_test_suites(suites.into_values()))
    }

    fn html(&self) -> String {
        let mut cases: Vec<_> = self.cases.iter().collect();
        cases.sort_by_key(|case| case.status != CaseStatus::Failed);
        page(&Page {
            results: self,
            cases,
        })
    }
}

#[derive(Template)]
#[template(path = "eval.html")]
struct Page<'a> {
    results: &'a Results,
    /// Failures first.
    cases: Vec<&'a CaseResult>,
}

impl CaseStatus {
    fn mark(self) -> &'static str {
        match self {
            Self::Passed => "PASS",
            Self::Failed => "FAIL",
            Self::Skipped => "SKIP",
        }
    }

    fn class(self) -> &'static str {
        match self {
            Self::Passed => "good",
            Self::Failed => "bad",
            Self::Skipped => "quiet",
        }
    }
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

impl CaseResult {
    fn figures(&self) -> String {
        let runs = self.runs.len();
        match self.interval {
            _ if runs == 0 => SKIPPED.into(),
            None => duration(self.seconds),
            Some([low, high]) => format!(
                "{}/{runs}, 95% interval {} to {}; {} tokens and {} a run",
                self.passes(),
                percent(low),
                percent(high),
                (self.tokens.input + self.tokens.output) / runs as u64,
                duration(self.seconds / runs as f64),
            ),
        }
    }

    /// One run for each way that the runs went, with how many went that way. Failures come first.
    fn kinds_of_run(&self) -> Vec<(&Run, usize)> {
        let mut kinds = IndexMap::new();
        for run in &self.runs {
            kinds.entry(&run.problems).or_insert((run, 0)).1 += 1;
        }
        let mut kinds: Vec<_> = kinds.into_values().collect();
        kinds.sort_by_key(|(run, _)| run.passed);
        kinds
    }

    fn details(&self) -> String {
        let mut lines = vec![format!("{}:{}", self.file, self.line)];
        for (run, times) in self
            .kinds_of_run()
            .into_iter()
            .filter(|(run, _)| !run.passed)
        {
            if self.runs.len() > 1 {
                lines.push(format!("In {times} of {} runs:", self.runs.len()));
            }
            lines.extend(run.problems.iter().map(|problem| one_line(problem)));
            lines.extend(run.steps.iter().flat_map(Step::short_diff));
            lines.extend(
                run.answer.iter().map(|answer| {
                    format!("  The model said: {}", crate::text::excerpt(answer, 200))
                }),
            );
        }
        lines.join("\n")
    }

    fn test_case(&self) -> TestCase {
        let failed = self.runs.iter().find(|run| !run.passed);
        let mut status = match self.status {
            CaseStatus::Passed => TestCaseStatus::success(),
            CaseStatus::Skipped => TestCaseStatus::skipped(),
            CaseStatus::Failed if failed.is_some_and(|run| run.unreachable) => {
                TestCaseStatus::non_success(NonSuccessKind::Error)
            }
            CaseStatus::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        };
        match failed {
            Some(run) => status
                .set_message(run.problems.join("; "))
                .set_description(self.details()),
            None => status.set_message(SKIPPED),
        };
        let mut test = TestCase::new(&self.name, status);
        test.set_classname(&self.file)
            .set_time(Duration::from_secs_f64(self.seconds));
        test.set_system_out(self.figures());
        test
    }
}

fn pretty(value: &Value) -> String {
    shorten(&format!("{value:#}\n"), 20_000).into_owned()
}

impl Step {
    fn name(&self) -> &str {
        match (&self.actual, &self.expected) {
            (Some(call), _) => &call.name,
            (None, expected) => expected
                .as_ref()
                .and_then(|node| node["functionName"].as_str())
                .unwrap_or_default(),
        }
    }

    fn label(&self) -> &'static str {
        match self.verdict {
            Verdict::Matched => "as expected",
            Verdict::Different => "different",
            Verdict::Missing => "missing",
            Verdict::Unexpected => "unexpected",
        }
    }

    /// The expected and the actual arguments, equal if nothing is wrong with them.
    fn sides(&self) -> (Option<&Value>, Option<&Value>) {
        let actual = self.actual.as_ref().map(|call| &call.arguments);
        let expected = match self.verdict {
            Verdict::Missing => self.expected.as_ref().map(|node| &node["arguments"]),
            Verdict::Unexpected => None,
            Verdict::Matched | Verdict::Different => self.wanted_arguments.as_ref().or(actual),
        };
        (expected, actual)
    }

    fn arguments_differ(&self) -> bool {
        let (expected, actual) = self.sides();
        expected != actual
    }

    /// A line for each side: `-` is expected, `+` is actual.
    fn short_diff(&self) -> Vec<String> {
        let line = |sign, arguments: &Value| match arguments {
            Value::Null => format!("{sign} {}", self.name()),
            _ => format!(
                "{sign} {} {}",
                self.name(),
                shorten(&arguments.to_string(), 300)
            ),
        };
        match self.sides() {
            (Some(expected), Some(actual)) if expected == actual => vec![line(' ', actual)],
            (expected, actual) => {
                let lines = [
                    expected.map(|it| line('-', it)),
                    actual.map(|it| line('+', it)),
                ];
                lines.into_iter().flatten().collect()
            }
        }
    }

    /// The lines of the arguments, each with its class in the style sheet.
    fn diff(&self) -> Vec<(&'static str, String)> {
        let text = |side: Option<&Value>| {
            side.filter(|it| !it.is_null())
                .map(pretty)
                .unwrap_or_default()
        };
        let (expected, actual) = self.sides();
        let (expected, actual) = (text(expected), text(actual));
        let class = |tag| match tag {
            ChangeTag::Equal => "same",
            ChangeTag::Delete => "expected",
            ChangeTag::Insert => "actual",
        };
        let diff = TextDiff::from_lines(&expected, &actual);
        diff.iter_all_changes()
            .map(|line| (class(line.tag()), line.value().trim_end().to_owned()))
            .collect()
    }

    fn outcome(&self) -> Option<String> {
        let outcome = &self.actual.as_ref()?.outcome;
        let detail = outcome
            .error
            .clone()
            .or_else(|| outcome.result.as_ref().map(pretty));
        Some(
            format!("{}\n{}", outcome.status, detail.unwrap_or_default())
                .trim_end()
                .to_owned(),
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use trimtab_webmcp::Outcome;

    use super::super::case::tests::case;
    use super::super::judge::{compare, first_call, tests::call};
    use super::*;

    const MARKUP: &str = "</pre><script>alert(1)</script>]]>\u{1}";

    /// One case that passes one of its three runs.
    fn results() -> Results {
        let mut case = case(&json!([{"functionName": "add", "arguments": {"n": 1}}]));
        case.name = MARKUP.into();
        let run = |n: u8| {
            let call = call(
                "add",
                json!({"n": n, "note": MARKUP}),
                Outcome::returned(MARKUP.into()),
            );
            let first_call = Some(first_call(&case, Some(&call)));
            let (steps, problems) = compare(&case, vec![call]);
            let answer = Some(MARKUP.into());
            Run {
                passed: problems.is_empty(),
                problems,
                steps,
                first_call,
                answer,
                ..Run::default()
            }
        };
        let cases = vec![CaseResult::new(&case, vec![run(2), run(1), run(2)], 1.0)];
        Results::new(MARKUP.into(), Some(MARKUP.into()), cases, 0.5)
    }

    #[test]
    fn the_text_has_the_rate_and_a_diff() {
        let text = results().text();
        for part in [
            "(1/3, 95% interval 6% to 79%;",
            "In 2 of 3 runs:\n      add: arguments.n: expected 1, got 2\n      - add {\"n\":1,",
            "\n      + add {\"n\":2,",
            "0 passed, 1 failed, 0 skipped in 500 ms",
            "tool right in 3, arguments right in 1, arguments valid in 3",
        ] {
            assert!(text.contains(part), "{part:?} in {text}");
        }
    }

    #[test]
    fn page_text_stays_text() {
        let (html, junit) = (results().html(), results().junit());
        assert!(
            !html.contains("<script") && html.contains("alert(1)"),
            "{html}"
        );
        assert!(
            !junit.contains("<script") && !junit.contains('\u{1}'),
            "{junit}"
        );
        assert!(junit.contains("failures=\"1\""), "{junit}");
    }
}
