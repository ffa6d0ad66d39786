//! Small pieces that the inspector's views share.

use std::time::Duration;

use egui::text::{LayoutJob, TextFormat};
use egui::{
    Align, CentralPanel, Color32, FontId, Frame, Key, Panel, Response, ScrollArea, Ui, vec2,
};
use serde_json::Value;
use trimtab_agent::text::{shorten, visible};
use trimtab_lab::check::{Finding, Severity, code_spans};
use trimtab_webmcp::{Outcome, Status, Tool};

use super::Core;
use crate::theme::{font, palette, space};
use crate::widgets::{self, Icon, caption, chip, code_block};

/// The height of a line in each list.
pub(super) const ROW: f32 = 28.0;

/// What was typed in the filter field.
#[derive(Default)]
pub(super) struct Filter(String);

impl Filter {
    pub fn new(typed: &str) -> Self {
        Self(typed.trim().to_lowercase())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn passes(&self, texts: &[&str]) -> bool {
        self.is_empty()
            || texts
                .iter()
                .any(|text| text.to_lowercase().contains(&self.0))
    }
}

/// A column that takes `share` of the width at first. The rest is left for [`rest`].
pub(super) fn column<R>(
    ui: &mut Ui,
    id: &str,
    share: f32,
    contents: impl FnOnce(&mut Ui) -> R,
) -> R {
    let width = ui.available_width();
    let panel = Panel::left(id)
        .default_size(width * share)
        .size_range(width * 0.15..=width * 0.8);
    panel.frame(Frame::new()).show(ui, contents).inner
}

pub(super) fn rest<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    CentralPanel::no_frame().show(ui, contents).inner
}

/// Padded contents that scroll. `id` tells one subject's place from another's.
pub(super) fn scrolling<R>(
    ui: &mut Ui,
    id: impl egui::AsIdSalt,
    contents: impl FnOnce(&mut Ui) -> R,
) -> R {
    let area = ScrollArea::vertical()
        .id_salt(id)
        .auto_shrink(false)
        .content_margin(space::M);
    area.show(ui, contents).inner
}

/// Lays out only the rows in view. `reveal` is a row to scroll to.
pub(super) fn rows(
    ui: &mut Ui,
    area: ScrollArea,
    count: usize,
    reveal: Option<usize>,
    mut row: impl FnMut(&mut Ui, usize),
) {
    ui.spacing_mut().item_spacing.y = 0.0;
    let middle = (ui.available_height() - ROW) / 2.0;
    let area = match reveal {
        Some(index) => area.vertical_scroll_offset((index as f32 * ROW - middle).max(0.0)),
        None => area,
    };
    area.auto_shrink(false)
        .content_margin(space::XS)
        .show_rows(ui, ROW, count, |ui, range| {
            range.for_each(|index| drop(ui.push_id(index, |ui| row(ui, index))));
        });
}

/// A row of a list, and whether it was chosen: by a click, or by moving the keyboard's focus to it.
pub(super) fn row(ui: &mut Ui, label: &str, selected: bool) -> (Response, bool) {
    let response = widgets::row_button(ui, vec2(ui.available_width(), ROW), label, selected);
    if response.clicked() {
        response.request_focus();
    }
    let arrows = ui.input(|input| input.key_down(Key::ArrowUp) || input.key_down(Key::ArrowDown));
    let chosen = response.clicked() || (response.gained_focus() && arrows);
    (response, chosen)
}

/// Page text with its lines kept and its invisible characters spelt out.
pub(super) fn revealed(text: &str, chars: usize) -> String {
    shorten(text, chars)
        .lines()
        .map(visible)
        .collect::<Vec<_>>()
        .join("\n")
}

pub(super) fn severity_look(ui: &Ui, severity: Severity) -> (Icon, Color32) {
    let colors = palette(ui);
    match severity {
        Severity::Error => (Icon::CircleX, colors.danger),
        Severity::Warning => (Icon::TriangleAlert, colors.warning),
        Severity::Info => (Icon::Info, colors.accent),
    }
}

pub(super) fn finding(ui: &mut Ui, finding: &Finding, with_tool: bool) {
    let colors = palette(ui);
    let (icon, color) = severity_look(ui, finding.severity);
    ui.horizontal_top(|ui| {
        widgets::icon(ui, icon, color);
        ui.vertical(|ui| {
            ui.spacing_mut().item_spacing.y = 2.0;
            let mut cause = LayoutJob::default();
            if let Some(tool) = finding.tool.as_ref().filter(|_| with_tool) {
                cause.append(
                    &format!("{tool}: "),
                    0.0,
                    TextFormat::simple(font::strong(), colors.text),
                );
            }
            ui.label(with_code(cause, &finding.message, font::BODY, colors.text));
            let frame = finding
                .frame
                .as_ref()
                .map(|url| format!(" in {url}"))
                .unwrap_or_default();
            let fix = format!("{} ({}{frame})", finding.fix, finding.rule.name());
            ui.label(with_code(
                LayoutJob::default(),
                &fix,
                font::SMALL,
                colors.muted,
            ));
        });
    });
}

