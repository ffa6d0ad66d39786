//! The fork of Servo: a series of patches in components/patches, and its working copy in
//! browser/engine. The patch for `CRATE/FILE` is `CRATE/FILE.patch`, and begins with its purpose.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use diffy::{DiffOptions, Patch};

use crate::files::{self, Files};
use crate::{Project, upstream};

pub const SERIES: &str = "components/patches";
pub const ENGINE: &str = "browser/engine";
/// In the working copy: the series that it was last brought up to, which tells edits from age.
const APPLIED: &str = ".applied";
const PINS: &str = "crates";
const NO_PURPOSE: &str = "(Say here what this patch is for.)";

/// Brings the working copy up to the series, keeping edits, and returns its files.
pub fn unpack(project: &Project) -> Result<Files> {
    let engine = project.root.join(ENGINE);
    let series = files::read(&project.root.join(SERIES))?;
    let applied = files::read(&engine.join(APPLIED))?;
    let wanted = patched(sources(project, &series)?, &series)?;
    let before = match applied.is_empty() {
        true => sources(project, &series)?,
        false if applied == series => wanted.clone(),
        false => patched(sources(project, &applied)?, &applied)?,
    };
    let mut current = files::read_except(&engine, &[APPLIED])?;
    current.retain(|path, _| wanted.contains_key(path) || before.contains_key(path));
    let merged = merge(&before, &current, &wanted)?;
    files::update(&engine, &current, &merged)?;
    files::update(&engine.join(APPLIED), &applied, &series)?;
    Ok(merged)
}

/// Rewrites the series from the working copy.
pub fn save(project: &Project) -> Result<()> {
    let edited = unpack(project)?;
    let folder = project.root.join(SERIES);
    let old = files::read(&folder)?;
    let new = diff(&sources(project, &old)?, &edited, &old)?;
    files::update(&folder, &old, &new)?;
    files::mirror(&new, &project.root.join(ENGINE).join(APPLIED))?;
    for (path, patch) in &new {
        if patch.starts_with(NO_PURPOSE.as_bytes()) {
            println!(
                "{SERIES}/{}: give its purpose on the first line",
                path.display()
            );
        }
    }
    Ok(())
}

/// Our own files, by where they go among the engine's. They are copied, since Cargo would record a
/// linked file by its absolute path and so miss another clone's edits.
pub fn additions(project: &Project) -> Result<Files> {
    let read = |folder| files::read(&project.root.join(folder));
    let mut all = Files::new();
    all.extend(files::under(
        "servo-script/dom/webmcp",
        read("components/script")?,
    ));
    all.extend(files::under(
        "servo-script-bindings/webidls",
        read("webidl")?,
    ));
    for (path, bytes) in read("components/hooks")? {
        let mut parts = path.components();
        let first = Path::new(parts.next().context("an empty path")?.as_os_str());
        let place = match first == path {
            true => first.with_extension("").join("trimtab.rs"),
            false => first.join("trimtab").join(parts),
        };
        all.insert(place, bytes);
    }
    Ok(all)
}

fn sources(project: &Project, series: &Files) -> Result<Files> {
    let pins = series
        .get(Path::new(PINS))
        .context("the list of pinned crates is missing")?;
    upstream::sources(project, str::from_utf8(pins)?)
}

fn patched(mut sources: Files, series: &Files) -> Result<Files> {
    for (path, patch) in series.iter().filter(|(path, _)| *path != Path::new(PINS)) {
        let mut apply = || -> Result<()> {
            let source = sources.get_mut(&path.with_extension(""));
            let source = source.context("no pinned crate has that file")?;
            *source = diffy::apply_bytes(source, &Patch::from_bytes(patch)?)?;
            Ok(())
        };
        apply().with_context(|| format!("{SERIES}/{} does not apply", path.display()))?;
    }
    Ok(sources)
}

fn diff(sources: &Files, edited: &Files, old: &Files) -> Result<Files> {
    let mut series = old.clone();
    series.retain(|path, _| path == Path::new(PINS));
    for (path, source) in sources
        .iter()
        .filter(|(path, source)| edited[*path] != **source)
    {
        let place = path.with_added_extension("patch");
        let purpose = match old.get(&place) {
            Some(patch) => str::from_utf8(patch)?
                .split("--- a/")
                .next()
                .unwrap_or_default(),
            None => NO_PURPOSE,
        };
        let patch = DiffOptions::new()
            .set_original_filename(format!("a/{}", path.display()))
            .set_modified_filename(format!("b/{}", path.display()))
            .create_patch(str::from_utf8(source)?, str::from_utf8(&edited[path])?);
        series.insert(place, format!("{}\n\n{patch}", purpose.trim_end()).into());
    }
    Ok(series)
}

/// Carries the edits made since `before` over to `wanted`. A deleted file comes back.
fn merge(before: &Files, current: &Files, wanted: &Files) -> Result<Files> {
    let mut merged = Files::new();
    for path in BTreeSet::<&PathBuf>::from_iter(current.keys().chain(wanted.keys())) {
        let (base, new) = (before.get(path), wanted.get(path));
        let Some(edited) = current.get(path).filter(|file| Some(*file) != base) else {
            merged.extend(new.map(|new| (path.clone(), new.clone())));
            continue;
        };
        let clash = format!(
            "{ENGINE}/{} has edits that clash with a change to the series; copy them somewhere, \
             delete the file, and run this again",
            path.display()
        );
        ensure!(new.is_some(), clash);
        let [base, new] = [base, new].map(|file| file.map_or(&[][..], Vec::as_slice));
        let both = diffy::merge_bytes(base, edited, new).map_err(|_| anyhow!(clash))?;
        merged.insert(path.clone(), both);
    }
    Ok(merged)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One file, with a line for each letter.
    fn file(letters: &str) -> Files {
        let lines = letters.chars().map(|letter| format!("{letter}\n"));
        Files::from([("servo/lib.rs".into(), lines.collect::<String>().into())])
    }

    #[test]
    fn a_saved_edit_applies_and_keeps_its_purpose() {
        let place = Path::new("servo/lib.rs.patch");
        let old = Files::from([(place.into(), b"Why.\n\n--- a/servo/lib.rs\n".into())]);
        let series = diff(&file("abc"), &file("aXc"), &old).unwrap();
        assert!(series[place].starts_with(b"Why.\n\n--- a/servo/lib.rs\n+++ b/"));
        assert_eq!(patched(file("abc"), &series).unwrap(), file("aXc"));
        assert!(patched(file("xyz"), &series).is_err());
        assert!(
            diff(&file("abc"), &file("abc"), &series)
                .unwrap()
                .is_empty()
        );
    }

    #[test]
    fn unsaved_edits_are_never_lost() {
        let merged = |current, wanted| merge(&file("abcde"), &file(current), &file(wanted));
        assert_eq!(merged("abcde", "abcdY").unwrap(), file("abcdY"));
        assert_eq!(merged("Xbcde", "abcde").unwrap(), file("Xbcde"));
        assert_eq!(merged("Xbcde", "abcdY").unwrap(), file("XbcdY"));
        assert_eq!(merged("Xbcde", "Xbcde").unwrap(), file("Xbcde"));
        assert!(merged("Xbcde", "Ybcde").is_err());
    }
}
