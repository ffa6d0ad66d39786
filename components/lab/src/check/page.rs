//! The facts about a page, and how they are gathered.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio::time::timeout;
use trimtab_agent::browser::{self, Browser, Cause, Hindrance};
use trimtab_protocol::page::{Answer, Query};
use trimtab_protocol::{DocumentId, TabId};
use trimtab_webmcp::{Document, Tool};

use crate::page_text;

/// A document that is too busy to answer within this time is judged by what it has said so far.
const PATIENCE: Duration = Duration::from_secs(2);
/// A page that opens more dialogs than this as it loads is checked as it stands.
const MAX_DIALOGS: usize = 10;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Page {
    pub url: String,
    /// The top one first.
    pub documents: Vec<Document>,
    pub tools: Vec<Tool>,
    pub hindrances: Vec<Hindrance>,
    /// A short name for each form that does not try to be a tool.
    pub plain_forms: Vec<(DocumentId, String)>,
    /// How the page did as it loaded, if that was watched.
    pub symptoms: Symptoms,
    /// How it did in another browser, with WebMCP off.
    pub without_webmcp: Option<Symptoms>,
}

/// The signs that a page is broken.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Symptoms {
    pub errors: Vec<PageError>,
    /// It shows no text.
    pub blank: bool,
    /// A script keeps it from answering.
    pub hung: bool,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct PageError {
    pub message: String,
    pub location: String,
}

/// Waits until a page's tools have settled. A dialog stops the page's scripts, so it is dismissed.
pub async fn settle(browser: &Browser, tab: TabId) -> Result<(), browser::Error> {
    for _ in 0..MAX_DIALOGS {
        browser.tools(tab).await?;
        let Some(dialog) = browser.tab(tab).and_then(|tab| tab.dialog) else {
            break;
        };
        match browser.answer_dialog(tab, dialog.id, false, None).await {
            Ok(()) | Err(browser::Error::DialogClosed) => {}
            Err(error) => return Err(error),
        }
    }
    let _ = timeout(PATIENCE, blocked_frames(browser, tab)).await;
    Ok(())
}

/// A listing passes over frames that may not have tools, but one of them may be about to try.
async fn blocked_frames(browser: &Browser, tab: TabId) {
    let changed = Arc::new(Notify::new());
    let notify = changed.clone();
    let _subscription = browser.subscribe(move |_| notify.notify_one());
    let mut waited_for = HashSet::new();
    loop {
        let mut frames = browser.documents(tab);
        frames.retain(|frame| frame.parent.is_some());
        let is_new = |frame: &&Document| frame.disabled.is_some() && waited_for.insert(frame.id);
        match frames.iter().find(is_new) {
            Some(frame) => drop(browser.ask(frame.id, Query::Quiet).await),
            None if frames.iter().any(|frame| frame.initial_blank) => changed.notified().await,
            None => return,
        }
    }
}

impl Page {
    /// The tab as it is now, whether or not it has settled.
    pub async fn observe(browser: &Browser, tab: TabId) -> Self {
        let documents = browser.documents(tab);
        let forms = documents.iter().map(async |document| {
            match timeout(PATIENCE, browser.ask(document.id, Query::Diagnose)).await {
                Ok(Ok(Answer::Diagnosis(found))) => found
                    .plain_forms
                    .into_iter()
                    .map(|form| (document.id, form))
                    .collect(),
                _ => Vec::new(),
            }
        });
        let (forms, hindrances) =
            tokio::join!(join_all(forms.collect::<Vec<_>>()), browser.hindrances(tab));
        Self {
            url: documents
                .first()
                .map(|top| top.url.clone())
                .unwrap_or_default(),
            tools: browser.tools_now(tab),
            documents,
            hindrances,
            plain_forms: forms.concat(),
            ..Self::default()
        }
    }
}

impl Symptoms {
    pub async fn observe(browser: &Browser, tab: TabId) -> Self {
        let text = page_text::read(browser, tab).await;
        let error = |hindrance: Hindrance| match hindrance.cause {
            Cause::PageError { message, location } => Some(PageError { message, location }),
            _ => None,
        };
        let errors = browser
            .hindrances_now(tab)
            .into_iter()
            .filter_map(error)
            .collect();
        Self {
            errors,
            hung: text.is_none(),
            blank: text.is_some_and(|text| text.is_empty()),
        }
    }
}
