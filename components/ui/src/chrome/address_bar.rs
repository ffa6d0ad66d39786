//! The address bar and its suggestions.

use egui::{
    Align, Align2, Area, Color32, Context, Frame, Id, Key, Layout, Modifiers, Order, Rect, Role,
    Sense, StrokeKind, TextEdit, Ui, UiBuilder, WidgetInfo, vec2,
};
use trimtab_profile::Profile;
use url::Url;

use crate::location::{self, START_PAGE, Security};
use crate::tabs::Tab;
use crate::theme::{CONTROL_HEIGHT, font, palette, space};
use crate::widgets::{self, ICON_SIZE, Icon, line, paint_icon, paint_line};

const SUGGESTIONS: usize = 7;

#[derive(Default)]
pub struct AddressBar {
    text: String,
    editing: bool,
    /// Nothing has been typed yet, so the text follows the tab's address.
    untouched: bool,
    rows: Vec<Row>,
    chosen: usize,
}

struct Row {
    icon: Icon,
    title: String,
    url: Url,
}

fn field() -> Id {
    Id::unique("address")
}

/// What the bar holds for a tab: nothing on the start page, which is where people begin typing.
fn address_of(tab: Option<&Tab>) -> Option<&Url> {
    tab?.address().filter(|url| url.as_str() != START_PAGE)
}

impl AddressBar {
    /// Takes the keyboard, with the tab's whole address selected.
    pub fn focus(&mut self, ctx: &Context, tab: Option<&Tab>) {
        self.text = address_of(tab).map_or_else(String::new, Url::to_string);
        (self.editing, self.untouched) = (true, true);
        self.rows.clear();
        widgets::focus_and_select(ctx, field(), &self.text);
    }

    /// Fills `ui`'s width, with `trailing`'s buttons at the right end. Returns where to go.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        tab: Option<&Tab>,
        profile: &Profile,
        search_engine: &str,
        trailing: impl FnOnce(&mut Ui),
    ) -> Option<Url> {
        let colors = palette(ui);
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), CONTROL_HEIGHT + 2.0));
        let border = if self.editing {
            colors.accent
        } else {
            Color32::TRANSPARENT
        };
        (ui.painter()).rect(rect, 8, colors.sunken, (1.5, border), StrokeKind::Inside);
        let builder = UiBuilder::new().max_rect(rect.shrink(1.0));
        let mut buttons = ui.new_child(builder.layout(Layout::right_to_left(Align::Center)));
        buttons.spacing_mut().item_spacing.x = 0.0;
        trailing(&mut buttons);
        let inside = rect.with_max_x(buttons.min_rect().left() - space::XS);
        if self.editing {
            let moved = self.untouched && self.text != address_of(tab).map_or("", Url::as_str);
            if moved && ui.memory(|memory| memory.has_focus(field())) {
                self.focus(ui, tab);
            }
            return self.edit(ui, rect, inside, profile, search_engine);
        }
        let response = ui.interact(inside, field(), Sense::click());
        let address = address_of(tab).map_or("", Url::as_str);
        response.widget_info(|| WidgetInfo {
            current_text_value: Some(widgets::prefix(address, 2000).into()),
            ..WidgetInfo::labeled(Role::TextInput, true, "Address")
        });
        if response.clicked() || response.gained_focus() {
            self.focus(ui, tab);
            ui.request_repaint();
        }
        response.on_hover_cursor(egui::CursorIcon::Text);
        paint_address(ui, inside, tab);
        None
    }

    fn edit(
        &mut self,
        ui: &mut Ui,
        bar: Rect,
        inside: Rect,
        profile: &Profile,
        search_engine: &str,
    ) -> Option<Url> {
        let center = inside.left_center() + vec2(space::L, 0.0);
        paint_icon(ui, center, Icon::Search, 15.0, palette(ui).muted);
        for (key, step) in [(Key::ArrowDown, 1), (Key::ArrowUp, -1)] {
            if ui.input_mut(|input| input.consume_key(Modifiers::NONE, key)) {
                let count = self.rows.len().max(1) as isize;
                self.chosen = (self.chosen as isize + step).rem_euclid(count) as usize;
            }
        }
        let place = inside.with_min_x(inside.left() + 2.0 * space::L);
        let edit = TextEdit::singleline(&mut self.text)
            .id(field())
            .hint_text("Search or enter an address")
            .frame(Frame::NONE)
            .align(Align2::LEFT_CENTER)
            .desired_width(place.width());
        let response = ui.place(place, edit).accessible_name("Address");
        if response.changed() {
            self.untouched = false;
            self.suggest(profile, search_engine);
        }
        let (clicked, over_list) = self.show_suggestions(ui, bar);
        let target = if widgets::submitted(&response) {
            let chosen = self.rows.get(self.chosen).map(|row| row.url.clone());
            chosen.or_else(|| location::resolve(&self.text, search_engine))
        } else {
            clicked
        };
        let pressing = over_list && ui.input(|input| input.pointer.any_down());
        if target.is_some() || !(ui.memory(|memory| memory.has_focus(field())) || pressing) {
            self.editing = false;
            response.surrender_focus();
            ui.request_repaint();
        }
        target
    }

    fn suggest(&mut self, profile: &Profile, search_engine: &str) {
        let typed = self.text.trim();
        let first = location::resolve(typed, search_engine).map(|url| {
            let searches = location::search(typed, search_engine).as_ref() == Some(&url);
            let icon = if searches { Icon::Search } else { Icon::Globe };
            let title = widgets::prefix(typed, 200).to_owned();
            Row { icon, title, url }
        });
        let known = profile.suggestions(typed, SUGGESTIONS).unwrap_or_default();
        let known = known.into_iter().filter_map(|page| {
            Some(Row {
                icon: if page.bookmarked {
                    Icon::Star
                } else {
                    Icon::Clock
                },
                url: Url::parse(&page.url).ok()?,
                title: page.title,
            })
        });
        self.rows = first.into_iter().chain(known).collect();
        self.chosen = 0;
    }

    /// Returns the row that was clicked, and whether the pointer is over the list.
    fn show_suggestions(&self, ui: &Ui, bar: Rect) -> (Option<Url>, bool) {
        if self.rows.is_empty() {
            return (None, false);
        }
        let area = Area::new(field().with("suggestions"))
            .order(Order::Foreground)
            .fade_in(false)
            .fixed_pos(bar.left_bottom() + vec2(0.0, space::XS));
        let mut clicked = None;
        let list = |ui: &mut Ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            for (index, row) in self.rows.iter().enumerate() {
                if suggestion(ui, row, bar.width() - 10.0, index == self.chosen) {
                    clicked = Some(row.url.clone());
                }
            }
        };
        let shown = area.show(ui, |ui| Frame::menu(ui.style()).show(ui, list));
        (clicked, shown.response.contains_pointer())
    }
}

