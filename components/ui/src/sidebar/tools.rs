//! The page's tools: a list, and a way to run one.

use std::time::Instant;

use egui::{ScrollArea, Ui, vec2};
use serde_json::Value;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use trimtab_agent::gate::Caller;
use trimtab_agent::session::Session;
use trimtab_agent::text::shorten;
use trimtab_protocol::CallId;
use trimtab_webmcp::{Kind, Outcome, Tool};

use super::call_card::CallCard;
use crate::Services;
use crate::background::spawn;
use crate::inspector::ArgumentsForm;
use crate::theme::{font, palette, space};
use crate::widgets::{self, Button, Icon, chip, line, paint_icon, paint_line};

const ROW_HEIGHT: f32 = 52.0;
/// A shorter list needs no filter.
const FILTER_FROM: usize = 8;

#[derive(Default)]
pub struct ToolList {
    tools: Vec<Tool>,
    filter: String,
    /// The tools that pass the filter.
    shown: Vec<Tool>,
    /// The first row takes the keyboard when the list is next drawn.
    pub(super) wants_focus: bool,
}

impl ToolList {
    pub fn all(&self) -> &[Tool] {
        &self.tools
    }

    pub fn set(&mut self, mut tools: Vec<Tool>) {
        tools.retain(|tool| !tool.annotations.debugging);
        if tools.len() < FILTER_FROM {
            self.filter.clear();
        }
        self.tools = tools;
        self.apply_filter();
    }

    fn apply_filter(&mut self) {
        let wanted = self.filter.trim().to_lowercase();
        let holds = |text: &str| wanted.is_empty() || text.to_lowercase().contains(&wanted);
        let passes = |tool: &&Tool| holds(&tool.name) || holds(&tool.description);
        self.shown = self.tools.iter().filter(passes).cloned().collect();
    }

    /// Returns the tool that was clicked.
    pub fn show(&mut self, ui: &mut Ui) -> Option<Tool> {
        let mut focus = std::mem::take(&mut self.wants_focus);
        if self.tools.is_empty() {
            let text =
                "The agent can still read this page and, with your approval, click and type in it.";
            widgets::empty_state(ui, Icon::Wrench, "This page offers no tools", text);
            return None;
        }
        if self.tools.len() >= FILTER_FROM {
            let field = ui.add(widgets::text_field(&mut self.filter, "Filter tools"));
            if field.accessible_name("Filter tools").changed() {
                self.apply_filter();
            }
        }
        let mut clicked = None;
        ui.spacing_mut().item_spacing.y = 0.0;
        let area = ScrollArea::vertical().auto_shrink(false);
        area.show_rows(ui, ROW_HEIGHT, self.shown.len(), |ui, rows| {
            for tool in &self.shown[rows] {
                let row = row(ui, tool);
                if std::mem::take(&mut focus) {
                    row.request_focus();
                }
                if row.clicked() {
                    clicked = Some(tool.clone());
                }
            }
        });
        clicked
    }
}

fn row(ui: &mut Ui, tool: &Tool) -> egui::Response {
    let colors = palette(ui);
    let response = widgets::row_button(
        ui,
        vec2(ui.available_width(), ROW_HEIGHT),
        &tool.name,
        false,
    );
    let inside = response.rect.shrink2(vec2(space::S, 0.0));
    let (icon, color) = match tool.kind {
        _ if tool.annotations.consequential_hint => (Icon::TriangleAlert, colors.warning),
        _ if tool.annotations.read_only_hint => (Icon::Eye, colors.accent),
        Kind::Form => (Icon::TextCursorInput, colors.accent),
        Kind::Script => (Icon::Wrench, colors.accent),
    };
    let tile = inside.left_center() + vec2(space::L, 0.0);
    let square = egui::Rect::from_center_size(tile, vec2(32.0, 32.0));
    ui.painter()
        .rect_filled(square, 8, crate::theme::tint(color));
    paint_icon(ui, tile, icon, 16.0, color);
    paint_icon(
        ui,
        inside.right_center() - vec2(6.0, 0.0),
        Icon::ChevronRight,
        14.0,
        colors.muted,
    );
    let start = square.right_center() + vec2(space::M, 0.0);
    let room = inside.right() - start.x - space::L;
    paint_line(
        ui,
        start - vec2(0.0, 9.0),
        line(ui, &tool.name, font::strong(), colors.text, room),
    );
    paint_line(
        ui,
        start + vec2(0.0, 10.0),
        line(ui, &tool.description, font::SMALL, colors.muted, room),
    );
    response
}

