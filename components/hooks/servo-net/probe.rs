//! Asking for things from inside a content process as its page never could, for the self-check.

use std::sync::OnceLock;

use net_traits::blob_url_store::UrlWithBlobClaim;
use net_traits::request::{CredentialsMode, Referrer, RequestBuilder};
use net_traits::{
    CookieSource, CoreResourceMsg, CoreResourceThread, FetchChannels, FetchResponseMsg,
    ResourceThreads,
};
use servo_base::generic_channel::{self, GenericCallback};
use servo_url::ServoUrl;

static CHECK: OnceLock<fn(Probe)> = OnceLock::new();

/// Has `check` run on a thread of its own once this content process is connected.
pub fn probe_with(check: fn(Probe)) {
    CHECK.get_or_init(|| check);
}

pub fn content_process_started(channel: &ResourceThreads) {
    if let Some(&check) = CHECK.get() {
        let probe = Probe(channel.core_thread.clone());
        std::thread::spawn(move || check(probe));
    }
}

/// The content process's own channel to the network.
pub struct Probe(CoreResourceThread);

impl Probe {
    /// Fetches with credentials, claiming to be a page of the URL's own origin.
    pub fn fetch(&self, url: url::Url) -> Option<Vec<u8>> {
        let url = ServoUrl::from_url(url);
        let origin = url.origin();
        let url = UrlWithBlobClaim::from_url_without_having_claimed_blob(url);
        let request = RequestBuilder::new(None, url, Referrer::NoReferrer)
            .origin(origin)
            .credentials_mode(CredentialsMode::Include);
        let (callback, messages) = GenericCallback::new_blocking().ok()?;
        let message = CoreResourceMsg::Fetch(request, FetchChannels::ResponseMsg(callback));
        self.0.send(message).ok()?;
        let mut body = Vec::new();
        loop {
            match messages.recv().ok()? {
                FetchResponseMsg::ProcessResponseChunk(_, chunk) => body.extend(chunk),
                FetchResponseMsg::ProcessResponseEOF(_, end, _) => return end.ok().map(|()| body),
                _ => {}
            }
        }
    }

    /// The names of the cookies that either message for reading them yields, asking for `HttpOnly` too.
    pub fn cookie_names(&self, url: url::Url) -> Option<Vec<String>> {
        let (url, source) = (ServoUrl::from_url(url), CookieSource::HTTP);
        let (reply, text) = generic_channel::channel()?;
        let message = CoreResourceMsg::GetCookieStringForUrl(url.clone(), reply, source);
        self.0.send(message).ok()?;
        let (reply, list) = generic_channel::channel()?;
        let message = CoreResourceMsg::GetCookiesForUrl(url, reply, source);
        self.0.send(message).ok()?;

        let text = text.recv().ok().flatten().unwrap_or_default();
        let listed = list.recv().unwrap_or_default().into_iter();
        let cookies = cookie::Cookie::split_parse(text).flatten();
        let cookies = cookies.chain(listed.map(|cookie| cookie.into_inner()));
        Some(cookies.map(|cookie| cookie.name().to_owned()).collect())
    }
}
