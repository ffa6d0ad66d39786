//! One tool on the bench: what it says of itself, its arguments, and its latest run.

use std::time::Instant;

use egui::{Frame, Panel, Ui, vec2};
use serde_json::Value;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use trimtab_agent::session::Session;
use trimtab_protocol::{CallId, DocumentId, Origin};
use trimtab_webmcp::{Document, Kind, Outcome, Status, Tool, origin_text};

use super::facts::{Listing, Review};
use super::highlight::Highlight;
use super::log::{Stage, What};
use super::parts::{self, Report};
use super::{ArgumentsForm, Core};
use crate::background::finished;
use crate::theme::{palette, space};
use crate::widgets::{self, Button, Icon, caption, chip};

/// The most of one tool's findings that are shown with it.
const MAX_FINDINGS: usize = 20;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    About,
    Schemas,
    Outcome,
}

pub(super) struct Bench {
    tool: Tool,
    offered: bool,
    /// The top document, and its URL, when the tool was last seen.
    page: Option<(DocumentId, String)>,
    schemas: Vec<(&'static str, String)>,
    form: ArgumentsForm,
    side: Side,
    run: Option<Run>,
}

struct Run {
    session: Session,
    cancel: CancellationToken,
    started: Instant,
    work: Option<oneshot::Receiver<Outcome>>,
    /// The call, while it waits for a person.
    waiting: Option<CallId>,
    /// Where the call took the tab.
    moved_to: Option<String>,
    report: Report,
}

impl Bench {
    pub fn new(tool: &Tool, listing: &Listing) -> Self {
        let schemas = [
            ("inputSchema", tool.input_schema()),
            ("outputSchema", tool.output_schema()),
        ];
        let schemas = schemas
            .into_iter()
            .filter_map(|(name, schema)| Some((name, format!("{:#}", schema?))));
        Self {
            tool: tool.clone(),
            offered: true,
            page: page_of(listing),
            schemas: schemas.collect(),
            form: ArgumentsForm::new(tool),
            side: Side::About,
            run: None,
        }
    }

    pub fn tool(&self) -> &Tool {
        &self.tool
    }

    pub fn is_offered(&self) -> bool {
        self.offered
    }

    /// Whether its run has led to `top`, or may be about to. The outcome must then stay in view.
    pub fn led_to(&self, top: &Document) -> bool {
        let led = |run: &Run| run.work.is_some() || run.moved_to.as_ref() == Some(&top.url);
        self.run.as_ref().is_some_and(led)
    }

    pub fn has_run(&self) -> bool {
        self.run.is_some()
    }

    pub fn is_on(&self, top: &Document) -> bool {
        self.page
            .as_ref()
            .is_some_and(|(document, _)| *document == top.id)
    }

    /// Stays with the tool through a change or a reload, and keeps what was typed.
    pub fn follow(&mut self, listing: &Listing) {
        let now = listing
            .successor(&self.tool)
            .map(|place| listing.tools[place].clone());
        self.offered = now.is_some();
        let Some(tool) = now else { return };
        if tool.fingerprint != self.tool.fingerprint {
            let typed = self.form.typed().cloned();
            *self = Self {
                side: self.side,
                run: self.run.take(),
                ..Self::new(&tool, listing)
            };
            typed.into_iter().for_each(|value| self.form.set(value));
        }
        (self.tool, self.page) = (tool, page_of(listing));
    }

    pub fn run_with(&mut self, core: &Core, arguments: Value) {
        self.form.set(arguments.clone());
        self.start(core, arguments);
    }

    fn start(&mut self, core: &Core, arguments: Value) {
        let (session, cancel) = (core.session(self.tool.tab), CancellationToken::new());
        let started = Instant::now();
        let work = {
            let (session, cancel, tool) = (session.clone(), cancel.clone(), self.tool.clone());
            let frame = tool.frame.0.to_string();
            core.spawn(async move {
                session
                    .call(&tool.name, Some(&frame), arguments, &cancel)
                    .await
                    .outcome
            })
        };
        let report = Report::new(&Outcome::new(Status::Running), None, None);
        self.run = Some(Run {
            session,
            cancel,
            started,
            work: Some(work),
            waiting: None,
            moved_to: None,
            report,
        });
        self.side = Side::Outcome;
    }

    pub fn show(&mut self, ui: &mut Ui, core: &Core, review: &Review, highlight: &mut Highlight) {
        self.run
            .iter_mut()
            .for_each(|run| run.update(core, &self.tool));
        let id = (self.tool.frame, self.tool.name.clone());
        parts::column(ui, "arguments", 0.5, |ui| {
            let buttons =
                Panel::bottom("run").frame(Frame::new().inner_margin(vec2(space::M, space::S)));
            buttons.show(ui, |ui| widgets::row(ui, |ui| self.buttons(ui, core)));
            parts::rest(ui, |ui| {
                parts::scrolling(ui, &id, |ui| ui.push_id(&id, |ui| self.form.show(ui)))
            });
        });
        parts::rest(ui, |ui| {
            parts::scrolling(ui, (&id, self.side as u8), |ui| {
                let sides = [
                    (Side::About, "About"),
                    (Side::Schemas, "Schemas"),
                    (Side::Outcome, "Outcome"),
                ];
                widgets::segmented(ui, &mut self.side, &sides);
                match (self.side, &self.run) {
                    (Side::About, _) => self.about(ui, core, review, highlight),
                    (Side::Schemas, _) if self.schemas.is_empty() => {
                        drop(ui.weak("This tool has no schemas."))
                    }
                    (Side::Schemas, _) => self
                        .schemas
                        .iter()
                        .for_each(|(name, text)| parts::block(ui, name, text)),
                    (Side::Outcome, Some(run)) => run.report.show(ui),
                    (Side::Outcome, None) => {
                        drop(ui.weak("Run the tool to see what an agent gets."))
                    }
                }
            });
        });
    }

