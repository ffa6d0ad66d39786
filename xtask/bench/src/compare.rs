//! Trimtab beside its peers, turn and turn about, on one page.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::peer::{Client, Peer, Programs};
use crate::site::Task;
use crate::stats::{Samples, rounded};

pub const MEASURES: [&str; 4] = [
    "Launch to first result (ms)",
    "Memory (MB)",
    "One call (ms)",
    "Open a page and call (ms)",
];
/// Before memory is read, so that processes which a peer starts late are counted.
const SETTLING: Duration = Duration::from_secs(1);
/// A slow peer repeats a step fewer times.
const TIME_FOR_REPEATS: Duration = Duration::from_secs(2);

pub type Row = (Peer, [Samples; 4]);

/// Whether to go on, after the first result, to more calls and visits.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeats {
    Yes,
    No,
}

pub fn run(
    programs: &Programs,
    chosen: &[Peer],
    task: &Task,
    runs: u16,
    repeats: Repeats,
) -> Result<Vec<Row>> {
    let peers = if chosen.is_empty() {
        Peer::value_variants()
    } else {
        chosen
    };
    let all = [Peer::Trimtab].into_iter().chain(peers.iter().copied());
    let mut rows: Vec<Row> = all.map(|peer| (peer, Default::default())).collect();
    // The first round only fills the disk cache.
    for round in 0..=runs {
        for (peer, samples) in &mut rows {
            let samples = if round == 0 {
                &mut Default::default()
            } else {
                samples
            };
            measure(*peer, programs, task, repeats, samples).with_context(|| peer.name())?;
        }
    }
    print(&rows, if repeats == Repeats::Yes { 4 } else { 2 });
    Ok(rows)
}

pub fn open_and_call(client: &mut dyn Client, task: &Task, visit: usize) -> Result<()> {
    client.open(&task.url(visit), &task.tool)?;
    task.call(visit, 0, |tool, arguments| client.call(tool, arguments))
}

fn measure(
    peer: Peer,
    programs: &Programs,
    task: &Task,
    repeats: Repeats,
    samples: &mut [Samples; 4],
) -> Result<()> {
    let [launch, memory, call, open] = samples;
    let mut client = launch.time(|| {
        let mut client = peer.launch(programs)?;
        open_and_call(&mut *client, task, 0).map(|()| client)
    })?;
    std::thread::sleep(SETTLING);
    memory.add(client.family().megabytes());
    if repeats == Repeats::No {
        return Ok(());
    }
    repeat(500, call, |number| {
        task.call(0, number, |tool, arguments| client.call(tool, arguments))
    })?;
    repeat(20, open, |visit| open_and_call(&mut *client, task, visit))
}

fn repeat(
    times: usize,
    samples: &mut Samples,
    mut step: impl FnMut(usize) -> Result<()>,
) -> Result<()> {
    let start = Instant::now();
    let mut numbers = (1..=times).take_while(|_| start.elapsed() < TIME_FOR_REPEATS);
    numbers.try_for_each(|number| samples.time(|| step(number)))
}

fn print(rows: &[Row], columns: usize) {
    println!("| | {} |", MEASURES[..columns].join(" | "));
    println!("|---|{}", "---|".repeat(columns));
    for (peer, samples) in rows {
        let cells = samples[..columns]
            .iter()
            .zip(&rows[0].1)
            .map(|(theirs, ours)| match peer {
                Peer::Trimtab => theirs.to_string(),
                _ => format!(
                    "{theirs}, **{}x**",
                    rounded(theirs.median() / ours.median())
                ),
            });
        println!(
            "| {} | {} |",
            peer.name(),
            Vec::from_iter(cells).join(" | ")
        );
    }
    println!();
}
