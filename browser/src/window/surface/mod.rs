//! The native window and its pixels: the page, with egui's frame over it.

mod cpu;
mod gl;

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Context as _;
use egui::{ViewportId, ViewportInfo};
use servo::RenderingContext;
use trimtab_profile::WindowShape;
use winit::dpi::{LogicalSize, PhysicalSize};
use winit::event_loop::{ActiveEventLoop, EventLoopProxy};
use winit::platform::wayland::WindowAttributesExtWayland;
use winit::window::Window;

use super::Signal;
use super::reader::Reader;

/// `1` draws with OpenGL and `0` without, whether or not there is a graphics card.
const OPENGL_VARIABLE: &str = "TRIMTAB_OPENGL";

const FIRST_SHAPE: WindowShape = WindowShape {
    size: [1280, 800],
    maximized: false,
};

/// A way to put pixels in the window.
trait Renderer {
    /// What every tab renders to.
    fn page(&self) -> Rc<dyn RenderingContext>;

    fn max_texture_side(&self) -> usize;

    /// The least time from one frame to the next, if presenting does not wait for the screen.
    fn frame_time(&self) -> Duration {
        Duration::ZERO
    }

    fn present(&mut self, window: &Window, frame: Frame);
}

/// In the order in which it is drawn.
struct Frame<'a> {
    size: PhysicalSize<u32>,
    scale: f32,
    backdrop: egui::Color32,
    /// Where the page's corner goes, in pixels.
    page: Option<egui::Pos2>,
    primitives: &'a [egui::ClippedPrimitive],
    textures: &'a mut egui::TexturesDelta,
}

fn wants_opengl() -> bool {
    match std::env::var_os(OPENGL_VARIABLE) {
        Some(choice) => choice != "0",
        // Mesa's drivers, NVIDIA's, and Windows' for Linux.
        None => ["/dev/dri/renderD128", "/dev/nvidiactl", "/dev/dxg"]
            .iter()
            .any(|device| std::path::Path::new(device).exists()),
    }
}

fn renderer(window: &Window) -> anyhow::Result<Box<dyn Renderer>> {
    let size = window.inner_size().max(PhysicalSize::new(1, 1));
    if !wants_opengl()
        && let Some(cpu) = cpu::Cpu::new(window, size)
    {
        return Ok(Box::new(cpu));
    }
    Ok(Box::new(gl::Gl::new(window, size)?))
}

fn fits(event_loop: &ActiveEventLoop, [width, height]: [u16; 2]) -> bool {
    event_loop.available_monitors().any(|monitor| {
        let room: LogicalSize<u16> = monitor.size().to_logical(monitor.scale_factor());
        width <= room.width && height < room.height
    })
}

pub struct Surface {
    pub input: egui_winit::State,
    pub reader: Reader,
    renderer: Box<dyn Renderer>,
    /// What every tab renders to.
    pub page: Rc<dyn RenderingContext>,
    /// When the next frame may start.
    pub ready_at: Instant,
    viewport: ViewportInfo,
    shapes: Vec<egui::epaint::ClippedShape>,
    textures: egui::TexturesDelta,
    pub window: Window,
}

impl Surface {
    pub fn new(
        event_loop: &ActiveEventLoop,
        ctx: &egui::Context,
        last_shape: Option<WindowShape>,
        signals: EventLoopProxy<Signal>,
    ) -> anyhow::Result<Self> {
        let shape = last_shape.unwrap_or(FIRST_SHAPE);
        // Screen readers must be connected before the window is first shown.
        let attributes = Window::default_attributes()
            .with_title("Trimtab")
            .with_name("trimtab", "trimtab")
            .with_inner_size(LogicalSize::<u16>::from(shape.size))
            .with_maximized(shape.maximized || !fits(event_loop, shape.size))
            .with_min_inner_size(LogicalSize::new(600, 440))
            .with_visible(false);
        let window = event_loop
            .create_window(attributes)
            .context("cannot open a window")?;
        let renderer = renderer(&window)?;
        let mut input = egui_winit::State::new(
            ctx.clone(),
            ViewportId::ROOT,
            event_loop,
            Some(window.scale_factor() as f32),
            event_loop.system_theme(),
            Some(renderer.max_texture_side()),
        );
        input.init_accesskit(event_loop, &window, signals);
        window.set_visible(true);
        Ok(Self {
            input,
            reader: Reader::default(),
            page: renderer.page(),
            renderer,
            ready_at: Instant::now(),
            viewport: ViewportInfo::default(),
            shapes: Vec::new(),
            textures: egui::TexturesDelta::default(),
            window,
        })
    }

    pub fn scale(&self) -> f32 {
        self.window.scale_factor() as f32
    }

    pub fn shape(&self) -> WindowShape {
        if self.window.is_maximized() || self.window.fullscreen().is_some() {
            return WindowShape {
                maximized: true,
                ..FIRST_SHAPE
            };
        }
        let size = self.window.inner_size();
        WindowShape {
            size: size.to_logical::<u16>(self.window.scale_factor()).into(),
            maximized: false,
        }
    }

    /// Runs egui on the input so far. Its frame waits for [`Surface::present`].
    pub fn lay_out(&mut self, page: Option<egui::Rect>, show: impl FnMut(&mut egui::Ui)) {
        let ctx = self.input.egui_ctx().clone();
        let mut input = self.input.take_egui_input(&self.window);
        input
            .viewports
            .entry(ViewportId::ROOT)
            .or_default()
            .fullscreen = Some(self.window.fullscreen().is_some());
        let mut output = ctx.run_ui(input, show);
        if let Some(tree) = &mut output.platform_output.accesskit_update {
            let corner = page.map_or(egui::Vec2::ZERO, |page| page.min.to_vec2());
            self.reader.add_to(tree, corner, output.pixels_per_point);
        }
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

    /// Puts the frame that was `started` on the screen, over the page at `page`, in points.
    pub fn present(&mut self, page: Option<egui::Rect>, started: Instant) {
        let (size, ctx) = (self.window.inner_size(), self.input.egui_ctx());
        if size.width == 0 || size.height == 0 {
            return;
        }
        let scale = ctx.pixels_per_point();
        let frame = Frame {
            size,
            scale,
            backdrop: trimtab_ui::theme::palette(ctx).surface,
            page: page.map(|page| (page.min * scale).round()),
            primitives: &ctx.tessellate(std::mem::take(&mut self.shapes), scale),
            textures: &mut self.textures,
        };
        self.renderer.present(&self.window, frame);
        self.ready_at = started + self.renderer.frame_time();
    }
}
