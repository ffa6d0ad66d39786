//! Pages' dialogs. The engine keeps them, because a person and an agent can both answer one.

use embedder_traits::trimtab::number;
use servo::{AllowOrDenyRequest, EmbedderControlId, SimpleDialog};
use trimtab_agent::engine::{Dialog, DialogKind, Event};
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
    fn describe(&self) -> PageDialog {
        let (kind, message, text) = match self {
            Self::Script(_, SimpleDialog::Alert(it)) => (DialogKind::Alert, it.message(), ""),
            Self::Script(_, SimpleDialog::Confirm(it)) => (DialogKind::Confirm, it.message(), ""),
            Self::Script(_, SimpleDialog::Prompt(it)) => {
                (DialogKind::Prompt, it.message(), it.current_value())
            }
            Self::Unload(_) => (DialogKind::BeforeUnload, "", ""),
        };
        let frame = match self {
            Self::Script(id, _) => net::trimtab::inner_origin(id.pipeline_id),
            Self::Unload(_) => None,
        };
        PageDialog {
            dialog: Dialog {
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
        if self.is_of_departed_page(&dialog) {
            return;
        }
        let count = self.with_tab(tab, |tab| {
            tab.dialogs.push(dialog);
            tab.dialogs.len()
        });
        if count == Some(1) {
            self.announce_dialog(tab);
        }
    }

    /// A page runs on for a moment after the next has arrived. Its dialog would hold that one up,
    /// and be taken for that one's words.
    pub(super) fn is_of_departed_page(&self, dialog: &OpenDialog) -> bool {
        let OpenDialog::Script(id, _) = dialog else {
            return false;
        };
        self.links.catch_up();
        self.browser
            .document(DocumentId(number(id.pipeline_id)))
            .is_none()
    }

    pub(super) fn answer_dialog(&self, tab: TabId, accept: bool, text: Option<String>) {
        let first = self.with_tab(tab, |tab| {
            (!tab.dialogs.is_empty()).then(|| tab.dialogs.remove(0))
        });
        if let Some(dialog) = first.flatten() {
            self.notify(Event::DialogClosed(tab));
            dialog.answer(accept, text);
            self.announce_dialog(tab);
        }
    }

    /// Drops the dialogs that `gone` picks, as when their document leaves.
    pub(super) fn drop_dialogs(&self, tab: TabId, gone: impl Fn(&OpenDialog) -> bool) {
        let first_went = self.with_tab(tab, |tab| {
            let first_went = tab.dialogs.first().is_some_and(&gone);
            tab.dialogs.retain(|dialog| !gone(dialog));
            first_went
        });
        if first_went == Some(true) {
            self.notify(Event::DialogClosed(tab));
            self.announce_dialog(tab);
        }
    }

    fn announce_dialog(&self, tab: TabId) {
        let dialog = self
            .with_tab(tab, |tab| tab.dialogs.first().map(OpenDialog::describe))
            .flatten();
        if let Some(PageDialog { dialog, .. }) = &dialog {
            self.notify(Event::DialogOpened(tab, dialog.clone()));
        }
        self.tell(News::Dialog(tab, dialog));
    }
}
