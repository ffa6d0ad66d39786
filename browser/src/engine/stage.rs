//! Which tab is drawn. All tabs share one surface, so one at a time is on stage: only it has pixels
//! and can be pointed at. An agent's screenshot or click borrows the stage from the person's tab.

use std::cell::Cell;
use std::time::Duration;

use image::RgbaImage;
use servo::WebView;
use tokio::sync::{Mutex, MutexGuard, oneshot};
use trimtab_protocol::TabId;

use super::{Engine, News};

pub struct Stage {
    watched: bool,
    /// The person's tab or, with no person, the one last used.
    resident: Cell<Option<TabId>>,
    borrower: Cell<Option<TabId>>,
    turns: Mutex<()>,
    frame_ready: Cell<bool>,
}

impl Stage {
    pub fn new(watched: bool) -> Self {
        paint::trimtab::set_drawing(watched);
        Self {
            watched,
            resident: Cell::default(),
            borrower: Cell::default(),
            turns: Mutex::default(),
            frame_ready: Cell::default(),
        }
    }

    fn occupant(&self) -> Option<TabId> {
        self.borrower.get().or(self.resident.get())
    }
}

/// Keeps a tab on stage until it is dropped.
pub struct Loan<'a> {
    engine: &'a Engine,
    /// The tab has not been drawn yet: another was there, or nobody was watching.
    pub moved: bool,
    _turn: MutexGuard<'a, ()>,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let stage = &self.engine.stage;
        let borrower = stage.borrower.take();
        if !stage.watched {
            stage.resident.set(borrower);
            paint::trimtab::set_drawing(false);
        }
        if borrower != stage.resident.get() {
            self.engine.arrange();
        }
    }
}

impl Engine {
    /// Puts the person's tab on stage.
    pub fn show(&self, tab: Option<TabId>) {
        if self.stage.resident.replace(tab) != tab {
            self.arrange();
        }
    }

    /// Whether the surface holds, or is about to hold, a tab other than the person's.
    pub fn stage_is_lent(&self) -> bool {
        self.stage.occupant() != self.stage.resident.get()
    }

    pub(super) fn stage_new_tab(&self, tab: TabId) {
        if !self.stage.watched {
            self.stage.resident.set(Some(tab));
        }
        self.arrange();
    }

    /// Servo slows a hidden tab's timers and stops its animation frames, so a tab that an agent uses
    /// stays shown. Of the tabs that are shown, Servo draws the last to be told so.
    pub(super) fn arrange(&self) {
        let occupant = self.stage.occupant();
        for (id, tab) in self
            .tabs
            .borrow()
            .iter()
            .filter(|tab| Some(*tab.0) != occupant)
        {
            match tab.awake || !self.stage.watched || Some(*id) == self.stage.resident.get() {
                true => tab.view.show(),
                false => tab.view.hide(),
            }
        }
        occupant
            .and_then(|tab| self.view(tab))
            .iter()
            .for_each(WebView::show);
    }

    pub(super) async fn borrow_stage(&self, tab: TabId) -> Loan<'_> {
        let _turn = self.stage.turns.lock().await;
        let moved = self.stage.occupant() != Some(tab) || !self.stage.watched;
        paint::trimtab::set_drawing(true);
        self.stage.borrower.set(Some(tab));
        if moved {
            self.arrange();
        }
        Loan {
            engine: self,
            moved,
            _turn,
        }
    }

    /// The pixels of the tab on stage, once it has loaded and been drawn. Many pages never finish
    /// loading, so after `patience` it is whatever there is.
    pub(super) async fn capture(&self, view: &WebView, patience: Duration) -> Option<RgbaImage> {
        let (sender, image) = oneshot::channel();
        view.take_screenshot(None, |image| drop(sender.send(image)));
        if let Ok(image) = tokio::time::timeout(patience, image).await {
            return image.ok()?.ok();
        }
        view.paint();
        self.context
            .read_to_image(self.context.size2d().to_i32().into())
    }

    pub(super) fn frame_ready(&self) {
        if !self.stage.frame_ready.replace(true) && self.stage.watched {
            self.tell(News::Frame);
        }
    }

    /// Paints the new frame, if there is one and anyone needs it: painting is also what drives
    /// animation frames and screenshots. Returns whether it did.
    pub fn paint(&self) -> bool {
        let animating = || self.tabs.borrow().values().any(|tab| tab.view.animating());
        let needed = self.stage.watched || self.stage.borrower.get().is_some() || animating();
        if !(needed && self.stage.frame_ready.take()) {
            return false;
        }
        // Any tab's view paints the surface that they all share.
        self.views().first().map(WebView::paint).is_some()
    }
}
