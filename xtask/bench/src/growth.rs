//! Whether memory grows with use.

use anyhow::Result;

use crate::compare::open_and_call;
use crate::mcp::Mcp;
use crate::peer::{Client, Programs};
use crate::site::Task;
use crate::stats::Samples;

pub fn run(programs: &Programs, task: &Task) -> Result<()> {
    println!("| | A tenth of the way in (MB) | At the end (MB) | Growth |\n|---|---|---|---|");
    watch(programs, task, "navigations", 1_000, |client, visit| {
        open_and_call(client, task, visit)
    })?;
    // Another site's tool may keep something of every call, or leave the page.
    if task.is_ours() {
        watch(programs, task, "calls", 100_000, |client, number| {
            task.call(0, number, |tool, arguments| client.call(tool, arguments))
        })?;
    }
    println!();
    Ok(())
}

/// Collected memory rises and falls, so each figure is the median of 25 readings leading up to it.
fn watch(
    programs: &Programs,
    task: &Task,
    steps: &str,
    count: usize,
    step: impl Fn(&mut Mcp, usize) -> Result<()>,
) -> Result<()> {
    let mut client = Mcp::trimtab(programs)?;
    open_and_call(&mut client, task, 0)?;
    let (mut early, mut late) = (Samples::default(), Samples::default());
    for number in 1..=count {
        step(&mut client, number)?;
        for (samples, end) in [(&mut early, count / 10), (&mut late, count)] {
            if (end - count / 20..end).contains(&number) && number.is_multiple_of(count / 500) {
                samples.add(client.family().megabytes());
            }
        }
    }
    let growth = (late.median() / early.median() - 1.0) * 100.0;
    println!("| {count} {steps} | {early} | {late} | {growth:+.0}% |");
    Ok(())
}
