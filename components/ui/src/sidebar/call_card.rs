//! One call, as a card: origin, tool, arguments, outcome and time.

use std::cell::OnceCell;
use std::time::Duration;

use egui::{Color32, Ui, vec2};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_agent::text::{shorten, visible};
use trimtab_webmcp::{Outcome, Status};

use crate::theme::{font, palette, space};
use crate::widgets::{self, Icon, caption, code_block, line, paint_icon, paint_line};

#[derive(Debug, Deserialize, Serialize)]
pub struct CallCard {
    pub name: String,
    /// `None` for one of the browser's own tools.
    pub origin: Option<String>,
    pub arguments: Value,
    outcome: Option<Outcome>,
    elapsed: Duration,
    #[serde(skip)]
    pub open: bool,
    #[serde(skip)]
    texts: OnceCell<Texts>,
}

/// Values can be megabytes long, so they are printed once and not on every frame.
#[derive(Debug)]
struct Texts {
    summary: String,
    arguments: String,
    result: Option<String>,
}

impl CallCard {
    pub fn started(name: String, origin: Option<String>, arguments: Value) -> Self {
        Self {
            name,
            origin,
            arguments,
            outcome: None,
            elapsed: Duration::ZERO,
            open: false,
            texts: OnceCell::new(),
        }
    }

    pub fn ended(mut self, outcome: Outcome, elapsed: Duration) -> Self {
        self.elapsed = elapsed;
        self.settle(outcome);
        self
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        self.outcome.as_ref()
    }

    /// Gives the card its outcome, or the final one of a call that was waiting.
    pub fn settle(&mut self, mut outcome: Outcome) {
        // Pixels are for the model; a saved conversation need not hold them twice.
        outcome
            .images
            .iter_mut()
            .for_each(|image| image.data.clear());
        self.outcome = Some(outcome);
        self.texts.take();
    }

    fn texts(&self) -> &Texts {
        self.texts.get_or_init(|| Texts {
            summary: summary(&self.arguments),
            arguments: format!("{:#}", self.arguments),
            result: (self.outcome.as_ref()).and_then(|outcome| match outcome.result.as_ref()? {
                Value::String(text) => Some(text.clone()),
                value => Some(format!("{value:#}")),
            }),
        })
    }

    pub fn show(&mut self, ui: &mut Ui) {
        widgets::card(ui).inner_margin(space::XS).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = space::XS;
            self.open ^= self.header(ui);
            let said = |outcome: &Outcome| {
                outcome.status != Status::Completed || !outcome.notes.is_empty()
            };
            if !self.open
                && self.texts().summary.is_empty()
                && !self.outcome.as_ref().is_some_and(said)
            {
                return;
            }
            let margin = egui::Margin::symmetric(space::S as i8, space::XS as i8);
            egui::Frame::new()
                .inner_margin(margin)
                .show(ui, |ui| self.body(ui));
        });
    }

    fn status(&self, ui: &Ui) -> (Icon, &'static str, Color32) {
        let colors = palette(ui);
        match self.outcome.as_ref().map(|outcome| outcome.status) {
            None | Some(Status::Running) => (Icon::LoaderCircle, "Running", colors.accent),
            Some(Status::Completed) => (Icon::CircleCheck, "Completed", colors.success),
            Some(Status::Failed) => (Icon::CircleX, "Failed", colors.danger),
            Some(Status::Rejected) => (Icon::Ban, "Rejected", colors.danger),
            Some(Status::AwaitingUser) => (Icon::Hand, "Waiting for you", colors.warning),
            Some(Status::Unknown) => (Icon::CircleAlert, "Outcome unknown", colors.warning),
        }
    }

    /// Returns whether it was clicked.
    fn header(&self, ui: &mut Ui) -> bool {
        let colors = palette(ui);
        let (icon, status, color) = self.status(ui);
        let name = visible(widgets::prefix(&self.name, 200));
        let size = vec2(ui.available_width(), 42.0);
        let response = widgets::row_button(ui, size, &format!("{name}: {status}"), false);
        let inside = response.rect.shrink2(vec2(space::S, 0.0));
        let (first, second) = (vec2(0.0, -9.0), vec2(0.0, 10.0));
        paint_icon(
            ui,
            inside.left_center() + vec2(space::S, 0.0),
            icon,
            17.0,
            color,
        );
        let chevron = if self.open {
            Icon::ChevronUp
        } else {
            Icon::ChevronDown
        };
        paint_icon(
            ui,
            inside.right_center() - vec2(6.0, 0.0),
            chevron,
            14.0,
            colors.muted,
        );

        let time = match self.elapsed.as_millis() {
            _ if self.outcome.is_none() => String::new(),
            millis @ ..1000 => format!("{} ms", millis.max(1)),
            _ => format!("{:.1} s", self.elapsed.as_secs_f32()),
        };
        let origin = self.origin.as_deref().unwrap_or("Browser");
        let (start, end) = (
            inside.left_center() + vec2(26.0, 0.0),
            inside.right() - 20.0,
        );
        for (row, left, left_font, left_color, right, right_color) in [
            (
                first,
                name.as_str(),
                font::strong(),
                colors.text,
                status,
                color,
            ),
            (
                second,
                origin,
                font::SMALL,
                colors.muted,
                time.as_str(),
                colors.muted,
            ),
        ] {
            let right = line(ui, right, font::SMALL, right_color, inside.width());
            let right_start = egui::pos2(end - right.size().x, start.y);
            let room = right_start.x - start.x - space::S;
            paint_line(ui, start + row, line(ui, left, left_font, left_color, room));
            paint_line(ui, right_start + row, right);
        }
        response.clicked()
    }

    fn body(&self, ui: &mut Ui) {
        let (colors, texts) = (palette(ui), self.texts());
        if self.open {
            ui.label(caption("Arguments"));
            code_block(ui, &texts.arguments);
        } else if !texts.summary.is_empty() {
            ui.label(line(
                ui,
                &texts.summary,
                font::CODE,
                colors.muted,
                ui.available_width(),
            ));
        }
        let Some(outcome) = &self.outcome else {
            return;
        };
        if let Some(error) = &outcome.error {
            ui.label(caption(shorten(error, 2000)).color(colors.danger));
        }
        if outcome.status == Status::AwaitingUser {
            ui.label(caption("Check the page, then finish there.").color(colors.warning));
        }
        for note in &outcome.notes {
            ui.label(caption(shorten(note, 500)));
        }
        if !self.open {
            return;
        }
        if let Some(url) = &outcome.url {
            ui.label(caption(format!("Now at {}", shorten(url, 300))));
        }
        ui.horizontal(|ui| {
            ui.label(caption(if texts.result.is_some() {
                "Result"
            } else {
                "No result"
            }));
            if outcome.untrusted {
                widgets::chip(ui, "untrusted content", colors.warning);
            }
        });
        for text in texts.result.iter().chain(&outcome.text) {
            code_block(ui, text);
        }
    }
}

/// The arguments on one line.
fn summary(arguments: &Value) -> String {
    let text = match arguments.as_object() {
        Some(members) => {
            let member = |(name, value)| format!("{name}: {value}");
            members
                .iter()
                .take(20)
                .map(member)
                .collect::<Vec<_>>()
                .join(", ")
        }
        None => arguments.to_string(),
    };
    visible(widgets::prefix(&text, 400))
}
