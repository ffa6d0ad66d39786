//! The command line: what it accepts, and the commands that need no window. It knows nothing of
//! Servo: [`Cli::launch`] tells the binary what to start, and bad input is refused before that.

mod commands;
mod failure;
mod input;
mod launch;
mod model;
mod output;
pub mod prompt;
mod reports;
mod shared;
mod webdriver;

use clap::{Parser, Subcommand};
use trimtab_agent::address;
use url::Url;

pub use crate::failure::Failure;
pub use crate::launch::{EngineOptions, Job, Launch};
pub use crate::shared::Shared;

const EXIT_CODES: &str = "Exit codes: 0 completed, 1 failed, 2 usage error, 3 rejected, \
    4 awaiting the user, 5 unknown, 6 a page, model or profile could not be opened.";

/// A browser in which pages offer tools to AI agents, through WebMCP.
///
/// With no command, opens the browser window.
#[derive(Debug, Parser)]
#[command(name = "trimtab", version, after_help = EXIT_CODES)]
#[command(override_usage = "trimtab [OPTIONS] [URL]...\n       trimtab [OPTIONS] <COMMAND>")]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,

    /// Pages to open in the window
    #[arg(value_name = "URL", value_parser = window_url)]
    urls: Vec<Url>,

    /// Serve W3C WebDriver on this loopback port, on a throwaway profile
    #[arg(long, value_name = "PORT", conflicts_with = "profile")]
    webdriver: Option<u16>,

    /// With --webdriver: open no window
    #[arg(long, requires = "webdriver")]
    headless: bool,

    #[command(flatten)]
    shared: Shared,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// List a page's tools
    Tools(input::Page),
    /// Call one of a page's tools
    Call(commands::call::Args),
    /// Have the agent do something on a page
    Ask(commands::ask::Args),
    /// Print a page as Markdown
    Read(input::Page),
    /// Save a picture of a page as a PNG
    Screenshot(commands::screenshot::Args),
    /// Find faults in a site's tools
    Check(commands::check::Args),
    /// Run eval cases against a site's tools
    Eval(commands::eval::Args),
    /// Serve the browser to an outside agent over MCP
    Mcp(commands::mcp::Args),
    /// Show the audit log of your profile, or of --profile
    Audit(commands::audit::Args),
    /// Print a shell's completion script
    Completions(commands::completions::Args),
    /// Write the manual pages to a folder
    #[command(hide = true)]
    Manual(commands::manual::Args),
}

impl Cli {
    /// Reads the process's arguments. Exits after `--help`, `--version` or a usage error.
    pub fn parse() -> Self {
        <Self as Parser>::parse()
    }

    /// Sets up logging, checks the input, opens the profile, and says what to start.
    pub fn launch(self) -> Launch {
        launch::start_logging();
        let json = self.shared.json;
        self.dispatch()
            .unwrap_or_else(|failure| Launch::Exit(failure.report(json)))
    }

    fn dispatch(self) -> Result<Launch, Failure> {
        let shared = self.shared;
        let Some(command) = self.command else {
            return match self.webdriver {
                Some(port) => webdriver::launch(port, self.headless, shared),
                None => launch::window(self.urls, shared),
            };
        };
        if !self.urls.is_empty() || self.webdriver.is_some() {
            return Err(Failure::usage(
                "a command comes before its URL, and does not go with --webdriver",
            ));
        }
        match command {
            Command::Tools(page) => commands::tools::launch(page, shared),
            Command::Call(args) => commands::call::launch(args, shared),
            Command::Read(page) => commands::read::launch(page, shared),
            Command::Screenshot(args) => commands::screenshot::launch(args, shared),
            Command::Check(args) => commands::check::launch(args, shared),
            Command::Ask(args) => commands::ask::launch(args, shared),
            Command::Eval(args) => commands::eval::launch(args, shared),
            Command::Mcp(args) => commands::mcp::launch(args, shared),
            Command::Audit(args) => commands::audit::launch(args, shared),
            Command::Completions(args) => commands::completions::launch(args),
            Command::Manual(args) => commands::manual::launch(args),
        }
    }
}

/// A lone word here is more likely a mistyped command than a host.
fn window_url(typed: &str) -> Result<Url, String> {
    let url = input::url(typed)?;
    if url.scheme() == "file" || address::recognise(typed).is_some() {
        return Ok(url);
    }
    let definition = <Cli as clap::CommandFactory>::command();
    let names = definition.get_subcommands().map(clap::Command::get_name);
    let nearest = names.min_by_key(|name| strsim::damerau_levenshtein(name, typed));
    Err(match nearest {
        Some(name) if strsim::damerau_levenshtein(name, typed) <= 2 => {
            format!("it is neither a command nor a URL; did you mean `{name}`?")
        }
        _ => "it is neither a command nor a URL".into(),
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_definition_is_consistent() {
        Cli::command().debug_assert();
    }

    #[test]
    fn shared_options_go_before_or_after_the_command() {
        for line in ["trimtab --json tools a.com", "trimtab tools a.com --json"] {
            let cli = Cli::try_parse_from(line.split(' ')).unwrap();
            assert!(cli.shared.json && cli.command.is_some());
        }
    }

    #[test]
    fn webdriver_takes_its_port_either_way() {
        for line in ["trimtab --webdriver=7 --headless", "trimtab --webdriver 7"] {
            let cli = Cli::try_parse_from(line.split(' ')).unwrap();
            assert_eq!(cli.webdriver, Some(7));
        }
    }
}
