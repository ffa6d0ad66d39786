//! Downloads from the Hugging Face hub, or from the mirror in `HF_ENDPOINT`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::header::RANGE;
use reqwest::{RequestBuilder, StatusCode};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tokio::fs::{self, File};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufWriter};

use super::OnProgress;
use super::store::disk_error;
use crate::error::with_causes;
use crate::{Error, Progress};

/// How often in a row a download may break without getting any further.
const MAX_STALLS: usize = 3;
const BUFFER: usize = 1 << 20;

#[derive(Debug, Deserialize)]
pub(super) struct HubFile {
    pub path: String,
    #[serde(default)]
    size: u64,
    /// Present on large files, for which alone the hub gives a SHA-256.
    lfs: Option<Lfs>,
}

#[derive(Debug, Deserialize)]
struct Lfs {
    oid: String,
}

pub(super) struct Hub {
    endpoint: String,
    token: Option<String>,
    http: reqwest::Client,
}

impl Hub {
    pub fn from_environment() -> Result<Self, Error> {
        let variable = |name| {
            Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
        };
        if variable("HF_HUB_OFFLINE")
            .is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()))
        {
            return Err(Error::Unavailable(
                "the model is not downloaded yet, and HF_HUB_OFFLINE is set".into(),
            ));
        }
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT")
            .and_then(|value| value.parse().ok())
            .unwrap_or(60);
        let http = reqwest::Client::builder()
            .connect_timeout(Duration::from_secs(15))
            .read_timeout(Duration::from_secs(seconds));
        Ok(Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            token: variable("HF_TOKEN"),
            http: http.build().map_err(network_error)?,
        })
    }

    fn get(&self, path: &str) -> RequestBuilder {
        let request = self
            .http
            .get(format!("{}/{path}", self.endpoint.trim_end_matches('/')));
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    /// The files at the top of a repository. [`Error::Refused`] if the hub does not serve it.
    pub async fn list(&self, repository: &str) -> Result<Vec<HubFile>, Error> {
        let response = send(
            self.get(&format!("api/models/{repository}/tree/main")),
            repository,
        )
        .await?;
        let mut files: Vec<HubFile> = response.json().await.map_err(network_error)?;
        // These names become paths on this machine.
        files.retain(|file| !file.path.contains('/'));
        Ok(files)
    }

    /// Fetches files into `folder`, going on from whatever an earlier try left there.
    pub async fn download(
        &self,
        repository: &str,
        files: &[&HubFile],
        folder: &Path,
        on_progress: OnProgress<'_>,
    ) -> Result<(), Error> {
        fs::create_dir_all(folder)
            .await
            .map_err(disk_error(folder))?;
        let total = files.iter().map(|file| file.size).sum();
        let mut finished = 0;
        for file in files {
            let mut report = |done| {
                on_progress(Progress::Downloading {
                    done: finished + done,
                    total,
                })
            };
            let mut part = Part::open(folder.join(&file.path)).await?;
            let mut stalls = 0;
            while part.length < file.size {
                let before = part.length;
                let result = self
                    .fetch_rest(repository, file, &mut part, &mut report)
                    .await;
                stalls = if part.length > before { 0 } else { stalls + 1 };
                if stalls == MAX_STALLS {
                    result?;
                    break;
                }
            }
            part.verify(file).await?;
            report(file.size);
            finished += file.size;
        }
        Ok(())
    }

    async fn fetch_rest(
        &self,
        repository: &str,
        file: &HubFile,
        part: &mut Part,
        report: &mut (impl FnMut(u64) + Send),
    ) -> Result<(), Error> {
        let request = self.get(&format!("{repository}/resolve/main/{}", file.path));
        let mut response = send(
            request.header(RANGE, format!("bytes={}-", part.length)),
            repository,
        )
        .await?;
        // A server that ignores the range sends again what is already here.
        let mut skip = if response.status() == StatusCode::PARTIAL_CONTENT {
            0
        } else {
            part.length
        };
        while part.length <= file.size
            && let Some(chunk) = response.chunk().await.map_err(network_error)?
        {
            let known = skip.min(chunk.len() as u64);
            skip -= known;
            part.append(&chunk[known as usize..]).await?;
            report(part.length);
        }
        Ok(())
    }
}

/// A file being downloaded, with the digest of what it holds so far.
struct Part {
    path: PathBuf,
    file: BufWriter<File>,
    length: u64,
    digest: Sha256,
}

