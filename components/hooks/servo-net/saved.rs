//! Cookies and HSTS entries go to the store as they change, a site at a time.

use http::HeaderMap;
use http::header::STRICT_TRANSPORT_SECURITY;
use net_traits::pub_domains::reg_suffix;
use serde::{Deserialize, Serialize};
use servo_url::ServoUrl;

use super::settings;
use crate::cookie::ServoCookie;
use crate::cookie_storage::{CookieStorage, reg_host};
use crate::hsts::{HstsEntry, HstsList};
use crate::http_loader::HttpState;

const DAY: u64 = 24 * 60 * 60;

/// All that one site has of one kind.
#[derive(Deserialize, Serialize)]
pub enum Record {
    Cookies(Vec<ServoCookie>),
    Hsts(Vec<HstsEntry>),
}

pub trait Store: Send + Sync {
    /// Each record, with its site.
    fn load(&self) -> Vec<(String, Record)>;
    fn save(&self, site: &str, record: &Record);
    /// Erases every cookie but these.
    fn replace_cookies(&self, records: &[(String, Record)]);
}

pub(super) fn restore(state: &HttpState) {
    for (site, record) in settings().store.iter().flat_map(|store| store.load()) {
        match record {
            Record::Cookies(all) => drop(state.cookie_jar.write().cookies_map.insert(site, all)),
            Record::Hsts(all) => drop(state.hsts_list.write().entries_map.insert(site, all)),
        }
    }
}

pub(super) fn save_cookies(jar: &CookieStorage, url: &ServoUrl) {
    if let Some(store) = &settings().store {
        let site = reg_host(url.host_str().unwrap_or_default());
        let cookies = jar.cookies_map.get(&site).cloned().unwrap_or_default();
        store.save(&site, &Record::Cookies(cookies));
    }
}

pub(super) fn save_all_cookies(jar: &CookieStorage) {
    if let Some(store) = &settings().store {
        let mut jar = jar.clone();
        jar.remove_all_expired_cookies();
        let records = jar.cookies_map.into_iter();
        let records = records.map(|(site, cookies)| (site, Record::Cookies(cookies)));
        store.replace_cookies(&records.collect::<Vec<_>>());
    }
}

/// Every response renews its site's policy, which is saved only if it has moved by a day.
pub(super) fn update_hsts(state: &HttpState, url: &ServoUrl, headers: &HeaderMap) {
    let (Some(store), Some(host)) = (&settings().store, url.domain()) else {
        return;
    };
    if !headers.contains_key(STRICT_TRANSPORT_SECURITY) {
        return;
    }
    let site = reg_suffix(host);
    let entries = |list: &HstsList| list.entries_map.get(site).cloned().unwrap_or_default();
    let outline = |entry: &HstsEntry| {
        let day = entry.expires_at.map(|time| time.get() / DAY);
        (entry.host.clone(), entry.include_subdomains, day)
    };
    let mut list = state.hsts_list.write();
    let before = entries(&list);
    list.update_hsts_list_from_response(url, headers);
    let after = entries(&list);
    if before.iter().map(outline).ne(after.iter().map(outline)) {
        store.save(site, &Record::Hsts(after));
    }
}
