//! A run with no model: the case's required calls, in the order written.

use jiff::civil::Date;
use serde_json::json;

use super::case::{Case, ExpectedCall};
use super::judge::Step;
use super::results::Run;
use super::sample::sample;
use super::stage::Stage;

/// Stops at the first call that goes wrong, since the rest would meet a page in the wrong state.
pub(super) async fn run(case: &Case, stage: &mut Stage<'_>, today: Date) -> Run {
    let mut run = Run::default();
    for expected in case.calls().into_iter().filter(|call| !call.optional) {
        if run.problems.is_empty() {
            let step = make(expected, stage, today).await;
            run.problems.extend(step.problem.clone());
            run.steps.push(step);
        } else {
            run.steps
                .push(Step::missing(expected, "this call was not reached"));
        }
    }
    run
}

async fn make(expected: &ExpectedCall, stage: &mut Stage<'_>, today: Date) -> Step {
    let arguments = match &expected.arguments {
        Some(matcher) if matcher.is_exact() => Ok(expected.written["arguments"].clone()),
        Some(matcher) => sample(
            matcher,
            &stage.schema(&expected.name).await,
            "arguments",
            today,
        ),
        None => Ok(json!({})),
    };
    let arguments = match arguments {
        Ok(arguments) => arguments,
        Err(cause) => return Step::missing(expected, &cause),
    };
    let call = stage.make(expected, arguments).await;
    let must_succeed = expected.result.is_none() && !expected.rejected;
    let failure = must_succeed.then(|| call.failure()).flatten();
    let problem = failure.or_else(|| expected.mismatch(&call));
    Step::compared(expected, call, problem)
}
