//! The open window: its parts, and the round of work that follows each batch of events.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use egui::{Color32, ColorImage, LayerId, Rect, TextureHandle, pos2};
use egui_winit::accesskit_winit;
use servo::EmbedderControlId;
use tokio::runtime::Runtime;
use tokio_util::sync::DropGuard;
use trimtab_agent::audit::Recorder;
use trimtab_agent::gate::Caller;
use trimtab_agent::session::Options;
use trimtab_chat::Choice;
use trimtab_network::Downloads;
use trimtab_profile::Profile;
use trimtab_protocol::TabId;
use trimtab_ui::page::ControlId;
use trimtab_ui::{Chrome, Services};
use winit::dpi::PhysicalSize;
use winit::event_loop::ActiveEventLoop;

use super::controls::Request;
use super::desktop::DesktopTheme;
use super::input::Input;
use super::surface::Surface;
use super::{Launch, Remote, Signal, fonts, outside};
use crate::engine::{Engine, Screen};

/// How long the surface may go on holding a borrower's frames after the stage is given back.
const STAGE_CHANGE: Duration = Duration::from_millis(150);

pub struct Shell {
    pub chrome: Chrome,
    pub engine: Rc<Engine>,
    pub surface: Surface,
    pub ctx: egui::Context,
    pub profile: Profile,
    pub remote: Remote,
    pub runtime: Runtime,
    pub input: Input,
    /// What pages wait for a person's answer to.
    pub requests: HashMap<ControlId, Pending>,
    pub requests_made: u64,
    /// The tabs that are being checked for a hang.
    pub watches: HashMap<TabId, DropGuard>,
    /// A picture of the person's page, and until when it stands in while an agent has the stage.
    pub cover: Option<(TextureHandle, Instant)>,
    /// The desktop's file chooser is open.
    pub choosing_files: bool,
    pub quitting: bool,
    recorder: Recorder,
    next_frame: Option<Instant>,
    title: String,
    desktop: DesktopTheme,
    /// What the pages and the title bar were last told.
    theme: Option<egui::Theme>,
}

pub struct Pending {
    pub tab: TabId,
    /// Servo's name for it, if Servo may take it back.
    pub source: Option<EmbedderControlId>,
    pub request: Request,
}

impl Shell {
    pub(super) fn open(event_loop: &ActiveEventLoop, launch: Launch) -> anyhow::Result<Self> {
        let Launch {
            mut options,
            urls,
            profile,
            shared,
            remote,
            runtime,
            desktop,
        } = launch;
        let base_url = shared.base_url.as_ref().map(url::Url::as_str);
        let model = shared
            .model
            .as_ref()
            .map(|model| Choice::parse(model, base_url))
            .transpose()?;
        let settings = profile.settings().unwrap_or_default();
        options.webmcp &= settings.webmcp;

        let ctx = egui::Context::default();
        trimtab_ui::theme::install(&ctx);
        ctx.add_font_provider(Arc::new(fonts::SystemFonts::default()));
        let repaint = remote.clone();
        ctx.set_request_repaint_callback(move |asked| {
            if let Some(when) = Instant::now().checked_add(asked.delay) {
                repaint.send(Signal::Repaint(when));
            }
        });
        desktop.repaint_on_change(&ctx);
        let surface = Surface::new(event_loop, &ctx, settings.window, remote.0.clone())?;
        let screen = Screen {
            context: surface.page.clone(),
            scale: surface.scale(),
            watched: true,
        };
        let waker = Waker::from(Arc::new(remote.clone()));
        let engine = Engine::start(&options, screen, waker, runtime.handle().clone())?;

        let entered = runtime.enter();
        let recorder = Recorder::start(&engine.browser, &profile);
        let changed = ctx.clone();
        let downloads = Downloads::new(move || changed.request_repaint());
        crate::engine::network::save_downloads_with(downloads.clone());
        let for_clients = shared.session_options(Caller::Client, &profile);
        let servers = trimtab_mcp::Servers::of(&profile);
        let (remote_tools, owner) = (servers.as_ref().ok().cloned().flatten(), profile.clone());
        let session_options = move |caller| Options {
            remote: remote_tools
                .clone()
                .filter(|_| caller == Caller::Agent)
                .map(|servers| servers as _),
            ..shared.session_options(caller, &owner)
        };
        let services = Services {
            browser: engine.browser.clone(),
            profile: profile.clone(),
            downloads,
            runtime: runtime.handle().clone(),
            session_options: Arc::new(session_options),
            model,
        };
        let mut chrome = Chrome::new(&ctx, services);
        if let Err(error) = servers {
            chrome.report(error.to_string());
        }
        chrome.restore(urls);
        outside::listen(
            &remote,
            engine.browser.clone(),
            for_clients,
            chrome.approvals(),
        );
        drop(entered);

        let mut shell = Self {
            chrome,
            engine,
            surface,
            desktop,
            theme: None,
            ctx,
            profile,
            remote,
            runtime,
            input: Input::default(),
            requests: HashMap::new(),
            requests_made: 0,
            watches: HashMap::new(),
            cover: None,
            choosing_files: false,
            quitting: false,
            recorder,
            next_frame: None,
            title: String::new(),
        };
        // The tabs open at the size that the chrome leaves them.
        shell.lay_out_only();
        shell.surface.page.resize(shell.page_size());
        shell.perform_actions();
        shell.redraw();
        Ok(shell)
    }

    pub fn repaint(&self) {
        self.surface.window.request_redraw();
    }

