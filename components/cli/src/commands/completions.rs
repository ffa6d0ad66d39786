//! `trimtab completions SHELL`

use clap::CommandFactory;

use crate::{Cli, Failure, Launch, output};

#[derive(Debug, clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn launch(args: Args) -> Result<Launch, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "trimtab", &mut script);
    output::line(&String::from_utf8_lossy(&script))?;
    Ok(Launch::Exit(0))
}
