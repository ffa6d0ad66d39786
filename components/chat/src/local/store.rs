//! From a local model's name to a GGUF file on disk.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use sha2::{Digest, Sha256};

use super::hub::{Hub, HubFile, hex};
use super::{OnProgress, Process};
use crate::choice::EMBEDDED;
use crate::{Error, Progress};

/// The default's ready GGUF, then the publisher's safetensors, which are all that some mirrors serve.
const EMBEDDED_REPOSITORIES: [&str; 2] = ["ggml-org/SmolLM3-3B-GGUF", "HuggingFaceTB/SmolLM3-3B"];
const WEIGHTS: &str = "model.gguf";

#[derive(Debug, PartialEq)]
enum Source {
    Disk(PathBuf),
    /// Places on the hub, best first.
    Hub(Vec<Place>),
}

#[derive(Debug, PartialEq)]
struct Place {
    repository: String,
    file: Option<String>,
}

impl Place {
    fn folder(&self) -> Result<PathBuf, Error> {
        Ok(cache()?
            .join(&self.repository)
            .join(self.file.as_deref().unwrap_or_default()))
    }

    fn cached(&self) -> Option<PathBuf> {
        Some(self.folder().ok()?.join(WEIGHTS)).filter(|weights| weights.is_file())
    }
}

pub(crate) fn needs_download(name: &str) -> bool {
    matches!(source(name), Ok(Source::Hub(places)) if places.iter().all(|place| place.cached().is_none()))
}

/// The model's GGUF, downloaded and imported if need be.
pub(super) async fn weights(name: &str, on_progress: OnProgress<'_>) -> Result<PathBuf, Error> {
    let places = match source(name)? {
        Source::Disk(path) if path.is_dir() => return from_folder(&path, on_progress).await,
        Source::Disk(path) => match path.parent() {
            Some(folder) if path.extension().is_some_and(|kind| kind == "safetensors") => {
                return from_folder(folder, on_progress).await;
            }
            _ => return Ok(path),
        },
        Source::Hub(places) => places,
    };
    if let Some(weights) = places.iter().find_map(Place::cached) {
        return Ok(weights);
    }
    let hub = Hub::from_environment()?;
    let mut refusals = Vec::new();
    for place in &places {
        match from_hub(&hub, place, on_progress).await {
            Err(Error::Refused(reason)) => refusals.push(reason),
            result => return result,
        }
    }
    Err(Error::Unavailable(refusals.join("; ")))
}

fn source(name: &str) -> Result<Source, Error> {
    let path = match (name.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => name.into(),
    };
    let place = |repository: &str, file: Option<&str>| Place {
        repository: repository.into(),
        file: file.map(Into::into),
    };
    if name.eq_ignore_ascii_case(EMBEDDED) {
        return Ok(Source::Hub(
            EMBEDDED_REPOSITORIES
                .map(|repository| place(repository, None))
                .into(),
        ));
    }
    if let Ok(path) = path.canonicalize() {
        return Ok(Source::Disk(path));
    }
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    let words: Vec<_> = name.split('/').collect();
    let is_file = name.to_lowercase().ends_with(".gguf");
    let found = match (
        words.iter().copied().all(is_word),
        is_file,
        words.as_slice(),
    ) {
        (true, false, [model]) if model.to_lowercase().starts_with("smollm") => {
            place(&format!("HuggingFaceTB/{model}"), None)
        }
        (true, false, [_, _]) => place(name, None),
        (true, true, [owner, model, file]) => place(&format!("{owner}/{model}"), Some(file)),
        _ => {
            return Err(Error::Unavailable(format!(
                "there is no file or folder {name:?}, and a model on the hub is named OWNER/MODEL or OWNER/MODEL/FILE.gguf"
            )));
        }
    };
    Ok(Source::Hub(vec![found]))
}

async fn from_hub(hub: &Hub, place: &Place, on_progress: OnProgress<'_>) -> Result<PathBuf, Error> {
    let listing = hub.list(&place.repository).await?;
    let names: Vec<&str> = listing.iter().map(|file| file.path.as_str()).collect();
    let gguf = place.file.as_deref().or_else(|| best_gguf(&names));
    let is_wanted =
        |file: &&HubFile| gguf.map_or_else(|| is_imported(&file.path), |gguf| gguf == file.path);
    let files: Vec<&HubFile> = listing.iter().filter(is_wanted).collect();
    if !files
        .iter()
        .any(|file| file.path.ends_with(".gguf") || file.path.ends_with(".safetensors"))
    {
        let missing = place
            .file
            .as_deref()
            .unwrap_or("Q4_K_M GGUF and no safetensors; name a file as OWNER/MODEL/FILE.gguf");
        return Err(Error::Refused(format!(
            "{} has no {missing}",
            place.repository
        )));
    }
    let folder = place.folder()?;
    let _lock = lock(&folder).await?;
    let (weights, download) = (folder.join(WEIGHTS), folder.join("download"));
    if weights.is_file() {
        return Ok(weights);
    }
    hub.download(&place.repository, &files, &download, on_progress)
        .await?;
    match gguf {
        Some(gguf) => fs::rename(download.join(gguf), &weights).map_err(disk_error(&weights))?,
        None => import(&download, &weights, on_progress).await?,
    }
    fs::remove_dir_all(&download).map_err(disk_error(&download))?;
    Ok(weights)
}

