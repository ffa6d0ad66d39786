//! A document's outline as Markdown.

use std::fmt::Write;
use std::sync::Arc;

use htmd::HtmlToMarkdown;
use htmd::element_handler::{Context, Element, HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};
use serde_json::Value;
use trimtab_protocol::page::Control;

use crate::text::shorten;

/// The converter recurses, so depth is bounded well inside a thread's stack.
const MAX_DEPTH: usize = 160;
/// The most of a `<select>`'s options that are listed. The others can still be chosen.
const MAX_OPTIONS: usize = 300;

/// Converts an outline's HTML, given each control with its number and what stands for each frame.
pub fn convert(html: &str, controls: Vec<(u32, Control)>, frames: Vec<String>) -> String {
    fn numbered<'a, T>(items: &'a [T], element: &Element) -> Option<&'a T> {
        items.get(element.node.attr("i")?.parse::<usize>().ok()?)
    }
    let controls = Arc::new(controls);
    let control = move |handlers: &dyn Handlers, element: &Element| -> Option<HandlerResult> {
        let content = handlers.walk_children_content(element.node, Context::INLINE);
        let Some((number, control)) = numbered(&controls, element) else {
            return Some(content.into());
        };
        Some(wrap(*number, control, content.trim()).into())
    };
    let frame = move |_: &dyn Handlers, element: &Element| -> Option<HandlerResult> {
        Some(format!("\n\n{}\n\n", numbered(&frames, element)?).into())
    };
    let image = |_: &dyn Handlers, element: &Element| -> Option<HandlerResult> {
        let alt = element
            .node
            .attr("alt")
            .filter(|alt| !alt.trim().is_empty())?;
        Some(format!("(image: {})", alt.trim()).into())
    };
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Omit(MAX_DEPTH),
        ..Options::default()
    };
    HtmlToMarkdown::builder()
        .options(options)
        .add_handler(vec!["x-control"], control)
        .add_handler(vec!["x-frame"], frame)
        .add_handler(vec!["img"], image)
        .add_handler(vec!["table"], table)
        .build()
        .convert(html)
        .unwrap_or_else(|error| format!("(The page cannot be read: {error})"))
}

/// A line for each row. The library's own handler drops rows' headers, which often hold the link.
fn table(handlers: &dyn Handlers, table: &Element) -> Option<HandlerResult> {
    let is = |node: &Node, tags: &[&str]| node.tag_name().is_some_and(|tag| tags.contains(&tag));
    let inline = |node: &Node| one_line(&handlers.walk_children_content(node, Context::INLINE));
    // A table that holds another is the page's layout.
    if (table.node.children().iter()).any(|part| part.find(|node| is(node, &["table"])).is_some()) {
        let blocks = handlers.walk_children_content(table.node, Context::BLOCK);
        return Some(format!("\n\n{blocks}\n\n").into());
    }
    let (mut caption, mut lines) = (String::new(), Vec::new());
    for part in table.node.children().iter() {
        if is(&part, &["caption"]) {
            caption = inline(&part) + "\n\n";
        }
        for row in part.children().iter().filter(|row| is(row, &["tr"])) {
            let children = row.children();
            let cells = children.iter().filter(|cell| is(cell, &["td", "th"]));
            let cells: Vec<_> = cells
                .map(|cell| inline(&cell).replace('|', "\\|"))
                .collect();
            lines.push(format!("| {} |", cells.join(" | ")));
            if lines.len() == 1 {
                lines.push(format!("|{}", " - |".repeat(cells.len())));
            }
        }
    }
    Some(format!("\n\n{caption}{}\n\n", lines.join("\n")).into())
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn wrap(number: u32, control: &Control, content: &str) -> String {
    if let Some(href) = &control.href {
        let label = if content.is_empty() {
            &control.name
        } else {
            content
        };
        return format!(
            "[{}]({}){{e{number}}}",
            one_line(label),
            shorten(href, 2_000)
        );
    }
    if control.role == "clickable" && !content.is_empty() {
        return format!("{{e{number} clickable}} {content}");
    }
    let tag = describe(number, control);
    // A control's content usually is its name or value, but a card may hold more.
    let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
    let (content_letters, said) = (letters(content), letters(&tag));
    if said.contains(&content_letters) || !control.options.is_empty() {
        tag
    } else {
        format!("{content} {tag}")
    }
}

/// `{e5 textbox "Name" value="Ada"}`
fn describe(number: u32, control: &Control) -> String {
    let mut tag = format!("{{e{number} {}", control.role);
    if !control.name.is_empty() {
        let _ = write!(tag, " {}", Value::from(control.name.as_str()));
    }
    if let Some(value) = control.value.as_deref().filter(|value| !value.is_empty()) {
        let _ = write!(tag, " value={}", Value::from(value));
    }
    if let Some(checked) = control.checked {
        tag += if checked { " checked" } else { " unchecked" };
    }
    if control.disabled {
        tag += " disabled";
    }
    if !control.options.is_empty() {
        let (listed, rest) = control
            .options
            .split_at(control.options.len().min(MAX_OPTIONS));
        let _ = write!(tag, " options={}", Value::from(listed));
        if !rest.is_empty() {
            let _ = write!(tag, " and {} more", rest.len());
        }
    }
    tag + "}"
}

#[cfg(test)]
mod tests {
    use trimtab_protocol::page::Reference;

    use super::*;

    fn control(role: &str, name: &str) -> Control {
        Control {
            reference: Reference(0),
            role: role.into(),
            name: name.into(),
            value: None,
            checked: None,
            disabled: false,
            href: None,
            options: Vec::new(),
            form: None,
        }
    }

    #[test]
    fn controls_and_frames_stand_where_they_are() {
        let link = Control {
            href: Some("https://a.example/x".into()),
            ..control("link", "More")
        };
        let html = r#"<h1>Shop</h1><p><x-control i="0">More</x-control>
            <x-control i="1">Buy_now</x-control> <img alt="A cat"></p><x-frame i="0"></x-frame>"#;
        let controls = vec![(7, link), (8, control("button", "Buy_now"))];
        assert_eq!(
            convert(html, controls, vec!["framed".into()]),
            "# Shop\n\n[More](https://a.example/x){e7} {e8 button \"Buy_now\"} (image: A cat)\n\nframed"
        );
    }

    #[test]
    fn every_cell_of_a_table_is_kept() {
        let inner = "<table><tr><th>A<th>B<tr><th>a|1<td><p>b<p>2</table>";
        let rows = "| A | B |\n| - | - |\n| a\\|1 | b 2 |";
        assert_eq!(convert(inner, vec![], vec![]), rows);
        let layout = format!("<table><tr><th>Menu<td>{inner}</table>");
        assert_eq!(convert(&layout, vec![], vec![]), format!("Menu\n\n{rows}"));
    }

    #[test]
    fn deep_nesting_does_not_overflow_the_stack() {
        let html = format!("top{}deep", "<blockquote><b>".repeat(1_000));
        assert!(convert(&html, vec![], vec![]).starts_with("top"));
    }
}
