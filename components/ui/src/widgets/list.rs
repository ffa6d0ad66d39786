//! A scrolling list that lays out only the rows in view.

use egui::{Rect, ScrollArea, Ui, UiBuilder, pos2, vec2};

/// Rows may differ in height and change it. A row that was never in view is taken to be as high as
/// the guess. For rows of one height, [`ScrollArea::show_rows`] is enough.
#[derive(Debug, Default)]
pub struct VirtualList {
    /// Each row's height when it was last drawn, with the gap below it.
    heights: Vec<Option<f32>>,
}

impl VirtualList {
    /// Forgets every height, for when the rows are other rows.
    pub fn clear(&mut self) {
        self.heights.clear();
    }

    /// Fills `area` with `count` rows, calling `row` for those in view.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        area: ScrollArea,
        count: usize,
        guess: f32,
        mut row: impl FnMut(&mut Ui, usize),
    ) {
        self.heights.resize(count, None);
        area.auto_shrink(false).show_viewport(ui, |ui, viewport| {
            let (origin, width) = (ui.max_rect().min, ui.available_width());
            let gap = ui.spacing().item_spacing.y;
            let mut top = 0.0;
            for (index, known) in self.heights.iter_mut().enumerate() {
                let expected = known.unwrap_or(guess);
                if top + expected >= viewport.top() && top <= viewport.bottom() {
                    let corner = pos2(origin.x, origin.y + top);
                    let builder = UiBuilder::new()
                        .scope_id(ui.scope_id().with(index))
                        .max_rect(Rect::from_min_size(corner, vec2(width, 0.0)));
                    let mut child = ui.new_child(builder);
                    row(&mut child, index);
                    let height = child.min_rect().height() + gap;
                    if height != expected {
                        ui.request_repaint();
                    }
                    *known = Some(height);
                }
                top += known.unwrap_or(guess);
            }
            ui.set_min_size(vec2(width, top));
        });
    }
}
