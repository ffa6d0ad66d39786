//! The `tabs` tool.

use trimtab_protocol::TabId;
use trimtab_webmcp::Status;

use super::clearance::Request;
use super::definitions::{TabAction, Tabs, Word};
use super::navigation::Place;
use super::reply::Passage;
use super::{Error, Result, Session, refused, source_of};
use crate::browser::Tab;
use crate::gate::Action;
use crate::text::shorten;

impl Session {
    pub(super) async fn tabs(&self, asked: Tabs, request: Request<'_>) -> Result<Vec<Passage>> {
        let (named, action) = (Word::given(&asked.tab), asked.action);
        if !matches!(action, Some(TabAction::New)) {
            self.browser().catch_up().await;
        }
        match action.unwrap_or(TabAction::List) {
            TabAction::List => {
                self.log_ungated(request, Status::Completed);
                Ok(self.tabs_in_words())
            }
            TabAction::Switch => {
                let tab = self.named_tab(named)?;
                let top = tab
                    .document
                    .ok_or_else(|| refused("That tab shows no page."))?;
                let source = source_of(&top);
                let (_, mut entry) = self.clear(&Action::Read(&source), request).await?;
                self.use_tab(tab.id);
                entry.finish(Status::Completed);
                Ok(self.arrival().await)
            }
            TabAction::New => {
                let url = asked.url.ok_or_else(|| refused("A new tab needs a url."))?;
                self.navigate(&url, Place::NewTab, request).await
            }
            TabAction::Close => {
                let tab = match named {
                    Some(_) => self.named_tab(named)?.id,
                    None => self.tab().ok_or(Error::NoPage)?,
                };
                if !self.is_own(tab) {
                    self.log_ungated(request, Status::Rejected);
                    return Err(refused(
                        "That tab is not yours. Only the user can close it.",
                    ));
                }
                self.log_ungated(request, Status::Completed);
                self.browser().close(tab).await;
                self.state().opened.remove(&tab);
                self.state().trails.remove(&tab);
                Ok(self.tabs_in_words())
            }
        }
    }

    /// Whether the session opened the tab, or the tab that opened it.
    fn is_own(&self, tab: TabId) -> bool {
        let opener = self.browser().tab(tab).and_then(|tab| tab.opener);
        let opened = &self.state().opened;
        opened.contains(&tab) || opener.is_some_and(|opener| opened.contains(&opener))
    }

    fn named_tab(&self, named: Option<&str>) -> Result<Tab> {
        let id = named.and_then(|number| number.parse().ok()).map(TabId);
        let tab = id.and_then(|id| self.browser().tab(id));
        tab.ok_or_else(|| refused("No tab has that number. List the tabs first."))
    }

    fn tabs_in_words(&self) -> Vec<Passage> {
        let current = self.tab();
        let mut passages = Vec::new();
        for tab in self.browser().tabs() {
            let mark = if Some(tab.id) == current {
                " (current)"
            } else {
                ""
            };
            let head = format!("Tab {}{mark}:", tab.id.0);
            let Some(top) = tab.document.filter(|top| top.url != "about:blank") else {
                passages.push(Passage::Ours(format!("{head} empty")));
                continue;
            };
            let source = source_of(&top);
            if self.reveal(&source) {
                let title = self.browser().title_of(&top);
                let words = format!("{} {}", shorten(&top.url, 300), shorten(&title, 200));
                passages.extend([Passage::Ours(head), Passage::Theirs(source, words)]);
            } else {
                passages.push(Passage::Ours(format!("{head} {source}")));
            }
        }
        if passages.is_empty() {
            passages.push(Passage::Ours("No tab is open.".into()));
        }
        passages
    }
}
