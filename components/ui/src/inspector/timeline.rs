//! The Timeline view: registrations, calls, errors and the console, in the order that they came.

use egui::{Color32, ScrollArea, Ui, vec2};
use jiff::tz::TimeZone;
use serde_json::Value;
use trimtab_agent::browser::Cause;
use trimtab_agent::engine::ConsoleLevel;
use trimtab_agent::session::without_passwords;
use trimtab_protocol::{Notice, TabId};
use trimtab_webmcp::{Call, Caller, Status, origin_text, parse_json};

use super::facts::Listing;
use super::log::{Entry, Stage, TabLog, What};
use super::parts::{self, Filter, Report};
use super::recorder::Recorder;
use super::{Core, Jump};
use crate::theme::{font, palette, space};
use crate::widgets::{self, Button, Icon, caption, line, paint_icon, paint_line};

#[derive(Default)]
pub(super) struct Timeline {
    filter: Filter,
    /// The entries that pass the filter, and the log's revision when they were copied.
    shown: Vec<Entry>,
    revision: Option<u64>,
    detail: Option<Detail>,
    recorder: Option<Recorder>,
    clear: bool,
}

/// The chosen entry, as text.
struct Detail {
    entry: Entry,
    text: String,
    report: Option<Report>,
}

impl Timeline {
    pub fn set_filter(&mut self, filter: Filter) {
        (self.filter, self.revision) = (filter, None);
    }

    /// For the inspector's bar, which is filled from the right.
    pub fn buttons(&mut self, ui: &mut Ui) {
        self.clear |= widgets::icon_button(ui, Icon::Eraser, "Clear the timeline").clicked();
        let has_calls = self
            .shown
            .iter()
            .any(|entry| matches!(entry.what, What::Call(..)));
        if ui
            .add_enabled(
                has_calls,
                Button::quiet("Save as eval case").icon(Icon::FlaskConical),
            )
            .clicked()
        {
            (self.recorder, self.detail) = (Some(Recorder::new(&self.shown)), None);
        }
    }

    fn update(&mut self, log: &mut TabLog) {
        if std::mem::take(&mut self.clear) {
            log.clear();
            self.detail = None;
        }
        if self.revision.replace(log.revision) == Some(log.revision) {
            return;
        }
        let passes =
            |entry: &&Entry| self.filter.is_empty() || self.filter.passes(&[&summary(&entry.what)]);
        self.shown = log.entries.iter().filter(passes).cloned().collect();
        if let Some(detail) = self
            .detail
            .as_mut()
            .filter(|detail| detail.report.is_none())
            && let Some(entry) = log
                .entries
                .iter()
                .rfind(|entry| entry.number == detail.entry.number)
        {
            *detail = Detail::new(entry);
        }
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        core: &Core,
        tab: TabId,
        listing: &Listing,
    ) -> Option<Jump> {
        self.update(core.log.lock().tab(tab));
        if self.shown.is_empty() && self.filter.is_empty() && self.recorder.is_none() {
            let text = "Registrations, calls, errors and console messages appear here.";
            widgets::empty_state(ui, Icon::History, "Nothing has happened yet", text);
            return None;
        }
        parts::column(ui, "timeline", 0.58, |ui| {
            let area = ScrollArea::vertical().stick_to_bottom(true);
            parts::rows(ui, area, self.shown.len(), None, |ui, index| {
                let entry = &self.shown[index];
                let selected = self
                    .detail
                    .as_ref()
                    .is_some_and(|detail| detail.entry.number == entry.number);
                if row(ui, entry, selected) {
                    (self.detail, self.recorder) = (Some(Detail::new(entry)), None);
                }
            });
        });
        let id = self.detail.as_ref().map(|detail| detail.entry.number);
        let side = |ui: &mut Ui| {
            match (&mut self.recorder, &self.detail) {
                (Some(recorder), _) => recorder.show(ui),
                (None, Some(detail)) => return detail.show(ui, core, listing),
                (None, None) => drop(ui.weak("Choose a line to see all of it.")),
            }
            None
        };
        parts::rest(ui, |ui| parts::scrolling(ui, id, side))
    }
}

fn row(ui: &mut Ui, entry: &Entry, selected: bool) -> bool {
    let colors = palette(ui);
    let summary = summary(&entry.what);
    let (response, chosen) = parts::row(ui, &summary, selected);
    let inside = response.rect.shrink2(vec2(space::S, 0.0));
    let time = entry
        .time
        .to_zoned_datetime(TimeZone::system())
        .strftime("%H:%M:%S%.3f")
        .to_string();
    let x = paint_line(
        ui,
        inside.left_center(),
        line(ui, &time, font::CODE, colors.muted, 120.0),
    );
    let (icon, color) = look(ui, &entry.what);
    let center = egui::pos2(x + space::L, inside.center().y);
    paint_icon(ui, center, icon, 14.0, color);
    let end = match &entry.what {
        What::Call(_, Stage::Ended { outcome, took, .. }) => {
            format!("{} · {}", outcome.status, parts::milliseconds(*took))
        }
        What::Call(_, stage) => status(stage).to_string(),
        _ => String::new(),
    };
    let end = line(ui, &end, font::SMALL, color, 200.0);
    let end_start = inside.right_center() - vec2(end.size().x, 0.0);
    let start = center + vec2(space::L, 0.0);
    paint_line(
        ui,
        start,
        line(
            ui,
            &summary,
            font::BODY,
            colors.text,
            end_start.x - start.x - space::S,
        ),
    );
    paint_line(ui, end_start, end);
    chosen
}

