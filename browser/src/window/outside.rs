//! What reaches the window from outside: other starts, MCP clients and signals.

use std::sync::Arc;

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
}
