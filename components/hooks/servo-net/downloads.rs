//! Responses that are saved instead of shown. Their bodies never reach a content process.

use std::io;
use std::sync::OnceLock;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream, Stream, StreamExt};
use headers::{ContentLength, HeaderMapExt};
use http::header::{CONTENT_DISPOSITION, CONTENT_ENCODING};
use mime::Mime;
use net_traits::fetch::headers::extract_mime_type_as_mime;
use net_traits::mime_classifier::{MediaType, MimeClassifier};
use net_traits::request::{Initiator, Request, RequestMode};
use net_traits::response::{Response, ResponseBody};
use tokio::sync::mpsc::UnboundedReceiver;

use super::{frames, navigation};
use crate::async_runtime::spawn_task;
use crate::fetch::methods::{Data, DoneChannel};

/// Text that is meant for another program.
const SAVED_TEXT: [&str; 6] = [
    "calendar",
    "csv",
    "rtf",
    "tab-separated-values",
    "vcard",
    "x-vcard",
];

pub struct Download {
    pub url: url::Url,
    /// The `Content-Disposition` header, or nothing.
    pub disposition: String,
    /// The link's `download` attribute, or nothing.
    pub link_name: String,
    /// The media type without its parameters, or nothing.
    pub media_type: String,
    pub size: Option<u64>,
    pub body: BoxStream<'static, io::Result<Bytes>>,
}

type Saver = Box<dyn Fn(Download) -> BoxFuture<'static, ()> + Send + Sync>;

static SAVER: OnceLock<Saver> = OnceLock::new();

/// Until this is called, downloads are dropped. The future runs on the network's Tokio runtime.
pub fn save_downloads_with<F: Future<Output = ()> + Send + 'static>(
    save: impl Fn(Download) -> F + Send + Sync + 'static,
) {
    SAVER.get_or_init(|| Box::new(move |download| Box::pin(save(download))));
}

pub(crate) fn is_download(request: &Request, response: &Response) -> bool {
    if !response.status.in_range(200..=203) {
        return false;
    }
    if request.mode != RequestMode::Navigate {
        return request.initiator == Initiator::Download;
    }
    let disposition = disposition(response);
    let kind = disposition.split(';').next().unwrap_or_default();
    kind.trim().eq_ignore_ascii_case("attachment")
        || extract_mime_type_as_mime(&response.headers).is_some_and(|kind| !can_show(&kind))
}

fn can_show(kind: &Mime) -> bool {
    match MimeClassifier::get_media_type(kind) {
        Some(MediaType::AudioVideo | MediaType::Font) => false,
        Some(_) => true,
        None if kind.type_() == mime::TEXT => !SAVED_TEXT.contains(&kind.subtype().as_str()),
        // These are sniffed.
        None => matches!(kind.subtype().as_str(), "unknown" | "*"),
    }
}

fn disposition(response: &Response) -> String {
    let header = response.headers.get(CONTENT_DISPOSITION);
    String::from_utf8_lossy(header.map_or(&[], |header| header.as_bytes())).into_owned()
}

/// Hands `body` to the saver, and returns what the page gets instead.
pub(crate) fn divert(
    request: &Request,
    response: &Response,
    body: impl Stream<Item = io::Result<Bytes>> + Send + 'static,
) -> Response {
    let media_type = extract_mime_type_as_mime(&response.headers);
    let media_type = media_type.as_ref().map_or("", Mime::essence_str);
    if let Some(save) = SAVER.get()
        && frames::get(request.pipeline_id).is_some_and(|frame| frame.may_download)
    {
        let size = response.headers.typed_get().map(|ContentLength(size)| size);
        spawn_task(save(Download {
            url: request.current_url().into_url(),
            disposition: disposition(response),
            link_name: request.cryptographic_nonce_metadata.clone(),
            media_type: media_type.into(),
            size: size.filter(|_| !response.headers.contains_key(CONTENT_ENCODING)),
            body: body.boxed(),
        }));
    }
    navigation::stay(request, "This address leads to a download, not to a page.")
}

/// [`divert`]s a download that does not stream from the network: a blob, a `data:` URL, a cached
/// response, or the failure of a link's download.
pub(super) fn divert_held(
    request: &Request,
    response: Response,
    body: &mut DoneChannel,
) -> Response {
    let actual = response.actual_response();
    let failed = response.is_network_error() || actual.status.in_range(400..=599);
    if failed && request.initiator == Initiator::Download {
        *body = None;
        let reason = match response.get_network_error() {
            Some(error) => format!("{error:?}"),
            None => format!("HTTP {}", actual.status.raw_code()),
        };
        return divert(
            request,
            actual,
            stream::iter([Err(io::Error::other(reason))]),
        );
    }
    if failed || !is_download(request, actual) || request.current_url().scheme() == "file" {
        return response;
    }
    if let Some((_, chunks)) = body.take() {
        return divert(request, actual, stream::unfold(chunks, next_chunk));
    }
    let bytes = match &*actual.body.lock() {
        ResponseBody::Done(bytes) => Bytes::copy_from_slice(bytes),
        _ => Bytes::new(),
    };
    divert(request, actual, stream::iter([Ok(bytes)]))
}

async fn next_chunk(
    mut chunks: UnboundedReceiver<Data>,
) -> Option<(io::Result<Bytes>, UnboundedReceiver<Data>)> {
    let chunk = match chunks.recv().await {
        Some(Data::Payload(bytes)) => Ok(bytes),
        Some(Data::ContentLength(_)) => Ok(Bytes::new()),
        Some(Data::Done) => return None,
        Some(Data::Error(error)) => Err(io::Error::other(format!("{error:?}"))),
        Some(Data::Cancelled) | None => Err(io::ErrorKind::Interrupted.into()),
    };
    Some((chunk, chunks))
}
