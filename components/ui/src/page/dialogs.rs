//! A page's dialogs. Each blocks its own tab only, and names the site that it comes from.

use egui::{
    Align2, Area, Color32, Frame, Id, Order, PointerButton, Rect, Response, Role, ScrollArea, Ui,
    UiBuilder, vec2,
};
use trimtab_agent::engine::DialogKind;
use trimtab_agent::text::shorten;

use super::Reply;
use crate::theme::{palette, space};
use crate::widgets::{self, Button, Guard, Icon, row_from_right, submitted, text_field};

const WIDTH: f32 = 400.0;

/// Dims the page and hangs a card from the toolbar, across the line that no page can draw above.
pub(super) fn sheet(
    ui: &Ui,
    id: Id,
    page: Rect,
    contents: impl FnOnce(&mut Ui) -> Option<Reply>,
) -> Option<Reply> {
    (ui.painter()).rect_filled(page, 0, Color32::from_black_alpha(80));
    let area = Area::new(id)
        .order(Order::Middle)
        .role(Role::Dialog)
        .accessible_name("Page dialog")
        .fade_in(false)
        .pivot(Align2::CENTER_TOP)
        .fixed_pos(page.center_top() - vec2(0.0, space::XS));
    let frame = Frame::window(ui.style()).inner_margin(space::L);
    let shown = area.show(ui, |ui| {
        let builder = UiBuilder::new().max_rect(Rect::from_min_size(ui.cursor().min, page.size()));
        let card = |ui: &mut Ui| {
            ui.set_width(WIDTH.min(page.width() - 2.0 * space::XL));
            ui.spacing_mut().item_spacing.y = space::M;
            contents(ui)
        };
        ui.scope_builder(builder, |ui| frame.show(ui, card).inner)
            .inner
    });
    shown.inner
}

/// Takes the keyboard unless the person is using it elsewhere in the chrome.
fn focus_by_default(response: &Response) {
    if response.ctx.memory(|memory| memory.focused().is_none()) {
        response.request_focus();
    }
}

pub(super) fn script(
    ui: &mut Ui,
    site: &str,
    kind: DialogKind,
    message: &str,
    text: &mut String,
) -> Option<Reply> {
    let (title, message, yes, no) = match kind {
        DialogKind::BeforeUnload => {
            let question = "Leave it? Changes that you made may not be saved.";
            (
                format!("{site} has unsaved work"),
                question,
                "Leave",
                Some("Stay"),
            )
        }
        DialogKind::Alert => (format!("{site} says"), message, "OK", None),
        _ => (format!("{site} asks"), message, "OK", Some("Cancel")),
    };
    ui.heading(title);
    (ScrollArea::vertical().max_height(280.0)).show(ui, |ui| ui.label(shorten(message, 10_000)));
    let mut accepted = false;
    if kind == DialogKind::Prompt {
        let field = ui.add(text_field(text, "")).accessible_name("Your answer");
        accepted = submitted(&field);
        focus_by_default(&field);
    }
    // Someone who was typing in the page must not say yes with their next space.
    let (id, place) = (ui.scope_id(), Rect::from_pos(ui.cursor().min));
    let mut guard: Guard = ui.data(|data| data.get_temp(id)).unwrap_or_default();
    let settled = guard.armed(ui, place) || matches!(kind, DialogKind::Alert | DialogKind::Prompt);
    ui.data_mut(|data| data.insert_temp(id, guard));
    row_from_right(ui, |ui| {
        let ok = ui.add(Button::primary(yes));
        focus_by_default(&ok);
        accepted |= ok.clicked_by(PointerButton::Primary) || (ok.clicked() && settled);
        let cancelled = no.is_some_and(|no| ui.add(Button::new(no)).clicked());
        let text = (kind == DialogKind::Prompt).then(|| text.clone());
        (cancelled.then_some(Reply::Dismiss)).or(accepted.then_some(Reply::Accept(text)))
    })
}

pub(super) fn sign_in(
    ui: &mut Ui,
    origin: &str,
    encrypted: bool,
    username: &mut String,
    password: &mut String,
) -> Option<Reply> {
    ui.heading(format!("Sign in to {origin}"));
    if !encrypted {
        let warning = "The connection is not encrypted, so others may see your password.";
        widgets::notice(ui, Icon::TriangleAlert, palette(ui).warning, warning);
    }
    let name = (ui.add(text_field(username, "User name"))).accessible_name("User name");
    let secret = ui.add(text_field(password, "Password").password(true));
    let secret = secret.accessible_name("Password");
    let entered = submitted(&secret);
    if submitted(&name) {
        secret.request_focus();
    }
    focus_by_default(&name);
    row_from_right(ui, |ui| {
        if ui.add(Button::primary("Sign in")).clicked() || entered {
            let (username, password) = (username.clone(), password.clone());
            return Some(Reply::Credentials { username, password });
        }
        (ui.add(Button::new("Cancel")).clicked()).then_some(Reply::Dismiss)
    })
}

pub(super) fn permission(ui: &mut Ui, site: &str, wish: &str, guard: &mut Guard) -> Option<Reply> {
    ui.heading(format!("{site} wants to {wish}"));
    let armed = guard.armed(ui, Rect::from_pos(ui.cursor().min));
    row_from_right(ui, |ui| {
        let later = ui.add(Button::new("Not now"));
        focus_by_default(&later);
        let blocked = ui.add(Button::new("Never")).clicked();
        let allowed = ui.add_enabled(armed, Button::new("Allow")).clicked();
        (later.clicked().then_some(Reply::Dismiss))
            .or(blocked.then_some(Reply::Block))
            .or(allowed.then_some(Reply::Accept(None)))
    })
}
