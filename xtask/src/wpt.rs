//! web-platform-tests, run by their own runner against the real binary.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::shell::Run;
use crate::test::install_python_packages;
use crate::{Project, build, system};

const REPOSITORY: &str = "https://github.com/web-platform-tests/wpt";
const REVISION: &str = "65edc672a05eb9bd42a6bfa2ca3c630e72de4d15";
/// What every test needs. The whole suite is over a gigabyte.
const SUPPORT: [&str; 6] = [
    "common",
    "fonts",
    "images",
    "interfaces",
    "resources",
    "tools",
];

#[derive(clap::Args)]
pub struct Args {
    /// Tests or folders, relative to the suite
    #[arg(default_value = "webmcp")]
    paths: Vec<String>,
    /// Use this checkout of the suite, and fetch nothing
    #[arg(long, value_name = "DIR")]
    wpt: Option<PathBuf>,
    /// Where to fetch the suite from
    #[arg(long, value_name = "URL", default_value = REPOSITORY, conflicts_with = "wpt")]
    repository: String,
    /// The commit to fetch
    #[arg(long, default_value = REVISION, conflicts_with = "wpt")]
    revision: String,
    /// Test this binary, and build nothing
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Rewrite wpt-expectations/ from the results
    #[arg(long)]
    update: bool,
    /// For wptrunner, such as --binary-arg=--no-webmcp or --timeout-multiplier=2
    #[arg(last = true)]
    runner_arguments: Vec<OsString>,
}

pub fn run(project: &Project, args: Args) -> Result<()> {
    system::ensure(&["git", "openssl", "python3-venv"])?;
    let state = project.cache.join("wpt");
    let suite = match &args.wpt {
        Some(folder) => std::path::absolute(folder)?,
        None => fetch(&args, state.join("suite"))?,
    };
    let requirements = suite.join("tools/wptrunner/requirements.txt");
    ensure!(
        requirements.exists(),
        "{} is not a checkout of web-platform-tests",
        suite.display()
    );
    let binary = match &args.binary {
        Some(binary) => std::path::absolute(binary)?,
        None => build::build(project)?,
    };
    install_python_packages(&requirements, &state.join("venv"))?;

    let expectations = project.root.join("wpt-expectations");
    let mut runner = Command::new(state.join("venv/bin/python"));
    runner
        .arg(project.root.join("xtask/wpt/run.py"))
        .env("TRIMTAB_BIN", binary);
    runner.args([&suite, &expectations, &state]);
    runner.arg(if args.update { "update" } else { "check" });
    runner
        .args(&args.paths)
        .args(&args.runner_arguments)
        .run()?;
    check_reasons(&expectations)
}

/// Checks out only the folders that these tests need.
fn fetch(args: &Args, folder: PathBuf) -> Result<PathBuf> {
    fs::create_dir_all(&folder)?;
    let git = |arguments: &[&str]| {
        Command::new("git")
            .current_dir(&folder)
            .args(arguments)
            .run()
    };
    git(&["init", "--quiet"])?;
    git(&["config", "remote.origin.url", &args.repository])?;
    let fetched = format!("refs/fetched/{}", args.revision);
    if git(&["show-ref", "--quiet", "--verify", &fetched]).is_err() {
        let refspec = format!("{}:{fetched}", args.revision);
        git(&[
            "fetch",
            "--depth=1",
            "--filter=blob:none",
            "origin",
            &refspec,
        ])
        .context("cannot fetch the suite; --wpt DIR uses a copy that you have")?;
    }
    let tested = args
        .paths
        .iter()
        .filter_map(|path| path.trim_start_matches('/').split('/').next());
    let folders: Vec<_> = SUPPORT.into_iter().chain(tested).collect();
    git(&[&["sparse-checkout", "set", "--cone"], &folders[..]].concat())?;
    git(&["checkout", "--quiet", "--force", "--detach", &fetched])?;
    Ok(folder)
}

fn check_reasons(expectations: &Path) -> Result<()> {
    let mut unexplained = Vec::new();
    for entry in WalkDir::new(expectations).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "ini") {
            let text = fs::read_to_string(&path)?;
            let located = |section| format!("{}: {section}", path.display());
            unexplained.extend(without_reason(&text).into_iter().map(located));
        }
    }
    ensure!(
        unexplained.is_empty(),
        "give each of these a `reason:` line:\n{}",
        unexplained.join("\n")
    );
    Ok(())
}

/// The headings of the sections that expect or disable something, and do not say why.
fn without_reason(ini: &str) -> Vec<&str> {
    let lines: Vec<_> = ini.lines().map(str::trim).collect();
    let has = |section: &[&str], key| section.iter().any(|line| line.starts_with(key));
    let sections = lines.chunk_by(|_, next| !next.starts_with('['));
    let lacking =
        sections.filter(|s| (has(s, "expected:") || has(s, "disabled:")) && !has(s, "reason:"));
    lacking.map(|section| section[0]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_expected_failure_has_a_reason() {
        let ini = "[a.html]\n  [one]\n    expected: FAIL\n    reason: old\n\n  [two]\n    expected: FAIL\n";
        assert_eq!(without_reason(ini), ["[two]"]);
        check_reasons(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../wpt-expectations")).unwrap();
    }

    #[test]
    fn only_the_needed_folders_of_the_pinned_revision_are_fetched_and_only_once() {
        let (upstream, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let git = |line: &str| {
            let identity = "-c user.name=test -c user.email=test@example.com".split(' ');
            let mut git = Command::new("git");
            git.current_dir(&upstream)
                .args(identity)
                .args(line.split(' '))
                .text()
                .unwrap()
        };
        git("init --quiet");
        let commit = |text: &str| {
            for file in ["tools/a", "webmcp/a", "css/a"] {
                crate::files::write(&upstream.path().join(file), text).unwrap();
            }
            git("add .");
            git("commit --quiet --message=tests");
            git("rev-parse HEAD").trim().to_owned()
        };
        let args = Args {
            paths: vec!["/webmcp/a".into()],
            wpt: None,
            repository: format!("file://{}", upstream.path().display()),
            revision: commit("pinned"),
            binary: None,
            update: false,
            runner_arguments: Vec::new(),
        };
        commit("later");
        fetch(&args, cache.path().into()).unwrap();
        upstream.close().unwrap();
        let suite = fetch(&args, cache.path().into()).unwrap();
        assert_eq!(
            fs::read_to_string(suite.join("webmcp/a")).unwrap(),
            "pinned"
        );
        assert!(suite.join("tools/a").exists() && !suite.join("css").exists());
    }
}
