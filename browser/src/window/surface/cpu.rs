//! Drawing on the processor, for an X display with no graphics card behind it: a virtual machine,
//! a remote desktop, CI.

use std::rc::Rc;
use std::time::Duration;

use servo::RenderingContext;
use trimtab_ui::raster::{Canvas, Rasteriser};
use winit::dpi::PhysicalSize;
use winit::raw_window_handle::{HasWindowHandle, RawWindowHandle};
use winit::window::Window;
use x11rb::connection::{Connection, RequestConnection};
use x11rb::errors::ReplyError;
use x11rb::protocol::xproto::{ConnectionExt, CreateGCAux, ImageFormat, ImageOrder};
use x11rb::rust_connection::RustConnection;

use super::{Frame, Renderer};
use crate::engine::software;

const DEPTH: u8 = 24;
/// Of a request, what is not pixels.
const HEADER_BYTES: usize = 32;

pub struct Cpu {
    display: RustConnection,
    window: u32,
    pen: u32,
    page: Rc<software::Surface>,
    /// The page as it was last painted. Resizing its surface empties that.
    picture: Canvas,
    canvas: Canvas,
    rasteriser: Rasteriser,
}

impl Cpu {
    /// `None` unless the window is on an X display that keeps pixels as [`Canvas`] does.
    pub fn new(window: &Window, size: PhysicalSize<u32>) -> Option<Self> {
        let RawWindowHandle::Xlib(handle) = window.window_handle().ok()?.as_raw() else {
            return None;
        };
        let (display, screen) = x11rb::connect(None).ok()?;
        let setup = display.setup();
        let mut formats = setup.pixmap_formats.iter();
        let suits = setup.roots.get(screen)?.root_depth == DEPTH
            && setup.image_byte_order == ImageOrder::LSB_FIRST
            && formats.any(|format| (format.depth, format.bits_per_pixel) == (DEPTH, 32));
        let window = u32::try_from(handle.window).ok().filter(|_| suits)?;
        let pen = display.generate_id().ok()?;
        let made = display.create_gc(pen, window, &CreateGCAux::new());
        made.ok()?.check().ok()?;
        Some(Self {
            display,
            window,
            pen,
            page: Rc::new(software::Surface::new(size)),
            picture: Canvas::default(),
            canvas: Canvas::default(),
            rasteriser: Rasteriser::default(),
        })
    }

    fn send(&self) -> Result<(), ReplyError> {
        let width = self.canvas.width;
        let rows = (self.display.maximum_request_bytes() - HEADER_BYTES) / (width * 4);
        for (index, band) in self.canvas.pixels.chunks(rows * width).enumerate() {
            let sent = self.display.put_image(
                ImageFormat::Z_PIXMAP,
                self.window,
                self.pen,
                width as u16,
                (band.len() / width) as u16,
                0,
                (index * rows) as i16,
                0,
                DEPTH,
                band.as_flattened(),
            );
            sent?.ignore_error();
        }
        Ok(self.display.flush()?)
    }
}

impl Renderer for Cpu {
    fn page(&self) -> Rc<dyn RenderingContext> {
        self.page.clone()
    }

    fn max_texture_side(&self) -> usize {
        2048
    }

    fn frame_time(&self) -> Duration {
        Duration::from_secs(1) / 60
    }

    fn present(&mut self, _: &Window, frame: Frame) {
        let size = [frame.size.width as usize, frame.size.height as usize];
        self.canvas.reset(size, frame.backdrop);
        if let Some(corner) = frame.page {
            self.page.copy_if_painted(&mut self.picture);
            self.canvas
                .copy(&self.picture, [corner.x as usize, corner.y as usize]);
        }
        self.rasteriser.paint(
            &mut self.canvas,
            frame.scale,
            frame.primitives,
            frame.textures,
        );
        // If the display has gone, winit ends the program.
        let _ = self.send();
    }
}
