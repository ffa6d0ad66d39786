//! A tab's frames, tools and findings, kept current off the window's thread.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use trimtab_lab::check::{Finding, Page, Severity, check};
use trimtab_protocol::{DocumentId, TabId};
use trimtab_webmcp::{Document, Tool};

use super::Core;
use crate::background::finished;

/// The least time between two looks at a page that keeps changing.
const PAUSE: Duration = Duration::from_millis(150);

#[derive(Default)]
pub(super) struct Listing {
    pub documents: Vec<Document>,
    pub tools: Vec<Tool>,
}

impl Listing {
    /// The tools of one name, each with its place. The listing is sorted by name.
    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (usize, &'a Tool)> {
        let from = self.tools.partition_point(|tool| tool.name.as_str() < name);
        (from..)
            .zip(&self.tools[from..])
            .take_while(move |(_, tool)| tool.name == name)
    }

    /// The place of the tool that `earlier` has become. It is never one of another origin.
    pub fn successor(&self, earlier: &Tool) -> Option<usize> {
        let same_origin = self
            .named(&earlier.name)
            .filter(|(_, tool)| tool.origin == earlier.origin);
        same_origin
            .min_by_key(|(_, tool)| tool.frame != earlier.frame)
            .map(|(place, _)| place)
    }
}

#[derive(Default)]
pub(super) struct Review {
    page: Page,
    pub findings: Vec<Finding>,
    /// Each tool's findings, worst first, as places in `findings`.
    by_tool: HashMap<DocumentId, HashMap<String, Vec<usize>>>,
}

impl Review {
    fn new(page: Page) -> Self {
        let findings = check(&page);
        let mut by_tool = HashMap::<_, HashMap<_, Vec<_>>>::new();
        for (index, finding) in findings.iter().enumerate() {
            if let (Some(document), Some(tool)) = (finding.document, &finding.tool) {
                by_tool
                    .entry(document)
                    .or_default()
                    .entry(tool.clone())
                    .or_default()
                    .push(index);
            }
        }
        Self {
            page,
            findings,
            by_tool,
        }
    }

    pub fn of_tool(&self, tool: &Tool) -> impl Iterator<Item = &Finding> {
        let places = self
            .by_tool
            .get(&tool.document)
            .and_then(|tools| tools.get(&tool.name));
        places
            .into_iter()
            .flatten()
            .map(|&index| &self.findings[index])
    }

    /// How many errors and warnings there are. They come first.
    pub fn problems(&self) -> usize {
        self.findings
            .partition_point(|finding| finding.severity < Severity::Info)
    }
}

/// A value that is worked out again whenever the tab's revision has moved on.
#[derive(Default)]
pub(super) struct Live<T> {
    pub value: Arc<T>,
    revision: Option<u64>,
    work: Option<oneshot::Receiver<Arc<T>>>,
    next_look: Option<Instant>,
}

impl<T: Send + Sync + 'static> Live<T> {
    /// Whether the value has been worked out at least once.
    pub fn is_ready(&self) -> bool {
        self.next_look.is_some()
    }

    /// Returns whether the value changed.
    fn update<F>(&mut self, core: &Core, revision: u64, work: impl FnOnce(Arc<T>) -> F) -> bool
    where
        F: Future<Output = Arc<T>> + Send + 'static,
    {
        let fresh =
            finished(&mut self.work).inspect(|_| self.next_look = Some(Instant::now() + PAUSE));
        let changed = fresh.is_some_and(|fresh| {
            !Arc::ptr_eq(&std::mem::replace(&mut self.value, fresh), &self.value)
        });
        if self.work.is_none() && self.revision != Some(revision) {
            match self
                .next_look
                .and_then(|at| at.checked_duration_since(Instant::now()))
            {
                Some(wait) => core.ctx.request_repaint_after(wait),
                None => {
                    (self.revision, self.work) =
                        (Some(revision), Some(core.spawn(work(self.value.clone()))))
                }
            }
        }
        changed
    }
}

impl Live<Listing> {
    pub fn refresh(&mut self, core: &Core, tab: TabId, revision: u64) -> bool {
        let browser = core.browser.clone();
        self.update(core, revision, async move |old| {
            let (documents, tools) = (browser.documents(tab), browser.tools_now(tab));
            match old.documents == documents && old.tools == tools {
                true => old,
                false => Arc::new(Listing { documents, tools }),
            }
        })
    }
}

impl Live<Review> {
    pub fn refresh(&mut self, core: &Core, tab: TabId, revision: u64) -> bool {
        let browser = core.browser.clone();
        self.update(core, revision, async move |old| {
            let page = Page::observe(&browser, tab).await;
            if page == old.page {
                return old;
            }
            tokio::task::spawn_blocking(|| Arc::new(Review::new(page)))
                .await
                .unwrap_or(old)
        })
    }
}
