//! Loads in progress, and agents' calls whose result is the next document of a frame.

use htmd::HtmlToMarkdown;
use htmd::options::{NestingDepthLimit, Options};
use serde_json::Value;
use trimtab_protocol::page::{Answer, Query};
use trimtab_protocol::{CallId, DocumentId, FrameId, MAX_VALUE_BYTES, TabId};

use super::calls::{Run, Stage};
use super::ending::Ending;
use super::{Asker, Broker, Effect};
use crate::{Outcome, clip, parse_json};

/// The most characters of a page's text that stand for a result.
const MAX_TEXT_CHARACTERS: usize = 8_000;
/// The most characters of an outline that are converted to find that text.
const MAX_OUTLINE_CHARACTERS: usize = 100_000;
const MAX_OUTLINE_DEPTH: usize = 100;

pub(super) struct Following {
    frame: FrameId,
    /// What the tool returned, if it did: only the new address is then missing.
    returned: Option<Outcome>,
    /// The frame's new document, once there is one.
    document: Option<DocumentId>,
    asked: bool,
}

impl Following {
    /// All that is known if the wait stops now.
    pub fn cut_short(&mut self, reason: &str) -> Outcome {
        match self.returned.take() {
            Some(outcome) => {
                outcome.with_note("The tool began to load a page, which has not arrived.")
            }
            None => Ending::unseen(reason).outcome,
        }
    }
}

impl Run {
    fn following(&self) -> Option<&Following> {
        match &self.stage {
            Stage::Following(following) => Some(following),
            _ => None,
        }
    }
}

impl Broker {
    /// Stops counting a tab's present loads in [`Broker::is_loading`], as they have taken too long.
    pub fn forget_loads(&mut self, tab: TabId) {
        if let Some(tab) = self.tabs.get_mut(&tab) {
            tab.loads.clear();
            tab.plain_loads.clear();
        }
    }

    pub(super) fn start_load(&mut self, id: DocumentId, frame: FrameId) {
        let starter = &self.documents[&id];
        let tab = starter.info.tab;
        let is_top = frame.0 == tab.0;
        let may_bring_tools = match (starter.containers.get(&frame), &starter.policy) {
            (Some(iframe), Some(policy)) => policy
                .inherited(Some(iframe), &iframe.declared_origin)
                .is_none(),
            _ => is_top || frame == starter.info.frame && starter.takes_part(),
        };
        if starter.shown && may_bring_tools {
            self.tabs.entry(tab).or_default().loads.insert(frame, id);
        } else if starter.shown {
            let loads = &mut self.tabs.entry(tab).or_default().plain_loads;
            loads.insert(frame, id);
        }
        let caused =
            |run: &Run| run.call.tool.document == id && (is_top || run.call.tool.frame == frame);
        for call in self.agent_calls_where(caused) {
            self.run_mut(call).navigating = Some(frame);
        }
        self.navigation_event(id);
    }

    pub(super) fn end_load(&mut self, tab: TabId, frame: FrameId) {
        if let Some(tab) = self.tabs.get_mut(&tab) {
            tab.loads.remove(&frame);
            tab.plain_loads.remove(&frame);
        }
    }

    pub(super) fn abandon_load(&mut self, frame: FrameId) {
        for tab in self.tabs.values_mut() {
            tab.loads.remove(&frame);
            tab.plain_loads.remove(&frame);
        }
        for id in self.agent_calls.clone() {
            let run = self.run_mut(id);
            run.navigating.take_if(|navigating| *navigating == frame);
            if let Stage::Following(following) = &mut run.stage
                && following.frame == frame
                && following.document.is_none()
            {
                let outcome = following
                    .returned
                    .take()
                    .unwrap_or_else(|| Outcome::completed(None));
                let note = "No page was loaded: the answer was empty or a download, or the load was refused.";
                self.end(id, outcome.with_note(note).into());
            }
        }
        self.effects.push_back(Effect::Abandoned(frame));
    }

    pub(super) fn follow(&mut self, id: CallId, frame: FrameId, returned: Option<Outcome>) {
        self.release_owner(id);
        // On another link, the new document may have been heard of first.
        let is_new = |document: &DocumentId| {
            let document = &self.documents[document];
            document.arrived > id.0 && !document.info.initial_blank
        };
        let run = &self.runs[&id];
        let is_replaced = self.shown(run.call.tool.document).is_none();
        let document = self
            .shown_at(run.call.tool.tab, frame)
            .filter(|d| is_replaced && is_new(d));
        self.run_mut(id).stage = Stage::Following(Box::new(Following {
            frame,
            returned,
            document,
            asked: false,
        }));
        if let Some(document) = document {
            self.advance_calls(document);
        }
    }

