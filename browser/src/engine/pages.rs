//! The built-in pages, at `http://NAME.trimtab.localhost/`. They are ordinary pages with ordinary
//! origins, and have no privileges.

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, StatusCode};
use include_dir::{Dir, include_dir};
use servo::{WebResourceLoad, WebResourceResponse};
use url::Url;

static PAGES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../resources/pages");

/// The path in `resources/pages` that a built-in address stands for.
fn path_of(url: &Url) -> Option<String> {
    let site = url.domain()?.strip_suffix(".trimtab.localhost")?;
    let path = url.path();
    let index = if path.ends_with('/') {
        "index.html"
    } else {
        ""
    };
    (url.scheme() == "http" && url.port().is_none()).then(|| match path.strip_prefix("/shared/") {
        Some(shared) => format!("shared/{shared}"),
        None => format!("{site}{path}{index}"),
    })
}

/// Answers a request for a built-in page, and gives any other back.
pub fn serve(load: WebResourceLoad) -> Option<WebResourceLoad> {
    let url = load.request().url.clone();
    let Some(path) = path_of(&url) else {
        return Some(load);
    };
    let (status, media_type, body) = match PAGES.get_file(&path) {
        Some(file) => (
            StatusCode::OK,
            mime_guess::from_path(&path).first_raw(),
            file.contents(),
        ),
        None => (
            StatusCode::NOT_FOUND,
            None,
            b"Trimtab has no such page.".as_slice(),
        ),
    };
    let media_type = format!("{}; charset=utf-8", media_type.unwrap_or("text/plain"));
    let headers = HeaderValue::try_from(media_type).map(|value| (CONTENT_TYPE, value));
    let response = WebResourceResponse::new(url)
        .status_code(status)
        .headers(HeaderMap::from_iter(headers));
    let mut answer = load.intercept(response);
    answer.send_body_data(body.to_vec());
    answer.finish();
    None
}
