//! Keeping the code that most runs need in one stretch of the binary. The kernel maps a file in large
//! pieces, so with that code scattered, a process holds most of the binary and is slow to start.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::shell::{Run, cargo};
use crate::{Project, bench, build};

/// The functions, by a name that survives a rebuild and a size. One that is out of date only costs speed.
const LIST: &str = "browser/hot-functions.txt";

/// A symbol without the hashes that change from build to build.
fn stable_name(symbol: &str) -> &str {
    let name = symbol.split(".llvm.").next().unwrap_or(symbol);
    match name.rsplit_once("17h") {
        Some((path, hash)) if hash.len() == 17 && hash.ends_with('E') => path,
        _ => name,
    }
}

/// Calls `visit` with each symbol of the binary, and its size in hexadecimal.
fn symbols(binary: &Path, mut visit: impl FnMut(&str, &str)) -> Result<()> {
    let table = Command::new("nm")
        .args(["--no-sort", "--portability"])
        .arg(binary)
        .text()?;
    for line in table.lines() {
        if let [symbol, _kind, _address, size] = Vec::from_iter(line.split(' '))[..] {
            visit(symbol, size);
        }
    }
    Ok(())
}

/// Writes the binary's hot symbols to `order`, for the linker. True if that changed the file.
pub fn update_order(project: &Project, binary: &Path, order: &Path) -> Result<bool> {
    let list = fs::read_to_string(project.root.join(LIST))?;
    let hot: HashSet<_> = list
        .lines()
        .filter_map(|line| line.split_once(' '))
        .collect();
    let names: HashSet<_> = hot.iter().map(|(name, _)| *name).collect();
    // A generic function's instances share a name, so those of a recorded size go first.
    let (mut sure, mut likely) = (BTreeSet::new(), BTreeSet::new());
    symbols(binary, |symbol, size| match stable_name(symbol) {
        name if hot.contains(&(name, size)) => _ = sure.insert(format!("{symbol}\n")),
        name if names.contains(name) => _ = likely.insert(format!("{symbol}\n")),
        _ => {}
    })?;
    let wanted: String = sure.into_iter().chain(likely).collect();
    let changed = fs::read_to_string(order)
        .ok()
        .is_none_or(|known| known != wanted);
    if changed {
        fs::write(order, wanted)?;
    }
    Ok(changed)
}

/// Rewrites the list from what the benchmark and the built-in pages run.
pub fn record(project: &Project) -> Result<()> {
    let browser = build::build(project)?;
    cargo(&project.root)
        .args(["build", "--release", "--package", "trimtab-tracer"])
        .run()?;
    let tracer = project.root.join("target/release/trimtab-tracer");
    let folder = tempfile::tempdir()?;
    let trace = folder.path().join("trace");
    let variables = [("TRACED", &browser), ("TRACE", &trace)];
    for page in ["start", "support", "trip", "diagnostics"] {
        for verb in ["tools", "read"] {
            let mut command = Command::new(&tracer);
            command.args([verb, &format!("http://{page}.trimtab.localhost/")]);
            command.envs(variables).stdout(Stdio::null()).run()?;
        }
    }
    let mut benchmark = bench::command(project, &tracer)?;
    benchmark
        .args(["--runs", "1", "--peers", "lightpanda"])
        .envs(variables)
        .stdout(Stdio::null())
        .run()?;
    let entered = fs::read_to_string(trace)?;
    let (entered, mut list) = (HashSet::<_>::from_iter(entered.lines()), BTreeSet::new());
    symbols(&browser, |symbol, size| {
        list.extend(
            entered
                .get(symbol)
                .map(|_| format!("{} {size}\n", stable_name(symbol))),
        );
    })?;
    Ok(fs::write(project.root.join(LIST), String::from_iter(list))?)
}

#[test]
fn names_lose_only_their_hashes() {
    assert_eq!(
        stable_name("_ZN3foo3bar17h0123456789abcdefE.llvm.42"),
        "_ZN3foo3bar"
    );
    assert_eq!(
        stable_name("_ZN2js17hasOwnPropertyFooEv"),
        "_ZN2js17hasOwnPropertyFooEv"
    );
}
