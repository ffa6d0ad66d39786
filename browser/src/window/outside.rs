//! What reaches the window from outside: other starts and MCP clients, signals, the desktop's theme.

use std::sync::Arc;
use std::thread;

use tokio::signal::unix::{SignalKind, signal};
use trimtab_agent::browser::Browser;
use trimtab_agent::gate::Prompter;
use trimtab_agent::session::Options;
use trimtab_chat::CallReport;
use trimtab_mcp::Step;
use trimtab_ui::sidebar::Approvals;
use url::Url;

use super::Remote;

struct Visitors {
    remote: Remote,
    approvals: Approvals,
}

impl trimtab_mcp::Window for Visitors {
    fn open(&self, urls: Vec<Url>) {
        self.remote.run(|shell| {
            shell.chrome.open(urls);
            shell.surface.window.set_minimized(false);
            shell.surface.window.focus_window();
        });
    }

    fn prompter(&self, _: &str) -> Arc<dyn Prompter> {
        Arc::new(self.approvals.clone())
    }

    fn step(&self, step: Step) {
        let report = CallReport::of(step.tool, step.arguments, &step.reply, step.duration);
        self.remote
            .run(move |shell| shell.chrome.outside_call(step.tab, &step.client, report));
    }
}

/// Call inside the runtime. `options` are for MCP clients' sessions.
pub(super) fn listen(remote: &Remote, browser: Browser, options: Options, approvals: Approvals) {
    let visitors = Arc::new(Visitors {
        remote: remote.clone(),
        approvals,
    });
    let window = remote.clone();
    tokio::spawn(async move {
        let Err(error) = trimtab_mcp::serve_window(browser, options, visitors).await;
        window.run(move |shell| {
            shell
                .chrome
                .report(format!("Outside agents cannot reach this window: {error}"))
        });
    });
    for mut arrivals in [SignalKind::interrupt(), SignalKind::terminate()]
        .into_iter()
        .flat_map(signal)
    {
        let window = remote.clone();
        tokio::spawn(async move {
            arrivals.recv().await;
            window.run(|shell| shell.quitting = true);
        });
    }
    let window = remote.clone();
    thread::spawn(move || follow_theme(&window));
}

/// winit knows the theme on neither X11 nor Wayland; the desktop's portal does, if there is one.
fn follow_theme(remote: &Remote) {
    let apply = |mode| {
        let theme = match mode {
            dark_light::Mode::Dark => egui::Theme::Dark,
            _ => egui::Theme::Light,
        };
        remote.run(move |shell| shell.surface.input.egui_input_mut().system_theme = Some(theme));
    };
    if let Ok(mode) = dark_light::detect() {
        apply(mode);
        dark_light::subscribe()
            .iter()
            .flat_map(dark_light::Watcher::iter)
            .for_each(apply);
    }
}
