//! Pages' dialogs. The engine keeps them, because a person and an agent can both answer one.

use std::sync::atomic::{AtomicU64, Ordering};

use embedder_traits::trimtab::number;
use servo::{AllowOrDenyRequest, EmbedderControlId, SimpleDialog};
use trimtab_agent::engine::{Dialog, DialogId, DialogKind, Event};
use trimtab_protocol::{DocumentId, TabId};

use super::{Engine, News};

pub enum OpenDialog {
    Script(EmbedderControlId, SimpleDialog),
    Unload(AllowOrDenyRequest),
}

/// A dialog as a person sees it.
pub struct PageDialog {
    pub dialog: Dialog,
    /// What a `prompt` holds.
    pub text: String,
    /// The origin of the frame that it comes from, if not from the page itself.
    pub frame: Option<url::Origin>,
}

impl OpenDialog {
    fn document(&self) -> Option<DocumentId> {
        match self {
            Self::Script(control, _) => Some(DocumentId(number(control.pipeline_id))),
            Self::Unload(_) => None,
        }
    }

    fn describe(&self, id: DialogId) -> PageDialog {
        let (kind, message, text) = match self {
            Self::Script(_, SimpleDialog::Alert(it)) => (DialogKind::Alert, it.message(), ""),
            Self::Script(_, SimpleDialog::Confirm(it)) => (DialogKind::Confirm, it.message(), ""),
            Self::Script(_, SimpleDialog::Prompt(it)) => {
                (DialogKind::Prompt, it.message(), it.current_value())
            }
            Self::Unload(_) => (DialogKind::BeforeUnload, "", ""),
        };
        let frame = match self {
            Self::Script(control, _) => net::trimtab::inner_origin(control.pipeline_id),
            Self::Unload(_) => None,
        };
        PageDialog {
            dialog: Dialog {
                id,
                document: self.document(),
                kind,
                message: message.into(),
            },
            text: text.into(),
            frame: frame.map(|origin| origin.into_url_origin()),
        }
    }

    fn answer(self, accept: bool, text: Option<String>) {
        match self {
            Self::Script(_, mut dialog) if accept => {
                if let (SimpleDialog::Prompt(prompt), Some(text)) = (&mut dialog, text) {
                    prompt.set_current_value(&text);
                }
                dialog.confirm();
            }
            Self::Script(_, dialog) => dialog.dismiss(),
            Self::Unload(request) if accept => request.allow(),
            Self::Unload(request) => request.deny(),
        }
    }
}

impl Engine {
    /// Frames in different processes can each open one; they take turns.
    pub(super) fn open_dialog(&self, tab: TabId, dialog: OpenDialog) {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        // A page that has been left may run on in its own process. The core would dismiss its
        // dialogs too, but each would restart the deadlines of the next page's calls.
        self.links.catch_up();
        if (dialog.document()).is_some_and(|document| self.browser.document(document).is_none()) {
            return;
        }
        let id = DialogId(OPENED.fetch_add(1, Ordering::Relaxed));
        let count = self.with_tab(tab, |tab| {
            tab.dialogs.push((id, dialog));
            tab.dialogs.len()
        });
        if count == Some(1) {
            self.announce_dialog(tab);
        }
    }

    pub(super) fn answer_dialog(
        &self,
        tab: TabId,
        id: DialogId,
        accept: bool,
        text: Option<String>,
    ) {
        let answered = self.with_tab(tab, |tab| {
            (tab.dialogs.first()?.0 == id).then(|| tab.dialogs.remove(0))
        });
        if let Some((_, dialog)) = answered.flatten() {
            self.notify(Event::DialogClosed(tab));
            dialog.answer(accept, text);
            self.announce_dialog(tab);
        }
    }

    /// Drops the dialogs that `gone` picks, as when their process ends.
    pub(super) fn drop_dialogs(&self, tab: TabId, gone: impl Fn(&OpenDialog) -> bool) {
        let first_went = self.with_tab(tab, |tab| {
            let first_went = tab.dialogs.first().is_some_and(|(_, first)| gone(first));
            tab.dialogs.retain(|(_, dialog)| !gone(dialog));
            first_went
        });
        if first_went == Some(true) {
            self.notify(Event::DialogClosed(tab));
            self.announce_dialog(tab);
        }
    }

    fn announce_dialog(&self, tab: TabId) {
        let first = self.with_tab(tab, |tab| {
            (tab.dialogs.first()).map(|(id, dialog)| dialog.describe(*id))
        });
        let first = first.flatten();
        if let Some(PageDialog { dialog, .. }) = &first {
            self.notify(Event::DialogOpened(tab, dialog.clone()));
        }
        self.tell(News::Dialog(tab, first));
    }
}
