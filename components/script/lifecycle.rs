//! Tells the broker of documents, frames and navigations. The browser sees no frame tree, so every
//! document reports, whether or not it uses WebMCP.

use std::cell::RefCell;

use content_security_policy::sandboxing_directive::SandboxingFlagSet;
use embedder_traits::trimtab::tab_number;
use js::context::JSContext;
use net_traits::{FetchMetadata, Metadata, NetworkError};
use servo_base::id::{BrowsingContextId, PipelineId};
use servo_url::ImmutableOrigin;
use trimtab_protocol::{DocumentInfo, TabId, ToBrowser};

use super::{attribute, execution, forms, link};
use crate::dom::bindings::codegen::Bindings::WindowBinding::WindowMethods;
use crate::dom::bindings::inheritance::Castable;
use crate::dom::node::NodeTraits;
use crate::dom::types::{Document, HTMLIFrameElement, Window};
use crate::event_loop::script_thread::ScriptThread;

thread_local! {
    /// Why the load failed whose error page is about to be created.
    static LOAD_ERROR: RefCell<Option<(PipelineId, String)>> = const { RefCell::new(None) };
}

/// The response to a navigation has come, or will not.
pub(crate) fn response_arrived(
    pipeline: PipelineId,
    frame: BrowsingContextId,
    response: &Result<FetchMetadata, NetworkError>,
) {
    let abandoned = match response {
        Ok(
            FetchMetadata::Unfiltered(metadata)
            | FetchMetadata::Filtered {
                unsafe_: metadata, ..
            },
        ) => metadata.status.in_range(204..=205),
        Err(NetworkError::LoadCancelled) => true,
        Err(error) => {
            LOAD_ERROR.set(Some((pipeline, describe(error))));
            false
        }
    };
    if abandoned {
        let frame = link::frame_id(frame);
        link::send_as(
            link::document_id(pipeline),
            ToBrowser::NavigationAbandoned { frame },
        );
    }
}

fn describe(error: &NetworkError) -> String {
    match error {
        NetworkError::Crash(reason)
        | NetworkError::HttpError(reason)
        | NetworkError::ResourceLoadError(reason)
        | NetworkError::SslValidation(reason, _) => reason.clone(),
        other => format!("{other:?}"),
    }
}

pub(crate) fn created(document: &Document, frame: BrowsingContextId, metadata: &Metadata) {
    let (state, window) = (document.webmcp(), document.window());
    let id = link::document_id(window.pipeline_id());
    let header = |name: &str| {
        let values = metadata.headers.as_deref()?.get_all(name).iter();
        let values: Vec<_> = values.filter_map(|value| value.to_str().ok()).collect();
        (!values.is_empty()).then(|| values.join(","))
    };
    // Documents of one origin share an agent cluster, so the parent's choice stands.
    let parent = window.parent_info().and_then(ScriptThread::find_document);
    let parent = parent.filter(|parent| parent.origin().same_origin(&document.origin()));
    state
        .origin_keyed
        .set(match (parent, header("origin-agent-cluster").as_deref()) {
            (Some(parent), _) if parent.webmcp().origin_keyed.get().is_some() => {
                parent.webmcp().origin_keyed.get()
            }
            (_, Some("?0")) => Some(false),
            (_, Some("?1")) => Some(true),
            _ => None,
        });
    let load_error = LOAD_ERROR
        .take()
        .filter(|(failed, _)| *failed == window.pipeline_id());
    let over_http = matches!(metadata.final_url.scheme(), "http" | "https") && load_error.is_none();
    let info = DocumentInfo {
        tab: TabId(tab_number(window.webview_id())),
        frame: link::frame_id(frame),
        parent: window.parent_info().map(link::document_id),
        url: document.url().into_string(),
        origin: link::origin(document.origin().immutable()),
        secure_context: window.as_global_scope().is_secure_context(),
        origin_keyed: state.origin_keyed.get() != Some(false),
        permissions_policy: header("permissions-policy"),
        status: over_http.then(|| metadata.status.raw_code()),
        load_error: load_error.map(|(_, reason)| reason),
        initial_blank: document.is_initial_about_blank(),
    };
    state.number.set(Some(id.0));
    link::expect_policy(id);
    link::send(document, ToBrowser::Created(Box::new(info)));
    if document.is_initial_about_blank() {
        state.parsed.set(true);
        link::send(document, ToBrowser::Parsed);
    }
}

