//! The native window and its pixels: the page, with egui's frame over it.

use std::rc::Rc;

use anyhow::{Context as _, anyhow};
use egui::{ViewportId, ViewportInfo};
use glow::HasContext;
use servo::{OffscreenRenderingContext, RenderingContext, WindowRenderingContext};
use winit::dpi::{LogicalSize, PhysicalSize};
use winit::event_loop::{ActiveEventLoop, EventLoopProxy};
use winit::platform::wayland::WindowAttributesExtWayland;
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use winit::window::Window;

use super::Signal;

pub struct Surface {
    pub input: egui_winit::State,
    painter: egui_glow::Painter,
    /// What every tab renders to.
    pub page: Rc<OffscreenRenderingContext>,
    context: Rc<WindowRenderingContext>,
    viewport: ViewportInfo,
    shapes: Vec<egui::epaint::ClippedShape>,
    textures: egui::TexturesDelta,
    pub window: Window,
}

impl Surface {
    pub fn new(
        event_loop: &ActiveEventLoop,
        ctx: &egui::Context,
        signals: EventLoopProxy<Signal>,
    ) -> anyhow::Result<Self> {
        // Screen readers must be connected before the window is first shown.
        let attributes = Window::default_attributes()
            .with_title("Trimtab")
            .with_name("trimtab", "trimtab")
            .with_inner_size(LogicalSize::new(1280, 800))
            .with_min_inner_size(LogicalSize::new(600, 440))
            .with_visible(false);
        let window = event_loop
            .create_window(attributes)
            .context("cannot open a window")?;
        let size = window.inner_size().max(PhysicalSize::new(1, 1));
        let context = WindowRenderingContext::new(
            event_loop.display_handle()?,
            window.window_handle()?,
            size,
        );
        let context = Rc::new(context.map_err(|error| anyhow!("cannot start OpenGL: {error:?}"))?);
        let painter = egui_glow::Painter::new(context.glow_gl_api(), "", None, false)
            .map_err(|error| anyhow!("cannot start OpenGL: {error}"))?;
        let mut input = egui_winit::State::new(
            ctx.clone(),
            ViewportId::ROOT,
            event_loop,
            Some(window.scale_factor() as f32),
            event_loop.system_theme(),
            Some(painter.max_texture_side()),
        );
        input.init_accesskit(event_loop, &window, signals);
        window.set_visible(true);
        Ok(Self {
            input,
            painter,
            page: Rc::new(context.offscreen_context(size)),
            context,
            viewport: ViewportInfo::default(),
            shapes: Vec::new(),
            textures: egui::TexturesDelta::default(),
            window,
        })
    }

    pub fn scale(&self) -> f32 {
        self.window.scale_factor() as f32
    }

    /// Runs egui on the input so far. Its frame waits for [`Surface::present`].
    pub fn lay_out(&mut self, show: impl FnMut(&mut egui::Ui)) {
        let ctx = self.input.egui_ctx().clone();
        let mut input = self.input.take_egui_input(&self.window);
        input
            .viewports
            .entry(ViewportId::ROOT)
            .or_default()
            .fullscreen = Some(self.window.fullscreen().is_some());
        let output = ctx.run_ui(input, show);
        let commands = output
            .viewport_output
            .into_values()
            .flat_map(|viewport| viewport.commands);
        egui_winit::process_viewport_commands(
            &ctx,
            &mut self.viewport,
            commands,
            &self.window,
            &mut Vec::new(),
        );
        self.input
            .handle_platform_output(&self.window, output.platform_output);
        self.shapes = output.shapes;
        self.textures.append(output.textures_delta);
    }

    /// Puts the last laid-out frame on the screen, over the page at `page`, in points.
    pub fn present(&mut self, page: Option<egui::Rect>) {
        let size = self.window.inner_size();
        if size.width == 0 || size.height == 0 || self.context.make_current().is_err() {
            return;
        }
        if self.context.size() != size {
            self.context.resize(size);
        }
        self.context.prepare_for_rendering();
        let ctx = self.input.egui_ctx();
        let (gl, scale) = (self.context.glow_gl_api(), ctx.pixels_per_point());
        // SAFETY: the context is current, and this takes no pointers.
        unsafe { gl.disable(glow::SCISSOR_TEST) };
        let backdrop = trimtab_ui::theme::palette(ctx).surface;
        self.painter
            .clear(size.into(), backdrop.to_normalized_gamma_f32());
        if let Some((page, blit)) = page.zip(self.page.render_to_parent_callback()) {
            let (corner, extent) = ((page.min * scale).round(), self.page.size2d().to_i32());
            let bottom = size.height as i32 - corner.y as i32 - extent.height;
            blit(
                &gl,
                euclid::rect(corner.x as i32, bottom, extent.width, extent.height),
            );
        }
        let primitives = ctx.tessellate(std::mem::take(&mut self.shapes), scale);
        self.painter
            .paint_and_update_textures(size.into(), scale, &primitives, &mut self.textures);
        self.window.pre_present_notify();
        self.context.present();
    }
}