impl Part {
    async fn open(path: PathBuf) -> Result<Self, Error> {
        let mut file = File::options()
            .create(true)
            .read(true)
            .append(true)
            .open(&path)
            .await
            .map_err(disk_error(&path))?;
        let (mut length, mut digest, mut buffer) = (0, Sha256::new(), vec![0; BUFFER]);
        while let count @ 1.. = file.read(&mut buffer).await.map_err(disk_error(&path))? {
            digest.update(&buffer[..count]);
            length += count as u64;
        }
        Ok(Self {
            path,
            file: BufWriter::with_capacity(BUFFER, file),
            length,
            digest,
        })
    }

    async fn append(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.file
            .write_all(bytes)
            .await
            .map_err(disk_error(&self.path))?;
        self.digest.update(bytes);
        self.length += bytes.len() as u64;
        Ok(())
    }

    /// Removes the file unless it is what the hub listed.
    async fn verify(mut self, expected: &HubFile) -> Result<(), Error> {
        self.file.flush().await.map_err(disk_error(&self.path))?;
        let digest = hex(&self.digest.finalize());
        if self.length == expected.size && expected.lfs.as_ref().is_none_or(|lfs| lfs.oid == digest)
        {
            return Ok(());
        }
        fs::remove_file(&self.path)
            .await
            .map_err(disk_error(&self.path))?;
        Err(Error::Unavailable(format!(
            "{} does not match the hub's size or SHA-256 and was removed; try again",
            expected.path
        )))
    }
}

async fn send(request: RequestBuilder, repository: &str) -> Result<reqwest::Response, Error> {
    let response = request.send().await.map_err(network_error)?;
    match response.status().as_u16() {
        status @ (401 | 403 | 404) => Err(Error::Refused(format!(
            "the hub does not serve {repository} (HTTP {status}); check the name, or set HF_TOKEN if it is gated"
        ))),
        _ => response.error_for_status().map_err(network_error),
    }
}

fn network_error(error: reqwest::Error) -> Error {
    let cause = with_causes(&error.without_url());
    Error::Unavailable(format!(
        "cannot download the model ({cause}); try again to resume, or name a mirror in HF_ENDPOINT"
    ))
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use axum::Router;
    use axum::http::HeaderMap;
    use axum::routing::get;

    use super::*;

    const CONTENT: &str = "0123456789";

    /// Downloads `CONTENT` on top of `partial`, and returns what is then on disk.
    async fn resume(repository: &str, partial: &str) -> (Result<(), Error>, Option<String>) {
        // Sends at most three bytes a time, as a connection that keeps breaking would.
        let ranged = |headers: HeaderMap| async move {
            let range = headers[RANGE].to_str().unwrap();
            let start: usize = range
                .trim_start_matches("bytes=")
                .trim_end_matches('-')
                .parse()
                .unwrap();
            (
                StatusCode::PARTIAL_CONTENT,
                &CONTENT[start..CONTENT.len().min(start + 3)],
            )
        };
        let router = Router::new()
            .route("/ranged/resolve/main/f", get(ranged))
            .route("/whole/resolve/main/f", get(CONTENT));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}/", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router).into_future());

        let hub = Hub {
            endpoint,
            token: None,
            http: reqwest::Client::builder().no_proxy().build().unwrap(),
        };
        let file = HubFile {
            path: "f".into(),
            size: 10,
            lfs: Some(Lfs {
                oid: hex(&Sha256::digest(CONTENT)),
            }),
        };
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("f"), partial).unwrap();
        let result = hub
            .download(repository, &[&file], folder.path(), &mut |_| {})
            .await;
        (
            result,
            std::fs::read_to_string(folder.path().join("f")).ok(),
        )
    }

    #[tokio::test]
    async fn resumes_whether_or_not_the_server_takes_ranges() {
        for repository in ["ranged", "whole"] {
            assert_eq!(
                resume(repository, "01").await,
                (Ok(()), Some(CONTENT.into()))
            );
        }
    }

    #[tokio::test]
    async fn removes_a_file_with_the_wrong_digest() {
        let (result, left) = resume("ranged", "xx").await;
        assert!(result.unwrap_err().to_string().contains("SHA-256"));
        assert_eq!(left, None);
    }

    #[tokio::test]
    async fn a_refusal_keeps_what_was_fetched() {
        let (result, left) = resume("missing", "01").await;
        assert!(matches!(result, Err(Error::Refused(_))));
        assert_eq!(left.as_deref(), Some("01"));
    }
}
