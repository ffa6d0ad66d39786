//! Joins the chrome's scroll bars to what scrolls in the page.

use egui::{Rect, Vec2, pos2, vec2};
use servo::DevicePoint;
use trimtab_protocol::TabId;
use trimtab_ui::page::{Scroller, ScrollerId};

use super::shell::Shell;

impl Shell {
    /// Returns whether the bars have changed. Those of a box stay while the pointer is on them.
    pub fn update_scroll_bars(&mut self) -> bool {
        let scale = self.surface.scale();
        let points = |min: DevicePoint, max: DevicePoint| {
            Rect::from_min_max(pos2(min.x, min.y), pos2(max.x, max.y)) / scale
        };
        let paint = self.engine.servo.paint();
        let pointer = self.input.last_on_page;
        let found =
            (self.active_view().into_iter()).flat_map(|view| paint.scrollers(view.id(), pointer));
        let scrollers: Vec<_> = found
            .map(|it| Scroller {
                id: it.id,
                rect: points(it.rect.min, it.rect.max),
                visible: points(it.visible.min, it.visible.max),
                range: vec2(it.range.x, it.range.y) / scale,
                offset: vec2(it.offset.x, it.offset.y) / scale,
            })
            .collect();
        std::mem::replace(&mut self.chrome.scrollers, scrollers) != self.chrome.scrollers
    }

    pub fn scroll_to(&self, tab: TabId, scroller: ScrollerId, offset: Vec2) {
        let offset = offset * self.surface.scale();
        if let Some(view) = self.engine.view(tab) {
            let offset = euclid::vec2(offset.x.round(), offset.y.round());
            (self.engine.servo.paint()).scroll_to(view.id(), scroller, offset);
        }
    }
}
