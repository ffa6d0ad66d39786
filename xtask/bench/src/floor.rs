//! The least that a call can cost when the page has a process of its own.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::processes::Family;
use crate::stats::Samples;

/// Times a line through three programs that only copy it: for the browser, the page, and the browser
/// again.
pub fn run(runs: u16) -> Result<()> {
    let mut samples = Samples::default();
    for _ in 0..runs {
        let mut command = Command::new("sh");
        command.args(["-c", "cat | cat | cat"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut family = Family::start(&mut command, TempDir::new()?)?;
        let pipes = family.child.stdin.take().zip(family.child.stdout.take());
        let (mut input, mut output) = pipes.context("no pipes")?;
        let mut line = [b' '; 150];
        for _ in 0..500 {
            samples.time(|| {
                input.write_all(&line)?;
                Ok(output.read_exact(&mut line)?)
            })?;
        }
    }
    println!("A line through `cat | cat | cat` and back: {samples} ms\n");
    Ok(())
}
