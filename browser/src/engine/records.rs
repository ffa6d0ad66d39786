//! The engine's record of a content process, in the broker's terms.

use embedder_traits::trimtab::{number, tab_number};
use servo_constellation::trimtab::ContentProcess;
use trimtab_agent::browser::{Load, Records};
use trimtab_protocol::{DocumentId, FrameId, TabId};

pub struct Given(pub ContentProcess);

impl Records for Given {
    fn load(&self, document: DocumentId) -> Option<Load> {
        let placed = self.0.placement(document)?;
        Some(Load {
            tab: TabId(tab_number(placed.place.tab)),
            frame: FrameId(number(placed.place.frame)),
            parent: placed.parent.map(number).map(DocumentId),
            origin: placed.origin,
            is_file: placed.local,
        })
    }

    fn may_number(&self, document: DocumentId) -> bool {
        self.0.may_number(document)
    }
}
