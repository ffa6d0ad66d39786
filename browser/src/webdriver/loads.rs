//! Telling the server that a navigation is over.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use servo::{GenericSender, LoadStatus, WebDriverLoadStatus};
use trimtab_agent::browser::{Destination, LoadOptions};
use trimtab_protocol::TabId;

use super::Driver;
use crate::engine::Engine;

/// The server waits for one load at a time.
#[derive(Default)]
pub struct Loads {
    awaited: RefCell<Option<(TabId, GenericSender<WebDriverLoadStatus>)>>,
    /// How many waits there have been.
    count: Cell<u64>,
}

impl Loads {
    pub fn begin(&self, tab: TabId, status: GenericSender<WebDriverLoadStatus>) {
        self.count.set(self.count.get() + 1);
        self.awaited.replace(Some((tab, status)));
    }

    pub fn end(&self, tab: TabId, status: WebDriverLoadStatus) {
        if let Some((_, sender)) = self.awaited.borrow_mut().take_if(|(its, _)| *its == tab) {
            let _ = sender.send(status);
        }
    }

    pub fn forget(&self) {
        self.awaited.take();
    }
}

impl Driver {
    /// A `load` event ends the wait. This ends it when there will be none: after a 204, a step
    /// within the document, or a return from the back/forward cache.
    pub(super) fn navigate(
        self: &Rc<Self>,
        engine: &Rc<Engine>,
        tab: TabId,
        to: Destination,
        status: GenericSender<WebDriverLoadStatus>,
    ) {
        self.loads.begin(tab, status);
        let (driver, its_engine, wait) = (self.clone(), engine.clone(), self.loads.count.get());
        engine.spawn(async move {
            let browser = &its_engine.browser;
            let old = browser
                .tab(tab)
                .and_then(|tab| tab.document)
                .map(|document| document.id);
            let traverses = matches!(to, Destination::Back | Destination::Forward);
            // The session's own timeout is the one that counts.
            let options = LoadOptions {
                timeout: Duration::from_secs(3600),
                ..LoadOptions::default()
            };
            let will_load = browser.navigate(tab, to, options).await.is_ok_and(|new| {
                let is_complete = its_engine
                    .view(tab)
                    .is_some_and(|view| view.load_status() == LoadStatus::Complete);
                let is_restored = traverses && new.parsed && is_complete;
                Some(new.id) != old && !is_restored
            });
            if !will_load && driver.loads.count.get() == wait {
                driver.loads.end(tab, WebDriverLoadStatus::NavigationStop);
            }
        });
    }
}
