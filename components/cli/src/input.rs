//! What people type, and the files that they name.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use trimtab_agent::address;
use url::Url;

use crate::Failure;

/// Twice the limit on arguments, which is what they take in UTF-16.
const MAX_FILE_BYTES: u64 = 32 << 20;

/// The first argument of a command that works on one page.
#[derive(Debug, clap::Args)]
pub struct Page {
    /// The page, such as example.com, localhost:3000 or ./page.html
    #[arg(value_parser = url)]
    pub url: Url,
}

/// A URL as typed. In a shell, `page.html` is the file of that name if there is one.
pub fn url(typed: &str) -> Result<Url, String> {
    let url = match Path::new(typed).is_file() {
        true => std::path::absolute(typed).ok(),
        false => None,
    };
    let url = match url.and_then(|path| Url::from_file_path(path).ok()) {
        Some(url) => address::parse(url.as_str()),
        None => address::parse(typed),
    };
    let url = url.map_err(|error| error.to_string())?;
    match url.scheme() {
        "http" | "https" | "file" | "data" | "about" => Ok(url),
        scheme => Err(format!(
            "`{scheme}:` URLs cannot be opened; use http, https or a file's path"
        )),
    }
}

pub fn seconds(typed: &str) -> Result<Duration, String> {
    let seconds = typed.trim().trim_end_matches('s').parse::<f64>().ok();
    let seconds = seconds.filter(|seconds| *seconds > 0.0 && *seconds <= 1e7);
    let expected = "expected a number of seconds, above 0 and up to 10000000";
    seconds.map(Duration::from_secs_f64).ok_or(expected.into())
}

/// The text of a file, or of standard input for `-`: UTF-8, or what its byte order mark says.
pub fn text_file(path: &Path) -> Result<String, Failure> {
    let (name, bytes) = match path.to_str() {
        Some("-") => ("standard input".into(), bounded(io::stdin())),
        _ => (path.to_string_lossy(), File::open(path).and_then(bounded)),
    };
    let refuse = |cause: &str| Failure::usage(format!("cannot read {name}: {cause}"));
    let bytes = bytes.map_err(|error| refuse(&error.to_string()))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(refuse("it is not UTF-8 text; save it as UTF-8")),
    }
}

fn bounded(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is over the limit of 32 MB"));
    }
    Ok(bytes)
}
