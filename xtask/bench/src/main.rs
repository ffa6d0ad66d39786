//! The benchmark. `cargo xtask bench` installs the peers and runs it; `docs/performance.md` has the
//! method. Every answer is checked, and every process that a peer starts is counted.

mod cdp;
mod chart;
mod compare;
mod floor;
mod growth;
mod http;
mod mcp;
mod peer;
mod processes;
mod site;
mod stats;
mod wide;
mod window;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::compare::Repeats;
use crate::peer::{Peer, Programs};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Launch, memory, one call, and open and call, beside the peers
    Peers,
    /// Launch and memory alone, for a site whose call cannot be repeated
    Launch,
    /// Each feature, on small and large inputs
    Wide,
    /// Memory over 1,000 navigations and 100,000 calls
    Growth,
    /// The window's first frame and its CPU use when idle, beside Chromium's; and scrolling
    Window,
}

#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Options {
    /// What to measure
    #[arg(default_values = ["peers"])]
    parts: Vec<Part>,
    /// How many times each peer is launched
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Only these peers, beside Trimtab
    #[arg(long, value_delimiter = ',')]
    peers: Vec<Peer>,
    /// Use a site of your own: its folder, a tool, that tool's arguments, and text of its answer
    #[arg(long, num_args = 4, value_names = ["DIR", "TOOL", "JSON", "ANSWER"])]
    site: Vec<String>,
    /// Add this to the query of that site's URL
    #[arg(long, requires = "site")]
    query: Option<String>,
    /// Draw the comparison with the peers as an SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    #[command(flatten)]
    programs: Programs,
}

fn main() -> Result<()> {
    let options = Options::parse();
    processes::adopt_orphans()?;
    let task = site::Task::serve(&options.site, options.query.as_deref())?;
    let compare = |repeats| {
        compare::run(
            &options.programs,
            &options.peers,
            &task,
            options.runs,
            repeats,
        )
    };
    for part in &options.parts {
        match part {
            Part::Peers => {
                let rows = compare(Repeats::Yes)?;
                floor::run(options.runs)?;
                if let Some(file) = &options.chart {
                    std::fs::write(file, chart::draw(&rows))?;
                }
            }
            Part::Launch => drop(compare(Repeats::No)?),
            Part::Wide => wide::run(&options.programs, options.runs)?,
            Part::Growth => growth::run(&options.programs, &task)?,
            Part::Window => window::run(&options.programs, options.runs)?,
        }
    }
    Ok(())
}
