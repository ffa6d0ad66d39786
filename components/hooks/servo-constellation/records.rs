//! What each content process was given, for the broker to hold its link to.

use std::marker::PhantomData;
use std::num::NonZeroU32;

use embedder_traits::EmbedderMsg;
use embedder_traits::trimtab::Parcel;
use net::trimtab::Placement;
use script_traits::InitialScriptState;
use servo_base::id::{Index, PipelineId, PipelineNamespaceId, ScriptEventLoopId};
use trimtab_protocol::DocumentId;

use super::processes;

/// Sends a link's first parcel, which names its process. The process has yet to be given the link.
pub(super) fn introduce(state: &InitialScriptState) {
    let name = Parcel::Message(state.pipeline_namespace_id.0.to_string());
    let _ = (state.script_to_embedder_sender).send(EmbedderMsg::ModelContext(name));
}

#[derive(Clone, Copy)]
pub struct ContentProcess {
    event_loop: ScriptEventLoopId,
    namespace: PipelineNamespaceId,
}

impl ContentProcess {
    /// The process that a link's first parcel names, unless it has ended.
    pub fn introduced_by(first: &Parcel) -> Option<Self> {
        let Parcel::Message(name) = first else {
            return None;
        };
        let namespace = PipelineNamespaceId(name.parse().ok()?);
        Some(Self {
            event_loop: processes::event_loop_of(namespace)?,
            namespace,
        })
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
