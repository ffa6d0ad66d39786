//! The inspector, for site authors: a page's tools, what has happened to them, and what is wrong.

mod arguments;
mod bench;
mod facts;
mod findings;
mod highlight;
mod log;
mod parts;
mod recorder;
#[cfg(test)]
mod tests;
mod timeline;
mod tools;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use egui::{Frame, Painter, Panel, Rect, Ui};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use trimtab_agent::browser::{Browser, Subscription};
use trimtab_agent::session::{Options, Session};
use trimtab_protocol::TabId;

pub use self::arguments::ArgumentsForm;
use self::facts::{Listing, Live, Review};
use self::log::Log;
use crate::theme::space;
use crate::widgets::{self, Icon};

pub struct Inspector {
    core: Core,
    view: View,
    tabs: HashMap<TabId, Inspected>,
    /// The inspector was drawn after the latest event, so the next one calls for another frame.
    watching: Arc<AtomicBool>,
    _subscription: Subscription,
}

/// What every part of the inspector works through.
struct Core {
    browser: Browser,
    options: Options,
    runtime: Handle,
    ctx: egui::Context,
    log: Arc<Mutex<Log>>,
}

impl Core {
    fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> oneshot::Receiver<T> {
        crate::background::spawn(&self.runtime, &self.ctx, work)
    }

    fn session(&self, tab: TabId) -> Session {
        let session = Session::new(self.browser.clone(), self.options.clone());
        session.use_tab(tab);
        session
    }
}

#[derive(Clone, Copy, PartialEq)]
enum View {
    Tools,
    Timeline,
    Findings,
}

/// The inspector's state for one tab.
#[derive(Default)]
struct Inspected {
    filter: String,
    listing: Live<Listing>,
    review: Live<Review>,
    tools: tools::Tools,
    timeline: timeline::Timeline,
    findings: findings::Findings,
}

/// One view's request to go to a tool, and perhaps to run it.
struct Jump {
    /// Its place in the listing.
    tool: usize,
    run_with: Option<Value>,
}

impl Inspector {
    /// Starts keeping every tab's timeline. `options` are those of a person's session.
    pub fn new(browser: Browser, options: Options, runtime: Handle, ctx: egui::Context) -> Self {
        let log = Arc::<Mutex<Log>>::default();
        let watching = Arc::<AtomicBool>::default();
        let subscription = browser.subscribe({
            let (browser, log, watching, ctx) =
                (browser.clone(), log.clone(), watching.clone(), ctx.clone());
            move |event| {
                let url_of = |tab| {
                    Some(
                        browser
                            .tab(tab)?
                            .document
                            .map(|top| top.url)
                            .unwrap_or_default(),
                    )
                };
                log.lock().record(event, url_of);
                if watching.swap(false, Ordering::SeqCst) {
                    ctx.request_repaint();
                }
            }
        });
        let options = Options {
            name: Some("inspector".into()),
            ..options
        };
        Self {
            core: Core {
                browser,
                options,
                runtime,
                ctx,
                log,
            },
            view: View::Tools,
            tabs: HashMap::new(),
            watching,
            _subscription: subscription,
        }
    }

    /// Fills `ui`. Returns whether the person asked to close the inspector.
    pub fn show(&mut self, ui: &mut Ui, tab: TabId) -> bool {
        // A panel shrinks to its contents, and a view may have none yet.
        ui.take_available_space();
        self.watching.store(true, Ordering::SeqCst);
        let core = &self.core;
        self.tabs.retain(|tab, _| core.browser.tab(*tab).is_some());
        let Some(revision) = core.browser.tab(tab).map(|tab| tab.revision) else {
            return false;
        };
        let state = self.tabs.entry(tab).or_default();
        let changed =
            state.listing.refresh(core, tab, revision) | state.review.refresh(core, tab, revision);

        let bar = Panel::top("inspector bar").frame(Frame::new().inner_margin(space::S));
        let (filtered, closed) = bar.show(ui, |ui| state.bar(ui, &mut self.view)).inner;
        if changed || filtered {
            state.apply_filter();
        }
        let (listing, review) = (&state.listing.value, &state.review.value);
        let body = |ui: &mut Ui| match self.view {
            View::Tools if state.listing.is_ready() => {
                state.tools.show(ui, core, listing, review);
                None
            }
            View::Timeline => state.timeline.show(ui, core, tab, listing),
            View::Findings if state.review.is_ready() => state.findings.show(ui, listing, review),
            View::Tools | View::Findings => None,
        };
        if let Some(jump) = ui.push_id(tab, body).inner {
            self.view = View::Tools;
            state.filter.clear();
            state.apply_filter();
            state.tools.jump(core, &state.listing.value, jump);
        }
        closed
    }

    /// Outlines the form that was just chosen. `page` is where the tab is drawn, and `zoom` is the
    /// points to one of its CSS pixels.
    pub fn paint_highlight(&mut self, painter: &Painter, tab: TabId, page: Rect, zoom: f32) {
        if let Some(state) = self.tabs.get_mut(&tab) {
            state.tools.highlight.paint(painter, page, zoom);
        }
    }
}

impl Inspected {
    /// Returns whether the filter changed, and whether Close was pressed.
    fn bar(&mut self, ui: &mut Ui, view: &mut View) -> (bool, bool) {
        let counted = |label, count| match count {
            0 => String::from(label),
            _ => format!("{label} ({count})"),
        };
        let tools = counted("Tools", self.listing.value.tools.len());
        let findings = counted("Findings", self.review.value.problems());
        widgets::row(ui, |ui| {
            let views = [
                (View::Tools, tools.as_str()),
                (View::Timeline, "Timeline"),
                (View::Findings, &findings),
            ];
            widgets::segmented(ui, view, &views);
            widgets::row_from_right(ui, |ui| {
                let closed = widgets::icon_button(ui, Icon::X, "Close the inspector").clicked();
                let field = widgets::text_field(&mut self.filter, "Filter")
                    .desired_width(ui.available_width().min(180.0));
                let filtered = ui
                    .add(field)
                    .accessible_name("Filter the inspector")
                    .changed();
                if *view == View::Timeline {
                    self.timeline.buttons(ui);
                }
                (filtered, closed)
            })
        })
    }

    fn apply_filter(&mut self) {
        let filter = parts::Filter::new(&self.filter);
        self.tools.list(&self.listing.value, &filter);
        self.findings.list(&self.review.value, &filter);
        self.timeline.set_filter(filter);
    }
}
