//! Answering a page's dialog.

use std::collections::{BTreeMap, BTreeSet};

use trimtab_webmcp::Document;

use super::refused;
use crate::browser;
use crate::engine::DialogKind;
use crate::gate::{Act, Action, Effect};
use crate::session::clearance::Request;
use crate::session::definitions::{self, Gesture};
use crate::session::{Error, Result, Session, source_of};
use crate::text::shorten;

impl Session {
    pub(super) async fn answer(
        &self,
        top: &Document,
        asked: definitions::Act,
        request: Request<'_>,
    ) -> Result<()> {
        let dialog = self.dialog(top.tab).ok_or(browser::Error::NoDialog)?;
        let accept = asked.action == Gesture::Accept;
        let text = asked
            .text
            .map(|text| text.0)
            .filter(|_| accept && dialog.kind == DialogKind::Prompt);
        let documents = self.browser().documents(top.tab);
        let by_origin: BTreeMap<_, _> = documents.iter().map(|d| (source_of(d), d)).collect();
        let mut entries = Vec::new();
        // Any frame may have opened it, so each origin that has a stake is put to the gate.
        for (source, document) in &by_origin {
            let opened_by = self.possible_openers(document);
            let confirms = accept && dialog.kind != DialogKind::Alert;
            let consequential = self.consequential_tools(document);
            let is_grave = !opened_by.is_empty() || !consequential.is_empty();
            let has_stake = text.is_some() || confirms && is_grave;
            if !has_stake && document.origin != top.origin {
                continue;
            }
            let action = Action::Act(Act {
                source,
                summary: format!("{} a dialog", if accept { "accept" } else { "dismiss" }),
                dialog: Some(shorten(&dialog.message, 1_000).into_owned()),
                text: text.clone(),
                effect: match confirms {
                    true => Effect::Accept {
                        opened_by,
                        consequential,
                    },
                    false => Effect::Look,
                },
            });
            entries.push(self.clear(&action, request).await?.1);
        }
        let answered = (self.browser()).answer_dialog(top.tab, dialog.id, accept, text);
        let answered = answered.await.map_err(|error| match error {
            browser::Error::DialogClosed => refused("The dialog has been answered meanwhile."),
            error => Error::from(error),
        });
        entries
            .into_iter()
            .fold(answered, |answered, entry| entry.settle(answered))
    }

    /// The calls at the document's origin that may have opened a dialog, ended or not. Read-only
    /// ones that have ended count only if there are no others.
    fn possible_openers(&self, document: &Document) -> Vec<String> {
        let open = self.browser().open_calls(document.tab).into_iter();
        let (mut likely, others): (Vec<_>, Vec<_>) = self
            .called_at(document)
            .into_iter()
            .partition(|tool| !tool.annotations.read_only_hint);
        likely.extend(
            open.map(|(_, tool)| tool)
                .filter(|tool| tool.origin == document.origin),
        );
        let tools = if likely.is_empty() { others } else { likely };
        let names: BTreeSet<_> = tools.iter().map(|tool| tool.name.clone()).collect();
        names.into_iter().collect()
    }
}
