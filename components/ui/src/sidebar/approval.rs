//! The gate's questions, put to the person in the sidebar, where no page can draw.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use egui::{Context, Frame, Label, Rect, RichText, Role, ScrollArea, Sense, Ui, WidgetInfo};
use tokio::sync::oneshot;
use trimtab_agent::gate::{Choice, Offer, Prompter, Question};

use crate::theme::{CARD_RADIUS, RADIUS, font, palette, space};
use crate::widgets::{self, Guard, Icon, caption, strong};

/// The most characters that are laid out as one label.
const PIECE: usize = 4000;

struct Asked {
    question: Question,
    answer: oneshot::Sender<Choice>,
    guard: Guard,
    number: u64,
}

#[derive(Default)]
struct Queue {
    waiting: Vec<Asked>,
    asked: u64,
}

/// The window's [`Prompter`], for its own agent and for outside clients. One question shows at a
/// time, oldest first.
#[derive(Clone)]
pub struct Approvals {
    queue: Arc<Mutex<Queue>>,
    ctx: Context,
}

/// Redraws when a question is withdrawn, which its asker does by dropping the future.
struct RepaintOnDrop<'a>(&'a Context);

impl Drop for RepaintOnDrop<'_> {
    fn drop(&mut self) {
        self.0.request_repaint();
    }
}

#[async_trait]
impl Prompter for Approvals {
    async fn ask(&self, question: &Question) -> Option<Choice> {
        let _repaint = RepaintOnDrop(&self.ctx);
        self.put(question.clone()).await.ok()
    }
}

impl Approvals {
    pub fn new(ctx: Context) -> Self {
        let queue = Arc::default();
        Self { queue, ctx }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        let mut queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        queue.waiting.retain(|asked| !asked.answer.is_closed());
        queue
    }

    /// Shows a question until it is answered or the receiver is dropped.
    pub fn put(&self, question: Question) -> oneshot::Receiver<Choice> {
        let (answer, choice) = oneshot::channel();
        let mut queue = self.queue();
        queue.asked += 1;
        let (guard, number) = (Guard::default(), queue.asked);
        queue.waiting.push(Asked {
            question,
            answer,
            guard,
            number,
        });
        drop(queue);
        self.ctx.request_repaint();
        choice
    }

    pub fn is_asking(&self) -> bool {
        !self.queue().waiting.is_empty()
    }

    /// Draws the oldest question, with at most `height` points for its text.
    pub fn show(&self, ui: &mut Ui, height: f32) {
        let mut queue = self.queue();
        let others = queue.waiting.len().saturating_sub(1);
        let Some(asked) = queue.waiting.first_mut() else {
            return;
        };
        // Each question has its own widgets, so none inherits the focus of the one before.
        let shown = ui.push_id(asked.number, |ui| card(ui, asked, others, height));
        if let Some(choice) = shown.inner {
            let _ = queue.waiting.remove(0).answer.send(choice);
            ui.request_repaint();
        }
    }
}

fn card(ui: &mut Ui, asked: &mut Asked, others: usize, height: f32) -> Option<Choice> {
    let colors = palette(ui);
    let frame = widgets::card(ui).stroke((1.5, colors.warning));
    let contents = |ui: &mut Ui| {
        ui.take_available_width();
        ui.horizontal(|ui| {
            widgets::icon(ui, Icon::ShieldAlert, colors.warning);
            ui.label(strong("Your approval is needed").color(colors.warning));
            if others > 0 {
                ui.label(caption(format!("{others} more")));
            }
        });
        // The bar always shows, so that arguments below the fold cannot go unnoticed.
        ui.spacing_mut().scroll = egui::style::ScrollStyle::solid();
        let text = ScrollArea::vertical()
            .max_height(height)
            .min_scrolled_height(height);
        text.show(ui, |ui| describe(ui, &asked.question));
        let armed = asked.guard.armed(ui, Rect::from_pos(ui.cursor().min));
        ui.spacing_mut().item_spacing.y = space::XS;
        let chosen = |offer: &Offer| offer_button(ui, offer, armed).then_some(offer.choice);
        // "No" comes first, so it is what Tab reaches first.
        let (yes, no): (Vec<_>, Vec<_>) =
            (asked.question.offers.iter()).partition(|offer| offer.choice != Choice::Deny);
        no.into_iter().chain(yes).map(chosen).fold(None, Option::or)
    };
    frame.corner_radius(CARD_RADIUS).show(ui, contents).inner
}

fn describe(ui: &mut Ui, question: &Question) {
    ui.label(strong(&question.title));
    if let Some(description) = &question.description {
        ui.label(caption(format!("The site says: {description}")));
    }
    if !question.details.is_empty() {
        let frame = Frame::new().fill(palette(ui).sunken).corner_radius(RADIUS);
        frame.inner_margin(space::S).show(ui, |ui| {
            ui.take_available_width();
            ui.spacing_mut().item_spacing.y = 2.0;
            for detail in &question.details {
                ui.label(caption(&detail.name));
                whole_value(ui, &detail.value);
            }
        });
    }
    for reason in &question.reasons {
        ui.small(reason);
    }
}

/// All of a value can be read, but a huge one is laid out a piece at a time.
fn whole_value(ui: &mut Ui, value: &str) {
    let id = ui.next_auto_id();
    let start = ui.data(|data| data.get_temp(id)).unwrap_or(0_usize);
    let piece = widgets::prefix(&value[start..], PIECE);
    ui.add(Label::new(RichText::new(piece).monospace()).wrap());
    if piece.len() < value.len() {
        let end = start + piece.len();
        let label = format!(
            "Bytes {start} to {end} of {}. Show the next part",
            value.len()
        );
        if ui.link(label).clicked() {
            ui.data_mut(|data| data.insert_temp(id, end % value.len()));
        }
    }
}

/// A button whose label wraps, since an offer must be read whole.
fn offer_button(ui: &mut Ui, offer: &Offer, armed: bool) -> bool {
    let colors = palette(ui);
    let button = |ui: &mut Ui| {
        let (fill, text) = match offer.choice {
            Choice::Once => (colors.accent, colors.on_accent),
            _ => (colors.surface, colors.text),
        };
        let width = ui.available_width();
        let font = font::semibold(12.5);
        let label = (ui.painter()).layout(offer.label.clone(), font, text, width - space::XL);
        let size = egui::vec2(width, label.size().y + space::L);
        let (rect, response) = ui.allocate_exact_size(size, Sense::click());
        response.widget_info(|| WidgetInfo::labeled(Role::Button, ui.is_enabled(), &offer.label));
        let fill = if response.hovered() {
            fill.blend(colors.hover)
        } else {
            fill
        };
        (ui.painter()).rect(
            rect,
            RADIUS,
            fill,
            (1.0, colors.border),
            egui::StrokeKind::Inside,
        );
        (ui.painter()).galley(rect.center() - label.size() / 2.0, label, text);
        widgets::focus_ring(ui, &response);
        response.clicked()
    };
    ui.add_enabled_ui(armed || offer.choice == Choice::Deny, button)
        .inner
}
