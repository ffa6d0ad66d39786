//! `trimtab audit`

use std::fmt::Write;

use jiff::tz::TimeZone;
use trimtab_agent::text::visible;
use trimtab_profile::Error;
use trimtab_profile::audit::{self, Event, Record};

use crate::{Failure, Launch, Shared, output};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Leave out registrations and removals
    #[arg(long)]
    calls: bool,

    /// Show only the newest N records
    #[arg(long, value_name = "N")]
    last: Option<usize>,
}

pub fn launch(args: Args, shared: Shared) -> Result<Launch, Failure> {
    let mut records = match audit::read(&shared.profile_folder()?) {
        // The user has yet to open the window.
        Err(Error::Missing(_)) if shared.profile.is_none() => Vec::new(),
        records => records?,
    };
    records.retain(|record| !args.calls || matches!(record.event, Event::Call(_)));
    let shown = &records[records
        .len()
        .saturating_sub(args.last.unwrap_or(usize::MAX))..];
    if shared.json {
        output::json(&shown)?;
    } else if shown.is_empty() {
        output::line("The audit log has no records.")?;
    } else {
        let zone = TimeZone::system();
        let lines: Vec<_> = shown.iter().map(|record| line(record, &zone)).collect();
        output::line(&lines.join("\n"))?;
    }
    Ok(Launch::Exit(0))
}

/// One line whatever the names hold, so that no page can forge a record.
fn line(record: &Record, zone: &TimeZone) -> String {
    let time = record
        .time
        .to_zoned_datetime(zone.clone())
        .strftime("%F %T");
    let what = match &record.event {
        Event::Call(call) => call.outcome.as_deref().unwrap_or("unfinished"),
        Event::Registered => "registered",
        Event::Removed => "removed",
    };
    let mut line = format!("{time}  {what:<13}  {}  {}", record.origin, record.tool);
    if let Event::Call(call) = &record.event {
        let (caller, decision, by) = (&call.caller, &call.decision, &call.decided_by);
        let _ = write!(line, " {}  by {caller}, {decision} ({by})", call.arguments);
        if let Some(duration) = call.duration_ms {
            let _ = write!(line, ", {duration:.1} ms");
        }
    }
    visible(&line)
}
