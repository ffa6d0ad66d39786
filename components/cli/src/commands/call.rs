//! `trimtab call URL TOOL [JSON]`

use std::path::Path;

use serde_json::Value;
use trimtab_webmcp::{Outcome, Status, parse_json};

use crate::{Failure, Launch, Shared, input, launch, output};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    page: input::Page,

    /// The tool's name, as `trimtab tools` lists it
    tool: String,

    /// The arguments: a JSON object, @FILE, or - for standard input
    #[arg(id = "arguments", value_name = "JSON")]
    arguments: Option<String>,

    /// Also submit a form that waits for the user
    #[arg(long)]
    submit: bool,

    /// The frame's origin or number, where two frames have a tool of this name
    #[arg(long)]
    frame: Option<String>,
}

pub fn launch(args: Args, shared: Shared) -> Result<Launch, Failure> {
    let arguments = arguments(args.arguments.as_deref().unwrap_or_default())?;
    launch::headless(shared, async move |context| {
        let session = context.open(&args.page.url).await?;
        let (frame, cancel) = (args.frame.as_deref(), &context.cancel);
        let name = args.tool.trim();
        let call = async || {
            session
                .call(name, frame, arguments.clone(), cancel)
                .await
                .outcome
        };
        let did_not_run = |outcome: &Outcome| outcome.status == Status::Rejected;
        let mut outcome = context.past_dialogs(&session, call, did_not_run).await;
        if args.submit
            && outcome.status == Status::AwaitingUser
            && let Some(id) = &outcome.id
        {
            outcome = session.submit(id, cancel).await;
        }
        if context.shared.json {
            output::json(&outcome)?;
        } else {
            print(&outcome)?;
        }
        Ok(outcome.status.exit_code())
    })
}

fn arguments(typed: &str) -> Result<Value, Failure> {
    let (name, text) = match typed.strip_prefix('@') {
        Some(path) => (path, input::text_file(Path::new(path))?),
        None if typed == "-" => ("standard input", input::text_file(Path::new(typed))?),
        None if typed.trim().is_empty() => return Ok(Value::Null),
        None => ("the arguments", typed.to_owned()),
    };
    // Most likely, whatever was to write it failed.
    if text.trim().is_empty() {
        return Err(Failure::usage(format!(
            "{name} is empty; for no arguments, write {{}}"
        )));
    }
    parse_json(&text).map_err(|error| Failure::usage(format!("invalid JSON in {name}: {error}")))
}

/// The result goes to standard output, so that it can be piped, and any trouble to standard error.
fn print(outcome: &Outcome) -> Result<(), Failure> {
    match &outcome.result {
        Some(Value::String(text)) => output::line(text)?,
        Some(value) => output::json(value)?,
        None if outcome.status == Status::Completed => output::line("Completed, with no result.")?,
        None if outcome.status == Status::AwaitingUser => {
            output::line("Awaiting the user. If a form is filled, --submit submits it as well.")?
        }
        None => {}
    }
    if let Some(text) = &outcome.text {
        output::line(text)?;
    }
    for image in &outcome.images {
        output::line(&format!(
            "An image ({}); --json prints it.",
            image.mime_type
        ))?;
    }
    if let Some(url) = &outcome.url {
        output::line(&format!("Now at {url}"))?;
    }
    if let Some(error) = &outcome.error {
        output::note(&format!("{}: {error}", outcome.status));
    }
    for note in &outcome.notes {
        output::note(&format!("note: {note}"));
    }
    // Only for a person's eyes: a pipe gets the bare result.
    if outcome.untrusted && std::io::IsTerminal::is_terminal(&std::io::stdout()) {
        output::line("(The site marks this result as untrusted content.)")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_arguments_are_fine_but_an_empty_file_is_not() {
        assert_eq!(arguments("").unwrap(), Value::Null);
        let failure = arguments("@/dev/null").unwrap_err();
        assert_eq!(failure.code, 2);
        assert!(failure.message.starts_with("/dev/null is empty"));
    }
}
