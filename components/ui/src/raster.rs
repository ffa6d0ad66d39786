//! Draws egui's triangles on the processor, for a computer with no graphics card. Software OpenGL
//! would do the same, but takes longer to load than the rest of the browser takes to start.

use std::collections::HashMap;
use std::ops::Range;

use egui::epaint::{ImageData, Primitive, Vertex};
use egui::{ClippedPrimitive, Color32, ColorImage, Rect, TextureId, TexturesDelta};

/// Blue, green, red and alpha, as displays keep them. Colours are premultiplied.
pub type Pixel = [u8; 4];

/// An image to draw on, in rows from the top.
#[derive(Default)]
pub struct Canvas {
    pub width: usize,
    pub pixels: Vec<Pixel>,
}

impl Canvas {
    pub fn height(&self) -> usize {
        self.pixels.len() / self.width.max(1)
    }

    pub fn reset(&mut self, [width, height]: [usize; 2], color: Color32) {
        self.width = width;
        self.pixels.clear();
        self.pixels.resize(width * height, pixel(color));
    }

    /// Puts as much of `image` as fits with its corner at `[left, top]`.
    pub fn copy(&mut self, image: &Self, [left, top]: [usize; 2]) {
        let width = image.width.min(self.width.saturating_sub(left));
        if width == 0 {
            return;
        }
        let rows = self.pixels.chunks_exact_mut(self.width).skip(top);
        for (to, from) in rows.zip(image.pixels.chunks_exact(image.width)) {
            to[left..left + width].copy_from_slice(&from[..width]);
        }
    }

    /// The nearest pixel that there is.
    fn at(&self, x: f32, y: f32) -> Pixel {
        let index = y as usize * self.width + (x as usize).min(self.width - 1);
        self.pixels[index.min(self.pixels.len() - 1)]
    }

    /// A blend of the four pixels around a point.
    fn around(&self, x: f32, y: f32) -> Pixel {
        let (x, y) = ((x - 0.5).max(0.0), (y - 0.5).max(0.0));
        let below = (y + 1.0).min(self.height() as f32 - 1.0);
        let mix = |one: Pixel, other: Pixel, share: f32| -> Pixel {
            std::array::from_fn(|i| {
                (f32::from(one[i]) * (1.0 - share) + f32::from(other[i]) * share + 0.5) as u8
            })
        };
        let row = |y| mix(self.at(x, y), self.at(x + 1.0, y), x.fract());
        mix(row(y), row(below), y.fract())
    }
}

fn pixel(color: Color32) -> Pixel {
    [color.b(), color.g(), color.r(), color.a()]
}

impl From<&ColorImage> for Canvas {
    fn from(image: &ColorImage) -> Self {
        Self {
            width: image.width(),
            pixels: image.pixels().iter().copied().map(pixel).collect(),
        }
    }
}

/// Keeps egui's textures from frame to frame.
#[derive(Default)]
pub struct Rasteriser(HashMap<TextureId, Canvas>);

impl Rasteriser {
    /// `scale` is pixels to a point.
    pub fn paint(
        &mut self,
        canvas: &mut Canvas,
        scale: f32,
        primitives: &[ClippedPrimitive],
        textures: &mut TexturesDelta,
    ) {
        for (id, changes) in textures.set.drain() {
            for change in changes {
                let ImageData::Color(image) = &change.image;
                let (texture, image) = (self.0.entry(id).or_default(), Canvas::from(&**image));
                match change.pos {
                    Some(corner) => texture.copy(&image, corner),
                    None => *texture = image,
                }
            }
        }
        let whole = [0.0, 0.0].into();
        let whole = Rect::from_min_max(whole, [canvas.width as f32, canvas.height() as f32].into());
        for clipped in primitives {
            if let Primitive::Mesh(mesh) = &clipped.primitive
                && let Some(texture) = self.0.get(&mesh.texture_id)
            {
                let clip = (clipped.clip_rect * scale).intersect(whole);
                for corners in mesh.indices.as_chunks::<3>().0 {
                    let corners = corners.map(|index| mesh.vertices[index as usize]);
                    triangle(canvas, clip, corners, scale, texture);
                }
            }
        }
        for id in textures.free.drain() {
            self.0.remove(&id);
        }
    }
}

/// What varies across a triangle: a [`Pixel`]'s four parts, then the place in the texture.
type Shade = [f32; 6];

/// The pixels whose centres are from `start` up to `end`. Two triangles that share an edge get the
/// same number for it, so none is drawn twice or missed.
fn covered(start: f32, end: f32) -> Range<usize> {
    let first = |edge: f32| {
        // `ceil` is a library call on the processors that the build must run on.
        let whole = (edge - 0.5) as usize;
        whole + usize::from((whole as f32) < edge - 0.5)
    };
    first(start)..first(end)
}

