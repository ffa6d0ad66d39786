//! What a page may load, and what becomes of the response to a navigation.

use embedder_traits::AuthenticationResponse;
use headers::{ContentType, HeaderMapExt};
use http::{HeaderMap, StatusCode};
use net_traits::fetch::headers::{determine_nosniff, extract_mime_type_as_mime};
use net_traits::mime_classifier::MimeClassifier;
use net_traits::request::{Request, RequestMode};
use net_traits::response::Response;
use net_traits::{NetworkError, ResourceFetchTiming};

use super::{downloads, frames};
use crate::fetch::methods::DoneChannel;
use crate::http_loader::HttpState;
use crate::resource_thread::AuthCacheEntry;

/// <https://fetch.spec.whatwg.org/#http-redirect-fetch>
const MAX_REDIRECTS: u32 = 20;

pub(super) fn failure(reason: impl Into<String>) -> Response {
    Response::network_error(NetworkError::ResourceLoadError(reason.into()))
}

/// A response that leaves the page where it is. A new tab has none to stay on, so it is told why.
pub(super) fn stay(request: &Request, reason: &str) -> Response {
    let timing = ResourceFetchTiming::new(request.timing_type());
    let mut response = Response::new(request.current_url(), timing);
    match frames::get(request.pipeline_id).filter(|_| request.mode == RequestMode::Navigate) {
        Some(frame) if frame.first && frame.parent.is_none() => return failure(reason),
        // Until a new frame has a document, however empty, its parent never finishes loading.
        Some(frame) if frame.first => response.headers.typed_insert(ContentType::html()),
        _ => response.status = StatusCode::NO_CONTENT.into(),
    }
    response
}

/// The answer to a request for something that its page may not have.
pub(crate) fn refusal(request: &Request) -> Option<Response> {
    let url = request.current_url();
    if matches!(url.scheme(), "http" | "https" | "blob") {
        return None;
    }
    let frame = frames::get(request.pipeline_id);
    let navigation = frame
        .as_ref()
        .filter(|_| request.mode == RequestMode::Navigate);
    let whole_tab = navigation.is_some_and(|frame| frame.parent.is_none());
    let by_user = navigation.is_some_and(|frame| frame.initiator.is_none());
    let reason = match url.scheme() {
        "file" if !frame.as_ref().is_some_and(|frame| frame.local) => {
            "A web page may not open a file on this computer."
        }
        // The address bar could not say whose page that is.
        "data" if whole_tab && !by_user && !request.reload_navigation => {
            "A web page may not open a data: URL in a tab."
        }
        "about" if url.path() != "blank" && !by_user => "A web page may not open this address.",
        // The engine's way to make an exception for a certificate.
        "chrome" => "Trimtab has no such page.",
        _ => return None,
    };
    Some(match whole_tab && !by_user {
        true => stay(request, reason),
        false => failure(reason),
    })
}

/// The last word on a response before a content process gets it.
pub(crate) fn answer(request: &Request, response: Response, body: &mut DoneChannel) -> Response {
    let mut response = downloads::divert_held(request, response, body);
    if request.mode != RequestMode::Navigate || response.is_network_error() {
        return response;
    }
    let actual = response.actual_response_mut();
    match &actual.location_url {
        Some(Ok(next)) if matches!(next.scheme(), "http" | "https") => {
            // The engine stops here too, but without telling the page.
            if request.redirect_count >= MAX_REDIRECTS {
                return failure("The site keeps redirecting, and never arrives at a page.");
            }
        }
        Some(_) => return failure("The site redirects to an address that is not on the web."),
        None if actual.status.in_range(204..=205) => {
            *body = None;
            return stay(request, "The site answered, but sent no page.");
        }
        None => {
            show_text_as_text(&mut actual.headers);
            frames::commit(request.pipeline_id, request.current_url().origin());
        }
    }
    response
}

/// The engine shows only `text/plain` as text, and would sniff HTML in spite of `nosniff`.
fn show_text_as_text(headers: &mut HeaderMap) {
    let is_text = match extract_mime_type_as_mime(headers) {
        Some(kind) => kind.type_() == mime::TEXT && MimeClassifier::get_media_type(&kind).is_none(),
        None => determine_nosniff(headers),
    };
    if is_text {
        headers.typed_insert(ContentType::text_utf8());
    }
}

/// Keeps what the user typed at an HTTP authentication prompt, in memory, for that origin's later
/// requests. The engine would put it in the page's URL, where the page and agents could read it.
pub(crate) fn remember_password(
    request: &Request,
    typed: AuthenticationResponse,
    state: &HttpState,
) {
    let origin = request.current_url().origin();
    let entry = AuthCacheEntry {
        user_name: typed.username,
        password: typed.password,
    };
    let mut cache = state.auth_cache.write();
    cache
        .entries
        .insert(origin.ascii_serialization().into(), entry);
}
