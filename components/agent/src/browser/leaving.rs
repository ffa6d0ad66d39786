//! Taking leave of a page before its tab moves on: it may have unsaved work, or have hung.

use std::convert::Infallible;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{timeout, timeout_at};
use trimtab_protocol::page::{Answer, Query};
use trimtab_protocol::{DocumentId, TabId};

use super::page::{Asker, Probe};
use super::{Browser, Destination, Error};
use crate::engine::Command;

/// A document that has not answered for this long is killed when its tab is to move on.
pub(super) const HUNG: Duration = Duration::from_secs(5);

/// How long the engine may take to put up its error page after a crash.
const CRASH_PAGE: Duration = Duration::from_secs(10);

impl Browser {
    /// Returns once the tab is free to go. If the page asks the person first, that is an
    /// [`Error::Dialog`], and the tab goes by itself should they agree.
    pub(super) async fn take_leave(
        &self,
        tab: TabId,
        to: &Destination,
        unloads: bool,
    ) -> Result<(), Error> {
        let earlier = self.update(|state| {
            let tab = state.tab_mut(tab).ok()?;
            // A page that waits at a dialog has not hung, however long it has been silent.
            tab.probe.take().filter(|_| tab.dialog.is_none())
        });
        if let Some(earlier) = earlier {
            self.kill_unless_answered(tab, &earlier).await?;
        }
        self.await_crash_page(tab).await;
        let (reply, mut answer) = oneshot::channel();
        let query = if unloads {
            Query::MayUnload
        } else {
            Query::Focused
        };
        let probe = self.update(|state| state.probe(state.broker.top(tab)?.id, query, reply));
        let Some(probe) = probe else {
            return Ok(());
        };
        self.kill_unless_answered(tab, &probe).await?;
        self.await_crash_page(tab).await;
        self.update(|state| {
            let dialog = state.tab(tab)?.objection().cloned();
            match (
                state.askers.get_mut(&probe.request),
                dialog,
                answer.try_recv(),
            ) {
                (Some(asker), Some(dialog), _) if unloads => {
                    *asker = Asker::Leave(tab, to.clone());
                    Err(Error::Dialog(dialog))
                }
                (_, _, Ok(Answer::Unavailable(_))) if unloads => Err(Error::Stayed),
                _ => Ok(()),
            }
        })
    }

    /// Dismisses each dialog of the page that is `leaving`, whose script could not otherwise get as
    /// far as unloading. One that opens them without end counts as hung.
    pub(super) async fn dismiss_dialogs(
        &self,
        tab: TabId,
        leaving: Option<DocumentId>,
    ) -> Infallible {
        loop {
            let opened = self.until(|state| {
                let is_shown = state.broker.top(tab).map(|top| top.id) == leaving;
                let tab = state.tabs.get(&tab)?;
                (is_shown && tab.objection().is_none()).then_some(tab.dialog.as_ref()?.id)
            });
            let _ = self.answer_dialog(tab, opened.await, false, None).await;
        }
    }

    /// The engine answers a crash by reporting it and loading an error page. A load that began before
    /// both would be taken for the one that crashed, or be replaced.
    async fn await_crash_page(&self, tab: TabId) {
        let Some(at) = self.read(|state| Some(state.tabs.get(&tab)?.crash.as_ref()?.at)) else {
            return;
        };
        let shown = self.until(|state| {
            let crash = state.tabs.get(&tab).and_then(|tab| tab.crash.as_ref());
            let has_page = state.broker.top(tab).is_some_and(|top| top.parsed);
            crash
                .is_none_or(|crash| crash.is_reported && has_page)
                .then_some(())
        });
        let _ = timeout_at(at + CRASH_PAGE, shown).await;
    }

    /// The next page of the same site would share a hung process, and never load.
    async fn kill_unless_answered(&self, tab: TabId, probe: &Probe) -> Result<(), Error> {
        let answered = self.until(|state| {
            let waiting = state.askers.contains_key(&probe.request);
            (!waiting || state.obstacle_to_leaving(tab).is_some()).then_some(())
        });
        if timeout_at(probe.sent + HUNG, answered).await.is_ok() {
            return Ok(());
        }
        self.command(Command::Kill(tab));
        let killed = timeout(HUNG, self.until(|state| state.obstacle_to_leaving(tab))).await;
        killed.map(drop).or(Err(Error::NoAnswer))
    }
}
