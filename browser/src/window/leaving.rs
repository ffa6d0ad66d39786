//! The person leaves a page. Servo fires `beforeunload` only when a page navigates itself or is
//! reloaded, so here the page is asked first, and unsaved work is not lost without a word.

use std::time::Duration;

use servo::JSValue;
use servo_constellation::trimtab::exits;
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

#[derive(Clone)]
pub enum Departure {
    Close,
    Load(Url),
    Back,
    Forward,
    /// With the tabs that have yet to be asked.
    Quit(Vec<TabId>),
}

impl Shell {
    /// Quits unless a page objects and the person stays.
    pub fn ask_to_quit(&mut self, mut tabs: Vec<TabId>) {
        match tabs.pop() {
            Some(tab) => self.ask_to_leave(tab, Departure::Quit(tabs)),
            None => self.quitting = true,
        }
    }

    pub fn ask_to_leave(&mut self, tab: TabId, to: Departure) {
        let answers = (self.chrome.tabs.get(tab)).is_some_and(|tab| {
            tab.url.is_some() && tab.trouble.is_none() && tab.controls.is_empty()
        });
        let unloads = |view: &servo::WebView| match to {
            Departure::Back => exits(view.id()).back,
            Departure::Forward => exits(view.id()).forward,
            _ => true,
        };
        let Some(view) = self
            .engine
            .view(tab)
            .filter(|view| answers && unloads(view))
        else {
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
                    shell.chrome.focus_page();
                    shell.ask(tab, None, Request::Leave(to));
                } else {
                    shell.leave(tab, to);
                }
            });
        });
    }

    pub fn leave(&mut self, tab: TabId, to: Departure) {
        // A move through the history ends any load, and may need none of its own.
        if let (Departure::Back | Departure::Forward, Some(tab)) =
            (&to, self.chrome.tabs.get_mut(tab))
        {
            tab.stay();
        }
        match to {
            // Servo cannot send a tab with no document elsewhere, so another takes its place.
            Departure::Load(url) if self.engine.lacks_document(tab) => {
                let index = self.chrome.tabs.index_of(tab).unwrap_or_default();
                self.perform(Action::Open(url, Placement::At(index)));
                self.chrome
                    .tabs
                    .get_mut(tab)
                    .map(|tab| tab.requested.take());
                self.engine.close(tab);
            }
            Departure::Load(url) => self.navigate(tab, Command::Load(tab, url)),
            Departure::Back => self.navigate(tab, Command::Back(tab)),
            Departure::Forward => self.navigate(tab, Command::Forward(tab)),
            Departure::Quit(others) => self.ask_to_quit(others),
            Departure::Close if matches!(self.chrome.tabs.all(), [last] if last.id == tab) => {
                self.chrome.tab_closed(tab);
                self.quitting = true;
            }
            Departure::Close => self.engine.close(tab),
        }
    }
}
