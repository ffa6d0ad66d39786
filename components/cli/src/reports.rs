//! What `check` and `eval` share: their options for CI, their progress bar and their reports.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use trimtab_agent::text::visible;
use trimtab_lab::{Report, Shard};

use crate::{Failure, output};

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Also write the results as one HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// How many to run at once; they share cookies and storage
    #[arg(long, short, value_name = "N", default_value = "1", value_parser = up_to::<64>)]
    pub jobs: NonZeroUsize,

    /// Run only the Ith of N shares, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

impl Options {
    pub fn share<T>(&self, items: Vec<T>) -> Vec<T> {
        match self.shard {
            Some(shard) => shard.take(items),
            None => items,
        }
    }

    /// Refuses a report that cannot be written, or would replace an input, before any work is done.
    pub fn prepare(&self, inputs: &[PathBuf]) -> Result<(), Failure> {
        let mut taken: Vec<_> = inputs.iter().flat_map(fs::canonicalize).collect();
        for path in self.junit.iter().chain(&self.html) {
            let file = fs::create_dir_all(path.parent().unwrap_or(path))
                .and_then(|()| fs::File::options().create(true).append(true).open(path))
                .and_then(|_| fs::canonicalize(path))
                .map_err(|error| Failure::usage(cannot_write(path, &error)))?;
            if taken.contains(&file) {
                return Err(Failure::usage(cannot_write(
                    path,
                    &"the command already uses that file",
                )));
            }
            taken.push(file);
        }
        Ok(())
    }

    pub fn publish(&self, report: &impl Report, json: bool) -> Result<(), Failure> {
        match json {
            true => output::json(report)?,
            false => output::line(&report.text())?,
        }
        let write = |path: &Path, text: String| {
            fs::write(path, text).map_err(|error| Failure::usage(cannot_write(path, &error)))
        };
        self.junit
            .iter()
            .try_for_each(|path| write(path, report.junit()))?;
        self.html
            .iter()
            .try_for_each(|path| write(path, report.html()))
    }
}

fn cannot_write(path: &Path, cause: &dyn std::fmt::Display) -> String {
    format!("cannot write {}: {cause}", path.display())
}

pub fn up_to<const LIMIT: usize>(typed: &str) -> Result<NonZeroUsize, String> {
    let number = typed.trim().parse::<NonZeroUsize>().ok();
    number
        .filter(|number| number.get() <= LIMIT)
        .ok_or_else(|| format!("expected a whole number from 1 to {LIMIT}"))
}

/// A bar on standard error, if that is a terminal. It goes when dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(steps: usize) -> Self {
        let style =
            ProgressStyle::with_template("{bar:30.blue/dim} {pos}/{len} {elapsed} {wide_msg}");
        let bar = ProgressBar::new(steps as u64)
            .with_style(style.expect("the template is valid").progress_chars("━╸─"))
            .with_finish(ProgressFinish::AndClear);
        bar.tick();
        Self(bar)
    }

    pub fn step(&self, message: &str) {
        self.0.set_message(visible(message));
        self.0.inc(1);
    }
}
