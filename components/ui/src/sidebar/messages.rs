//! A conversation as the person sees it.

use std::cell::OnceCell;

use egui::{Align, Frame, Label, Layout, Margin, ScrollArea, Ui};
use serde::{Deserialize, Serialize};
use trimtab_agent::text::{shorten, visible};
use trimtab_chat::{CallReport, Event};
use trimtab_lab::eval::{Turn, record_case};
use trimtab_protocol::CallId;
use trimtab_webmcp::Outcome;
use url::Url;

use super::call_card::CallCard;
use super::markdown::Markdown;
use crate::theme::{CARD_RADIUS, palette, space, tint};
use crate::widgets::{self, Icon, VirtualList};

/// How many of outside agents' calls a tab shows. The audit log has them all.
const OUTSIDE_KEPT: usize = 200;

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Message {
    User(String),
    Answer {
        text: String,
        #[serde(skip)]
        parsed: OnceCell<Markdown>,
    },
    Call(Box<CallCard>),
    /// What an outside agent did in this tab, with the name that it gives itself.
    Outside(String, Box<CallCard>),
    Notice(String),
    Error(String),
}

#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Messages {
    list: Vec<Message>,
    /// The last message is an answer that is still arriving.
    #[serde(skip)]
    streaming: bool,
    #[serde(skip)]
    rows: VirtualList,
    #[serde(skip)]
    jump_to_end: bool,
}

impl Messages {
    pub fn all(&self) -> &[Message] {
        &self.list
    }

    pub fn push(&mut self, message: Message) {
        self.jump_to_end |= matches!(message, Message::User(_));
        self.streaming = false;
        self.list.push(message);
    }

    pub fn push_outside(&mut self, client: &str, report: CallReport) {
        let outside = |message: &Message| matches!(message, Message::Outside(..));
        if self.list.iter().filter(|message| outside(message)).count() >= OUTSIDE_KEPT
            && let Some(oldest) = self.list.iter().position(outside)
        {
            self.list.remove(oldest);
        }
        // An answer that is arriving, or a call that is running, stays last.
        let running =
            matches!(self.list.last(), Some(Message::Call(card)) if card.outcome().is_none());
        let place = self.list.len() - usize::from(self.streaming || running);
        self.list.insert(
            place,
            Message::Outside(visible(&shorten(client, 60)), card_of(report)),
        );
    }

    /// Takes the next event of a turn.
    pub fn follow(&mut self, event: Event) {
        match event {
            Event::Text(more) => match self.list.last_mut() {
                Some(Message::Answer { text, parsed }) if self.streaming => {
                    text.push_str(&more);
                    parsed.take();
                }
                _ if more.trim().is_empty() => {}
                _ => {
                    let (text, parsed) = (more, OnceCell::new());
                    self.push(Message::Answer { text, parsed });
                    self.streaming = true;
                }
            },
            Event::Retrying { reason, .. } => {
                self.list.pop_if(|_| self.streaming);
                self.push(Message::Notice(format!("Trying again: {reason}")));
            }
            Event::Notice(text) => self.push(Message::Notice(text)),
            Event::Stepped(_) => self.streaming = false,
            Event::CallStarted {
                name,
                origin,
                arguments,
            } => {
                self.push(Message::Call(
                    CallCard::started(name, origin, arguments).into(),
                ));
            }
            Event::CallEnded(report) => {
                (self.list)
                    .pop_if(|last| matches!(last, Message::Call(card) if card.outcome().is_none()));
                self.push(Message::Call(card_of(*report)));
            }
        }
    }

    /// The conversation as a case for `trimtab eval`, which is about the page's own tools.
    pub fn as_case(&self) -> serde_json::Value {
        let turn = |message: &Message| match message {
            Message::User(text) => Some(Turn::User(text.clone())),
            Message::Answer { text, .. } => Some(Turn::Model(text.clone())),
            Message::Call(card) if card.origin.is_some() => Some(Turn::Call {
                name: card.name.clone(),
                arguments: card.arguments.clone(),
                outcome: card.outcome()?.clone().into(),
            }),
            _ => None,
        };
        record_case(&self.list.iter().filter_map(turn).collect::<Vec<_>>())
    }

    fn cards(&mut self) -> impl Iterator<Item = &mut CallCard> {
        self.list.iter_mut().filter_map(|message| match message {
            Message::Call(card) | Message::Outside(_, card) => Some(&mut **card),
            _ => None,
        })
    }

    /// Gives a call that waited for the person its final outcome. Returns whether it was here.
    pub fn settle(&mut self, call: CallId, outcome: &Outcome) -> bool {
        let waiting = |card: &&mut CallCard| {
            (card.outcome()).is_some_and(|old| !old.status.is_final() && old.call() == Some(call))
        };
        self.cards()
            .filter(waiting)
            .map(|card| card.settle(outcome.clone()))
            .count()
            > 0
    }

    /// For a restored conversation: the end of any call that was open will never be seen.
    pub fn abandon_open_calls(&mut self) {
        for card in self.cards() {
            if card
                .outcome()
                .is_none_or(|outcome| !outcome.status.is_final())
            {
                card.settle(Outcome::unknown(
                    "the conversation was closed before this call ended",
                ));
            }
        }
        self.jump_to_end = true;
    }

    /// Returns the link that was clicked.
    pub fn show(&mut self, ui: &mut Ui) -> Option<Url> {
        ui.spacing_mut().item_spacing.y = space::M;
        let mut area = ScrollArea::vertical()
            .stick_to_bottom(true)
            .content_margin(space::M);
        if std::mem::take(&mut self.jump_to_end) {
            area = area.vertical_scroll_offset(1e9);
            ui.request_repaint();
        }
        let mut link = None;
        self.rows
            .show(ui, area, self.list.len(), 72.0, |ui, index| {
                ui.spacing_mut().item_spacing.y = space::S;
                link = self.list[index].show(ui).or(link.take());
            });
        link
    }
}

fn card_of(report: CallReport) -> Box<CallCard> {
    let card = CallCard::started(report.name, report.origin, report.arguments);
    card.ended(report.outcome, report.elapsed).into()
}

impl Message {
    fn show(&mut self, ui: &mut Ui) -> Option<Url> {
        let colors = palette(ui);
        match self {
            Self::Answer { text, parsed } => {
                return parsed.get_or_init(|| Markdown::parse(text)).show(ui);
            }
            Self::User(text) => {
                let bubble = Frame::new()
                    .fill(tint(colors.accent))
                    .corner_radius(CARD_RADIUS + 2)
                    .inner_margin(Margin::symmetric(space::M as i8, space::S as i8));
                ui.with_layout(Layout::top_down(Align::Max), |ui| {
                    ui.set_max_width(ui.available_width() - space::XL);
                    let label = Label::new(shorten(text, 20_000)).halign(Align::Min);
                    bubble.show(ui, |ui| ui.add(label.wrap()));
                });
            }
            Self::Call(card) => card.show(ui),
            Self::Outside(client, card) => {
                ui.spacing_mut().item_spacing.y = space::XS;
                ui.label(widgets::caption(format!("Outside agent: {client}")));
                card.show(ui);
            }
            Self::Notice(text) => drop(ui.label(widgets::caption(text.as_str()))),
            Self::Error(text) => widgets::notice(ui, Icon::CircleAlert, colors.danger, text),
        }
        None
    }
}
