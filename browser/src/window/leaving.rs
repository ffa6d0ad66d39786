//! Closing a tab or typing another address. Servo fires `beforeunload` only when a page navigates
//! itself, so here the page is asked first, and unsaved work is not lost without a word.

use std::time::Duration;

use servo::JSValue;
use tokio::sync::oneshot;
use trimtab_agent::engine::Command;
use trimtab_protocol::TabId;
use trimtab_ui::{Action, Placement};
use url::Url;

use super::controls::Request;
use super::shell::Shell;

/// A page that takes longer to object is left anyway.
const PATIENCE: Duration = Duration::from_millis(500);

/// Only a page that the person has used may object.
const OBJECTS: &str = "navigator.userActivation.hasBeenActive && (() => {
  const event = document.createEvent('BeforeUnloadEvent');
  event.initEvent('beforeunload', false, true);
  return !dispatchEvent(event) || !!event.returnValue;
})()";

impl Shell {
    /// With nowhere to go `to`, the tab closes.
    pub fn ask_to_leave(&mut self, tab: TabId, to: Option<Url>) {
        let answers = (self.chrome.tabs.get(tab)).is_some_and(|tab| {
            tab.url.is_some() && tab.trouble.is_none() && tab.controls.is_empty()
        });
        let Some(view) = self.engine.view(tab).filter(|_| answers) else {
            return self.leave(tab, to);
        };
        let (sender, answer) = oneshot::channel();
        view.evaluate_javascript(OBJECTS, |objects| drop(sender.send(objects)));
        let remote = self.remote.clone();
        self.engine.spawn(async move {
            let answer = tokio::time::timeout(PATIENCE, answer).await;
            let objects = matches!(answer, Ok(Ok(Ok(JSValue::Boolean(true)))));
            remote.run(move |shell| {
                if objects {
                    shell.chrome.tabs.activate(tab);
                    shell.ask(tab, None, Request::Leave(to));
                } else {
                    shell.leave(tab, to);
                }
            });
        });
    }

    pub fn leave(&mut self, tab: TabId, to: Option<Url>) {
        match to {
            // Servo cannot send a tab with no document elsewhere, so another takes its place.
            Some(url) if self.engine.lacks_document(tab) => {
                let index = self.chrome.tabs.index_of(tab).unwrap_or_default();
                self.perform(Action::Open(url, Placement::At(index)));
                self.chrome
                    .tabs
                    .get_mut(tab)
                    .map(|tab| tab.requested.take());
                self.engine.close(tab);
            }
            Some(url) => self.navigate(tab, Command::Load(tab, url)),
            None if matches!(self.chrome.tabs.all(), [last] if last.id == tab) => {
                self.chrome.tab_closed(tab);
                self.quitting = true;
            }
            None => self.engine.close(tab),
        }
    }
}