/// One tool, with its arguments and its latest call.
pub struct Runner {
    pub tool: Tool,
    form: ArgumentsForm,
    card: Option<CallCard>,
    /// Not drawn yet.
    pub fresh: bool,
    running: Option<(oneshot::Receiver<CallCard>, CancellationToken)>,
}

impl Runner {
    pub fn new(tool: Tool) -> Self {
        let form = ArgumentsForm::new(&tool);
        Self {
            tool,
            form,
            card: None,
            fresh: true,
            running: None,
        }
    }

    pub fn settle(&mut self, call: CallId, outcome: &Outcome) {
        let waits = |card: &&mut CallCard| card.outcome().and_then(Outcome::call) == Some(call);
        self.card
            .iter_mut()
            .filter(waits)
            .for_each(|card| card.settle(outcome.clone()));
    }

    /// `offered` says whether the page still has the tool.
    pub fn show(&mut self, ui: &mut Ui, offered: bool, services: &Services) {
        if let Some(card) = self
            .running
            .as_mut()
            .and_then(|running| running.0.try_recv().ok())
        {
            (self.card, self.running) = (Some(card), None);
        }
        describe(ui, &self.tool);
        ui.separator();
        let arguments = self.form.show(ui);
        if let Some((_, cancel)) = &self.running {
            if ui.add(Button::danger("Stop").icon(Icon::Square)).clicked() {
                cancel.cancel();
            }
        } else if offered {
            let run = ui.add_enabled(arguments.is_some(), Button::primary("Run").icon(Icon::Play));
            let keys =
                ui.input(|input| input.modifiers.command && input.key_pressed(egui::Key::Enter));
            if let Some(arguments) =
                arguments.filter(|_| run.on_hover_text("Ctrl+Enter").clicked() || keys)
            {
                self.run(ui, arguments, services);
            }
        } else {
            ui.label(widgets::caption("The page no longer offers this tool."));
        }
        if let Some(card) = &mut self.card {
            card.show(ui);
        }
    }

    fn run(&mut self, ctx: &egui::Context, arguments: Value, services: &Services) {
        let tool = self.tool.clone();
        let card = {
            let (name, origin) = (tool.name.clone(), tool.origin_text().to_owned());
            move |arguments| CallCard::started(name.clone(), Some(origin.clone()), arguments)
        };
        self.card = Some(card(arguments.clone()));
        let options = (services.session_options)(Caller::Person);
        let session = Session::new(services.browser.clone(), options);
        session.use_tab(tool.tab);
        let cancel = CancellationToken::new();
        let stop = cancel.clone();
        let call = async move {
            let started = Instant::now();
            let frame = tool.frame.0.to_string();
            let record = session
                .call(&tool.name, Some(&frame), arguments, &stop)
                .await;
            session.browser().let_sleep(tool.tab);
            let mut card = card(record.arguments).ended(record.outcome, started.elapsed());
            card.open = true;
            card
        };
        self.running = Some((spawn(&services.runtime, ctx, call), cancel));
    }
}

fn describe(ui: &mut Ui, tool: &Tool) {
    let colors = palette(ui);
    ui.heading(&tool.name);
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().item_spacing = vec2(space::XS, space::XS);
        ui.label(widgets::caption(tool.origin_text()));
        for (holds, text, color) in [
            (tool.kind == Kind::Form, "form", colors.accent),
            (tool.annotations.read_only_hint, "read-only", colors.success),
            (
                tool.annotations.consequential_hint,
                "consequential",
                colors.warning,
            ),
        ] {
            if holds {
                chip(ui, text, color);
            }
        }
    });
    ui.label(shorten(&tool.description, 2000));
}
