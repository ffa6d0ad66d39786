//! Folders as values, to compare and to copy.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

/// Contents by relative path.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

/// Folders that tools make, wherever they are.
const GENERATED: [&str; 4] = [".git", "__pycache__", "node_modules", "target"];

/// Every file under `folder`; none if it is missing.
pub fn read(folder: &Path) -> Result<Files> {
    read_except(folder, &[])
}

/// The same without some paths, which are relative to `folder`.
pub fn read_except(folder: &Path, left_out: &[&str]) -> Result<Files> {
    let mut files = Files::new();
    if !folder.exists() {
        return Ok(files);
    }
    let entries = WalkDir::new(folder).min_depth(1).into_iter();
    let wanted = entries.filter_entry(|entry| {
        !GENERATED.iter().any(|name| entry.file_name() == *name)
            && !left_out
                .iter()
                .any(|path| entry.path() == folder.join(path))
    });
    for entry in wanted {
        let path = entry?.into_path();
        if path.is_file() {
            let bytes = fs::read(&path).with_context(|| path.display().to_string())?;
            files.insert(path.strip_prefix(folder)?.into(), bytes);
        }
    }
    Ok(files)
}

/// Makes `folder` hold exactly `files`. One that is right already keeps its date, which is what
/// Cargo goes by.
pub fn mirror(files: &Files, folder: &Path) -> Result<()> {
    update(folder, &read(folder)?, files)
}

/// Changes `folder` from `old`, which it holds, to `new`.
pub fn update(folder: &Path, old: &Files, new: &Files) -> Result<()> {
    for path in old.keys().filter(|path| !new.contains_key(*path)) {
        fs::remove_file(folder.join(path))?;
        for emptied in path
            .ancestors()
            .skip(1)
            .filter(|path| *path != Path::new(""))
        {
            let _ = fs::remove_dir(folder.join(emptied));
        }
    }
    for (path, bytes) in new {
        if old.get(path) != Some(bytes) {
            write(&folder.join(path), bytes)?;
        }
    }
    Ok(())
}

/// Writes a file, and makes its folder.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all);
    let written = written.and_then(|()| fs::write(path, bytes));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// The files, moved into `folder`.
pub fn under(folder: impl AsRef<Path>, files: Files) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
    let moved = move |(path, bytes)| (folder.as_ref().join(path), bytes);
    files.into_iter().map(moved)
}
