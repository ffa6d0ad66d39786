//! Holding a request until someone has judged it.

use futures::future::BoxFuture;
use tokio::sync::{mpsc, oneshot};
use trimtab_protocol::TabId;
use url::Url;

use super::Browser;
use super::state::State;

/// A redirect whose request has not left yet. Dropping `follow` cancels the load.
#[derive(Debug)]
pub struct Redirect {
    pub url: Url,
    pub follow: oneshot::Sender<()>,
}

impl Browser {
    /// For the engine, before each request. `None` means go ahead.
    pub fn vet_request(
        &self,
        tab: TabId,
        url: &Url,
        main_frame: bool,
        redirect: bool,
    ) -> Option<BoxFuture<'static, bool>> {
        let watched = |state: &State| state.vetted_openings > 0 || vetter(state, tab).is_some();
        if !(main_frame && redirect && self.read(watched)) {
            return None;
        }
        let (browser, url) = (self.clone(), url.clone());
        Some(Box::pin(async move { browser.may_follow(tab, url).await }))
    }

    async fn may_follow(&self, tab: TabId, url: Url) -> bool {
        let vetter = self.until(|state| (state.vetted_openings == 0).then(|| vetter(state, tab)));
        let Some(vetter) = vetter.await else {
            return true;
        };
        let (follow, followed) = oneshot::channel();
        vetter.send(Redirect { url, follow }).is_ok() && followed.await.is_ok()
    }

    pub(super) fn vet_redirects(&self, tab: TabId, to: Option<mpsc::UnboundedSender<Redirect>>) {
        if let Ok(tab) = self.0.state.lock().tab_mut(tab) {
            tab.redirects = to;
        }
    }

    /// A new tab can be redirected before its opener learns its id, so every tab's redirects wait
    /// until then.
    pub(super) fn hold_redirects(&self) -> impl Drop {
        struct Hold<'a>(&'a Browser);
        impl Drop for Hold<'_> {
            fn drop(&mut self) {
                self.0.update(|state| state.vetted_openings -= 1);
            }
        }
        self.0.state.lock().vetted_openings += 1;
        Hold(self)
    }
}

fn vetter(state: &State, tab: TabId) -> Option<mpsc::UnboundedSender<Redirect>> {
    let tab = state.tabs.get(&tab)?;
    let sender = tab.redirects.as_ref()?;
    (tab.load_is_unattended || !sender.is_closed()).then(|| sender.clone())
}
