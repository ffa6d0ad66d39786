//! A model's Markdown. It loads no image, and a link shows its address before it is followed.

use std::ops::Range;

use egui::text::LayoutJob;
use egui::{CursorIcon, Frame, Label, Margin, Sense, Stroke, TextFormat, Ui, vec2};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use url::Url;

use crate::theme::{font, palette, space};
use crate::widgets::{code_block, strong};

/// Deeper lists and quotations are indented no further.
const MAX_DEPTH: usize = 6;

/// Parsed text. Half-written Markdown parses too, so it can be shown as it streams.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Markdown(Vec<Block>);

#[derive(Clone, Debug, PartialEq)]
struct Block {
    depth: usize,
    quoted: bool,
    /// A list item's bullet or number.
    marker: Option<String>,
    body: Body,
}

#[derive(Clone, Debug, PartialEq)]
enum Body {
    Text(Vec<Span>),
    Code(String),
    Table(Vec<Vec<Vec<Span>>>),
    Rule,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Span {
    text: String,
    heading: bool,
    strong: bool,
    italic: bool,
    struck: bool,
    code: bool,
    link: Option<Url>,
}

#[derive(Default)]
struct Builder {
    blocks: Vec<Block>,
    spans: Vec<Span>,
    /// The style of each open inline element, innermost last.
    styles: Vec<Span>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    quotes: usize,
    marker: Option<String>,
    rows: Vec<Vec<Vec<Span>>>,
}

impl Builder {
    fn style(&self) -> Span {
        self.styles.last().cloned().unwrap_or_default()
    }

    fn open(&mut self, change: impl FnOnce(&mut Span)) {
        let mut style = self.style();
        change(&mut style);
        self.styles.push(style);
    }

    fn text(&mut self, text: &str, code: bool) {
        let text = text.to_owned();
        self.spans.push(Span {
            text,
            code,
            ..self.style()
        });
    }

    fn block(&mut self, body: Body) {
        self.blocks.push(Block {
            depth: self.lists.len().min(MAX_DEPTH),
            quoted: self.quotes > 0,
            marker: self.marker.take(),
            body,
        });
    }

    fn end_paragraph(&mut self) {
        if !self.spans.is_empty() {
            let spans = std::mem::take(&mut self.spans);
            self.block(Body::Text(spans));
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Emphasis => return self.open(|style| style.italic = true),
            Tag::Strong => return self.open(|style| style.strong = true),
            Tag::Strikethrough => return self.open(|style| style.struck = true),
            Tag::Link { dest_url, .. } => {
                let web = |url: &Url| matches!(url.scheme(), "http" | "https");
                return self.open(|style| style.link = Url::parse(&dest_url).ok().filter(web));
            }
            Tag::Image { .. } => return self.text("Image: ", false),
            _ => self.end_paragraph(),
        }
        match tag {
            Tag::Heading { .. } => self.open(|style| style.heading = true),
            Tag::BlockQuote(_) => self.quotes += 1,
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                self.marker = Some(match self.lists.last_mut() {
                    Some(Some(next)) => format!("{}.", std::mem::replace(next, *next + 1)),
                    _ => "•".into(),
                });
            }
            Tag::TableHead => {
                self.rows.push(Vec::new());
                self.open(|style| style.strong = true);
            }
            Tag::TableRow => self.rows.push(Vec::new()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link => {
                self.styles.pop();
            }
            TagEnd::Heading(_) | TagEnd::TableHead => {
                self.styles.pop();
                self.end_paragraph();
            }
            TagEnd::Image => {}
            TagEnd::CodeBlock => {
                let code: String = self.spans.drain(..).map(|span| span.text).collect();
                self.block(Body::Code(code.trim_end().to_owned()));
            }
            TagEnd::TableCell => {
                let cell = std::mem::take(&mut self.spans);
                self.rows
                    .last_mut()
                    .into_iter()
                    .for_each(|row| row.push(cell.clone()));
            }
            TagEnd::Table => {
                let rows = std::mem::take(&mut self.rows);
                self.block(Body::Table(rows));
            }
            TagEnd::BlockQuote(_) => self.quotes -= 1,
            TagEnd::List(_) => drop(self.lists.pop()),
            _ => self.end_paragraph(),
        }
    }
}

impl Markdown {
    pub fn parse(source: &str) -> Self {
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
        let mut builder = Builder::default();
        for event in Parser::new_ext(source, options) {
            match event {
                Event::Start(tag) => builder.start(tag),
                Event::End(tag) => builder.end(tag),
                Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                    builder.text(&text, false);
                }
                Event::Code(text) => builder.text(&text, true),
                Event::SoftBreak | Event::HardBreak => builder.text("\n", false),
                Event::Rule => builder.block(Body::Rule),
                _ => {}
            }
        }
        Self(builder.blocks)
    }