    /// A frame has a new document. It is the result of the calls that follow the frame, even of those
    /// that were reading the one before, which only redirected.
    pub(super) fn retarget_calls(&mut self, id: DocumentId) {
        let info = &self.documents[&id].info;
        let (tab, frame) = (info.tab, info.frame);
        for call in self.agent_calls_where(|run| run.call.tool.tab == tab) {
            if let Stage::Following(following) = &mut self.run_mut(call).stage
                && following.frame == frame
            {
                (following.document, following.asked) = (Some(id), false);
            }
        }
    }

    /// Takes the calls whose result is this document as far as they can go.
    pub(super) fn advance_calls(&mut self, id: DocumentId) {
        for call in self.calls_reading(id) {
            let document = &self.documents[&id];
            let (info, parsed) = (&document.info, document.parsed);
            let run = self.runs.get_mut(&call).expect("it was just listed");
            let Stage::Following(following) = &mut run.stage else {
                continue;
            };
            let error = http_error(info.status);
            let outcome = match (following.returned.take(), &info.load_error) {
                (Some(returned), None) => returned,
                (Some(returned), Some(reason)) => {
                    returned.with_note(format!("The next page could not be loaded: {reason}"))
                }
                (None, Some(reason)) => {
                    Ending::unseen(&format!("The answer could not be loaded: {reason}.")).outcome
                }
                (None, None) if info.origin != run.call.tool.origin => error
                    .map_or_else(|| Outcome::completed(None), Outcome::failed)
                    .with_note(
                        "The answer is a page of another origin, so it is not part of the result.",
                    ),
                (None, None) => {
                    if parsed && !std::mem::replace(&mut following.asked, true) {
                        let query = if error.is_some() {
                            Query::Outline
                        } else {
                            Query::JsonLd
                        };
                        self.ask_for(Asker::Call(call), id, query);
                    }
                    continue;
                }
            };
            self.end(call, outcome.into());
        }
    }

    /// `None` is dealt with by [`Broker::lose_result_document`].
    pub(super) fn read_result(&mut self, call: CallId, id: DocumentId, answer: Option<Answer>) {
        let Some(answer) = answer.filter(|_| self.calls_reading(id).contains(&call)) else {
            return;
        };
        let result = match answer {
            Answer::JsonLd(blocks)
                if blocks.iter().map(String::len).sum::<usize>() > MAX_VALUE_BYTES =>
            {
                return self.end(call, Ending::undeliverable("it is over the limit of 16 MB"));
            }
            Answer::JsonLd(blocks) => {
                let valid: Vec<_> = blocks.iter().filter_map(|b| parse_json(b).ok()).collect();
                if valid.is_empty() {
                    self.ask_for(Asker::Call(call), id, Query::Outline);
                    return;
                }
                Some(Value::Array(valid))
            }
            Answer::Outline(outline) => text_of(&outline.html).map(Value::String),
            _ => None,
        };
        let outcome = self.page_outcome(id, result);
        self.end(call, outcome.into());
    }

    /// Ends the calls whose result was to be this document, or the next one in a frame of its.
    pub(super) fn lose_result_document(&mut self, id: DocumentId) {
        let frames = &self.documents[&id].containers;
        let is_inside = |f: &Following| f.document.is_none() && frames.contains_key(&f.frame);
        for call in self.agent_calls_where(|run| run.following().is_some_and(is_inside)) {
            self.cancel(call, "The page left before its frame's answer arrived.");
        }
        for call in self.calls_reading(id) {
            let note = "The answer's page left before it could be read.";
            let outcome = self.page_outcome(id, None).with_note(note);
            self.end(call, outcome.into());
        }
    }

    fn page_outcome(&self, id: DocumentId, result: Option<Value>) -> Outcome {
        match (http_error(self.documents[&id].info.status), result) {
            (None, result) => Outcome::completed(result),
            (Some(error), Some(Value::String(text))) => Outcome::failed(format!("{error}: {text}")),
            (Some(error), _) => Outcome::failed(error),
        }
    }

    fn calls_reading(&self, id: DocumentId) -> Vec<CallId> {
        self.agent_calls_where(|run| run.following().is_some_and(|f| f.document == Some(id)))
    }
}

fn http_error(status: Option<u16>) -> Option<String> {
    status
        .filter(|status| *status >= 400)
        .map(|status| format!("HTTP {status}"))
}

fn text_of(html: &str) -> Option<String> {
    let options = Options {
        nesting_depth_limit: NestingDepthLimit::Omit(MAX_OUTLINE_DEPTH),
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder().options(options).build();
    let text = converter
        .convert(clip(html, MAX_OUTLINE_CHARACTERS).as_str())
        .ok()?;
    (!text.is_empty()).then(|| clip(&text, MAX_TEXT_CHARACTERS))
}
