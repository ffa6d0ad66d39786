//! Waiting for a page's tools, for as long as more may come and no longer.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, timeout_at};
use trimtab_protocol::page::Query;
use trimtab_protocol::{DocumentId, FrameId, TabId};
use trimtab_webmcp::{Kind, Tool};

use super::page::Asker;
use super::state::State;
use super::{Browser, Error};

/// How long to wait for quiet, or for a tool that is missing.
const PATIENCE: Duration = Duration::from_secs(2);
/// How long to wait for a page that is plainly not ready: one that is still arriving, or that has
/// called `waitForToolsUntil`.
const LONG_PATIENCE: Duration = Duration::from_secs(10);

impl Browser {
    /// The tools of all a tab's frames once they have settled, sorted by name, `debugging` ones
    /// included. A quiet page costs no wait.
    pub async fn tools(&self, tab: TabId) -> Result<Vec<Tool>, Error> {
        self.set_awake(tab, true);
        let settled = tokio::select! {
            biased;
            obstacle = self.until(|state| state.obstacle(tab)) => match obstacle {
                Error::Dialog(_) => None,
                error => return Err(error),
            },
            settled = self.settled_tools(tab) => settled,
        };
        Ok(settled.unwrap_or_else(|| self.tools_now(tab)))
    }

    /// The tool of that name, the moment that it appears. `frame` picks among frames that share it.
    pub async fn find_tool(
        &self,
        tab: TabId,
        name: &str,
        frame: Option<FrameId>,
    ) -> Result<Tool, Error> {
        self.set_awake(tab, true);
        let candidates = |state: &State| {
            let mut tools = state.broker.tools_named(tab, name);
            tools.retain(|tool| frame.is_none_or(|frame| frame == tool.frame));
            tools
        };
        // A form that the parser has not finished may yet gain controls.
        let is_whole = |state: &State, tool: &Tool| {
            let document = state.broker.document(tool.document);
            tool.kind == Kind::Script || document.is_some_and(|document| document.parsed)
        };
        let found = self.until(|state| {
            let tools = candidates(state);
            let whole = !tools.is_empty() && tools.iter().all(|tool| is_whole(state, tool));
            (whole || state.obstacle(tab).is_some()).then_some(tools)
        });
        let patience = async {
            let limit = Instant::now() + LONG_PATIENCE;
            let deadline = self.quiet_deadline(tab).await;
            // Asking wakes lazy frames.
            let _ = timeout_at(deadline, self.quiet_tools(tab)).await;
            tokio::time::sleep_until(deadline).await;
            self.announced_tools(tab, limit).await;
        };
        let mut tools = tokio::select! {
            biased;
            tools = found => tools,
            () = patience => self.read(candidates),
        };
        match tools.len() {
            0 => Err(self
                .read(|state| state.obstacle(tab))
                .unwrap_or_else(|| Error::UnknownTool(name.to_owned()))),
            1 => Ok(tools.remove(0)),
            _ => Err(Error::AmbiguousTool(tools)),
        }
    }

    /// Waits, but not for ever, for a new tab's first page.
    pub(crate) async fn first_page(&self, tab: TabId) {
        let arrived = self.until(|state| {
            let has_page = !state.broker.documents(tab).is_empty();
            (has_page || state.obstacle(tab).is_some()).then_some(())
        });
        let _ = timeout_at(Instant::now() + LONG_PATIENCE, arrived).await;
    }

    /// Waits a little for the frames that a listing does not wait for, since they have no tools.
    pub(crate) async fn frames_parsed(&self, tab: TabId) {
        let parsed = self.until(|state| {
            let documents = state.broker.documents(tab);
            let ready = |d: &super::Document| d.parsed || d.initial_blank || d.parent.is_none();
            let done = !state.broker.is_loading_plain(tab) && documents.iter().all(ready);
            (done || state.obstacle(tab).is_some()).then_some(())
        });
        if timeout_at(Instant::now() + PATIENCE, parsed).await.is_err() {
            self.update(|state| state.broker.forget_loads(tab));
        }
    }

    /// `None` if patience ran out.
    async fn settled_tools(&self, tab: TabId) -> Option<Vec<Tool>> {
        let limit = Instant::now() + LONG_PATIENCE;
        let mut deadline = self.quiet_deadline(tab).await;
        loop {
            match timeout_at(deadline, self.quiet_tools(tab)).await {
                Ok(Some(tools)) => return Some(tools),
                Ok(None) => {}
                Err(_) => {
                    self.update(|state| state.broker.forget_loads(tab));
                    if !self.read(|state| is_pending(state, tab)) {
                        return None;
                    }
                }
            }
            if !self.announced_tools(tab, limit).await || Instant::now() >= limit {
                return None;
            }
            deadline = limit.min(Instant::now() + PATIENCE);
        }
    }

    /// When to stop waiting for quiet. The time that a new page takes to arrive is not counted.
    async fn quiet_deadline(&self, tab: TabId) -> Instant {
        let start = Instant::now();
        let shown = self.read(|state| state.tabs.get(&tab)?.shown);
        let limit = shown.map_or(start, |(_, at)| at) + LONG_PATIENCE;
        let parsed = self.until(|state| state.broker.top(tab).filter(|top| top.parsed));
        match timeout_at(limit, parsed).await {
            Ok(_) => Instant::now() + PATIENCE,
            Err(_) => start + PATIENCE,
        }
    }

    /// Waits until no `waitForToolsUntil` promise is unsettled. False if `limit` comes first.
    async fn announced_tools(&self, tab: TabId, limit: Instant) -> bool {
        let ready = self.until(|state| (!is_pending(state, tab)).then_some(()));
        timeout_at(limit, ready).await.is_ok()
    }

    /// The tools once every document that may have any is quiet, and no such document is on its way.
    /// `None` if one had then announced more, with `waitForToolsUntil`.
    async fn quiet_tools(&self, tab: TabId) -> Option<Vec<Tool>> {
        loop {
            let documents = self.until(|state| arrived(state, tab)).await;
            let asker = |reply| Asker::Tools(tab, reply);
            let mut answers: FuturesUnordered<_> = documents
                .iter()
                .map(|document| self.question(*document, Query::Quiet, asker))
                .collect();
            let mut last = None;
            while let Some(answer) = answers.next().await {
                last = answer;
            }
            if let Some(tools) = last
                && self.read(|state| arrived(state, tab)).as_ref() == Some(&documents)
            {
                return tools;
            }
        }
    }
}

pub(super) fn is_pending(state: &State, tab: TabId) -> bool {
    let documents = state.broker.documents(tab);
    documents
        .iter()
        .any(|d| d.tools_pending && d.disabled.is_none())
}

/// The documents to wait for, unless one is still loading. The top one always counts: even with no
/// tools of its own, it is the page that the agent is about to use.
fn arrived(state: &State, tab: TabId) -> Option<Vec<DocumentId>> {
    let mut documents = state.broker.documents(tab);
    documents.retain(|document| document.parent.is_none() || document.disabled.is_none());
    let ready = !documents.is_empty() && !state.broker.is_loading(tab);
    ready.then(|| documents.iter().map(|document| document.id).collect())
}
