//! What each content process was given, for the broker to hold its link to.

use std::marker::PhantomData;
use std::num::NonZeroU32;

use net::trimtab::Placement;
use script_traits::InitialScriptState;
use servo_base::id::{Index, PipelineId, PipelineNamespaceId, ScriptEventLoopId};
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
        net::trimtab::placement(self.event_loop, pipeline_id(document)?)
    }

    pub fn may_number(&self, document: DocumentId) -> bool {
        pipeline_id(document).is_some_and(|id| id.namespace_id == self.namespace)
    }
}

pub fn document_id(id: PipelineId) -> DocumentId {
    DocumentId(u64::from(id.namespace_id.0) << 32 | u64::from(id.index.0.get()))
}

fn pipeline_id(DocumentId(number): DocumentId) -> Option<PipelineId> {
    Some(PipelineId {
        namespace_id: PipelineNamespaceId((number >> 32) as u32),
        index: Index(NonZeroU32::new(number as u32)?, PhantomData),
    })
}