    pub fn repaint_at(&mut self, when: Instant) {
        self.next_frame = Some(self.next_frame.map_or(when, |next| next.min(when)));
    }

    /// Does whatever is ready, and returns when the next frame is due.
    pub fn work(&mut self) -> Option<Instant> {
        if self.quitting {
            return None;
        }
        self.end_withdrawn_composition();
        self.perform_actions();
        for news in self.engine.spin() {
            self.on_news(news);
        }
        self.chrome.catch_up();
        self.perform_actions();
        self.update_cover();
        // Not left to the next redraw, which a minimised window may never get.
        if self.engine.paint() {
            self.repaint();
        }
        if self
            .next_frame
            .take_if(|when| *when <= Instant::now())
            .is_some()
        {
            self.repaint();
        }
        self.next_frame
    }

    fn update_cover(&mut self) {
        let now = Instant::now();
        if self.engine.stage_is_lent() {
            let picture = self
                .cover
                .take()
                .map(|cover| cover.0)
                .or_else(|| self.picture());
            self.cover = picture.map(|picture| (picture, now + STAGE_CHANGE));
        } else if self.cover.take_if(|cover| cover.1 <= now).is_some() {
            self.repaint();
        }
        if let Some((_, until)) = self.cover {
            self.repaint_at(until);
        }
    }

    fn picture(&self) -> Option<TextureHandle> {
        let page = &self.surface.page;
        page.make_current().ok()?;
        let image = page.read_to_image(page.size2d().to_i32().into())?;
        let size = [image.width() as usize, image.height() as usize];
        let image = ColorImage::from_rgba_premultiplied(size, &image);
        Some(self.ctx.load_texture("cover", image, Default::default()))
    }

    fn page_size(&self) -> PhysicalSize<u32> {
        let page = self.chrome.page_rect().unwrap_or(Rect::ZERO) * self.surface.scale();
        let size = (page.max.round() - page.min.round()).max(egui::Vec2::splat(1.0));
        PhysicalSize::new(size.x as u32, size.y as u32)
    }

    fn lay_out_only(&mut self) {
        self.surface.input.egui_input_mut().system_theme = self.desktop.get();
        self.surface.reader.follow(self.active_view());
        self.surface.lay_out(self.chrome.page_rect(), |ui| {
            if let Some(((picture, _), page)) = self.cover.as_ref().zip(self.chrome.page_rect()) {
                let whole = Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0));
                (ui.layer_painter(LayerId::background())).image(
                    picture.id(),
                    page,
                    whole,
                    Color32::WHITE,
                );
            }
            self.chrome.show(ui);
            self.input.request_ime(ui, &self.chrome);
        });
    }

    /// Runs the chrome on the input so far, and does what it asks.
    pub fn lay_out(&mut self) {
        self.lay_out_only();
        self.perform_actions();
        if self.theme.replace(self.ctx.theme()) != self.theme {
            self.surface.window.set_theme(Some(match self.ctx.theme() {
                egui::Theme::Light => winit::window::Theme::Light,
                egui::Theme::Dark => winit::window::Theme::Dark,
            }));
            self.engine
                .views()
                .iter()
                .for_each(|view| view.notify_theme_change(self.page_theme()));
        }
        if let Some(view) = self.active_view() {
            view.resize(self.page_size());
        }
        let title = self
            .chrome
            .tabs
            .active()
            .map(|tab| trimtab_ui::widgets::prefix(tab.label(), 200));
        let title = title.map_or("Trimtab".into(), |title| {
            format!("{} - Trimtab", title.replace(char::is_control, " "))
        });
        if self.title != title {
            self.surface.window.set_title(&title);
            self.title = title;
        }
    }

    pub fn page_theme(&self) -> servo::Theme {
        match self.ctx.theme() {
            egui::Theme::Light => servo::Theme::Light,
            egui::Theme::Dark => servo::Theme::Dark,
        }
    }

    pub fn redraw(&mut self) {
        if self.surface.ready_at > Instant::now() {
            return self.repaint_at(self.surface.ready_at);
        }
        let started = Instant::now();
        self.update_scroll_bars();
        self.lay_out();
        let shown = self
            .chrome
            .tabs
            .active()
            .is_some_and(|tab| tab.url.is_some());
        self.surface
            .present(self.chrome.page_rect().filter(|_| shown), started);
    }

    pub fn active_view(&self) -> Option<servo::WebView> {
        self.engine.view(self.chrome.tabs.active_id()?)
    }

    pub fn on_accessibility(&mut self, event: accesskit_winit::WindowEvent) {
        match event {
            accesskit_winit::WindowEvent::InitialTreeRequested => {
                self.ctx.enable_accesskit();
                self.surface.reader.listen(true);
            }
            accesskit_winit::WindowEvent::AccessibilityDeactivated => {
                self.ctx.disable_accesskit();
                self.surface.reader.listen(false);
            }
            accesskit_winit::WindowEvent::ActionRequested(request) => {
                match self.surface.reader.click(&request) {
                    Some(click) => self.engine.servo.forward_accessibility_action(click),
                    None => self.surface.input.on_accesskit_action_request(request),
                }
            }
        }
        self.repaint();
    }

    /// Saves everything. The process is about to end, so nothing else is taken down.
    pub fn close(mut self) {
        self.chrome.remember_window(self.surface.shape());
        self.surface.window.set_visible(false);
        self.chrome.finish();
        drop(self.recorder);
        self.engine.finish();
        std::mem::forget((self.chrome, self.surface, self.runtime));
    }
}
