//! Going to a page, and saying where the tab is.

use std::pin::pin;

use tokio::sync::mpsc;
use trimtab_protocol::TabId;
use trimtab_webmcp::{Document, Status};
use url::Url;

use super::clearance::Request;
use super::reply::Passage;
use super::{Error, Result, Session, source_of};
use crate::address;
use crate::browser::{self, Destination, LoadOptions};
use crate::engine::{Dialog, DialogKind};
use crate::gate::{Action, Allow, Caller, Navigation, Provenance, Source};
use crate::text::{self, shorten};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// Or a new one, if there is none.
    CurrentTab,
    NewTab,
}

/// The part of a tab's history that the session has seen, to know where back and forward lead.
#[derive(Default)]
pub(super) struct Trail {
    behind: Vec<Url>,
    here: Option<Url>,
    ahead: Vec<Url>,
}

impl Trail {
    const KEPT: usize = 50;

    fn arrive(&mut self, url: Url, by: &Destination) {
        let left = self.here.replace(url.clone());
        match by {
            Destination::Back => {
                self.behind.pop();
                self.ahead.extend(left);
            }
            Destination::Forward => {
                self.ahead.pop();
                self.behind.extend(left);
            }
            _ if left.as_ref() == Some(&url) => {}
            _ => {
                self.ahead.clear();
                self.behind.extend(left);
                self.behind
                    .drain(..self.behind.len().saturating_sub(Self::KEPT));
            }
        }
    }

    fn target(&self, to: &Destination) -> Option<&Url> {
        let step = match to {
            Destination::Back => self.behind.last(),
            Destination::Forward => self.ahead.last(),
            _ => None,
        };
        step.or(self.here.as_ref())
    }
}

impl Session {
    /// Opens a page that the user named, and starts the agent there. A page with an HTTP error
    /// status and no tools counts as not opened.
    pub async fn open(&self, url: &Url) -> Result<TabId> {
        let top = self
            .load(Destination::Url(url.clone()), Place::CurrentTab, None)
            .await?;
        {
            let mut state = self.state();
            state.conversation.open(source_of(&top), Some(url.clone()));
            if self.caller() == Caller::Eval {
                let source = Source::of_url(url);
                state.policy.allow.push(Allow { source, tool: None });
            }
        }
        match top.status {
            Some(status @ 400..) if self.settle().await.is_empty() => Err(Error::Http {
                url: top.url,
                status,
            }),
            _ => Ok(top.tab),
        }
    }

    /// Where the current tab is, as far as a model may be told.
    pub fn situation(&self) -> String {
        let words = |passage| match passage {
            Passage::Ours(words) => text::neutralise(&words).into_owned(),
            Passage::Theirs(source, words) => text::mark(&source, &words),
        };
        let passages = self.place_in_words().into_iter();
        let passages = passages.chain(self.hidden_in_words(&self.tools_now()));
        let passages = passages.chain(self.dialog_in_words());
        passages.map(words).collect::<Vec<_>>().join("\n")
    }

    pub(super) async fn navigate(
        &self,
        typed: &str,
        place: Place,
        request: Request<'_>,
    ) -> Result<Vec<Passage>> {
        self.note_place(&Destination::Reload);
        let to = match typed.trim().to_ascii_lowercase().as_str() {
            "back" => Destination::Back,
            "forward" => Destination::Forward,
            "reload" => Destination::Reload,
            _ => Destination::Url(self.resolve_url(typed)?),
        };
        let navigation = match &to {
            Destination::Url(url) => Navigation {
                url: url.clone(),
                provenance: self.provenance(url).await,
            },
            _ => {
                let tab = self.tab().filter(|_| place == Place::CurrentTab);
                let tab = tab.ok_or(browser::Error::NoHistory)?;
                let state = self.state();
                let url = state.trails.get(&tab).and_then(|trail| trail.target(&to));
                Navigation {
                    url: url.ok_or(Error::NoPage)?.clone(),
                    provenance: Provenance::Link,
                }
            }
        };
        let vetted = navigation.provenance == Provenance::MadeUp && self.is_held_to_origins();
        let vetted = vetted.then(|| (Source::of_url(&navigation.url), request));
        let url = navigation.url.clone();
        let (_, entry) = self.clear(&Action::Navigate(navigation), request).await?;
        let loaded = async {
            self.clear_address(&url, request).await?;
            self.load(to, place, vetted).await
        };
        match entry.settle(loaded.await) {
            Ok(_) => {}
            // `beforeunload`: the reply goes on to show the dialog.
            Err(Error::Browser(browser::Error::Dialog(_))) => {
                return Ok(vec![Passage::Ours("The tab has not moved yet.".into())]);
            }
            // The address may be a redirect's, with secrets in it.
            Err(Error::Browser(browser::Error::Load { url, reason })) => {
                let source = Url::parse(&url).map(|url| Source::of_url(&url).to_string());
                let url = source.unwrap_or_default();
                return Err(browser::Error::Load { url, reason }.into());
            }
            Err(error) => return Err(error),
        }
        Ok(self.arrival().await)
    }

    /// What a caller is told on coming to a page. The reply goes on to list its tools.
    pub(super) async fn arrival(&self) -> Vec<Passage> {
        let tools = self.settle().await;
        self.forget_told();
        let mut passages = self.place_in_words();
        if self.top().is_ok_and(|top| self.may_read(&source_of(&top))) {
            if tools.is_empty() {
                passages.extend(self.no_tools_in_words().await);
            }
            passages.extend(self.hidden_in_words(&tools));
        }
        passages
    }

    fn is_held_to_origins(&self) -> bool {
        !matches!(self.caller(), Caller::Person | Caller::ThrowawayClient)
    }

