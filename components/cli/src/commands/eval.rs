//! `trimtab eval URL FILE…`

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use jiff::civil::Date;
use trimtab_agent::gate::Caller;
use trimtab_lab::eval::{
    Case, Driver, Eval, Malformed, Results, Site, Target, parse_cases, parse_tools,
};
use trimtab_webmcp::Tool;
use url::Url;

use crate::launch::Context;
use crate::reports::{self, Progress, up_to};
use crate::{Failure, Launch, Shared, input, launch};

#[derive(Debug, clap::Args)]
#[command(override_usage = "trimtab eval [OPTIONS] <URL> <FILE>...\n       \
    trimtab eval [OPTIONS] --tools <FILE> <FILE>...")]
pub struct Args {
    /// The page, unless --tools is given, and then the case files
    #[arg(required = true, value_name = "URL, FILE")]
    inputs: Vec<String>,

    /// Use no model: make the expected calls, and check their results
    #[arg(long, conflicts_with_all = ["runs", "max_steps", "pass_rate"])]
    smoke: bool,

    /// Use no page: take the tools from this file, and answer with each case's mockOutput
    #[arg(long, value_name = "FILE")]
    tools: Option<PathBuf>,

    /// How many times the model runs each case
    #[arg(long, value_name = "N", default_value = "1", value_parser = up_to::<1000>)]
    runs: NonZeroUsize,

    /// The share of its runs that a case must pass, such as 0.8 or 80%
    #[arg(long, value_name = "SHARE", default_value = "1", value_parser = share)]
    pass_rate: f64,

    /// The most replies that the model gives in one run
    #[arg(long, value_name = "N", default_value = "30", value_parser = up_to::<1000>)]
    max_steps: NonZeroUsize,

    /// The date that the model is told, and that sample dates follow
    #[arg(long, value_name = "YYYY-MM-DD")]
    today: Option<Date>,

    #[command(flatten)]
    reports: reports::Options,
}

enum Subject {
    Site(Url),
    Tools(PathBuf, Vec<Tool>),
}

pub fn launch(args: Args, shared: Shared) -> Result<Launch, Failure> {
    let (subject, files) = match (&args.tools, args.inputs.as_slice()) {
        (Some(path), files) => (
            Subject::Tools(path.clone(), read(path, parse_tools)?),
            files,
        ),
        (None, [url, files @ ..]) if !files.is_empty() => {
            let url = input::url(url).map_err(|cause| Failure::usage(format!("{url}: {cause}")))?;
            (Subject::Site(url), files)
        }
        _ => {
            return Err(Failure::usage(
                "give a URL and then the case files, or --tools FILE and then the case files",
            ));
        }
    };
    let mut cases = Vec::new();
    for file in files {
        cases.extend(read(Path::new(file), |text| parse_cases(file, text))?);
    }
    if let Subject::Site(url) = &subject {
        for case in &cases {
            let place =
                |cause| Failure::usage(format!("{}, line {}: {cause}", case.file, case.line));
            case.start(url).map_err(place)?;
        }
    }
    let inputs: Vec<_> = args
        .inputs
        .iter()
        .map(PathBuf::from)
        .chain(args.tools.clone())
        .collect();
    args.reports.prepare(&inputs)?;
    let cases = args.reports.share(cases);
    launch::headless(shared, async move |context| {
        run(&context, &args, subject, &cases).await
    })
}

async fn run(
    context: &Context,
    args: &Args,
    subject: Subject,
    cases: &[Case],
) -> Result<u8, Failure> {
    let (driver, model) = if args.smoke {
        (Driver::Smoke, None)
    } else {
        let model = crate::model::open(context).await?;
        let name = model.choice().to_string();
        (
            Driver::Model {
                model,
                runs: args.runs,
                max_steps: args.max_steps,
            },
            Some(name),
        )
    };
    let (name, target) = match subject {
        Subject::Tools(path, tools) => (path.display().to_string(), Target::Tools(tools)),
        Subject::Site(url) => {
            let (browser, options) = (
                context.browser.clone(),
                context.session_options(Caller::Eval),
            );
            (
                url.to_string(),
                Target::Site(Box::new(Site {
                    browser,
                    url,
                    options,
                })),
            )
        }
    };
    let eval = Eval {
        target,
        driver,
        today: args
            .today
            .unwrap_or_else(|| jiff::ZonedDateTime::now().date()),
        pass_rate: args.pass_rate,
        jobs: args.reports.jobs,
    };
    let started = Instant::now();
    let progress = Progress::new(cases.iter().map(|case| eval.runs_of(case)).sum());
    let failures = Cell::new(0);
    let running = eval.run(cases, |case, passed| {
        failures.update(|count| count + usize::from(!passed));
        progress.step(&format!("{} failed · {}", failures.get(), case.name));
    });
    let cases = context.interruptible(running).await?;
    drop(progress);
    let results = Results::new(name, model, cases, started.elapsed().as_secs_f64());
    args.reports.publish(&results, context.shared.json)?;
    // The results are printed already, so only standard error hears of this.
    Ok(match results.unreachable() {
        Some(cause) => Failure::unavailable(cause).report(false),
        None => u8::from(results.summary.failed > 0),
    })
}

fn read<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T, Malformed>) -> Result<T, Failure> {
    parse(&input::text_file(path)?)
        .map_err(|error| Failure::usage(format!("{}, {error}", path.display())))
}

fn share(typed: &str) -> Result<f64, &'static str> {
    let share = match typed.trim().strip_suffix('%') {
        Some(percent) => percent.trim().parse::<f64>().map(|percent| percent / 100.0),
        None => typed.trim().parse(),
    };
    share
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("expected a share from 0 to 1, or from 0% to 100%")
}
