//! Standard output and standard error. Page text passes here, so nothing reaches a terminal raw.

use std::io::{self, ErrorKind, Write};

use serde::Serialize;
use trimtab_agent::text;

use crate::Failure;

/// Prints text and a newline.
pub fn line(text: &str) -> Result<(), Failure> {
    write(&text::for_terminal(text), "\n")
}

/// Prints text that more will follow.
pub fn part(text: &str) -> Result<(), Failure> {
    write(&text::for_terminal(text), "")
}

/// Prints the one value of a `--json` run.
pub fn json(value: &impl Serialize) -> Result<(), Failure> {
    let json = serde_json::to_string_pretty(value).map_err(Failure::failed)?;
    write(&text::json_for_terminal(&json), "\n")
}

/// Prints that value on one line, for a command that goes on running.
pub fn json_line(value: &serde_json::Value) -> Result<(), Failure> {
    write(&text::json_for_terminal(&value.to_string()), "\n")
}

/// Tells the person something, on standard error.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", text::for_terminal(text));
}

/// A reader that has had enough, such as `head`, is no error.
fn write(text: &str, end: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match write!(stdout, "{text}{end}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::failed(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}
