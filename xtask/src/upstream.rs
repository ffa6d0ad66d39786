//! Servo's crates as they were published.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

use crate::Project;
use crate::files::{self, Files};
use crate::shell::{Run, cargo};

/// The files of every crate that `pins` lists, each under its name. A line is `NAME VERSION SHA-256`.
pub fn sources(project: &Project, pins: &str) -> Result<Files> {
    let mut sources = Files::new();
    for line in pins.lines() {
        let [name, version, sha256] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            bail!("components/patches/crates: expected NAME VERSION SHA-256, not {line:?}");
        };
        let folder = unpacked(project, name, version, sha256)?;
        sources.extend(files::under(name, files::read(&folder)?));
    }
    Ok(sources)
}

fn unpacked(project: &Project, name: &str, version: &str, sha256: &str) -> Result<PathBuf> {
    let store = project.cache.join("upstream");
    let folder = store.join(sha256);
    if folder.exists() {
        return Ok(folder);
    }
    fs::create_dir_all(&store)?;
    let scratch = tempfile::tempdir_in(&store)?;
    // Cargo does the fetching, so any mirror that it is set up for is used.
    let mut info = cargo(scratch.path());
    info.args(["info", "--quiet", &format!("{name}@{version}")]);
    let archive = match cached_archive(name, version) {
        Ok(archive) => archive,
        Err(_) => {
            info.stdout(Stdio::null()).run()?;
            cached_archive(name, version)?
        }
    };
    let digest = Sha256::digest(fs::read(&archive)?);
    let found: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    ensure!(
        found == sha256,
        "{} does not have the pinned SHA-256",
        archive.display()
    );
    Command::new("tar")
        .arg("-xzf")
        .arg(archive)
        .current_dir(&scratch)
        .run()?;
    let moved = fs::rename(scratch.path().join(format!("{name}-{version}")), &folder);
    // Another run may have got there first.
    moved.or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    Ok(folder)
}

fn cached_archive(name: &str, version: &str) -> Result<PathBuf> {
    let home = match std::env::var_os("CARGO_HOME") {
        Some(home) => PathBuf::from(home),
        None => etcetera::home_dir()?.join(".cargo"),
    };
    let file = format!("{name}-{version}.crate");
    let registries = fs::read_dir(home.join("registry/cache"))?.flatten();
    let mut archives = registries.map(|registry| registry.path().join(&file));
    archives
        .find(|path| path.exists())
        .with_context(|| format!("Cargo has no {file}"))
}