async fn from_folder(folder: &Path, on_progress: OnProgress<'_>) -> Result<PathBuf, Error> {
    let entries = fs::read_dir(folder).map_err(disk_error(folder))?;
    let mut names: Vec<String> = entries
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .collect();
    names.sort();
    if let Some(gguf) = best_gguf(&names.iter().map(String::as_str).collect::<Vec<_>>()) {
        return Ok(folder.join(gguf));
    }
    // Named for the state of its files, so that a folder that changes is imported again.
    let mut state = Sha256::new();
    for path in names
        .iter()
        .filter(|name| is_imported(name))
        .map(|name| folder.join(name))
    {
        let metadata = fs::metadata(&path).map_err(disk_error(&path))?;
        state.update(format!(
            "{path:?} {} {:?}",
            metadata.len(),
            metadata.modified().ok()
        ));
    }
    let imported = cache()?.join("_folders").join(hex(&state.finalize()[..8]));
    let _lock = lock(&imported).await?;
    let weights = imported.join(WEIGHTS);
    if !weights.is_file() {
        import(folder, &weights, on_progress).await?;
    }
    Ok(weights)
}

async fn import(folder: &Path, weights: &Path, on_progress: OnProgress<'_>) -> Result<(), Error> {
    on_progress(Progress::Importing);
    Process::import(folder, weights).await
}

/// The Q4_K_M file, or the only GGUF.
fn best_gguf<'a>(names: &[&'a str]) -> Option<&'a str> {
    let ggufs: Vec<&str> = names
        .iter()
        .copied()
        .filter(|name| name.ends_with(".gguf"))
        .collect();
    match ggufs[..] {
        [only] => Some(only),
        _ => ggufs
            .into_iter()
            .find(|name| name.to_lowercase().ends_with("q4_k_m.gguf")),
    }
}

fn is_imported(name: &str) -> bool {
    matches!(
        name,
        "config.json" | "tokenizer.json" | "tokenizer_config.json" | "chat_template.jinja"
    ) || (name.starts_with("model") && name.ends_with(".safetensors"))
}

/// Keeps two browsers from fetching or importing one model at once.
async fn lock(folder: &Path) -> Result<File, Error> {
    fs::create_dir_all(folder).map_err(disk_error(folder))?;
    let file = File::create(folder.join("lock")).map_err(disk_error(folder))?;
    let locking = tokio::task::spawn_blocking(move || file.lock().map(|()| file));
    locking
        .await
        .map_err(io::Error::other)
        .flatten()
        .map_err(disk_error(folder))
}

fn cache() -> Result<PathBuf, Error> {
    if let Some(folder) = std::env::var_os("TRIMTAB_MODEL_DIR").filter(|folder| !folder.is_empty())
    {
        return Ok(folder.into());
    }
    let folders =
        etcetera::choose_base_strategy().map_err(|error| Error::Unavailable(error.to_string()))?;
    Ok(folders.cache_dir().join("trimtab/models"))
}

pub(super) fn disk_error(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::Unavailable(format!("{}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_a_place_on_the_hub_or_on_disk() {
        let hub = |repository: &str, file: Option<&str>| {
            Ok(Source::Hub(vec![Place {
                repository: repository.into(),
                file: file.map(Into::into),
            }]))
        };
        assert_eq!(source("a/b"), hub("a/b", None));
        assert_eq!(source("a/b/c.gguf"), hub("a/b", Some("c.gguf")));
        assert_eq!(
            source("SmolLM2-135M-Instruct"),
            hub("HuggingFaceTB/SmolLM2-135M-Instruct", None)
        );
        assert_eq!(source("/"), Ok(Source::Disk("/".into())));
        for missing in ["./nothing", "models/nothing.gguf", "a/../../b", "nothing"] {
            assert!(source(missing).is_err(), "{missing}");
        }
    }
}