fn with_code(mut job: LayoutJob, text: &str, prose: FontId, color: Color32) -> LayoutJob {
    for (is_code, part) in code_spans(text) {
        let font = if is_code { font::CODE } else { prose.clone() };
        job.append(
            part,
            0.0,
            TextFormat {
                valign: Align::Center,
                ..TextFormat::simple(font, color)
            },
        );
    }
    job
}

pub(super) fn status_color(ui: &Ui, status: Status) -> Color32 {
    let colors = palette(ui);
    match status {
        Status::Completed => colors.success,
        Status::Failed | Status::Rejected => colors.danger,
        Status::AwaitingUser | Status::Unknown => colors.warning,
        Status::Running => colors.accent,
    }
}

pub(super) fn milliseconds(took: Duration) -> String {
    match took.as_secs_f64() * 1e3 {
        ms if ms < 10.0 => format!("{ms:.1} ms"),
        ms if ms < 1e3 => format!("{ms:.0} ms"),
        ms => format!("{:.1} s", ms / 1e3),
    }
}

/// An outcome as text, made once because a result may be large.
pub(super) struct Report {
    pub status: Status,
    took: Option<Duration>,
    untrusted: bool,
    error: Option<String>,
    /// Each with its heading.
    blocks: Vec<(&'static str, String)>,
    notes: Vec<String>,
}

impl Report {
    pub fn new(outcome: &Outcome, stack: Option<&str>, took: Option<Duration>) -> Self {
        let blocks = [
            (
                "Result",
                outcome.result.as_ref().map(|result| format!("{result:#}")),
            ),
            ("Text", outcome.text.clone()),
            ("Stack", stack.map(|stack| stack.trim_end().to_owned())),
        ];
        let images = outcome
            .images
            .iter()
            .map(|image| format!("The result has an image ({}).", image.mime_type));
        let moved = outcome
            .url
            .iter()
            .map(|url| format!("The tab moved to {url}"));
        let is_empty =
            outcome.result.is_none() && outcome.images.is_empty() && outcome.notes.is_empty();
        let nothing = match outcome.status {
            Status::Completed if is_empty => Some("The tool returned nothing.".into()),
            Status::AwaitingUser if is_empty => {
                Some("The form is filled, and waits for you to submit it.".into())
            }
            _ => None,
        };
        let notes = outcome
            .notes
            .iter()
            .cloned()
            .chain(moved)
            .chain(images)
            .chain(nothing);
        Self {
            status: outcome.status,
            took,
            untrusted: outcome.untrusted,
            error: outcome.error.as_ref().map(|error| revealed(error, 4_000)),
            blocks: blocks
                .into_iter()
                .filter_map(|(heading, text)| Some((heading, text?)))
                .collect(),
            notes: notes.map(|note| revealed(&note, 2_000)).collect(),
        }
    }

    pub fn show(&self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            chip(ui, self.status.as_str(), status_color(ui, self.status));
            if self.untrusted {
                chip(ui, "untrusted content", palette(ui).warning);
            }
            if let Some(took) = self.took {
                ui.label(caption(milliseconds(took)));
            }
        });
        if let Some(error) = &self.error {
            ui.colored_label(palette(ui).danger, error);
        }
        self.blocks
            .iter()
            .for_each(|(heading, text)| block(ui, heading, text));
        self.notes
            .iter()
            .for_each(|note| drop(ui.label(caption(note))));
    }
}

pub(super) fn block(ui: &mut Ui, heading: &str, text: &str) {
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = space::XS;
        ui.label(caption(heading));
        code_block(ui, text);
    });
}

/// The `trimtab call` command for a call, quoted for a shell.
pub(super) fn command(core: &Core, url: &str, tool: &Tool, arguments: &Value) -> String {
    let arguments = trimtab_agent::session::without_passwords(arguments, tool).to_string();
    let arguments = trimtab_agent::text::json_for_terminal(&arguments);
    let mut words = vec!["trimtab", "call"];
    if core
        .browser
        .tools_now(tool.tab)
        .iter()
        .filter(|other| other.name == tool.name)
        .count()
        > 1
    {
        words.extend(["--frame", tool.origin_text()]);
    }
    words.extend(tool.name.starts_with('-').then_some("--"));
    words.extend([url, &tool.name, &arguments]);
    shlex::try_join(words).unwrap_or_default()
}

/// A button that copies what `text` gives, and says so for a moment.
pub(super) fn copy_button(ui: &mut Ui, label: &str, text: impl FnOnce() -> String) {
    let (id, now) = (ui.scope_id().with(label), ui.input(|input| input.time));
    let left = ui
        .data(|data| data.get_temp::<f64>(id))
        .map_or(0.0, |until| until - now);
    if left > 0.0 {
        ui.request_repaint_after_secs(left as f32);
    }
    if ui
        .add(widgets::Button::quiet(label).icon(if left > 0.0 { Icon::Check } else { Icon::Copy }))
        .clicked()
    {
        ui.copy_text(text());
        ui.data_mut(|data| data.insert_temp(id, now + 1.5));
    }
}
