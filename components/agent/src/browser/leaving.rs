//! Taking leave of a page before its tab moves on: it may have unsaved work, or have hung.

use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{timeout, timeout_at};
use trimtab_protocol::TabId;
use trimtab_protocol::page::{Answer, Query};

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
        if let Some(earlier) = self.update(|state| state.tab_mut(tab).ok()?.probe.take()) {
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
            let dialog = state.tab(tab)?.dialog.clone();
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
            (!waiting || state.obstacle(tab).is_some()).then_some(())
        });
        if timeout_at(probe.sent + HUNG, answered).await.is_ok() {
            return Ok(());
        }
        self.command(Command::Kill(tab));
        let killed = timeout(HUNG, self.until(|state| state.obstacle(tab))).await;
        killed.map(drop).or(Err(Error::NoAnswer))
    }
}
