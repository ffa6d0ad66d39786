//! Opening tabs and moving them, up to the moment that the new document exists.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};
use trimtab_protocol::TabId;
use trimtab_webmcp::Document;
use url::{Position, Url};

use super::leaving::HUNG;
use super::state::State;
use super::{Browser, Error, Redirect};
use crate::engine::Command;

/// A step through history may change only a frame, or only `history.state`. It is over if nothing
/// else has happened this long after the engine reported it.
const TRAVERSAL_GRACE: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Destination {
    Url(Url),
    Back,
    Forward,
    Reload,
}

impl Destination {
    pub(super) fn command(self, tab: TabId) -> Command {
        match self {
            Self::Url(url) => Command::Load(tab, url),
            Self::Back => Command::Back(tab),
            Self::Forward => Command::Forward(tab),
            Self::Reload => Command::Reload(tab),
        }
    }
}

#[derive(Clone, Debug)]
pub struct LoadOptions {
    /// How long the document may take to arrive, including any time that a redirect is held.
    pub timeout: Duration,
    /// Until its receiver is dropped, each HTTP redirect of the top frame is sent here and held.
    pub redirects: Option<mpsc::UnboundedSender<Redirect>>,
}

impl Default for LoadOptions {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(30),
            redirects: None,
        }
    }
}

/// A tab as it was before a load.
#[derive(Default)]
struct Before {
    document: Option<Document>,
    abandoned_loads: u64,
    history_changes: u64,
    /// Whether a new URL in the same document completes the load.
    may_keep_document: bool,
}

impl Browser {
    /// Opens a background tab and returns its first document as soon as that exists, which is
    /// before it is parsed. An HTTP error status is a page like any other. If there is no page, the
    /// tab is closed again.
    pub async fn open(&self, url: Url, options: LoadOptions) -> Result<Document, Error> {
        let opening = options.redirects.as_ref().map(|_| self.hold_redirects());
        let (reply, opened) = oneshot::channel();
        self.command(Command::OpenTab { url, reply });
        let tab = opened.await.or(Err(Error::TabClosed))?;
        let mut unloaded = CloseOnDrop(self, Some(tab));
        self.vet_redirects(tab, options.redirects);
        drop(opening);
        self.set_awake(tab, true);
        let document = self.load(tab, &Before::default(), options.timeout).await?;
        unloaded.1 = None;
        Ok(document)
    }

    /// Moves a tab and returns its document, as [`Browser::open`] does. The page may object
    /// first, with `beforeunload`; its other dialogs are dismissed. If it has stopped answering, it
    /// is killed.
    pub async fn navigate(
        &self,
        tab: TabId,
        to: Destination,
        options: LoadOptions,
    ) -> Result<Document, Error> {
        self.set_awake(tab, true);
        if matches!(to, Destination::Back | Destination::Forward) {
            self.catch_up().await;
        }
        let before = self.read(|state| prepare(state, tab, &to))?;
        let leaving = before.document.map(|document| document.id);
        tokio::select! {
            biased;
            moved = self.go(tab, to, before.may_keep_document, options) => moved,
            never = self.dismiss_dialogs(tab, leaving) => match never {},
        }
    }

    /// `within` says that the tab may keep its document.
    async fn go(
        &self,
        tab: TabId,
        to: Destination,
        within: bool,
        options: LoadOptions,
    ) -> Result<Document, Error> {
        self.vet_redirects(tab, options.redirects);
        // A reload is the document's own doing, and it asks by itself.
        let unloads = match to {
            Destination::Url(_) => !within,
            Destination::Reload => false,
            Destination::Back | Destination::Forward => true,
        };
        self.take_leave(tab, &to, unloads).await?;
        let before = self.update(|state| {
            state.tab_mut(tab)?.crash = None;
            prepare(state, tab, &to)
        })?;
        let traverses = matches!(to, Destination::Back | Destination::Forward);
        let already_there = match (&to, &before.document) {
            (Destination::Url(url), Some(document)) if before.may_keep_document => {
                (url.as_str() == document.url).then(|| document.clone())
            }
            _ => None,
        };
        self.command(to.command(tab));
        if let Some(document) = already_there {
            return Ok(document);
        }
        tokio::select! {
            biased;
            loaded = self.load(tab, &before, options.timeout) => loaded,
            document = self.traversed(tab, &before), if traverses => Ok(document),
        }
    }

    /// Closes a tab, and waits until it is gone.
    pub async fn close(&self, tab: TabId) {
        self.command(Command::CloseTab(tab));
        let _ = timeout(HUNG, self.until(|state| state.tab(tab).err())).await;
    }

    async fn load(&self, tab: TabId, before: &Before, limit: Duration) -> Result<Document, Error> {
        let loaded = self.until(|state| loaded(state, tab, before));
        timeout(limit, loaded)
            .await
            .or(Err(Error::LoadTimeout(limit)))?
    }

    async fn traversed(&self, tab: TabId, before: &Before) -> Document {
        self.until(|state| {
            let changes = state.tabs.get(&tab)?.history_changes;
            (changes > before.history_changes).then_some(())
        })
        .await;
        sleep(TRAVERSAL_GRACE).await;
        self.until(|state| state.broker.top(tab)).await
    }
}

fn prepare(state: &State, tab: TabId, to: &Destination) -> Result<Before, Error> {
    let document = state.broker.top(tab);
    let tab = state.tab(tab)?;
    if let Some(dialog) = tab.objection() {
        return Err(Error::Dialog(dialog.clone()));
    }
    let may_keep_document = match to {
        Destination::Back if !tab.can_go_back => return Err(Error::NoHistory),
        Destination::Forward if !tab.can_go_forward => return Err(Error::NoHistory),
        Destination::Back | Destination::Forward => true,
        Destination::Reload => false,
        Destination::Url(url) => document.as_ref().is_some_and(|d| is_fragment_of(url, d)),
    };
    Ok(Before {
        document,
        abandoned_loads: tab.abandoned_loads,
        history_changes: tab.history_changes,
        may_keep_document,
    })
}

fn is_fragment_of(url: &Url, document: &Document) -> bool {
    url.fragment().is_some() && document.url.split('#').next() == Some(&url[..Position::AfterQuery])
}

fn loaded(state: &State, tab: TabId, before: &Before) -> Option<Result<Document, Error>> {
    let is_new = |top: &Document| match &before.document {
        Some(old) if old.id == top.id => before.may_keep_document && old.url != top.url,
        _ => !top.initial_blank,
    };
    let top = state.broker.top(tab).filter(is_new);
    match (state.obstacle_to_leaving(tab), top) {
        // A dialog of the new page does not undo its load.
        (None | Some(Error::Dialog(_)), Some(top)) => Some(match top.load_error {
            Some(reason) => Err(Error::Load {
                url: top.url,
                reason,
            }),
            None => Ok(top),
        }),
        (Some(obstacle), _) => Some(Err(obstacle)),
        (None, None) => {
            let abandoned = state.tabs.get(&tab)?.abandoned_loads > before.abandoned_loads;
            abandoned.then_some(Err(Error::Abandoned))
        }
    }
}

/// Closes a tab whose first load failed or was given up, since nobody has learnt its id.
struct CloseOnDrop<'a>(&'a Browser, Option<TabId>);

impl Drop for CloseOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(tab) = self.1 {
            self.0.command(Command::CloseTab(tab));
        }
    }
}
