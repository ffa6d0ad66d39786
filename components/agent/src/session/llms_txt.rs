//! A site's `/llms.txt`, fetched without cookies.

use std::net::SocketAddr;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client};
use url::Url;

use super::Options;
use crate::address;

/// Reading a page never waits longer than this for a file that most sites lack.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_BYTES: usize = 256 << 10;

/// `None` if the site has none, or does not hand it over at once.
pub async fn fetch(page: &Url, options: &Options) -> Option<String> {
    let url = page.join("/llms.txt").ok()?;
    if !matches!(url.scheme(), "http" | "https") {
        return None;
    }
    tokio::time::timeout(PATIENCE, get(url, options))
        .await
        .ok()?
}

async fn get(url: Url, options: &Options) -> Option<String> {
    let client = client(&url, options).await?;
    let mut response = client.get(url).send().await.ok()?;
    // A single-page app answers every path with its HTML.
    let kind = response.headers().get(CONTENT_TYPE)?.to_str().ok()?;
    let kind = kind.to_ascii_lowercase();
    if response.status() != 200 || !kind.starts_with("text/") || kind.starts_with("text/html") {
        return None;
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.ok()? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > MAX_BYTES {
            bytes.truncate(MAX_BYTES);
            bytes.extend_from_slice(b"\n(cut at 256 KB)");
            break;
        }
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let text = text.trim();
    (!text.is_empty()).then(|| text.to_owned())
}

async fn client(url: &Url, options: &Options) -> Option<Client> {
    // A redirect could lead to an origin that the gate has not seen.
    let mut builder = Client::builder().redirect(Policy::none());
    if url.scheme() == "http" {
        // Spares loading the system's certificates.
        builder = builder.tls_certs_only([]);
    } else if let Some(pem) = &options.ca_cert {
        builder = builder.tls_certs_merge(Certificate::from_pem_bundle(pem.as_bytes()).ok()?);
    }
    if address::is_private(url) {
        builder = builder.no_proxy();
    }
    if options.public_only {
        // Connect to the very addresses that were judged.
        let host = url.host_str()?;
        let place = format!("{host}:{}", url.port_or_known_default()?);
        let found: Vec<SocketAddr> = tokio::net::lookup_host(place).await.ok()?.collect();
        if found.iter().any(|found| address::is_private_ip(found.ip())) {
            return None;
        }
        builder = builder.resolve_to_addrs(host, &found);
    }
    builder.build().ok()
}
