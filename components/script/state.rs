//! What each document keeps for WebMCP.

use std::cell::{Cell, RefCell};

use js::context::JSContext;
use rustc_hash::FxHashMap;
use trimtab_protocol::{DocumentId, MAX_TOOLS, RegistrationId, ToBrowser};

use super::forms::{self, Forms};
use super::link;
use super::modelcontext::ModelContext;
use super::page::References;
use crate::dom::bindings::error::{Error, ErrorResult};
use crate::dom::bindings::root::{DomRoot, MutNullableDom};
use crate::dom::types::Document;

/// It lives on the `Document`, because a frame's first two documents share one `Window`.
#[derive(Default, JSTraceable, MallocSizeOf)]
pub(crate) struct DocumentState {
    pub(super) context: MutNullableDom<ModelContext>,
    pub(crate) forms: Forms,
    pub(super) references: References,
    /// The number that the broker knows the document by, from its creation until it is gone.
    pub(super) number: Cell<Option<u64>>,
    pub(super) frozen: Cell<bool>,
    /// It has unloaded for good, though Back may yet wake it for a moment.
    pub(super) discarded: Cell<bool>,
    pub(super) parsed: Cell<bool>,
    /// What `Origin-Agent-Cluster` asked for.
    pub(super) origin_keyed: Cell<Option<bool>>,
    pub(super) notices: Cell<u32>,
    /// The names that scripts and forms have taken, with their registrations.
    #[no_trace]
    #[ignore_malloc_size_of = "Bounded by MAX_TOOLS"]
    names: RefCell<FxHashMap<String, RegistrationId>>,
    last_id: Cell<u64>,
}

impl DocumentState {
    pub(super) fn id(&self) -> Option<DocumentId> {
        self.number.get().map(DocumentId)
    }

    /// A number for a registration or a request.
    pub(super) fn next_id(&self) -> u64 {
        self.last_id.update(|id| id + 1);
        self.last_id.get()
    }

    pub(crate) fn context(&self, cx: &mut JSContext, document: &Document) -> DomRoot<ModelContext> {
        self.context.or_init(|| ModelContext::new(cx, document))
    }

    pub(super) fn is_active(&self, document: &Document) -> bool {
        self.id().is_some() && !self.frozen.get() && document.is_fully_active()
    }

    /// The checks that every method of `ModelContext` starts with.
    pub(super) fn check(&self, document: &Document) -> ErrorResult {
        if !self.is_active(document) {
            return Err(Error::InvalidState(Some(
                "The document is not fully active".into(),
            )));
        }
        if !self.id().is_some_and(link::policy) {
            return Err(Error::NotAllowed(Some(
                "The \"tools\" permissions policy does not allow this document".into(),
            )));
        }
        // Non-standard: the draft has dropped this rule, and Chromium keeps it.
        if !self.is_isolated(document) {
            return Err(Error::Security(Some(
                "WebMCP needs origin isolation: remove \"Origin-Agent-Cluster: ?0\" and do not set \
                 document.domain"
                    .into(),
            )));
        }
        Ok(())
    }

    /// Whether the document may have tools.
    pub(crate) fn allowed(&self, document: &Document) -> bool {
        super::is_enabled()
            && self.id().is_some_and(link::policy)
            && document.window().as_global_scope().is_secure_context()
            && self.is_isolated(document)
    }

    fn is_isolated(&self, document: &Document) -> bool {
        self.origin_keyed.get() != Some(false) && !document.origin().has_domain()
    }

    pub(super) fn is_taken(&self, name: &str) -> bool {
        self.names.borrow().contains_key(name)
    }

    /// Takes a name, unless it is taken or the document has too many tools.
    pub(crate) fn claim(&self, name: &str) -> Option<RegistrationId> {
        if self.is_taken(name) || self.names.borrow().len() >= MAX_TOOLS {
            return None;
        }
        let registration = RegistrationId(self.next_id());
        self.names.borrow_mut().insert(name.into(), registration);
        Some(registration)
    }

    /// Frees a name and unregisters its tool. Runs no script.
    pub(crate) fn release(&self, document: &Document, name: &str) {
        let registration = self.names.borrow_mut().remove(name);
        if let Some(registration) = registration {
            link::send(document, ToBrowser::Unregister(registration));
            forms::name_freed(document);
        }
    }
}
