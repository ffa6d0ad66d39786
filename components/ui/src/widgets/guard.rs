//! Protects a prompt from input that was meant for something else.

use egui::{Event, Key, Rect, Ui};

/// How long a prompt must stand still, undisturbed, before it can be accepted.
pub const SETTLE_SECONDS: f64 = 0.6;

/// Keeps a prompt's "yes" disabled until the person has had time to see it. The wait starts again
/// when the prompt moves or was hidden, when the window loses focus, while the person is typing, and
/// on a click or key that comes too early, so no run of clicks or keys ever reaches it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Guard {
    since: f64,
    place: Option<Rect>,
    last_pass: u64,
}

impl Guard {
    /// Call on every frame that shows the prompt, with where its buttons start.
    pub fn armed(&mut self, ui: &Ui, place: Rect) -> bool {
        let (now, pass) = (ui.time(), ui.cumulative_pass_nr());
        let early = now - self.since < SETTLE_SECONDS;
        let disturbs = |event: &Event| match event {
            Event::PointerButton { .. } => early,
            Event::Key {
                key: Key::Enter | Key::Space,
                pressed: true,
                repeat,
                ..
            } => early || *repeat,
            Event::Text(text) => text != " ",
            Event::WindowFocused(_) => true,
            _ => false,
        };
        let disturbed = ui.input(|input| input.events.iter().any(disturbs));
        if disturbed || self.place != Some(place) || pass > self.last_pass + 1 {
            self.since = now;
        }
        (self.place, self.last_pass) = (Some(place), pass);
        let left = self.since + SETTLE_SECONDS - now;
        if left > 0.0 {
            ui.request_repaint_after_secs(left as f32);
        }
        left <= 0.0
    }
}
