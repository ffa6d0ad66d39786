//! Draws the fields of an arguments form. Each function returns whether its value changed.

use std::collections::HashMap;

use egui::{ComboBox, Label, Rect, RichText, ScrollArea, Ui, vec2};
use trimtab_agent::text::shorten;

use super::field::{Choice, FEW, Field, Member};
use crate::theme::{font, palette, space};
use crate::widgets::{self, Button, Icon, caption, text_field};

/// What is wrong at each JSON Pointer.
type Problems = HashMap<String, String>;

/// Members this near to the view are laid out, so that the Tab key can reach the next one.
const MARGIN: f32 = 200.0;
const UNSET: &str = "Not set";

/// `name` is the field's name for a screen reader.
pub(super) fn field(
    ui: &mut Ui,
    field: &mut Field,
    name: &str,
    pointer: &str,
    problems: &Problems,
) -> bool {
    match field {
        Field::Text { text, hint, secret } => ui
            .add(text_field(text, hint).password(*secret))
            .accessible_name(name)
            .changed(),
        Field::Json { text, hint } => ui
            .add(text_field(text, hint))
            .accessible_name(name)
            .changed(),
        Field::One { options, chosen } => one(ui, options, chosen, name),
        Field::Many { options, chosen } => many(ui, options, chosen),
        Field::Object(members) => {
            let mut changed = false;
            for (index, one) in members.iter_mut().enumerate() {
                changed |= ui
                    .push_id(index, |ui| member_if_near(ui, one, pointer, problems))
                    .inner;
            }
            changed
        }
        Field::List { blank, items } => list(ui, blank, items, name, pointer, problems),
    }
}

fn member_if_near(ui: &mut Ui, member: &mut Member, parent: &str, problems: &Problems) -> bool {
    let size = vec2(ui.available_width(), member.height.unwrap_or(60.0));
    let place = Rect::from_min_size(ui.next_widget_position(), size);
    if !ui.clip_rect().intersects(place.expand(MARGIN)) {
        ui.allocate_space(size);
        return false;
    }
    let pointer = format!(
        "{parent}/{}",
        member.name.replace('~', "~0").replace('/', "~1")
    );
    let colors = palette(ui);
    ui.spacing_mut().item_spacing.y = space::XS;
    ui.horizontal_wrapped(|ui| {
        ui.add(Label::new(
            RichText::new(shorten(&member.name, 100)).font(font::semibold(12.5)),
        ));
        if member.required {
            ui.label(caption("required").color(colors.warning));
        }
        ui.label(caption(shorten(&member.description, 400)));
    });
    let is_group = matches!(member.field, Field::Object(_));
    let draw = |ui: &mut Ui| field(ui, &mut member.field, &member.name, &pointer, problems);
    let changed = if is_group {
        ui.indent("members", draw)
    } else {
        ui.scope(draw)
    }
    .inner;
    problem(ui, &pointer, problems);
    member.height = Some(ui.min_rect().height());
    changed
}

fn problem(ui: &mut Ui, pointer: &str, problems: &Problems) {
    if let Some(problem) = problems.get(pointer) {
        ui.label(caption(problem).color(palette(ui).danger));
    }
}

fn one(ui: &mut Ui, options: &[Choice], chosen: &mut Option<usize>, name: &str) -> bool {
    let before = *chosen;
    let label =
        |index: Option<usize>| shorten(index.map_or(UNSET, |index| &options[index].label), 120);
    let menu = ComboBox::from_id_salt("choice")
        .width(ui.available_width())
        .truncate();
    ui.spacing_mut().interact_size.y = crate::theme::CONTROL_HEIGHT;
    let menu = menu
        .height(f32::INFINITY)
        .selected_text(label(*chosen))
        .show_ui(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            let area = ScrollArea::vertical().max_height(28.0 * FEW as f32);
            area.show_rows(ui, 28.0, options.len() + 1, |ui, rows| {
                for index in rows.map(|row| row.checked_sub(1)) {
                    let mark = (index == *chosen).then_some(Icon::Check);
                    if widgets::menu_item(ui, mark, &label(index), "").clicked() {
                        *chosen = index;
                    }
                }
            });
        });
    menu.response.accessible_name(name);
    *chosen != before
}

fn many(ui: &mut Ui, options: &[Choice], chosen: &mut Vec<usize>) -> bool {
    let mut changed = false;
    ui.horizontal_wrapped(|ui| {
        for (index, option) in options.iter().enumerate() {
            let mut on = chosen.contains(&index);
            if ui.checkbox(&mut on, shorten(&option.label, 60)).changed() {
                chosen.retain(|other| *other != index);
                chosen.extend(on.then_some(index));
                changed = true;
            }
        }
    });
    changed
}

fn list(
    ui: &mut Ui,
    blank: &Field,
    items: &mut Vec<Field>,
    name: &str,
    pointer: &str,
    problems: &Problems,
) -> bool {
    let (mut changed, mut removed) = (false, None);
    for (index, item) in items.iter_mut().enumerate() {
        let (name, pointer) = (
            format!("{name} {}", index + 1),
            format!("{pointer}/{index}"),
        );
        let card = widgets::card(ui).inner_margin(space::S);
        let draw = |ui: &mut Ui| {
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Min), |ui| {
                if widgets::icon_button(ui, Icon::X, &format!("Remove {name}")).clicked() {
                    removed = Some(index);
                }
                ui.vertical(|ui| {
                    changed |= field(ui, item, &name, &pointer, problems);
                    problem(ui, &pointer, problems);
                });
            });
        };
        ui.push_id(index, |ui| card.show(ui, draw));
    }
    removed
        .into_iter()
        .for_each(|index| drop(items.remove(index)));
    let added = ui
        .add(Button::new(&format!("Add to {name}")).icon(Icon::Plus))
        .clicked();
    items.extend(added.then(|| blank.clone()));
    changed || added || removed.is_some()
}
