//! The colour picker.

use egui::ecolor::HsvaGamma;
use egui::{Color32, Frame, Key, Slider, Ui, Vec2, vec2};

use super::Reply;
use super::menus::pressed;
use crate::theme::{RADIUS, space};
use crate::widgets::{self, Button, row_from_right};

const HUES: usize = 10;
/// The saturation and brightness of each row of swatches.
const SHADES: [(f32, f32); 4] = [(0.25, 1.0), (0.6, 1.0), (0.9, 0.9), (0.9, 0.55)];
const SWATCH: f32 = 24.0;

pub(super) fn show(ui: &mut Ui, rgb: &mut [u8; 3]) -> Option<Reply> {
    let contents = |ui: &mut Ui| {
        ui.set_width(HUES as f32 * (SWATCH + 2.0));
        ui.spacing_mut().item_spacing = vec2(2.0, 2.0);
        swatches(ui, rgb, |step| {
            Color32::from_gray((255 * step / (HUES - 1)) as u8)
        });
        for (s, v) in SHADES {
            swatches(ui, rgb, |step| {
                HsvaGamma {
                    h: step as f32 / HUES as f32,
                    s,
                    v,
                    a: 1.0,
                }
                .into()
            });
        }
        ui.add_space(space::S);
        ui.spacing_mut().item_spacing = vec2(space::S, space::S);
        ui.spacing_mut().slider_width = 140.0;
        ui.spacing_mut().interact_size.x = 52.0;
        ui.visuals_mut().widgets.inactive.bg_fill = crate::theme::palette(ui).border;
        for (channel, name) in rgb.iter_mut().zip(["Red", "Green", "Blue"]) {
            ui.add(Slider::new(channel, 0..=255).text(name));
        }
        row_from_right(ui, |ui| {
            let chosen = ui.add(Button::primary("Choose")).clicked() || pressed(ui, Key::Enter);
            let cancelled = ui.add(Button::new("Cancel")).clicked();
            let (_, sample) = ui.allocate_space(vec2(ui.available_width(), 28.0));
            ui.painter()
                .rect_filled(sample, RADIUS, Color32::from_rgb(rgb[0], rgb[1], rgb[2]));
            (chosen.then_some(Reply::Color(*rgb))).or(cancelled.then_some(Reply::Dismiss))
        })
    };
    Frame::new().inner_margin(space::S).show(ui, contents).inner
}

fn swatches(ui: &mut Ui, rgb: &mut [u8; 3], color_at: impl Fn(usize) -> Color32) {
    ui.horizontal(|ui| {
        for color in (0..HUES).map(color_at) {
            let swatch = widgets::row_button(ui, Vec2::splat(SWATCH), &color.to_hex()[..7], false);
            ui.painter()
                .rect_filled(swatch.rect.shrink(2.0), RADIUS - 2, color);
            if swatch.clicked() {
                *rgb = [color.r(), color.g(), color.b()];
            }
        }
    });
}