    fn buttons(&mut self, ui: &mut Ui, core: &Core) {
        match self.run.as_ref().filter(|run| run.work.is_some()) {
            Some(run) => run.buttons(ui, core, &self.tool),
            None if self.offered => {
                let button = ui.add_enabled(
                    self.form.valid().is_some(),
                    Button::primary("Run").icon(Icon::Play),
                );
                let button = button.on_disabled_hover_text(self.form.refusal().unwrap_or_default());
                if let Some(arguments) = self.form.valid().filter(|_| button.clicked()) {
                    self.start(core, arguments.clone());
                }
            }
            None => drop(ui.label(caption("The tool is gone."))),
        }
        if let (Some(arguments), Some((_, url))) = (self.form.typed(), &self.page) {
            parts::copy_button(ui, "Copy as command", || {
                parts::command(core, url, &self.tool, arguments)
            });
        }
    }

    fn about(&self, ui: &mut Ui, core: &Core, review: &Review, highlight: &mut Highlight) {
        let (tool, colors) = (&self.tool, palette(ui));
        let hints = tool.annotations;
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing = vec2(space::XS, space::XS);
            ui.label(widgets::strong(&tool.name));
            for (holds, text, color) in [
                (tool.kind == Kind::Script, "script", colors.accent),
                (
                    tool.kind == Kind::Form && tool.autosubmit,
                    "form, submits itself",
                    colors.accent,
                ),
                (
                    tool.kind == Kind::Form && !tool.autosubmit,
                    "form, a person submits",
                    colors.accent,
                ),
                (hints.read_only_hint, "read-only", colors.success),
                (hints.consequential_hint, "consequential", colors.warning),
                (
                    hints.untrusted_content_hint,
                    "untrusted content",
                    colors.warning,
                ),
                (hints.debugging, "debugging", colors.muted),
            ] {
                if holds {
                    chip(ui, text, color);
                }
            }
        });
        if !tool.title.is_empty() {
            ui.weak(parts::revealed(&tool.title, 200));
        }
        ui.label(parts::revealed(&tool.description, 4_000));
        ui.label(caption(provenance(&tool.origin, &tool.exposed_to)));
        if tool.kind == Kind::Form
            && self.offered
            && ui
                .add(Button::new("Show on page").icon(Icon::Crosshair))
                .clicked()
        {
            highlight.find(core, tool);
        }
        if highlight.missed(tool) {
            ui.label(caption("The form is hidden or covered at the moment."));
        }
        review
            .of_tool(tool)
            .take(MAX_FINDINGS)
            .for_each(|finding| parts::finding(ui, finding, false));
    }
}

fn page_of(listing: &Listing) -> Option<(DocumentId, String)> {
    listing
        .documents
        .first()
        .map(|top| (top.id, top.url.clone()))
}

fn provenance(origin: &Origin, exposed_to: &[Origin]) -> String {
    let others: Vec<_> = exposed_to.iter().take(20).map(origin_text).collect();
    match others.is_empty() {
        true => format!("From {}", origin_text(origin)),
        false => format!(
            "From {}, exposed to {}",
            origin_text(origin),
            others.join(", ")
        ),
    }
}

impl Run {
    fn update(&mut self, core: &Core, tool: &Tool) {
        let Some(outcome) = finished(&mut self.work) else {
            return;
        };
        (self.waiting, self.moved_to) = (outcome.call(), outcome.url.clone());
        if let Some(id) = outcome.id.clone() {
            let (session, cancel) = (self.session.clone(), self.cancel.clone());
            self.work = Some(core.spawn(async move { session.result(&id, &cancel).await }));
        }
        // The timeline has the stack, and a time that does not count the wait for a frame.
        let mut log = core.log.lock();
        let logged = log
            .tab(tool.tab)
            .entries
            .iter()
            .rev()
            .find_map(|entry| match &entry.what {
                What::Call(
                    call,
                    Stage::Ended {
                        outcome: logged,
                        stack,
                        took,
                    },
                ) if call.tool.name == tool.name
                    && logged.status == outcome.status
                    && entry.began >= self.started =>
                {
                    Some((stack.clone(), *took))
                }
                _ => None,
            });
        drop(log);
        let (stack, took) = logged.unzip();
        self.report = Report::new(&outcome, stack.flatten().as_deref(), took);
    }

    fn buttons(&self, ui: &mut Ui, core: &Core, tool: &Tool) {
        // Stop takes the place of Run, so that a double click submits nothing.
        if ui.add(Button::danger("Stop").icon(Icon::Square)).clicked() {
            self.cancel.cancel();
        }
        if let Some(id) = self.waiting.filter(|_| tool.kind == Kind::Form)
            && ui.add(Button::primary("Submit").icon(Icon::Send)).clicked()
        {
            let (session, cancel) = (self.session.clone(), self.cancel.clone());
            drop(core.spawn(async move { session.submit(&id.0.to_string(), &cancel).await }));
        }
    }
}
