//! The project's chores. `cargo xtask --help` lists them.

mod bench;
mod build;
mod files;
mod fork;
mod hot;
mod licences;
mod lint;
mod package;
mod shell;
mod system;
mod test;
mod upstream;
mod wpt;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::Parser;
use etcetera::BaseStrategy;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Verb {
    /// Install missing system packages, build, and run with these arguments
    #[command(disable_help_flag = true)]
    Run {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Install missing system packages, then run the lints and every test
    Test,
    /// Build, and print the binary's path
    Build,
    /// Type-check and lint browser/ and our files in the engine
    Check,
    /// Put the engine's patched crates in browser/engine, to edit
    Unpack,
    /// Write the edits made in browser/engine back to components/patches
    Patches,
    /// Measure Trimtab beside Chromium and other peers
    #[command(disable_help_flag = true)]
    Bench {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Run web-platform-tests, and compare the results with wpt-expectations/
    Wpt(wpt::Args),
    /// Record which functions the linker should keep together
    Hot,
    /// Make a tarball and a .deb in target/package
    Package,
    /// Install for this user
    Install {
        /// Where to, instead of ~/.local
        #[arg(long, value_name = "DIR")]
        prefix: Option<PathBuf>,
    },
}

pub struct Project {
    /// The checkout.
    pub root: PathBuf,
    /// Outside the checkout, so that a fresh clone builds warm.
    pub cache: PathBuf,
}

impl Project {
    fn find() -> Result<Self> {
        let here = std::env::current_dir()?;
        let mut folders = here.ancestors();
        let root = folders.find(|folder| folder.join("components/patches/crates").exists());
        let cache = etcetera::choose_base_strategy()?.cache_dir();
        Ok(Self {
            root: root.context("run this in a checkout of Trimtab")?.into(),
            cache: cache.join("trimtab"),
        })
    }
}

fn main() -> ExitCode {
    let verb = Verb::parse();
    match Project::find().and_then(|project| run(verb, &project)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(verb: Verb, project: &Project) -> Result<()> {
    match verb {
        Verb::Run { arguments } => {
            let browser = build::build(project)?;
            Err(Command::new(browser).args(arguments).exec().into())
        }
        Verb::Test => test::test(project),
        Verb::Build => build::build(project).map(|browser| println!("{}", browser.display())),
        Verb::Check => lint::browser(&build::Tree::prepare(project)?),
        Verb::Unpack => fork::unpack(project).map(drop),
        Verb::Patches => fork::save(project),
        Verb::Bench { arguments } => bench::bench(project, &arguments),
        Verb::Wpt(args) => wpt::run(project, args),
        Verb::Hot => hot::record(project),
        Verb::Package => package::package(project),
        Verb::Install { prefix } => package::install(project, prefix),
    }
}