    /// To an agent, `/cart` is a page of the current site, not a file.
    fn resolve_url(&self, typed: &str) -> Result<Url> {
        let relative = ["/", "./", "../", "?", "#"]
            .iter()
            .any(|p| typed.trim().starts_with(p));
        let base = self
            .top()
            .ok()
            .filter(|top| relative && self.may_read(&source_of(top)));
        match base.and_then(|top| Url::parse(&top.url).ok()?.join(typed.trim()).ok()) {
            Some(url) => Ok(url),
            None => address::parse(typed).map_err(|error| Error::Refused(error.to_string())),
        }
    }

    async fn provenance(&self, url: &Url) -> Provenance {
        if !self.is_held_to_origins() {
            return Provenance::MadeUp;
        }
        if self.state().conversation.is_user_url(url) {
            return Provenance::User;
        }
        // A tool's result may name a link that was never read.
        if !self.state().links.contains(url) {
            self.learn_links().await;
        }
        match self.state().links.contains(url) {
            true => Provenance::Link,
            false => Provenance::MadeUp,
        }
    }

    /// Loads a page. With `vetted`, each redirect that leaves that
    /// origin goes through the gate.
    async fn load(
        &self,
        to: Destination,
        place: Place,
        vetted: Option<(Source, Request<'_>)>,
    ) -> Result<Document> {
        let (sender, mut redirects) = mpsc::unbounded_channel();
        let options = LoadOptions {
            timeout: self.core.options.timeout,
            redirects: vetted.is_some().then_some(sender),
        };
        let mut loading = pin!(async {
            match (
                self.tab().filter(|_| place == Place::CurrentTab),
                to.clone(),
            ) {
                (Some(tab), to) => self.browser().navigate(tab, to, options).await,
                (None, Destination::Url(url)) => {
                    let top = self.browser().open(url, options).await?;
                    let mut state = self.state();
                    state.opened.insert(top.tab);
                    state.tab = Some(top.tab);
                    Ok(top)
                }
                (None, _) => Err(browser::Error::TabClosed),
            }
        });
        let mut vetted = vetted;
        let loaded = loop {
            tokio::select! {
                biased;
                loaded = &mut loading => break loaded,
                Some(redirect) = redirects.recv() => {
                    let Some((from, request)) = &mut vetted else { continue };
                    let next = Source::of_url(&redirect.url);
                    if next != *from {
                        let action = Action::Navigate(Navigation {
                            url: redirect.url.clone(),
                            provenance: Provenance::Redirect,
                        });
                        self.clear(&action, *request).await?.1.finish(Status::Completed);
                        self.clear_address(&redirect.url, *request).await?;
                        *from = next;
                    }
                    let _ = redirect.follow.send(());
                }
            }
        };
        self.note_place(&to);
        Ok(loaded?)
    }

    pub(super) fn note_place(&self, by: &Destination) {
        let Ok(top) = self.top() else { return };
        if let Ok(url) = Url::parse(&top.url) {
            self.state()
                .trails
                .entry(top.tab)
                .or_default()
                .arrive(url, by);
        }
    }

    pub(super) fn place_in_words(&self) -> Vec<Passage> {
        let top = match self.top() {
            Ok(top) if top.url == "about:blank" => return ours("The tab is empty."),
            Ok(top) if top.load_error.is_some() => return ours("The tab's page failed to load."),
            Ok(top) => top,
            Err(error) => return ours(error.to_string()),
        };
        let source = source_of(&top);
        if !self.reveal(&source) {
            return ours(format!("The tab is on {source}. {}", not_granted(&source)));
        }
        let title = self.browser().title_of(&top);
        let mut place = format!("URL: {}", shorten(&top.url, 2_000));
        if !title.is_empty() {
            place += &format!("\nTitle: {}", shorten(&title, 200));
        }
        if let Some(status @ 400..) = top.status {
            place += &format!("\nHTTP status: {status}");
        }
        vec![Passage::Theirs(source, place)]
    }

    pub(super) fn dialog(&self, tab: TabId) -> Option<Dialog> {
        self.browser().tab(tab)?.dialog
    }

    /// Any frame can open a dialog, so its words are those of them all.
    pub(super) fn reveal_dialog(&self, tab: TabId) -> bool {
        let sources: Vec<_> = self
            .browser()
            .documents(tab)
            .iter()
            .map(source_of)
            .collect();
        sources.iter().all(|s| self.may_read(s)) && sources.iter().all(|s| self.reveal(s))
    }

    pub(super) fn dialog_in_words(&self) -> Vec<Passage> {
        let top = self.top().ok();
        let Some((dialog, top)) = top.and_then(|top| Some((self.dialog(top.tab)?, top))) else {
            return Vec::new();
        };
        let kind = match dialog.kind {
            DialogKind::Alert => "an alert",
            DialogKind::Confirm => "a confirm",
            DialogKind::Prompt => "a prompt",
            DialogKind::BeforeUnload => "a leave-this-page",
        };
        let mut passages = ours(format!(
            "The page is stopped at {kind} dialog. Answer it with act (accept or dismiss)."
        ));
        if self.reveal_dialog(top.tab) {
            let message = shorten(&dialog.message, 1_000).into_owned();
            passages.push(Passage::Theirs(source_of(&top), message));
        }
        passages
    }
}

fn ours(words: impl Into<String>) -> Vec<Passage> {
    vec![Passage::Ours(words.into())]
}

pub(super) fn not_granted(source: &Source) -> String {
    format!(
        "The user has not yet let you read {source}. To ask, use read_page or list_tools with \
         frame \"{source}\"."
    )
}
