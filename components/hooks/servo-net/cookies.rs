//! `SameSite`, with `Lax` as the default. As in Chromium, each step of a redirect is judged by
//! where it goes and who began it.
//!
//! <https://httpwg.org/http-extensions/draft-ietf-httpbis-rfc6265bis.html#name-same-site-and-cross-site-re>

use cookie::{Cookie, SameSite};
use http::HeaderValue;
use http::header::{COOKIE, SET_COOKIE};
use itertools::Itertools;
use net_traits::CookieSource;
use net_traits::pub_domains::is_same_site;
use net_traits::request::{Origin, Request, RequestMode};
use net_traits::response::Response;
use servo_base::id::ScriptEventLoopId;
use servo_url::{ImmutableOrigin, ServoUrl};

use super::{frames, saved, settings};
use crate::cookie::ServoCookie;
use crate::http_loader::HttpState;

/// The most that a name and its value may take together.
const MAX_COOKIE_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
enum Context {
    SameSite,
    /// Another site sends the whole tab here.
    Arrival {
        safe_method: bool,
    },
    CrossSite,
}

impl Context {
    fn of_request(request: &Request) -> Self {
        let Some(frame) = frames::get(request.pipeline_id) else {
            return Self::CrossSite;
        };
        let target = request.current_url().origin();
        let near = |origin: &ImmutableOrigin| origin == &target || is_same_site(origin, &target);
        let same_site = if request.mode == RequestMode::Navigate {
            let from_within = frame.initiator.as_ref().is_none_or(near);
            match &frame.parent {
                Some(parent) => from_within && parent.site.as_ref().is_some_and(near),
                None if from_within => true,
                None => {
                    let safe_method = request.method.is_safe();
                    return Self::Arrival { safe_method };
                }
            }
        } else {
            // A sandboxed document's origin is opaque, so it is foreign to its own site.
            let client = request.client.as_ref().map(|client| &client.origin);
            frame.site().is_some_and(near)
                && matches!(client.unwrap_or(&request.origin), Origin::Origin(origin) if near(origin))
        };
        if same_site {
            Self::SameSite
        } else {
            Self::CrossSite
        }
    }

    /// `None` if the process has no document of the URL's origin.
    fn of_script(process: ScriptEventLoopId, url: &ServoUrl) -> Option<Self> {
        let frame = frames::get(frames::find(process, &url.origin()))?;
        Some(frame.site().map_or(Self::CrossSite, |_| Self::SameSite))
    }

    fn may_read(self, cookie: &Cookie) -> bool {
        match cookie.same_site().unwrap_or(SameSite::Lax) {
            SameSite::None => true,
            SameSite::Lax if self == (Self::Arrival { safe_method: true }) => true,
            SameSite::Lax | SameSite::Strict => self == Self::SameSite,
        }
    }

    fn may_write(self, cookie: &Cookie) -> bool {
        let allowed = match cookie.same_site() {
            Some(SameSite::None) => cookie.secure() == Some(true),
            _ => self != Self::CrossSite,
        };
        allowed && cookie.name().len() + cookie.value().len() <= MAX_COOKIE_BYTES
    }
}

fn read(state: &HttpState, url: &ServoUrl, source: CookieSource, context: Context) -> String {
    let mut jar = state.cookie_jar.write();
    jar.remove_expired_cookies_for_url(url);
    jar.cookies_data_for_url(url, source)
        .filter(|cookie| context.may_read(cookie))
        .map(|cookie| cookie.stripped().to_string())
        .join("; ")
}

/// The cookies are in the store by the time that this returns.
fn write(
    state: &HttpState,
    url: &ServoUrl,
    source: CookieSource,
    context: Context,
    cookies: impl Iterator<Item = ServoCookie>,
) {
    let allowed = cookies.filter(|new| context.may_write(&new.cookie));
    let allowed: Vec<_> = allowed.collect();
    if allowed.is_empty() {
        return;
    }
    let mut jar = state.cookie_jar.write();
    for cookie in allowed {
        jar.push(cookie, url, source);
    }
    jar.remove_expired_cookies_for_url(url);
    saved::save_cookies(&jar, url);
}

/// Sets the `Cookie` header.
pub(crate) fn attach_cookies(request: &mut Request, state: &HttpState) {
    let context = Context::of_request(request);
    let cookies = read(state, &request.current_url(), CookieSource::HTTP, context);
    match HeaderValue::from_str(&cookies) {
        Ok(value) if !cookies.is_empty() => request.headers.insert(COOKIE, value),
        _ => request.headers.remove(COOKIE),
    };
    // Servers that guard against other sites read this beside the cookies.
    if request.mode == RequestMode::Navigate
        && frames::get(request.pipeline_id).is_some_and(|frame| frame.initiator.is_none())
        && let Some(site) = request.headers.get_mut("sec-fetch-site")
    {
        *site = HeaderValue::from_static("none");
    }
}

/// Stores a response's cookies and HSTS policy. Its `Set-Cookie` headers go no further, so that no
/// content process sees an `HttpOnly` value.
pub(crate) fn learn_from(
    request: &Request,
    response: &mut Response,
    credentials: bool,
    state: &HttpState,
) {
    let url = request.current_url();
    if credentials && response.headers.contains_key(SET_COOKIE) {
        let cookies = (response.headers.get_all(SET_COOKIE).iter())
            .filter(|header| ServoCookie::is_valid_name_or_value(header.as_bytes()))
            .filter_map(|header| str::from_utf8(header.as_bytes()).ok())
            .filter_map(|header| ServoCookie::from_cookie_string(header, &url, CookieSource::HTTP));
        let context = Context::of_request(request);
        write(state, &url, CookieSource::HTTP, context, cookies);
    }
    response.headers.remove(SET_COOKIE);
    saved::update_hsts(state, &url, &response.headers);
}

pub(super) fn read_for_script(
    state: &HttpState,
    process: ScriptEventLoopId,
    url: &ServoUrl,
) -> Option<String> {
    let context = Context::of_script(process, url)?;
    Some(read(state, url, CookieSource::NonHTTP, context))
}

pub(super) fn write_for_script(
    state: &HttpState,
    process: ScriptEventLoopId,
    url: &ServoUrl,
    cookies: impl Iterator<Item = Cookie<'static>>,
) {
    if let Some(context) = Context::of_script(process, url) {
        let source = CookieSource::NonHTTP;
        let cookies = cookies.filter_map(|cookie| ServoCookie::new_wrapped(cookie, url, source));
        write(state, url, source, context, cookies);
    }
}

/// A cookie for [`Settings::cookies`](super::Settings), unless a browser would refuse it from `url`.
pub fn import_cookie(url: url::Url, set_cookie: &str) -> Option<(ServoUrl, ServoCookie)> {
    let url = ServoUrl::from_url(url);
    let cookie = ServoCookie::from_cookie_string(set_cookie, &url, CookieSource::HTTP)?;
    Context::SameSite
        .may_write(&cookie.cookie)
        .then_some((url, cookie))
}

pub(super) fn add_imported(state: &HttpState) {
    for (url, cookie) in &settings().cookies {
        let cookie = std::iter::once(cookie.clone());
        write(state, url, CookieSource::HTTP, Context::SameSite, cookie);
    }
}
