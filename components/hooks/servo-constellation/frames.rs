//! Tells the network layer of each navigation before it starts: who began it, and where it lands.

use content_security_policy::sandboxing_directive::SandboxingFlagSet;
use net::trimtab::{NewFrame, Place, frame_opened};
use rustc_hash::FxHashMap;
use script_traits::NewPipelineInfo;
use servo_base::id::{BrowsingContextId, PipelineId};
use servo_constellation_traits::{LoadData, LoadOrigin};
use servo_url::ImmutableOrigin;

use crate::browsingcontext::BrowsingContext;
use crate::event_loop::EventLoop;
use crate::pipeline::Pipeline;

type Pipelines = FxHashMap<PipelineId, Pipeline>;

pub(crate) fn announce(
    new: &NewPipelineInfo,
    event_loop: &EventLoop,
    pipelines: &Pipelines,
    contexts: &FxHashMap<BrowsingContextId, BrowsingContext>,
) {
    let load = &new.load_data;
    let parent_of = |id: &PipelineId| {
        let context = contexts.get(&pipelines.get(id)?.browsing_context_id)?;
        context.parent_pipeline_id
    };
    let retried = creator(load, pipelines).filter(|creator| {
        creator.url.as_str().split('#').next() == load.url.as_str().split('#').next()
    });
    frame_opened(NewFrame {
        id: new.new_pipeline_id,
        process: event_loop.id(),
        place: Place {
            tab: new.webview_state.id,
            frame: new.browsing_context_id,
        },
        url: &load.url,
        ancestors: std::iter::successors(new.parent_info, parent_of).collect(),
        initiator: initiator(load),
        retry_of: retried.map(|creator| creator.id),
        inherits_origin: load.js_eval_result.is_some()
            || matches!(load.url.as_str(), "about:blank" | "about:srcdoc"),
        first: contexts
            .get(&new.browsing_context_id)
            .is_none_or(|context| {
                let shown = pipelines.get(&context.pipeline_id);
                new.parent_info.is_some()
                    && shown.is_some_and(|it| it.load_data.is_initial_about_blank)
            }),
        may_download: !(load.creation_sandboxing_flag_set)
            .contains(SandboxingFlagSet::SANDBOXED_DOWNLOADS_BROWSING_CONTEXT_FLAG),
    });
}

/// The first, empty document of a window that a page opens, which the page's process makes itself.
pub(crate) fn announce_popup(popup: &Pipeline) {
    super::processes::serves(popup.event_loop.id(), popup.webview_id);
    frame_opened(NewFrame {
        id: popup.id,
        process: popup.event_loop.id(),
        place: Place {
            tab: popup.webview_id,
            frame: popup.browsing_context_id,
        },
        url: &popup.url,
        ancestors: Vec::new(),
        initiator: initiator(&popup.load_data),
        retry_of: None,
        inherits_origin: true,
        first: true,
        may_download: false,
    });
}

fn initiator(load: &LoadData) -> Option<ImmutableOrigin> {
    match &load.load_origin {
        LoadOrigin::Script(origin) => Some(origin.immutable().clone()),
        LoadOrigin::Constellation | LoadOrigin::WebDriver => None,
    }
}

fn creator<'a>(load: &LoadData, pipelines: &'a Pipelines) -> Option<&'a Pipeline> {
    pipelines.get(&load.creator_pipeline_id?)
}
