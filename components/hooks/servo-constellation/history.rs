//! What Back, Forward and Stop need of a tab's history, and which load gives way to which.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use servo_base::id::{BrowsingContextId, PipelineId, WebViewId};
use servo_constellation_traits::{EmbedderToConstellationMessage as Message, LoadOrigin};

use crate::browsingcontext::BrowsingContext;
use crate::constellation_webview::ConstellationWebView;
use crate::pipeline::Pipeline;
use crate::session_history::{NeedsToReload, SessionHistoryDiff};

type WebViews = FxHashMap<WebViewId, ConstellationWebView>;
type Pipelines = FxHashMap<PipelineId, Pipeline>;

/// Which steps through a tab's history take it to another document. The others stay in a
/// single-page application, or move only a frame.
#[derive(Clone, Copy, Default)]
pub struct Exits {
    pub back: bool,
    pub forward: bool,
}

static EXITS: Mutex<Vec<(WebViewId, Exits)>> = Mutex::new(Vec::new());

pub fn exits(tab: WebViewId) -> Exits {
    let all = EXITS.lock();
    let found = all.iter().find(|(id, _)| *id == tab);
    found.map(|(_, exits)| *exits).unwrap_or_default()
}

/// Forgets the oldest step within a page, once there are many. Every step sends the whole history
/// to the browser, so a page that pushed without end would stall all tabs.
pub(crate) fn thin_out(past: &mut Vec<SessionHistoryDiff>) {
    const KEPT: usize = 100;
    let is_within =
        |step: &SessionHistoryDiff| !matches!(step, SessionHistoryDiff::BrowsingContext { .. });
    if past.iter().filter(|step| is_within(step)).count() > KEPT
        && let Some(oldest) = past.iter().position(is_within)
    {
        past.remove(oldest);
    }
}

pub(crate) fn changed(tab: WebViewId, webviews: &WebViews) {
    let leaves = |steps: &[SessionHistoryDiff]| {
        matches!(steps.last(), Some(SessionHistoryDiff::BrowsingContext { browsing_context_id, .. })
            if *browsing_context_id == BrowsingContextId::from(tab))
    };
    let mut all = EXITS.lock();
    all.retain(|(id, _)| *id != tab && webviews.contains_key(id));
    if let Some(history) = webviews.get(&tab).map(|webview| &webview.session_history) {
        let (back, forward) = (leaves(&history.past), leaves(&history.future));
        all.push((tab, Exits { back, forward }));
    }
}

/// Whether a tab went back to `page` before hearing that it could not be kept, and has no other on
/// its way. Closing that page would leave the tab with none.
pub(crate) fn has_returned_to(
    tab: WebViewId,
    page: PipelineId,
    webviews: &WebViews,
    frames: &FxHashMap<BrowsingContextId, BrowsingContext>,
) -> bool {
    let top = BrowsingContextId::from(tab);
    let is_settled = |webview: &ConstellationWebView| {
        (webview.pending_changes.iter()).all(|change| change.browsing_context_id != top)
    };
    let is_shown = |top: &BrowsingContext| top.pipeline_id == page && top.pipelines.contains(&page);
    frames.get(&top).is_some_and(is_shown) && webviews.get(&tab).is_some_and(is_settled)
}

/// The load that `message` replaces because it has not arrived. Servo would drop the new one in its
/// favour.
pub(crate) fn slow_load(
    message: &Message,
    webviews: &WebViews,
    pipelines: &Pipelines,
) -> Option<(WebViewId, PipelineId)> {
    let tab = match message {
        Message::LoadUrl(tab, _) | Message::Reload(tab) => *tab,
        Message::TraverseHistory(request) => request.webview_id,
        _ => return None,
    };
    Some((tab, awaited(tab, webviews, pipelines)?.id))
}

/// The load that a page's next navigation replaces, as when a second link is clicked. It is never
/// the person's own, or a page could keep them from leaving.
pub(crate) fn overtaken(
    tab: WebViewId,
    webviews: &WebViews,
    pipelines: &Pipelines,
) -> Option<PipelineId> {
    let load = awaited(tab, webviews, pipelines)?;
    matches!(load.load_data.load_origin, LoadOrigin::Script(_)).then_some(load.id)
}

/// The tab's next document, if it can do without. It needs its first, its crash page, and that of a
/// history entry that it has already moved to.
fn awaited<'a>(
    tab: WebViewId,
    webviews: &WebViews,
    pipelines: &'a Pipelines,
) -> Option<&'a Pipeline> {
    let change = webviews.get(&tab)?.pending_changes.iter().find(|change| {
        change.browsing_context_id == BrowsingContextId::from(tab)
            && change.new_browsing_context_info.is_none()
            && !matches!(change.replace, Some(NeedsToReload::Yes(..)))
    })?;
    (pipelines.get(&change.new_pipeline_id)).filter(|load| load.load_data.crash.is_none())
}
