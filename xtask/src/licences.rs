//! The licences of everything that is compiled into the two programs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use walkdir::WalkDir;

use crate::build::{BROWSER, MODEL, Program, Tree};
use crate::shell::Run;

/// Deep enough for the C libraries that crates carry.
const DEPTH: usize = 5;
const NAMES: [&str; 5] = ["copying", "licence", "license", "notice", "ofl"];
const PREAMBLE: &str = "Trimtab contains the following software. The source of each crate is in Cargo's \
    registry, and Trimtab's changes to Servo are in components/patches of its own source.\n";

/// An index of crates, then each distinct text with the names of those that carry it.
pub fn collect(tree: &Tree, root: &Path) -> Result<String> {
    let mut index = BTreeSet::new();
    let mut texts = BTreeMap::<String, BTreeSet<String>>::new();
    let mut add = |name: &str, folder: &Path| {
        for text in texts_in(folder) {
            texts.entry(text).or_default().insert(name.into());
        }
    };
    for folder in ["components", "resources"] {
        add("Fonts and data in Trimtab", &root.join(folder));
    }
    for package in [crates(tree, BROWSER)?, crates(tree, MODEL)?].concat() {
        let field = |name| package[name].as_str().unwrap_or_default();
        let name = format!("{} {}", field("name"), field("version"));
        add(
            &name,
            Path::new(field("manifest_path"))
                .parent()
                .context("no folder")?,
        );
        let line = format!("{name}: {} {}", field("license"), field("repository"));
        index.insert(line.trim_end().to_owned());
    }
    let mut all = format!("{PREAMBLE}\n{}\n", Vec::from_iter(index).join("\n"));
    for (text, names) in texts {
        let names = Vec::from_iter(names).join(", ");
        write!(all, "\n{}\n{names}\n\n{text}\n", "=".repeat(80))?;
    }
    Ok(all)
}

/// The third-party packages of a program, as `cargo metadata` describes them.
fn crates(tree: &Tree, program: Program) -> Result<Vec<Value>> {
    let arguments = [
        "metadata",
        "--format-version=1",
        "--filter-platform=host-tuple",
    ];
    let metadata: Value = serde_json::from_str(&tree.cargo(program).args(arguments).text()?)?;
    let packages = metadata["packages"]
        .as_array()
        .context("Cargo listed no packages")?;
    let ours = |package: &&Value| {
        package["name"]
            .as_str()
            .is_some_and(|n| n.starts_with("trimtab"))
    };
    Ok(packages
        .iter()
        .filter(|package| !ours(package))
        .cloned()
        .collect())
}

fn texts_in(folder: &Path) -> impl Iterator<Item = String> {
    let entries = WalkDir::new(folder).max_depth(DEPTH).into_iter().flatten();
    let licences = entries.filter(|entry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let mut words = name.split(['-', '_', '.']);
        words.any(|word| NAMES.contains(&word)) && !name.ends_with(".rs")
    });
    let texts = licences.filter_map(|entry| fs::read(entry.path()).ok());
    texts.map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned())
}
