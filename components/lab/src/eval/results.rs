//! What an eval found, as `--json` prints it.

use serde::Serialize;
use trimtab_chat::Usage;

use super::case::Case;
use super::judge::{FirstCall, Step};

#[derive(Clone, Debug, Serialize)]
pub struct Results {
    /// The site's URL, or the tools file.
    pub target: String,
    /// `None` for a smoke run.
    pub model: Option<String>,
    pub summary: Summary,
    pub cases: Vec<CaseResult>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_call: Option<FirstCalls>,
    pub tokens: Usage,
    pub seconds: f64,
}

/// Of all runs with a model, how many began well.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FirstCalls {
    pub runs: usize,
    pub tool_right: usize,
    pub arguments_right: usize,
    pub arguments_valid: usize,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CaseResult {
    pub name: String,
    pub file: String,
    pub line: usize,
    pub prompt: Option<String>,
    pub status: CaseStatus,
    /// `None` if the case was skipped.
    pub pass_rate: Option<f64>,
    /// The pass rate's 95% confidence interval. A smoke run has none.
    pub interval: Option<[f64; 2]>,
    /// Of all runs together, as is the time.
    pub tokens: Usage,
    pub seconds: f64,
    pub runs: Vec<Run>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CaseStatus {
    Passed,
    Failed,
    /// A smoke run has no call to make.
    Skipped,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub passed: bool,
    pub problems: Vec<String>,
    pub steps: Vec<Step>,
    /// The model's last words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_call: Option<FirstCall>,
    pub tokens: Usage,
    pub seconds: f64,
    /// The page or the model could not be reached, so the run says nothing about the case.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unreachable: bool,
}

fn total(tokens: impl Iterator<Item = Usage>) -> Usage {
    let mut total = Usage::default();
    tokens.for_each(|tokens| total += tokens);
    total
}

impl Run {
    pub(super) fn unreachable(cause: String) -> Self {
        Self {
            problems: vec![cause],
            unreachable: true,
            ..Self::default()
        }
    }
}

impl CaseResult {
    /// The case passes if at least the share `needed` of its runs did.
    pub(super) fn new(case: &Case, runs: Vec<Run>, needed: f64) -> Self {
        let passes = runs.iter().filter(|run| run.passed).count();
        let pass_rate = (!runs.is_empty()).then(|| passes as f64 / runs.len() as f64);
        let sampled = runs.iter().any(|run| run.first_call.is_some());
        Self {
            name: case.name.clone(),
            file: case.file.clone(),
            line: case.line,
            prompt: case.prompt().map(str::to_owned),
            status: match pass_rate {
                None => CaseStatus::Skipped,
                Some(rate) if rate >= needed => CaseStatus::Passed,
                Some(_) => CaseStatus::Failed,
            },
            pass_rate,
            interval: sampled.then(|| wilson(passes, runs.len())),
            tokens: total(runs.iter().map(|run| run.tokens)),
            seconds: runs.iter().map(|run| run.seconds).sum(),
            runs,
        }
    }

    pub fn passes(&self) -> usize {
        self.runs.iter().filter(|run| run.passed).count()
    }
}

impl Results {
    pub fn new(
        target: String,
        model: Option<String>,
        cases: Vec<CaseResult>,
        seconds: f64,
    ) -> Self {
        let count = |status| cases.iter().filter(|case| case.status == status).count();
        let mut first = FirstCalls::default();
        for call in cases
            .iter()
            .flat_map(|case| &case.runs)
            .filter_map(|run| run.first_call)
        {
            first.runs += 1;
            first.tool_right += usize::from(call.tool_right);
            first.arguments_right += usize::from(call.arguments_right);
            first.arguments_valid += usize::from(call.arguments_valid);
        }
        let summary = Summary {
            passed: count(CaseStatus::Passed),
            failed: count(CaseStatus::Failed),
            skipped: count(CaseStatus::Skipped),
            first_call: (first.runs > 0).then_some(first),
            tokens: total(cases.iter().map(|case| case.tokens)),
            seconds,
        };
        Self {
            target,
            model,
            summary,
            cases,
        }
    }

    /// Why no run reached its page or its model, if none did.
    pub fn unreachable(&self) -> Option<&str> {
        let runs = || self.cases.iter().flat_map(|case| &case.runs);
        let first = runs()
            .next()
            .filter(|_| runs().all(|run| run.unreachable))?;
        first.problems.first().map(String::as_str)
    }
}

/// Wilson's score interval at 95%. Unlike the usual one, it stays honest at 0 of 5 and 5 of 5.
fn wilson(passes: usize, runs: usize) -> [f64; 2] {
    const Z: f64 = 1.959_964;
    let (passes, runs) = (passes as f64, runs as f64);
    let centre = passes + Z * Z / 2.0;
    let spread = Z * (passes * (runs - passes) / runs + Z * Z / 4.0).sqrt();
    [centre - spread, centre + spread].map(|end| (end / (runs + Z * Z) * 1e4).round().abs() / 1e4)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons() {
        assert_eq!(wilson(8, 10), [0.4902, 0.9433]);
        assert_eq!(wilson(5, 5), [0.5655, 1.0]);
        assert_eq!(wilson(0, 20), [0.0, 0.1611]);
    }
}
