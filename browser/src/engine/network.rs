//! Sets up the engine's network layer, whose own logic is in components/hooks/servo-net.

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use net::trimtab::{self, AddressFilter, Record, Settings, Store};
use rustix::process::{Resource, getrlimit, setrlimit};
use rustls::pki_types::CertificateDer;
use tracing::warn;
use trimtab_agent::address::is_private_ip;
use trimtab_cli::EngineOptions;
use trimtab_network::{Downloads, Offer};
use trimtab_profile::Sites;
use url::Origin;

/// Call once, before the engine starts.
pub fn configure(options: &EngineOptions) -> Result<()> {
    // Desktops allow 1,024 descriptors unless asked for more, and an open request takes two.
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    let _ = setrlimit(Resource::Nofile, limit);
    let cookies = options.cookies.iter().filter_map(|cookie| {
        let imported = trimtab::import_cookie(cookie.url.clone(), &cookie.set_cookie);
        if imported.is_none() {
            let line = cookie.line;
            warn!("--cookies: line {line} is left out, since no site could set such a cookie");
        }
        imported
    });
    let certificates = options.ca_cert.as_deref().map(certificates).transpose()?;
    let store = options.data_dir.clone().map(|folder| ProfileStore {
        folder,
        sites: OnceLock::new(),
    });
    trimtab::configure(Settings {
        store: store.map(|store| Box::new(store) as _),
        cookies: cookies.collect(),
        certificates: certificates.unwrap_or_default(),
        address_filter: options
            .public_only
            .then(|| public_or(options.allowed.clone())),
        webdriver: options.webdriver.is_some(),
    });
    Ok(())
}

/// Until this is called, as it never is without a window, downloads are dropped.
pub fn save_downloads_with(downloads: Downloads) {
    trimtab::save_downloads_with(move |download| {
        let offer = Offer {
            url: download.url,
            disposition: download.disposition,
            link_name: download.link_name,
            media_type: download.media_type,
            size: download.size,
        };
        downloads.clone().save(offer, download.body)
    });
}

fn certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>> {
    trimtab::read_certificates(pem).context("--ca-cert: a certificate in the file is damaged")
}

fn public_or(allowed: Vec<Origin>) -> AddressFilter {
    Box::new(move |host, port, address| {
        let named = |origin: &Origin| match origin {
            Origin::Tuple(_, its_host, its_port) => {
                *its_port == port && its_host.to_string() == host
            }
            Origin::Opaque(_) => false,
        };
        !is_private_ip(address) || allowed.iter().any(named)
    })
}

/// Opened on the network's thread, while the rest of the engine starts.
struct ProfileStore {
    folder: PathBuf,
    sites: OnceLock<trimtab_profile::Result<Sites>>,
}

impl ProfileStore {
    /// Browsing goes on without a disk, and the user is told once.
    fn with<T: Default>(&self, work: impl FnOnce(&Sites) -> trimtab_profile::Result<T>) -> T {
        static TOLD: std::sync::Once = std::sync::Once::new();
        let error = match self.sites.get_or_init(|| Sites::open(&self.folder)) {
            Ok(sites) => match work(sites) {
                Ok(value) => return value,
                Err(error) => error.to_string(),
            },
            Err(error) => error.to_string(),
        };
        TOLD.call_once(|| warn!("sign-ins may not be remembered: {error}"));
        T::default()
    }
}

const COOKIES: &str = "cookies";

fn to_json(record: &Record) -> String {
    serde_json::to_string(record).unwrap_or_default()
}

impl Store for ProfileStore {
    fn load(&self) -> Vec<(String, Record)> {
        let rows = self.with(Sites::all).into_iter();
        rows.filter_map(|(site, json)| match serde_json::from_str(&json) {
            Ok(record) => Some((site, record)),
            Err(_) => {
                warn!("the saved sign-in for {site} cannot be read");
                None
            }
        })
        .collect()
    }

    fn save(&self, site: &str, record: &Record) {
        let kind = match record {
            Record::Cookies(_) => COOKIES,
            Record::Hsts(_) => "hsts",
        };
        self.with(|sites| sites.put(kind, site, &to_json(record)));
    }

    fn replace_cookies(&self, records: &[(String, Record)]) {
        let rows = records
            .iter()
            .map(|(site, record)| (site.clone(), to_json(record)));
        self.with(|sites| sites.replace(COOKIES, &rows.collect::<Vec<_>>()));
    }
}
