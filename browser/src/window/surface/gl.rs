//! Drawing with OpenGL.

use std::rc::Rc;

use anyhow::anyhow;
use glow::HasContext;
use servo::{OffscreenRenderingContext, RenderingContext, WindowRenderingContext};
use winit::dpi::PhysicalSize;
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use winit::window::Window;

use super::{Frame, Renderer};

pub struct Gl {
    painter: egui_glow::Painter,
    page: Rc<OffscreenRenderingContext>,
    context: Rc<WindowRenderingContext>,
}

impl Gl {
    pub fn new(window: &Window, size: PhysicalSize<u32>) -> anyhow::Result<Self> {
        let context =
            WindowRenderingContext::new(window.display_handle()?, window.window_handle()?, size);
        let context = Rc::new(context.map_err(|error| anyhow!("cannot start OpenGL: {error:?}"))?);
        let painter = egui_glow::Painter::new(context.glow_gl_api(), "", None, false)
            .map_err(|error| anyhow!("cannot start OpenGL: {error}"))?;
        Ok(Self {
            painter,
            page: Rc::new(context.offscreen_context(size)),
            context,
        })
    }
}

impl Renderer for Gl {
    fn page(&self) -> Rc<dyn RenderingContext> {
        self.page.clone()
    }

    fn max_texture_side(&self) -> usize {
        self.painter.max_texture_side()
    }

    fn present(&mut self, window: &Window, frame: Frame) {
        let size = frame.size;
        if self.context.make_current().is_err() {
            return;
        }
        if self.context.size() != size {
            self.context.resize(size);
        }
        self.context.prepare_for_rendering();
        let gl = self.context.glow_gl_api();
        // SAFETY: the context is current, and this takes no pointers.
        unsafe { gl.disable(glow::SCISSOR_TEST) };
        self.painter
            .clear(size.into(), frame.backdrop.to_normalized_gamma_f32());
        if let Some((corner, blit)) = frame.page.zip(self.page.render_to_parent_callback()) {
            let extent = self.page.size2d().to_i32();
            let bottom = size.height as i32 - corner.y as i32 - extent.height;
            blit(
                &gl,
                euclid::rect(corner.x as i32, bottom, extent.width, extent.height),
            );
        }
        self.painter.paint_and_update_textures(
            size.into(),
            frame.scale,
            frame.primitives,
            frame.textures,
        );
        window.pre_present_notify();
        self.context.present();
    }
}
