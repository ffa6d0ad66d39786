//! Runs cases in the format of Google's `webmcp-evals`, with a model or without.

mod case;
mod judge;
mod matcher;
mod order;
mod record;
mod report;
mod results;
mod sample;
mod smoke;
mod source;
mod stage;
mod trial;

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::time::Instant;

use jiff::civil::Date;
use trimtab_chat::Model;

pub use self::case::{Case, parse_cases, parse_tools};
pub use self::record::{Turn, add_case, record_case};
use self::results::Run;
pub use self::results::{CaseResult, CaseStatus, Results};
pub use self::source::Malformed;
use self::stage::Stage;
pub use self::stage::{Site, Target};
use crate::in_parallel;

/// After this many runs that could not start, and no other, the rest would only wait in vain.
const MAX_ATTEMPTS: usize = 3;

/// Who makes the calls.
pub enum Driver {
    /// Nobody: the expected calls are made as written.
    Smoke,
    Model {
        model: Model,
        /// Of each case.
        runs: NonZeroUsize,
        /// The most replies that the model gives in one run.
        max_steps: NonZeroUsize,
    },
}

pub struct Eval {
    pub target: Target,
    pub driver: Driver,
    pub today: Date,
    /// The share of its runs that a case must pass.
    pub pass_rate: f64,
    pub jobs: NonZeroUsize,
}

impl Eval {
    /// How many times `case` is run.
    pub fn runs_of(&self, case: &Case) -> usize {
        match &self.driver {
            Driver::Smoke => usize::from(case.calls().iter().any(|call| !call.optional)),
            Driver::Model { runs, .. } => runs.get(),
        }
    }

    /// Runs every case, and tells `on_run` of each run that ends and whether it passed.
    pub async fn run(&self, cases: &[Case], on_run: impl Fn(&Case, bool)) -> Vec<CaseResult> {
        // How many runs have found no page or no model, while none has found both.
        let attempts = Cell::new(Some(0));
        let task = async |case| {
            let started = Instant::now();
            let mut run = match attempts.get() {
                Some(MAX_ATTEMPTS..) => {
                    Run::unreachable("not run, as the first runs could not start".into())
                }
                _ => self.run_once(case).await,
            };
            attempts.update(|count| {
                Some(count.filter(|_| run.unreachable)? + usize::from(case.url.is_none()))
            });
            run.passed = run.problems.is_empty();
            run.seconds = started.elapsed().as_secs_f64();
            on_run(case, run.passed);
            run
        };
        let repeated = cases
            .iter()
            .flat_map(|case| std::iter::repeat_n(case, self.runs_of(case)));
        let mut runs = in_parallel(self.jobs, repeated.map(task).collect())
            .await
            .into_iter();
        let result = |case| {
            let runs = runs.by_ref().take(self.runs_of(case)).collect();
            CaseResult::new(case, runs, self.pass_rate)
        };
        cases.iter().map(result).collect()
    }

    async fn run_once(&self, case: &Case) -> Run {
        let mut stage = match Stage::open(&self.target, case).await {
            Ok(stage) => stage,
            Err(cause) => return Run::unreachable(cause),
        };
        let run = match &self.driver {
            Driver::Smoke => smoke::run(case, &mut stage, self.today).await,
            Driver::Model {
                model, max_steps, ..
            } => trial::run(case, &mut stage, model, max_steps.get(), self.today).await,
        };
        stage.close().await;
        run
    }
}
