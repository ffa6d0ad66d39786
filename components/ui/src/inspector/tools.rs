//! The Tools view: a tab's tools by frame, beside the one that is chosen.

use std::collections::HashMap;

use egui::{Role, ScrollArea, Sense, Ui, WidgetInfo, vec2};
use trimtab_lab::check::Severity;
use trimtab_webmcp::{Document, Kind, Tool};

use super::bench::Bench;
use super::facts::{Listing, Review};
use super::highlight::Highlight;
use super::parts::{self, Filter, ROW};
use super::{Core, Jump};
use crate::theme::{font, palette, space};
use crate::widgets::{self, Icon, line, paint_icon, paint_line};

/// The most findings that stand in for an empty list.
const MAX_REASONS: usize = 20;

/// A place in a [`Listing`].
enum Row {
    Frame(usize),
    Tool(usize),
}

#[derive(Default)]
pub(super) struct Tools {
    rows: Vec<Row>,
    bench: Option<Bench>,
    reveal: Option<usize>,
    pub highlight: Highlight,
}

impl Tools {
    pub fn list(&mut self, listing: &Listing, filter: &Filter) {
        let mut by_document = HashMap::<_, Vec<_>>::new();
        for (index, tool) in listing.tools.iter().enumerate() {
            if filter.passes(&[&tool.name, &tool.title, &tool.description]) {
                by_document
                    .entry(tool.document)
                    .or_default()
                    .push(Row::Tool(index));
            }
        }
        self.rows.clear();
        for (index, document) in listing.documents.iter().enumerate() {
            let tools = by_document.remove(&document.id).unwrap_or_default();
            if !tools.is_empty() || (filter.is_empty() && !document.initial_blank) {
                self.rows.push(Row::Frame(index));
                self.rows.extend(tools);
            }
        }
        let belongs = |bench: &Bench| match listing.documents.first() {
            Some(top) => bench.is_on(top) || bench.led_to(top),
            None => bench.has_run(),
        };
        self.bench
            .iter_mut()
            .for_each(|bench| bench.follow(listing));
        if self
            .bench
            .as_ref()
            .is_none_or(|bench| !bench.is_offered() && !belongs(bench))
        {
            let first = self.rows.iter().find_map(|row| match row {
                Row::Tool(index) => Some(&listing.tools[*index]),
                Row::Frame(_) => None,
            });
            self.bench = first.map(|tool| Bench::new(tool, listing));
        }
    }

    pub fn jump(&mut self, core: &Core, listing: &Listing, jump: Jump) {
        let tool = &listing.tools[jump.tool];
        self.reveal = self
            .rows
            .iter()
            .position(|row| matches!(row, Row::Tool(index) if *index == jump.tool));
        let bench = self.bench.insert(Bench::new(tool, listing));
        if let Some(arguments) = jump.run_with {
            bench.run_with(core, arguments);
        }
    }

    pub fn show(&mut self, ui: &mut Ui, core: &Core, listing: &Listing, review: &Review) {
        let mut chosen = None;
        parts::column(ui, "tool list", 0.25, |ui| {
            parts::rows(
                ui,
                ScrollArea::vertical(),
                self.rows.len(),
                self.reveal.take(),
                |ui, row| match self.rows[row] {
                    Row::Frame(index) => frame_row(ui, &listing.documents[index]),
                    Row::Tool(index) => {
                        let tool = &listing.tools[index];
                        let selected = self
                            .bench
                            .as_ref()
                            .is_some_and(|bench| bench.tool() == tool);
                        if tool_row(ui, tool, selected, review) {
                            chosen = Some((tool, selected));
                        }
                    }
                },
            );
        });
        if let Some((tool, already)) = chosen {
            self.highlight.find(core, tool);
            if !already {
                self.bench = Some(Bench::new(tool, listing));
            }
        }
        parts::rest(ui, |ui| match &mut self.bench {
            Some(bench) if !listing.tools.is_empty() || bench.has_run() => {
                bench.show(ui, core, review, &mut self.highlight)
            }
            _ if listing.tools.is_empty() => parts::scrolling(ui, "why", |ui| why_none(ui, review)),
            _ => {}
        });
    }
}

fn why_none(ui: &mut Ui, review: &Review) {
    let causes = review
        .findings
        .iter()
        .filter(|finding| finding.severity < Severity::Info);
    ui.heading("This page has no tools");
    causes
        .take(MAX_REASONS)
        .for_each(|finding| parts::finding(ui, finding, true));
}

fn frame_row(ui: &mut Ui, document: &Document) {
    let colors = palette(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), ROW), Sense::hover());
    let origin = trimtab_webmcp::origin_text(&document.origin);
    let (icon, color, label) = match (document.disabled, document.parent) {
        (Some(_), _) => (Icon::Ban, colors.warning, format!("{origin} (WebMCP off)")),
        (None, Some(_)) => (Icon::AppWindow, colors.muted, origin.to_owned()),
        (None, None) => (Icon::Globe, colors.muted, origin.to_owned()),
    };
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, &label));
    paint_icon(
        ui,
        rect.left_center() + vec2(space::M, 0.0),
        icon,
        13.0,
        color,
    );
    let text = line(
        ui,
        &label,
        font::SMALL,
        color,
        rect.width() - 2.0 * space::L,
    );
    paint_line(ui, rect.left_center() + vec2(space::XL, 0.0), text);
    response.on_hover_ui(|ui| {
        ui.label(widgets::prefix(&document.url, 300));
        document
            .disabled
            .into_iter()
            .for_each(|why| drop(ui.label(why.to_string())));
    });
}

fn tool_row(ui: &mut Ui, tool: &Tool, selected: bool, review: &Review) -> bool {
    let colors = palette(ui);
    let (response, chosen) = parts::row(ui, &tool.name, selected);
    let start = response.rect.left_center() + vec2(space::XL, 0.0);
    let icon = match tool.kind {
        Kind::Form => Icon::TextCursorInput,
        Kind::Script => Icon::Braces,
    };
    paint_icon(ui, start, icon, 14.0, colors.accent);
    let name = line(
        ui,
        &tool.name,
        font::BODY,
        colors.text,
        response.rect.width() - 64.0,
    );
    paint_line(ui, start + vec2(space::L, 0.0), name);
    if let Some(worst) = review
        .of_tool(tool)
        .next()
        .filter(|finding| finding.severity < Severity::Info)
    {
        let (icon, color) = parts::severity_look(ui, worst.severity);
        paint_icon(
            ui,
            response.rect.right_center() - vec2(space::L, 0.0),
            icon,
            13.0,
            color,
        );
    }
    chosen
}
