//! Turns the timeline's calls into an eval case.

use egui::Ui;
use serde_json::Value;
use trimtab_agent::session::without_passwords;
use trimtab_lab::eval::{Turn, add_case, record_case};
use trimtab_webmcp::{Caller, Outcome, Status};

use super::log::{Entry, Stage, What};
use super::parts;
use super::timeline::arguments;
use crate::theme::palette;
use crate::widgets::{self, Button, Icon, caption, text_field};

/// The most calls that are offered, counted back from the latest.
const MAX_CALLS: usize = 50;

pub(super) struct Recorder {
    prompt: String,
    /// Each call with its label, and whether the case is to expect it.
    calls: Vec<(String, Turn, bool)>,
    file: String,
    saved: Option<Result<String, String>>,
}

impl Recorder {
    pub fn new(entries: &[Entry]) -> Self {
        let call = |entry: &Entry| {
            let What::Call(call, stage) = &entry.what else {
                return None;
            };
            let outcome = match stage {
                Stage::Ended { outcome, .. } => (**outcome).clone(),
                Stage::Waiting => Outcome::new(Status::AwaitingUser),
                Stage::Running => Outcome::new(Status::Running),
            };
            let arguments = without_passwords(&arguments(call), &call.tool);
            let label = format!(
                "{} {}",
                call.tool.name,
                widgets::prefix(&arguments.to_string(), 80)
            );
            // What a page called by itself, or what went wrong, is seldom what a model should do.
            let expected = call.caller == Caller::Agent && !outcome.status.is_error();
            Some((
                label,
                Turn::Call {
                    name: call.tool.name.clone(),
                    arguments,
                    outcome: Box::new(outcome),
                },
                expected,
            ))
        };
        let mut calls: Vec<_> = entries
            .iter()
            .rev()
            .filter_map(call)
            .take(MAX_CALLS)
            .collect();
        calls.reverse();
        let file = std::env::home_dir().unwrap_or_default().join("evals.json");
        Self {
            prompt: String::new(),
            calls,
            file: file.display().to_string(),
            saved: None,
        }
    }

    fn case(&self) -> Value {
        let calls = self
            .calls
            .iter()
            .filter(|call| call.2)
            .map(|call| call.1.clone());
        record_case(
            &[Turn::User(self.prompt.trim().into())]
                .into_iter()
                .chain(calls)
                .collect::<Vec<_>>(),
        )
    }

    pub fn show(&mut self, ui: &mut Ui) {
        ui.label(widgets::strong("New eval case"));
        let prompt = ui.add(text_field(&mut self.prompt, "What would a user ask for?"));
        let mut changed = prompt.accessible_name("The user's request").changed();
        for (label, _, expected) in &mut self.calls {
            changed |= ui.checkbox(expected, label.as_str()).changed();
        }
        changed |= ui
            .add(text_field(&mut self.file, "Case file"))
            .accessible_name("Case file")
            .changed();
        self.saved.take_if(|_| changed);
        widgets::row(ui, |ui| {
            let ready = !self.prompt.trim().is_empty() && !matches!(self.saved, Some(Ok(_)));
            if ui
                .add_enabled(ready, Button::primary("Add to file").icon(Icon::Save))
                .clicked()
            {
                let saved = add_case(self.file.trim().as_ref(), &self.case());
                self.saved = Some(saved.map(|()| "Added. Run it with trimtab eval.".into()));
            }
            parts::copy_button(ui, "Copy", || format!("{:#}", self.case()));
        });
        match &self.saved {
            Some(Ok(message)) => drop(ui.label(caption(message).color(palette(ui).success))),
            Some(Err(message)) => drop(ui.label(caption(message).color(palette(ui).danger))),
            None => {}
        }
    }
}
