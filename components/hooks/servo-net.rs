//! What Trimtab adds to the network layer: `SameSite`, the rule on `file:` URLs, a check on what
//! each content process asks for, saved cookies, downloads and plain-spoken errors.
//!
//! All of it but [`Probe`] runs in the browser's process.

mod connect;
mod cookies;
mod downloads;
mod frames;
mod gateway;
mod in_flight;
mod navigation;
mod probe;
mod saved;
mod tls;

use std::net::IpAddr;
use std::sync::OnceLock;

use rustls_pki_types::CertificateDer;

pub use self::connect::look_up;
pub(crate) use self::connect::{
    connect, connect_directly, explain, is_address_or_local, may_proxy,
};
pub use self::cookies::import_cookie;
pub(crate) use self::cookies::{attach_cookies, learn_from};
pub use self::downloads::{Download, save_downloads_with};
pub(crate) use self::downloads::{divert, is_download};
pub use self::frames::{
    NewFrame, Place, Placement, frame_closed, frame_opened, inner_origin, placement,
    set_frame_active,
};
pub(crate) use self::gateway::Gateway;
pub use self::gateway::channel_for;
pub(crate) use self::navigation::{answer, refusal, remember_password};
pub use self::probe::{Probe, content_process_started, probe_with};
pub use self::saved::{Record, Store};
pub use self::tls::read_certificates;
pub(crate) use self::tls::verifier;
use crate::cookie::ServoCookie;

/// Says whether a host and port may be reached at the address that the host resolved to.
pub type AddressFilter = Box<dyn Fn(&str, u16, IpAddr) -> bool + Send + Sync>;

#[derive(Default)]
pub struct Settings {
    /// Where cookies and HSTS entries outlive the process.
    pub store: Option<Box<dyn Store>>,
    /// Cookies to start with, on top of the store's.
    pub cookies: Vec<(servo_url::ServoUrl, ServoCookie)>,
    /// Certificates to trust besides the system's.
    pub certificates: Vec<CertificateDer<'static>>,
    pub address_filter: Option<AddressFilter>,
    /// WebDriver's cookie commands run in the page's process, which must then be trusted with them.
    pub webdriver: bool,
}

static SETTINGS: OnceLock<Settings> = OnceLock::new();

/// Call once, before the engine starts.
pub fn configure(settings: Settings) {
    assert!(SETTINGS.set(settings).is_ok(), "the network has started");
}

fn settings() -> &'static Settings {
    SETTINGS.get_or_init(Settings::default)
}
