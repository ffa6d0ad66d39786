//! `trimtab manual FOLDER`, for packaging.

use std::path::PathBuf;

use clap::CommandFactory;

use crate::{Cli, Failure, Launch};

#[derive(Debug, clap::Args)]
pub struct Args {
    folder: PathBuf,
}

pub fn launch(Args { folder }: Args) -> Result<Launch, Failure> {
    clap_mangen::generate_to(Cli::command(), &folder).map_err(|error| {
        Failure::failed(format!("cannot write to {}: {error}", folder.display()))
    })?;
    Ok(Launch::Exit(0))
}