    /// Returns the link that was clicked.
    pub fn show(&self, ui: &mut Ui) -> Option<Url> {
        let mut clicked = None;
        for (index, block) in self.0.iter().enumerate() {
            let indent = space::XL * block.depth as f32 + space::M * f32::from(block.quoted);
            let margin = Margin {
                left: indent.min(120.0) as i8,
                ..Margin::ZERO
            };
            let body = |ui: &mut Ui| ui.push_id(index, |ui| block.body.show(ui, &mut clicked));
            let shown = Frame::new().inner_margin(margin).show(ui, body);
            if block.quoted {
                let rect = shown.response.rect;
                let bar = (2.0, palette(ui).border);
                ui.painter().vline(rect.left() + 1.0, rect.y_range(), bar);
            }
            if let Some(marker) = &block.marker {
                let corner = shown.inner.response.rect.min - vec2(space::S, 0.0);
                let (align, color) = (egui::Align2::RIGHT_TOP, palette(ui).muted);
                ui.painter().text(corner, align, marker, font::BODY, color);
            }
        }
        clicked
    }
}

impl Body {
    fn show(&self, ui: &mut Ui, clicked: &mut Option<Url>) {
        match self {
            Self::Text(spans) => paragraph(ui, spans, clicked),
            Self::Code(code) => code_block(ui, code),
            Self::Rule => drop(ui.separator()),
            Self::Table(rows) => {
                for row in rows.iter().filter(|row| !row.is_empty()) {
                    ui.spacing_mut().item_spacing.y = 2.0;
                    // Too many columns for the sidebar go on in further lines.
                    for cells in row.chunks(5) {
                        ui.columns(row.len().min(5), |columns| {
                            for (ui, cell) in columns.iter_mut().zip(cells) {
                                paragraph(ui, cell, clicked);
                            }
                        });
                    }
                    ui.separator();
                }
            }
        }
    }
}

fn format(ui: &Ui, span: &Span) -> TextFormat {
    let colors = palette(ui);
    let color = span.link.as_ref().map_or(colors.text, |_| colors.accent);
    let stroke = |on: bool| Stroke::new(f32::from(on), color);
    TextFormat {
        font_id: match span {
            Span { code: true, .. } => font::CODE,
            Span { heading: true, .. } => font::semibold(15.0),
            Span { strong: true, .. } => font::strong(),
            _ => font::BODY,
        },
        color,
        background: colors.hover.gamma_multiply(f32::from(span.code)),
        line_height: Some(20.0),
        italics: span.italic,
        underline: stroke(span.link.is_some()),
        strikethrough: stroke(span.struck),
        ..TextFormat::default()
    }
}

fn paragraph(ui: &mut Ui, spans: &[Span], clicked: &mut Option<Url>) {
    let mut job = LayoutJob::default();
    job.wrap.max_width = ui.available_width();
    let mut links: Vec<(Range<usize>, &Url)> = Vec::new();
    let mut length = 0;
    for span in spans {
        job.append(&span.text, 0.0, format(ui, span));
        let start = length;
        length += span.text.chars().count();
        links.extend(span.link.as_ref().map(|url| (start..length, url)));
    }
    let galley = ui.painter().layout_job(job);
    let sense = if links.is_empty() {
        Sense::hover()
    } else {
        Sense::click()
    };
    let response = ui.add(Label::new(galley.clone()).sense(sense));
    let Some(pointer) = response.hover_pos() else {
        return;
    };
    let index = usize::from(galley.cursor_from_pos(pointer - response.rect.min).index);
    if let Some((_, url)) = links.iter().find(|link| link.0.contains(&index)) {
        if response.clicked() {
            *clicked = Some((*url).clone());
        }
        let response = response.on_hover_cursor(CursorIcon::PointingHand);
        response.show_tooltip_ui(|ui| {
            ui.label(strong(url.host_str().unwrap_or_default()));
            ui.small(url.as_str());
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(source: &str) -> Vec<Span> {
        let text = |block: Block| match block.body {
            Body::Text(spans) => spans,
            _ => Vec::new(),
        };
        Markdown::parse(source)
            .0
            .into_iter()
            .flat_map(text)
            .collect()
    }

    #[test]
    fn only_web_links_are_links_and_images_are_text() {
        let source =
            "[a](https://a.example/) [b](javascript:x) [c](file:///c) ![d](https://d.example/)";
        let spans = spans(source);
        let links: Vec<_> = spans.iter().filter_map(|span| span.link.as_ref()).collect();
        assert_eq!(links, [&Url::parse("https://a.example/").unwrap()]);
        let text: String = spans.iter().map(|span| span.text.as_str()).collect();
        assert_eq!(text, "a b c Image: d");
    }

    #[test]
    fn nested_lists_keep_their_numbers_and_depths() {
        let blocks = Markdown::parse("3. a\n   - b\n4. c").0;
        let items: Vec<_> = blocks
            .iter()
            .map(|b| (b.depth, b.marker.as_deref()))
            .collect();
        assert_eq!(items, [(1, Some("3.")), (2, Some("•")), (1, Some("4."))]);
    }

    #[test]
    fn every_prefix_of_a_streamed_answer_parses() {
        let source =
            "# T\n> *q* **b**\n\n|a|b|\n|-|-|\n|1|`2`|\n\n```js\nx\n```\n- [l](http://a.b)\n---";
        for end in 3..=source.len() {
            assert_ne!(Markdown::parse(&source[..end]), Markdown::default());
        }
    }
}
