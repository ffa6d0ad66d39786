//! What a link says of its own documents, held against what the engine gave its process.
//!
//! A document in the wrong place is never heard of. One whose origin is unproven gets an opaque
//! one, as any page can give its own frames, and so speaks in no site's name.

use trimtab_protocol::{DocumentId, DocumentInfo, Envelope, FrameId, Origin, TabId, ToBrowser};
use url::Url;

use super::{Broker, LinkId};

/// The engine's own record of one content process.
pub trait Records: Send + Sync {
    /// The load that the process was given under this number.
    fn load(&self, document: DocumentId) -> Option<Load>;
    /// Whether the number is one that the process may give to a document that it makes by itself.
    fn may_number(&self, document: DocumentId) -> bool;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Load {
    pub tab: TabId,
    pub frame: FrameId,
    pub parent: Option<DocumentId>,
    /// The origin that answered, or that was inherited. `None` if it is opaque, or none did.
    pub origin: Option<String>,
    /// Whether it is one of the user's own files.
    pub is_file: bool,
}

impl Broker {
    /// As much of a message as the records bear out, for [`Broker::receive`].
    pub fn vet(
        &self,
        link: LinkId,
        records: &dyn Records,
        mut envelope: Envelope<ToBrowser>,
    ) -> Option<Envelope<ToBrowser>> {
        let id = envelope.document;
        let holds = match &mut envelope.message {
            ToBrowser::Created(info) => {
                let made = || {
                    self.first_blank(link, info)
                        .filter(|_| records.may_number(id))
                };
                let load = records.load(id).or_else(made)?;
                hold_to(&load, id, info);
                (load.tab, load.frame, load.parent) == (info.tab, info.frame, info.parent)
            }
            ToBrowser::UrlChanged(url) => {
                let info = &self.documents.get(&id)?.info;
                fits(url, &info.origin, info.url.starts_with("file:"))
            }
            ToBrowser::NavigationAbandoned { frame } => records.load(id)?.frame == *frame,
            _ => true,
        };
        holds.then_some(envelope)
    }

    /// A page makes its frames' first, empty documents without asking. They are where it is, and
    /// have its origin.
    fn first_blank(&self, link: LinkId, info: &DocumentInfo) -> Option<Load> {
        let parent = self.documents.get(&info.parent?)?;
        (info.initial_blank && parent.link == link).then(|| Load {
            tab: parent.info.tab,
            frame: info.frame,
            parent: info.parent,
            origin: match &parent.info.origin {
                Origin::Tuple(origin) => Some(origin.clone()),
                Origin::Opaque(_) => None,
            },
            is_file: false,
        })
    }
}

fn hold_to(load: &Load, id: DocumentId, info: &mut DocumentInfo) {
    if matches!(&info.origin, Origin::Tuple(origin) if load.origin.as_ref() != Some(origin)) {
        info.origin = Origin::Opaque(format!("unproven {}", id.0));
    }
    if !fits(&info.url, &info.origin, load.is_file) {
        info.url = "about:blank".into();
    }
}

/// Whether a document of `origin` can be at `url`. A sandboxed one can be at any site's; a file
/// goes by its URL, so only a file may have one.
fn fits(url: &str, origin: &Origin, is_file: bool) -> bool {
    let Ok(url) = Url::parse(url) else {
        return false;
    };
    match (origin, url.origin()) {
        _ if url.scheme() == "file" => is_file,
        (Origin::Tuple(own), its) if its.is_tuple() => *own == its.ascii_serialization(),
        _ => true,
    }
}