fn suggestion(ui: &mut Ui, row: &Row, width: f32, chosen: bool) -> bool {
    let colors = palette(ui);
    let (host, rest) = location::split(&row.url);
    let (address, color) = match row.icon {
        Icon::Search => (format!("Search {host}"), colors.muted),
        _ => (format!("{host}{rest}"), colors.accent),
    };
    let name = format!("{} {address}", row.title);
    let response = widgets::row_button(ui, vec2(width, 32.0), &name, chosen);
    let mut at = response.rect.left_center() + vec2(space::M, 0.0);
    paint_icon(ui, at, row.icon, 15.0, colors.muted);
    at.x += ICON_SIZE;
    at.x = paint_line(
        ui,
        at,
        widgets::title(ui, &row.title, font::BODY, colors.text, width / 2.0),
    );
    at.x += space::S;
    let room = response.rect.right() - at.x - space::S;
    paint_line(ui, at, line(ui, &address, font::SMALL, color, room));
    response.clicked()
}

fn paint_address(ui: &Ui, rect: Rect, tab: Option<&Tab>) {
    let colors = palette(ui);
    let mut at = rect.left_center() + vec2(space::L, 0.0);
    let Some((tab, url)) = tab.zip(address_of(tab)) else {
        paint_icon(ui, at, Icon::Search, 15.0, colors.muted);
        let hint = line(
            ui,
            "Search or enter an address",
            font::BODY,
            colors.muted,
            rect.width(),
        );
        paint_line(ui, at + vec2(space::L, 0.0), hint);
        return;
    };
    // An address vouches for nothing until its own document is on screen.
    let arrived = tab.requested.is_none() && !tab.failed;
    let security = if arrived {
        Security::of(url)
    } else {
        Security::None
    };
    let (icon, meaning) = match security {
        Security::Encrypted => (Icon::Lock, "The connection is encrypted"),
        Security::Exposed => (Icon::TriangleAlert, "The connection is not encrypted"),
        Security::Local => (Icon::Monitor, "This page is on your computer"),
        Security::BuiltIn => (Icon::Sailboat, "This page is part of Trimtab"),
        Security::None => (Icon::Info, "No site vouches for this page"),
    };
    let exposed = security == Security::Exposed;
    paint_icon(
        ui,
        at,
        icon,
        15.0,
        if exposed {
            colors.warning
        } else {
            colors.muted
        },
    );
    let spot = Rect::from_center_size(at, vec2(24.0, 24.0));
    let badge = ui.interact(spot, field().with("security"), Sense::hover());
    badge.widget_info(|| WidgetInfo::labeled(Role::Image, true, meaning));
    badge.on_hover_text(meaning);
    at.x += space::L;
    if exposed {
        let warning = line(
            ui,
            "Not secure",
            font::semibold(12.5),
            colors.warning,
            100.0,
        );
        at.x = paint_line(ui, at, warning) + space::S;
    }
    // The end of a host says whose it is, so a long one loses its beginning.
    let (host, rest) = location::split(url);
    let tail = &host[host.len().saturating_sub(300)..];
    let host = (ui.painter()).layout_no_wrap(tail.into(), font::BODY, colors.text);
    let end = (at.x + host.size().x).min(rect.right());
    let corner = egui::pos2(end - host.size().x, at.y - host.size().y / 2.0);
    (ui.painter_at(rect.with_min_x(at.x))).galley(corner, host, colors.text);
    if rect.right() - end > space::L {
        at.x = end;
        paint_line(
            ui,
            at,
            line(ui, rest, font::BODY, colors.muted, rect.right() - end),
        );
    }
}
