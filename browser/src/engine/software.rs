//! A surface in memory, drawn by WebRender's own rasteriser. Unlike software OpenGL it needs no
//! system library, compiles no shaders, and costs nothing until it is drawn on.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use dpi::PhysicalSize;
use gleam::gl::{self, Gl};
use image::{RgbaImage, imageops};
use servo::{DeviceIntRect, RenderingContext};
use trimtab_ui::raster::{Canvas, Pixel};

pub struct Surface {
    gl: Rc<swgl::Context>,
    size: Cell<PhysicalSize<u32>>,
    /// It holds a frame that has not been copied.
    painted: Cell<bool>,
}

impl Surface {
    pub fn new(size: PhysicalSize<u32>) -> Self {
        let surface = Self {
            gl: Rc::new(swgl::Context::create()),
            size: Cell::new(size),
            painted: Cell::default(),
        };
        surface.gl.make_current();
        surface.resize(size);
        surface
    }

    /// Replaces `picture` with a newer frame, if there is one.
    pub fn copy_if_painted(&self, picture: &mut Canvas) {
        if !self.painted.take() {
            return;
        }
        let (start, width, height, stride) = self.gl.get_color_buffer(0, true);
        picture.width = width as usize;
        picture.pixels.clear();
        // OpenGL counts rows from the bottom.
        for row in (0..height as usize).rev().filter(|_| !start.is_null()) {
            // SAFETY: the buffer has these rows, and is not touched until the next call to swgl.
            picture.pixels.extend_from_slice(unsafe {
                let row = start.cast::<Pixel>().byte_add(row * stride as usize);
                std::slice::from_raw_parts(row, picture.width)
            });
        }
    }
}

impl RenderingContext for Surface {
    fn read_to_image(&self, area: DeviceIntRect) -> Option<RgbaImage> {
        let (width, height) = (area.width(), area.height());
        // OpenGL counts rows from the bottom.
        let bottom = self.size.get().height as i32 - area.max.y;
        self.gl.bind_framebuffer(gl::READ_FRAMEBUFFER, 0);
        let pixels = (self.gl).read_pixels(
            area.min.x,
            bottom,
            width,
            height,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
        );
        let mut image = RgbaImage::from_raw(width as u32, height as u32, pixels)?;
        imageops::flip_vertical_in_place(&mut image);
        Some(image)
    }

    fn size(&self) -> PhysicalSize<u32> {
        self.size.get()
    }

    fn resize(&self, size: PhysicalSize<u32>) {
        self.size.set(size);
        self.painted.set(false);
        let (width, height) = (size.width as i32, size.height as i32);
        (self.gl).init_default_framebuffer(0, 0, width, height, 0, std::ptr::null_mut());
    }

    fn prepare_for_rendering(&self) {
        self.painted.set(true);
    }

    fn present(&self) {}

    fn make_current(&self) -> Result<(), surfman::Error> {
        self.gl.make_current();
        Ok(())
    }

    fn gleam_gl_api(&self) -> Rc<dyn Gl> {
        self.gl.clone()
    }

    fn glow_gl_api(&self) -> Arc<glow::Context> {
        unreachable!("only the OpenGL window draws through glow")
    }
}
