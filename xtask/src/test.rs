//! Every lint and test, quickest first.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::build::{MODEL, Tree};
use crate::shell::{Run, cargo};
use crate::{Project, files, lint, system};

pub fn test(project: &Project) -> Result<()> {
    system::ensure(&[system::TO_BUILD, system::TO_RUN, system::TO_TEST].concat())?;
    install_test_tools(&project.root)?;

    lint::format(project)?;
    npm(&project.root).args(["run", "lint"]).run()?;
    let lint = [
        "clippy",
        "--workspace",
        "--all-targets",
        "--",
        "--deny",
        "warnings",
    ];
    cargo(&project.root).args(lint).run()?;

    let tree = Tree::prepare(project)?;
    let browser = tree.build_all()?;
    lint::browser(&tree)?;
    tree.lint(MODEL)?;
    tree.run(MODEL, &["test", "--release"])?;
    drop(tree);

    let mut tests = cargo(&project.root);
    tests.args(["test", "--workspace", "--no-fail-fast"]);
    tests.env("TRIMTAB_BIN", browser).run()
}

fn npm(root: &Path) -> Command {
    let mut npm = Command::new("npm");
    npm.current_dir(root.join("tests"));
    npm
}

/// The clients and libraries that the end-to-end tests drive.
fn install_test_tools(root: &Path) -> Result<()> {
    let modules = root.join("tests/node_modules");
    when_changed(&root.join("tests/package-lock.json"), &modules, || {
        npm(root).args(["ci", "--no-audit", "--no-fund"]).run()
    })?;
    install_python_packages(
        &root.join("tests/requirements.txt"),
        &root.join("target/venv"),
    )
}

pub fn install_python_packages(requirements: &Path, venv: &Path) -> Result<()> {
    when_changed(requirements, venv, || {
        Command::new("python3")
            .args(["-m", "venv", "--clear"])
            .arg(venv)
            .run()?;
        let mut pip = Command::new(venv.join("bin/pip"));
        pip.args(["install", "--quiet", "--requirement"])
            .arg(requirements)
            .run()
    })
}

/// Runs `install` unless `folder` was last made from these very `pins`.
fn when_changed(pins: &Path, folder: &Path, install: impl FnOnce() -> Result<()>) -> Result<()> {
    let (pins, stamp) = (fs::read(pins)?, folder.join(".pins"));
    if fs::read(&stamp).is_ok_and(|installed| installed == pins) {
        return Ok(());
    }
    install()?;
    files::write(&stamp, pins)
}
