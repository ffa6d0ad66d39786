//! What each content process was given, for the broker to hold its link to.

use embedder_traits::trimtab::servo_id;
use net::trimtab::Placement;
use script_traits::InitialScriptState;
use servo_base::id::{PipelineId, PipelineNamespaceId, ScriptEventLoopId};
use trimtab_protocol::DocumentId;

#[derive(Clone, Copy)]
pub struct ContentProcess {
    event_loop: ScriptEventLoopId,
    namespace: PipelineNamespaceId,
}

impl ContentProcess {
    pub(super) fn given(state: &InitialScriptState) -> Self {
        Self {
            event_loop: state.id,
            namespace: state.pipeline_namespace_id,
        }
    }

    pub fn placement(&self, document: DocumentId) -> Option<Placement> {
        net::trimtab::placement(self.event_loop, servo_id(document.0)?)
    }

    pub fn may_number(&self, document: DocumentId) -> bool {
        servo_id(document.0).is_some_and(|id: PipelineId| id.namespace_id == self.namespace)
    }
}
