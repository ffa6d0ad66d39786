//! Links with a `download` attribute. The network layer saves what is fetched here.

use content_security_policy::sandboxing_directive::SandboxingFlagSet;
use html5ever::local_name;
use net_traits::request::{
    CredentialsMode, Initiator, InternalRequest, RequestBuilder, RequestMode,
};
use net_traits::{CoreResourceMsg, FetchChannels};

use crate::dom::bindings::reflector::DomGlobal;
use crate::dom::element::Element;
use crate::dom::node::node::NodeTraits;
use crate::fetch::fetch::RequestWithGlobalScope;
use crate::url::ensure_blob_referenced_by_url_is_kept_alive;

/// <https://html.spec.whatwg.org/multipage/#downloading-hyperlinks>
///
/// Returns false if the link is to be followed instead, as one to another origin is.
pub(crate) fn download_hyperlink(link: &Element) -> bool {
    let document = link.owner_document();
    let name = link.get_attribute_string_value(&local_name!("download"));
    let href = link.get_attribute_string_value(&local_name!("href"));
    let url = href.and_then(|href| document.encoding_parse_a_url(&href).ok());
    let (Some(name), Some(url)) = (name, url) else {
        return false;
    };
    if !matches!(url.scheme(), "blob" | "data") && url.origin() != *document.origin().immutable() {
        return false;
    }
    if document
        .has_active_sandboxing_flag(SandboxingFlagSet::SANDBOXED_DOWNLOADS_BROWSING_CONTEXT_FLAG)
    {
        return true;
    }
    let global = document.global();
    let url = ensure_blob_referenced_by_url_is_kept_alive(&global, url);
    let request = RequestBuilder::new(Some(document.webview_id()), url, global.get_referrer())
        .with_global_scope(&global)
        .initiator(Initiator::Download)
        .mode(RequestMode::NoCors)
        .credentials_mode(CredentialsMode::Include)
        // No content security policy applies, which leaves the nonce free to carry the file's name.
        .is_internal_request(InternalRequest::Yes)
        .cryptographic_nonce_metadata(name);
    let _ = global
        .core_resource_thread()
        .send(CoreResourceMsg::Fetch(request, FetchChannels::Prefetch));
    true
}