fn triangle(
    canvas: &mut Canvas,
    clip: Rect,
    mut corners: [Vertex; 3],
    scale: f32,
    texture: &Canvas,
) {
    corners.sort_by(|one, other| one.pos.y.total_cmp(&other.pos.y));
    let [top, middle, bottom] = corners.map(|corner| corner.pos * scale);
    let (short, long) = (middle - top, bottom - top);
    let area = short.x * long.y - long.x * short.y;
    let rows = covered(top.y.max(clip.top()), bottom.y.min(clip.bottom()));
    if !area.is_normal() || rows.is_empty() {
        return;
    }

    let (wide, high) = (texture.width as f32, texture.height() as f32);
    let [first, second, third] = corners.map(|Vertex { color, uv, .. }| {
        let [blue, green, red, alpha] = pixel(color).map(f32::from);
        [blue, green, red, alpha, uv.x * wide, uv.y * high]
    });
    let slope = |by_second: f32, by_third: f32| -> Shade {
        std::array::from_fn(|i| {
            ((second[i] - first[i]) * by_second + (third[i] - first[i]) * by_third) / area
        })
    };
    let (across, down) = (slope(long.y, -short.y), slope(-long.x, short.x));
    // Shapes are one texel of white, and text is drawn at the size that it was made.
    let is_size = |size: f32| (across[4] - size).abs() < 0.01 && (down[5] - size).abs() < 0.01;
    let stretched = !is_size(0.0) && !is_size(1.0);
    let paint = |shade: &Shade| -> Pixel {
        let texel = match stretched {
            true => texture.around(shade[4], shade[5]),
            false => texture.at(shade[4], shade[5]),
        };
        std::array::from_fn(|i| (shade[i] * f32::from(texel[i]) * (1.0 / 255.0) + 0.5) as u8)
    };

    for row in rows {
        let y = row as f32 + 0.5;
        let cross = |from: egui::Pos2, to: egui::Pos2| {
            from.x + (to.x - from.x) * (y - from.y) / (to.y - from.y)
        };
        let (one, other) = match y < middle.y {
            true => (cross(top, bottom), cross(top, middle)),
            false => (cross(top, bottom), cross(middle, bottom)),
        };
        let columns = covered(
            one.min(other).max(clip.left()),
            one.max(other).min(clip.right()),
        );
        if columns.is_empty() {
            continue;
        }
        let x = columns.start as f32 + 0.5;
        let mut shade: Shade =
            std::array::from_fn(|i| first[i] + across[i] * (x - top.x) + down[i] * (y - top.y));
        let span = &mut canvas.pixels[row * canvas.width..][columns];
        if across == [0.0; 6] {
            match paint(&shade) {
                color @ [.., 255] => span.fill(color),
                color => span.iter_mut().for_each(|under| blend(color, under)),
            }
        } else {
            for under in span {
                blend(paint(&shade), under);
                shade = std::array::from_fn(|i| shade[i] + across[i]);
            }
        }
    }
}

fn blend(color: Pixel, under: &mut Pixel) {
    let kept = u16::from(255 - color[3]);
    *under = std::array::from_fn(|i| {
        color[i].saturating_add(((u16::from(under[i]) * kept + 127) / 255) as u8)
    });
}

#[cfg(test)]
mod tests {
    use egui::epaint::{ImageDelta, Mesh};
    use egui::{TextureOptions, pos2};

    use super::*;

    const BLACK: Pixel = [0, 0, 0, 255];

    /// Draws `texture` in `color` over `rect` of a black canvas of 8 by 8 points.
    fn draw(texture: ColorImage, rect: Rect, color: Color32, clip: Rect, scale: f32) -> Canvas {
        let mut mesh = Mesh::default();
        let whole = Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0));
        mesh.add_rect_with_uv(rect, whole, color);
        let mut textures = TexturesDelta::default();
        textures.push(
            mesh.texture_id,
            ImageDelta::full(texture, TextureOptions::LINEAR),
        );
        let clipped = ClippedPrimitive {
            clip_rect: clip,
            primitive: Primitive::Mesh(mesh),
        };
        let mut canvas = Canvas::default();
        canvas.reset([(8.0 * scale) as usize; 2], Color32::BLACK);
        Rasteriser::default().paint(&mut canvas, scale, &[clipped], &mut textures);
        canvas
    }

    fn square(from: f32, to: f32) -> Rect {
        Rect::from_min_max(pos2(from, from), pos2(to, to))
    }

    #[test]
    fn a_translucent_shape_covers_each_of_its_pixels_once() {
        let white = || ColorImage::filled([1, 1], Color32::WHITE);
        let red = Color32::from_rgba_premultiplied(100, 0, 0, 100);
        for (rect, clip, scale, count) in [
            (square(1.0, 5.0), Rect::EVERYTHING, 1.0, 16),
            (square(1.0, 5.0), Rect::EVERYTHING, 2.0, 64),
            (square(1.0, 5.0), square(3.0, 20.0), 1.0, 4),
            (square(-50.0, 50.0), Rect::EVERYTHING, 1.0, 64),
            (square(20.0, 50.0), Rect::EVERYTHING, 1.0, 0),
        ] {
            let mut drawn = draw(white(), rect, red, clip, scale).pixels;
            drawn.retain(|pixel| *pixel != BLACK);
            assert_eq!(drawn, vec![[0, 0, 100, 255]; count], "{rect:?} in {clip:?}");
        }
    }

    #[test]
    fn a_texture_is_sharp_at_its_own_size_and_averaged_at_half() {
        let stripes = || ColorImage::from_gray([2, 2], &[200, 0, 200, 0]);
        let at = |size| {
            draw(
                stripes(),
                square(0.0, size),
                Color32::WHITE,
                Rect::EVERYTHING,
                1.0,
            )
        };
        assert_eq!(at(2.0).pixels[..2], [[200, 200, 200, 255], BLACK]);
        assert_eq!(at(1.0).pixels[..2], [[100, 100, 100, 255], BLACK]);
    }
}
