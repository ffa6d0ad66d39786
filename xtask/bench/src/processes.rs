//! Every process that the benchmark has started, daemons too.

use std::fs;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{
    Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, waitpid,
};
use tempfile::TempDir;

/// How long any one answer may take.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// Makes a process that detaches itself our child, so that it is counted and ended.
pub fn adopt_orphans() -> Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

/// A program and all that it starts, with a home folder of their own. They end when it is dropped.
pub struct Family {
    pub child: Child,
    pub home: TempDir,
    /// Our descendants from before it.
    strangers: Vec<Pid>,
}

impl Family {
    pub fn start(command: &mut Command, home: TempDir) -> Result<Self> {
        let strangers = descendants(getpid());
        command.env("HOME", home.path()).env("TMPDIR", home.path());
        let child = (command.spawn()).with_context(|| format!("cannot start {command:?}"))?;
        Ok(Self {
            child,
            home,
            strangers,
        })
    }

    fn members(&self) -> Vec<Pid> {
        let mut all = descendants(getpid());
        all.retain(|pid| !self.strangers.contains(pid));
        all
    }

    fn sum(&self, file: &str, number: impl Fn(&str) -> Option<f64>) -> f64 {
        let read = |pid: Pid| number(&fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?);
        self.members().into_iter().filter_map(read).sum()
    }

    /// Proportional set size.
    pub fn megabytes(&self) -> f64 {
        let kibibytes = |text: &str| {
            text.split_once("\nPss:")?
                .1
                .split_whitespace()
                .next()?
                .parse()
                .ok()
        };
        self.sum("smaps_rollup", kibibytes) * 1024.0 / 1e6
    }

    /// CPU time so far, in steps of 10 ms.
    pub fn cpu_milliseconds(&self) -> f64 {
        let ticks = |text: &str| {
            let fields = text.rsplit_once(')')?.1.split_whitespace();
            fields
                .skip(11)
                .take(2)
                .map(|ticks| ticks.parse::<f64>().ok())
                .sum()
        };
        self.sum("stat", ticks) * 10.0
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        while let members @ [_, ..] = &self.members()[..] {
            members
                .iter()
                .for_each(|pid| _ = kill_process(*pid, Signal::KILL));
            members
                .iter()
                .for_each(|pid| _ = waitpid(Some(*pid), WaitOptions::empty()));
        }
    }
}

fn descendants(parent: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{parent}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    let children: String = lists.collect();
    (children
        .split_whitespace()
        .filter_map(|pid| Pid::from_raw(pid.parse().ok()?)))
    .flat_map(|child| [child].into_iter().chain(descendants(child)))
    .collect()
}

/// Waits for something that another program gives no notice of.
pub fn poll<T>(what: &str, mut ready: impl FnMut() -> Option<T>) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(value) = ready() {
            return Ok(value);
        }
        ensure!(start.elapsed() < DEADLINE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_micros(500));
    }
}
