//! A surface in memory, drawn by WebRender's own rasteriser. Unlike software OpenGL it needs no
//! system library, compiles no shaders, and costs nothing until it is drawn on.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use dpi::PhysicalSize;
use gleam::gl::{self, Gl};
use image::{RgbaImage, imageops};
use servo::{DeviceIntRect, RenderingContext};

pub struct Surface {
    gl: Rc<swgl::Context>,
    size: Cell<PhysicalSize<u32>>,
}

impl Surface {
    pub fn new(size: PhysicalSize<u32>) -> Self {
        let surface = Self {
            gl: Rc::new(swgl::Context::create()),
            size: Cell::new(size),
        };
        surface.gl.make_current();
        surface.resize(size);
        surface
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
        let (width, height) = (size.width as i32, size.height as i32);
        (self.gl).init_default_framebuffer(0, 0, width, height, 0, std::ptr::null_mut());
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
        unreachable!("only a window's chrome draws through glow")
    }
}