fn status(stage: &Stage) -> Status {
    match stage {
        Stage::Running => Status::Running,
        Stage::Waiting => Status::AwaitingUser,
        Stage::Ended { outcome, .. } => outcome.status,
    }
}

fn look(ui: &Ui, what: &What) -> (Icon, Color32) {
    let colors = palette(ui);
    match what {
        What::Opened(_) => (Icon::Globe, colors.muted),
        What::Tools {
            registered: true, ..
        } => (Icon::Plus, colors.accent),
        What::Tools {
            registered: false, ..
        } => (Icon::Minus, colors.muted),
        What::Call(_, stage) => (Icon::Play, parts::status_color(ui, status(stage))),
        What::Notice(Notice::PageError { .. }) | What::Crashed(_) => (Icon::CircleX, colors.danger),
        What::Notice(_) => (Icon::TriangleAlert, colors.warning),
        What::Console(ConsoleLevel::Log, _) => (Icon::Terminal, colors.muted),
        What::Console(ConsoleLevel::Warning, _) => (Icon::Terminal, colors.warning),
        What::Console(ConsoleLevel::Error, _) => (Icon::Terminal, colors.danger),
    }
}

fn summary(what: &What) -> String {
    widgets::prefix(&describe(what, 8), 300).to_owned()
}

fn describe(what: &What, most_names: usize) -> String {
    match what {
        What::Opened(url) => format!("Opened {url}"),
        What::Tools {
            registered,
            count,
            names,
        } => {
            let verb = if *registered { "Registered" } else { "Removed" };
            let names = &names[..names.len().min(most_names)];
            match count - names.len() {
                0 => format!("{verb} {}", names.join(", ")),
                _ => format!("{verb} {count} tools: {}, …", names.join(", ")),
            }
        }
        What::Call(call, _) => match &call.caller {
            Caller::Agent => format!("Call to {}", call.tool.name),
            Caller::Page { origin, .. } => {
                format!("Call to {} from {}", call.tool.name, origin_text(origin))
            }
        },
        What::Notice(Notice::PopupBlocked { url }) => format!("Blocked a popup to {url}"),
        What::Notice(Notice::ValueReverted { parameter, .. }) => {
            format!("The page put back the value of {parameter}")
        }
        What::Notice(Notice::Invalid { message, .. }) => format!("Validation failed: {message}"),
        What::Notice(notice) => Cause::of(notice.clone())
            .map(|cause| cause.to_string())
            .unwrap_or_default(),
        What::Console(_, text) => text.clone(),
        What::Crashed(reason) => format!("The page crashed: {reason}"),
    }
}

pub(super) fn arguments(call: &Call) -> Value {
    parse_json(&call.input).unwrap_or_default()
}

impl Detail {
    fn new(entry: &Entry) -> Self {
        let (text, report) = match &entry.what {
            What::Call(call, stage) => {
                let report = match stage {
                    Stage::Ended {
                        outcome,
                        stack,
                        took,
                    } => Some(Report::new(outcome, stack.as_deref(), Some(*took))),
                    Stage::Running | Stage::Waiting => None,
                };
                (
                    format!("{:#}", without_passwords(&arguments(call), &call.tool)),
                    report,
                )
            }
            other => (parts::revealed(&describe(other, usize::MAX), 20_000), None),
        };
        Self {
            entry: entry.clone(),
            text,
            report,
        }
    }

    fn show(&self, ui: &mut Ui, core: &Core, listing: &Listing) -> Option<Jump> {
        let What::Call(call, _) = &self.entry.what else {
            widgets::code_block(ui, &self.text);
            return None;
        };
        let tool = &call.tool;
        ui.horizontal_wrapped(|ui| {
            ui.label(widgets::strong(&tool.name));
            ui.label(caption(tool.origin_text()));
        });
        let present = listing.successor(tool);
        let again = widgets::row(ui, |ui| {
            let again = ui.add_enabled(
                present.is_some(),
                Button::new("Run again").icon(Icon::RotateCw),
            );
            parts::copy_button(ui, "Copy as command", || {
                parts::command(core, &self.entry.url, tool, &arguments(call))
            });
            again.clicked()
        });
        parts::block(ui, "Arguments", &self.text);
        self.report.iter().for_each(|report| report.show(ui));
        Some(Jump {
            tool: present.filter(|_| again)?,
            run_with: Some(arguments(call)),
        })
    }
}
