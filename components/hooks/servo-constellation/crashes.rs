//! Keeps a tab's history usable after a crash: each entry loads its page again, and none is the
//! crash page.

use content_security_policy::sandboxing_directive::SandboxingFlagSet;
use rustc_hash::FxHashMap;
use servo_base::id::{PipelineId, WebViewId};
use servo_constellation_traits::LoadData;

use crate::browsingcontext::BrowsingContext;
use crate::constellation_webview::ConstellationWebView;
use crate::pipeline::Pipeline;
use crate::session_history::NeedsToReload;

type Pipelines = FxHashMap<PipelineId, Pipeline>;

/// How to load a page again. It is never a `POST`, which would repeat what that did.
pub(crate) fn reload_of(pipeline: &Pipeline) -> LoadData {
    let mut load = pipeline.load_data.clone();
    load.url = pipeline.url.clone();
    (load.method, load.data) = Default::default();
    if load.crash.take().is_some() {
        load.creation_sandboxing_flag_set = SandboxingFlagSet::empty();
    }
    load
}

/// Marks the entries of the pages that `is_lost` picks, which are about to be closed.
pub(crate) fn mark_lost(
    webviews: &mut FxHashMap<WebViewId, ConstellationWebView>,
    pipelines: &Pipelines,
    is_lost: impl Fn(&Pipeline) -> bool,
) {
    for page in pipelines.values().filter(|page| is_lost(page)) {
        if let Some(webview) = webviews.get_mut(&page.webview_id) {
            let again = NeedsToReload::Yes(page.id, reload_of(page));
            (webview.session_history).replace_reloader(NeedsToReload::No(page.id), again);
        }
    }
}

/// Whether `load` brings back the page that the crash page `shown` stands for.
pub(crate) fn is_retry(shown: Option<&Pipeline>, load: &LoadData) -> bool {
    shown.is_some_and(|shown| shown.load_data.crash.is_some() && shown.url == load.url)
}

/// The crash pages that a tab has moved on from.
pub(crate) fn left_crash_pages(
    top: Option<&BrowsingContext>,
    pipelines: &Pipelines,
) -> Vec<PipelineId> {
    let Some(top) = top else { return Vec::new() };
    let is_crash =
        |id: &PipelineId| (pipelines.get(id)).is_some_and(|it| it.load_data.crash.is_some());
    let left = top.pipelines.iter().filter(|id| **id != top.pipeline_id);
    left.copied().filter(is_crash).collect()
}

/// The crash page is sandboxed, and the page that it reloads would inherit that.
pub(crate) fn without_crash_page_sandbox(mut load: LoadData, pipelines: &Pipelines) -> LoadData {
    let creator = load.creator_pipeline_id.and_then(|id| pipelines.get(&id));
    if load.crash.is_none() && creator.is_some_and(|creator| creator.load_data.crash.is_some()) {
        load.creation_sandboxing_flag_set = SandboxingFlagSet::empty();
    }
    load
}
