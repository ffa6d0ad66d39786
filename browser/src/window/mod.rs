//! The window: winit and egui around the live page. It draws only when something has changed.
//!
//! What the chrome shows and decides is in `trimtab-ui`. This module is the wiring between that,
//! the window system and the engine.

mod actions;
mod controls;
mod desktop;
mod fonts;
mod input;
mod leaving;
mod news;
mod outside;
mod reader;
mod scrolling;
mod shell;
mod surface;
mod translate;

use std::sync::Arc;
use std::task::Wake;
use std::time::Instant;

use anyhow::Context;
use egui_winit::accesskit_winit;
use tokio::runtime::Runtime;
use trimtab_cli::{EngineOptions, Failure, Shared};
use trimtab_profile::Profile;
use url::Url;
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop, EventLoopProxy};
use winit::window::WindowId;

use self::desktop::DesktopTheme;
use self::shell::Shell;

/// Wakes the window from another thread.
enum Signal {
    /// The engine has work.
    Wake,
    Repaint(Instant),
    Accessibility(accesskit_winit::Event),
    Run(Box<dyn FnOnce(&mut Shell) + Send>),
}

impl From<accesskit_winit::Event> for Signal {
    fn from(event: accesskit_winit::Event) -> Self {
        Self::Accessibility(event)
    }
}

/// A way to reach the window from anywhere. Once the window has closed it does nothing.
#[derive(Clone)]
struct Remote(EventLoopProxy<Signal>);

impl Remote {
    fn send(&self, signal: Signal) {
        let _ = self.0.send_event(signal);
    }

    fn run(&self, work: impl FnOnce(&mut Shell) + Send + 'static) {
        self.send(Signal::Run(Box::new(work)));
    }
}

impl Wake for Remote {
    fn wake(self: Arc<Self>) {
        self.send(Signal::Wake);
    }
}

struct Launch {
    options: EngineOptions,
    urls: Vec<Url>,
    profile: Profile,
    shared: Shared,
    remote: Remote,
    runtime: Runtime,
    desktop: DesktopTheme,
}

/// winit makes windows only once its loop runs.
struct App {
    launch: Option<Launch>,
    shell: Option<Shell>,
    failure: Option<anyhow::Error>,
}

/// Returns the exit code.
pub fn run(options: EngineOptions, urls: Vec<Url>, profile: Profile, shared: Shared) -> u8 {
    let json = shared.json;
    let open = || {
        let desktop = DesktopTheme::follow();
        let event_loop = EventLoop::with_user_event().build().ok().context(
            "there is no display: set DISPLAY or WAYLAND_DISPLAY, or use a command such as `trimtab tools URL`",
        )?;
        let remote = Remote(event_loop.create_proxy());
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .enable_all()
            .build()?;
        let launch = Some(Launch {
            options,
            urls,
            profile,
            shared,
            remote,
            runtime,
            desktop,
        });
        let mut app = App {
            launch,
            shell: None,
            failure: None,
        };
        event_loop.run_app(&mut app)?;
        app.failure.map_or(Ok(0), Err)
    };
    open().unwrap_or_else(|error: anyhow::Error| {
        Failure::unavailable(format!("{error:#}")).report(json)
    })
}

impl ApplicationHandler<Signal> for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        match self
            .launch
            .take()
            .map(|launch| Shell::open(event_loop, launch))
        {
            Some(Ok(shell)) => self.shell = Some(shell),
            Some(Err(error)) => {
                self.failure = Some(error);
                event_loop.exit();
            }
            None => {}
        }
    }

    fn user_event(&mut self, _: &ActiveEventLoop, signal: Signal) {
        let Some(shell) = &mut self.shell else {
            return;
        };
        match signal {
            Signal::Wake => {}
            Signal::Repaint(when) => shell.repaint_at(when),
            Signal::Accessibility(event) => shell.on_accessibility(event.window_event),
            Signal::Run(work) => {
                work(shell);
                shell.repaint();
            }
        }
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        if let Some(shell) = &mut self.shell {
            shell.on_window_event(&event);
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        let Some(shell) = &mut self.shell else {
            return;
        };
        event_loop.set_control_flow(
            shell
                .work()
                .map_or(ControlFlow::Wait, ControlFlow::WaitUntil),
        );
        if shell.quitting {
            event_loop.exit();
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        if let Some(shell) = self.shell.take() {
            shell.close();
        }
    }
}
