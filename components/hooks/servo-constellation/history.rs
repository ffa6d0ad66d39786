//! What the browser's own Back, Forward, Reload and Stop need of a tab's history.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use servo_base::id::{BrowsingContextId, PipelineId, WebViewId};
use servo_constellation_traits::EmbedderToConstellationMessage as Message;

use crate::constellation_webview::ConstellationWebView;
use crate::pipeline::Pipeline;
use crate::session_history::{NeedsToReload, SessionHistoryDiff};

type WebViews = FxHashMap<WebViewId, ConstellationWebView>;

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

/// The load that `message` replaces because it has not arrived. Servo would drop the new one in its
/// favour. A tab cannot do without its first document, its crash page or the history entry that it
/// has already moved to, so those are left to arrive.
pub(crate) fn slow_load(
    message: &Message,
    webviews: &WebViews,
    pipelines: &FxHashMap<PipelineId, Pipeline>,
) -> Option<(WebViewId, PipelineId)> {
    let tab = match message {
        Message::LoadUrl(tab, _) | Message::Reload(tab) => *tab,
        Message::TraverseHistory(request) => request.webview_id,
        _ => return None,
    };
    let change = webviews.get(&tab)?.pending_changes.iter().find(|change| {
        change.browsing_context_id == BrowsingContextId::from(tab)
            && change.new_browsing_context_info.is_none()
            && !matches!(change.replace, Some(NeedsToReload::Yes(..)))
    })?;
    let load = pipelines.get(&change.new_pipeline_id)?;
    load.load_data.crash.is_none().then_some((tab, load.id))
}
