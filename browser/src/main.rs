//! The `trimtab` binary: the only code that sees Servo. It is both the browser and, started again by
//! the browser, each content process.

mod engine;
mod headless;
mod sandbox;
mod self_hosted;
mod webdriver;
mod window;

use std::io::Write;

use rustix::process::{Signal, set_parent_process_death_signal};
use trimtab_cli::{Cli, Launch};

fn main() {
    let argument = |index| std::env::args_os().nth(index)?.into_string().ok();
    match argument(1).as_deref() {
        Some("--content-process") => content_process(argument(2).unwrap_or_default()),
        Some("--self-hosted-code") => exit(self_hosted::print()),
        _ => {}
    }
    let launch = Cli::parse().launch();
    if let Launch::Headless { engine, .. } | Launch::Window { engine, .. } = &launch
        && engine.webdriver.is_some()
    {
        // SAFETY: no thread that reads the environment has started.
        unsafe { std::env::set_var(trimtab_protocol::ALLOW_POPUPS_VARIABLE, "1") };
    }
    exit(match launch {
        Launch::Exit(code) => code,
        Launch::Headless { engine, job } => headless::run(engine, job),
        Launch::Window {
            engine,
            urls,
            profile,
            shared,
        } => window::run(engine, urls, profile, *shared),
    })
}

fn content_process(token: String) -> ! {
    // Servo learns that a page crashed from an error logged while its thread panics.
    std::panic::set_hook(Box::new(|panic| log::error!("{panic}")));
    // If the browser has died already, connecting to it fails.
    let _ = set_parent_process_death_signal(Some(Signal::KILL));
    engine::links::take_content_end().expect("the browser gives each process a link");
    sandbox::confine();
    engine::enable_selectors();
    servo::run_content_process(token);
    exit(0)
}

/// Ends the process at once. Shutting the engine down takes long, waits for ever on a page that has
/// hung, and saves nothing that is not saved already; and SpiderMonkey's destructors crash without it.
fn exit(code: u8) -> ! {
    let _ = std::io::stdout().flush();
    // SAFETY: `_exit` runs no code of ours, and may be called at any time.
    unsafe { libc::_exit(code.into()) }
}