/// The parser has finished, or has been stopped.
pub(crate) fn parsed(cx: &mut JSContext, document: &Document) {
    if document.webmcp().id().is_some() && !document.webmcp().parsed.replace(true) {
        forms::flush(cx, document);
        link::send(document, ToBrowser::Parsed);
    }
}

pub(crate) fn activity_changed(document: &Document) {
    let active = document.is_fully_active() && !document.webmcp().discarded.get();
    if document.webmcp().frozen.replace(!active) == active {
        execution::release_results(document);
        link::send(document, ToBrowser::Active(active));
        if !active {
            forget_calls(document);
        }
    }
}

pub(crate) fn gone(document: &Document) {
    if let Some(id) = document.webmcp().id() {
        execution::release_results(document);
        link::send(document, ToBrowser::Gone);
        link::forget_policy(id);
        document.webmcp().number.set(None);
        forget_calls(document);
    }
}

fn forget_calls(document: &Document) {
    forms::deactivate(document);
    if let Some(context) = document.webmcp().context.get() {
        context.running().borrow_mut().0.clear();
    }
}

pub(crate) fn url_changed(document: &Document) {
    link::note_news_for_engine();
    link::send(
        document,
        ToBrowser::UrlChanged(document.url().into_string()),
    );
}

/// Script is setting `document.domain`. False if `Origin-Agent-Cluster: ?1` makes that do nothing.
pub(crate) fn may_set_domain(document: &Document) -> bool {
    let allowed = document.webmcp().origin_keyed.get() != Some(true);
    if allowed {
        link::send(document, ToBrowser::IsolationLost);
    }
    allowed
}

pub(crate) fn navigation_started(window: &Window) {
    let frame = link::frame_id(window.window_proxy().browsing_context_id());
    link::send(&window.Document(), ToBrowser::NavigationStarted { frame });
}

/// An `<iframe>` is about to get a document: its first, empty one, or one that it `loads`.
pub(crate) fn frame_navigating(iframe: &HTMLIFrameElement, loads: bool) {
    container_changed(iframe);
    if let Some(frame) = iframe
        .browsing_context_id()
        .filter(|_| loads)
        .map(link::frame_id)
    {
        link::send(
            &iframe.owner_document(),
            ToBrowser::NavigationStarted { frame },
        );
    }
}

/// <https://w3c.github.io/webappsec-permissions-policy/#iframe-allow-attribute>
pub(crate) fn container_changed(iframe: &HTMLIFrameElement) {
    if let Some(frame) = iframe.browsing_context_id().map(link::frame_id) {
        let message = ToBrowser::Container {
            frame,
            allow: allow(iframe),
            declared_origin: link::origin(&declared_origin(iframe)),
        };
        link::send(&iframe.owner_document(), message);
    }
}

pub(crate) fn allow(iframe: &HTMLIFrameElement) -> String {
    attribute(iframe.upcast(), "allow").unwrap_or_default()
}

/// <https://w3c.github.io/webappsec-permissions-policy/#declared-origin>
fn declared_origin(iframe: &HTMLIFrameElement) -> ImmutableOrigin {
    let document = iframe.owner_document();
    let sandboxed = (document.active_sandboxing_flag_set() | iframe.sandboxing_flag_set())
        .contains(SandboxingFlagSet::SANDBOXED_ORIGIN_BROWSING_CONTEXT_FLAG);
    if sandboxed {
        return ImmutableOrigin::new_opaque();
    }
    let source = attribute(iframe.upcast(), "src")
        .filter(|_| attribute(iframe.upcast(), "srcdoc").is_none());
    match source.and_then(|source| document.encoding_parse_a_url(&source).ok()) {
        Some(url) if !matches!(url.scheme(), "about" | "javascript") => url.origin(),
        _ => document.origin().immutable().clone(),
    }
}
