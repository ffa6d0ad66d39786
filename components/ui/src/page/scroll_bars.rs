//! Scroll bars over a page. They take no room from its layout.

use egui::{Color32, Id, Rect, Sense, Stroke, StrokeKind, Ui, Vec2, lerp};

/// The strip along an edge that takes the pointer.
const TRACK: f32 = 12.0;
const SHORTEST_THUMB: f32 = 32.0;
/// A bar would cover too much of anything thinner, such as a row of tabs.
const THINNEST_BOX: f32 = 40.0;
/// A page may be of any colour in either theme, so the thumb is grey with a light edge.
const THUMB: Color32 = Color32::from_rgba_premultiplied(78, 80, 86, 168);
const THUMB_IN_USE: Color32 = Color32::from_rgb(112, 116, 124);
const THUMB_EDGE: Color32 = Color32::from_rgba_premultiplied(72, 72, 72, 72);
const TRACK_IN_USE: Color32 = Color32::from_rgba_premultiplied(24, 24, 24, 48);

/// The engine's name for a [`Scroller`].
pub type ScrollerId = (u64, u32, u32);

/// A viewport, or a box that scrolls. All in points, from the page's top left corner.
#[derive(Clone, Debug, PartialEq)]
pub struct Scroller {
    pub id: ScrollerId,
    pub rect: Rect,
    /// The part of `rect` that is in sight.
    pub visible: Rect,
    /// How far it can scroll.
    pub range: Vec2,
    pub offset: Vec2,
}

impl Scroller {
    /// Each bar's axis and track, on a page at `page`.
    fn bars(&self, page: Rect) -> impl Iterator<Item = (usize, Rect)> {
        let rect = self.rect.translate(page.min.to_vec2());
        let has_bar = move |axis: usize| {
            self.range[axis] >= 1.0
                && rect.size()[axis] > SHORTEST_THUMB
                && rect.size()[1 - axis] >= THINNEST_BOX
        };
        (0..2).filter(move |axis| has_bar(*axis)).map(move |axis| {
            let mut track = rect;
            track.min[1 - axis] = rect.max[1 - axis] - TRACK;
            if has_bar(1 - axis) {
                track.max[axis] -= TRACK;
            }
            (axis, track)
        })
    }

    fn in_sight(&self, page: Rect) -> Rect {
        self.visible.translate(page.min.to_vec2()).intersect(page)
    }

    pub(crate) fn has_bar_at(&self, page: Rect, position: egui::Pos2) -> bool {
        self.in_sight(page).contains(position)
            && self.bars(page).any(|(_, track)| track.contains(position))
    }

    /// Returns the offset that the person has asked for.
    pub(crate) fn show(&self, ui: &Ui, page: Rect) -> Option<Vec2> {
        let mut wanted = self.offset;
        for (axis, track) in self.bars(page) {
            wanted[axis] = self.bar(ui, axis, track, self.in_sight(page));
        }
        (wanted != self.offset).then_some(wanted)
    }

    /// A press on the track brings the thumb there, and holds it as a press on the thumb does.
    fn bar(&self, ui: &Ui, axis: usize, track: Rect, clip: Rect) -> f32 {
        let (length, shown, range) = (track.size()[axis], self.rect.size()[axis], self.range[axis]);
        let size = (length * shown / (shown + range)).max(SHORTEST_THUMB.min(length / 2.0));
        let starts = track.min[axis]..=track.max[axis] - size;
        let start_at = |offset: f32| lerp(starts.clone(), offset / range);

        let id = Id::unique(("scroll bar", self.id, axis));
        let response = ui.interact(track.intersect(clip), id, Sense::DRAG);
        let mut offset = self.offset[axis];
        if let Some(pointer) = response.interact_pointer_pos() {
            if ui.input(|input| input.pointer.any_pressed()) {
                let along = pointer[axis] - start_at(offset);
                let on_thumb = (0.0..=size).contains(&along);
                ui.data_mut(|data| data.insert_temp(id, if on_thumb { along } else { size / 2.0 }));
            }
            let held_at: f32 = ui.data(|data| data.get_temp(id)).unwrap_or_default();
            offset = egui::remap_clamp(pointer[axis] - held_at, starts.clone(), 0.0..=range);
        }

        let painter = ui.painter().with_clip_rect(clip);
        let mut thumb = track;
        (thumb.min[axis], thumb.max[axis]) = (start_at(offset), start_at(offset) + size);
        let in_use = response.hovered() || response.dragged();
        if in_use {
            painter.rect_filled(track, 0, TRACK_IN_USE);
        } else {
            thumb.min[1 - axis] += 3.0;
        }
        let (fill, edge) = (if in_use { THUMB_IN_USE } else { THUMB }, THUMB_EDGE);
        let edge = Stroke::new(1.0, edge);
        painter.rect(thumb.shrink(2.0), 4, fill, edge, StrokeKind::Outside);
        offset
    }
}
