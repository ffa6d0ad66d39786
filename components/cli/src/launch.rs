//! What the binary starts, and the frame that a headless command runs in.

use std::io::IsTerminal;
use std::path::PathBuf;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;
use trimtab_agent::audit::Recorder;
use trimtab_agent::browser::Browser;
use trimtab_agent::gate::Caller;
use trimtab_agent::session::{self, Session};
use trimtab_agent::text;
use trimtab_profile::Profile;
use url::Url;

use crate::{Failure, Shared, output};

/// A command's work, to run on a current-thread runtime. It returns the exit code.
pub type Job = Box<dyn FnOnce(Browser) -> LocalBoxFuture<'static, u8> + Send>;

pub enum Launch {
    /// Done already, with no engine.
    Exit(u8),
    Headless {
        engine: EngineOptions,
        job: Job,
    },
    Window {
        engine: EngineOptions,
        urls: Vec<Url>,
        profile: Profile,
        /// For the sidebar: its model, `--allow` and `--timeout`.
        shared: Box<Shared>,
    },
}

#[derive(Clone, Debug)]
pub struct EngineOptions {
    pub webmcp: bool,
    /// Where cookies and storage are kept. `None` touches no disk.
    pub data_dir: Option<PathBuf>,
    /// From `--cookies`.
    pub cookies: Vec<trimtab_network::cookie_file::Cookie>,
    /// The PEM text of `--ca-cert`.
    pub ca_cert: Option<String>,
    /// Refuse every request to a loopback or private address, judged after DNS.
    pub public_only: bool,
    /// The origins of `--allow`, which `public_only` lets through.
    pub allowed: Vec<url::Origin>,
    /// The port to serve WebDriver on. Pages may then open popups, and their processes are trusted
    /// with every cookie.
    pub webdriver: Option<u16>,
}

/// What a headless command works with.
pub struct Context {
    pub browser: Browser,
    pub profile: Profile,
    pub shared: Shared,
    /// Cancelled by Ctrl-C or SIGTERM. A second signal ends the command where it is.
    pub cancel: CancellationToken,
}

impl Context {
    pub fn session_options(&self, caller: Caller) -> session::Options {
        self.shared.session_options(caller, &self.profile)
    }

    /// The session of the person who typed the command, on the page that they named.
    pub async fn open(&self, url: &Url) -> Result<Session, Failure> {
        let options = session::Options {
            name: Some("cli".into()),
            ..self.session_options(Caller::Person)
        };
        let session = Session::new(self.browser.clone(), options);
        self.interruptible(session.open(url)).await??;
        Ok(session)
    }

    /// Does `work` again while it is `held_up` by a dialog that the page opened by itself, such as
    /// a greeting. Nobody is there to answer, so the dialog is dismissed.
    pub async fn past_dialogs<T>(
        &self,
        session: &Session,
        work: impl AsyncFn() -> T,
        held_up: impl Fn(&T) -> bool,
    ) -> T {
        const MOST_DIALOGS: usize = 10;
        for _ in 0..MOST_DIALOGS {
            let result = work().await;
            let tab = session.tab().and_then(|tab| self.browser.tab(tab));
            let Some((tab, Some(dialog))) = tab.map(|tab| (tab.id, tab.dialog)) else {
                return result;
            };
            if !held_up(&result) {
                return result;
            }
            let message = text::visible(&text::shorten(&dialog.message, 200));
            output::note(&format!("note: dismissed the page's dialog: {message}"));
            let _ = self
                .browser
                .answer_dialog(tab, dialog.id, false, None)
                .await;
        }
        work().await
    }

    /// Waits for work that can be dropped at any point.
    pub async fn interruptible<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        let finished = self.cancel.run_until_cancelled(work).await;
        finished.ok_or_else(Failure::interrupted)
    }
}

/// A command that needs the engine and no window. `work` returns the exit code.
pub fn headless(
    shared: Shared,
    work: impl AsyncFnOnce(Context) -> Result<u8, Failure> + Send + 'static,
) -> Result<Launch, Failure> {
    headless_on(shared.open_profile()?, shared, work)
}

/// The same, on a profile that is open already.
pub fn headless_on(
    profile: Profile,
    shared: Shared,
    work: impl AsyncFnOnce(Context) -> Result<u8, Failure> + Send + 'static,
) -> Result<Launch, Failure> {
    let engine = shared.engine_options(&profile)?;
    let job = move |browser: Browser| {
        let run = async move {
            let json = shared.json;
            let recorder = Recorder::start(&browser, &profile);
            let cancel = CancellationToken::new();
            let context = Context {
                browser,
                profile,
                shared,
                cancel: cancel.clone(),
            };
            let result = tokio::select! {
                biased;
                () = second_signal(cancel) => Err(Failure::interrupted()),
                result = work(context) => result,
            };
            drop(recorder);
            result.unwrap_or_else(|failure| failure.report(json))
        };
        run.boxed_local()
    };
    Ok(Launch::Headless {
        engine,
        job: Box::new(job),
    })
}

/// Runs a command whose browser is in another process. `work` is given what a signal cancels.
pub fn without_engine(
    work: impl AsyncFnOnce(CancellationToken) -> Result<u8, Failure>,
) -> Result<Launch, Failure> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build().map_err(Failure::failed)?;
    let cancel = CancellationToken::new();
    let code = runtime.block_on(async {
        tokio::select! {
            biased;
            () = second_signal(cancel.clone()) => Err(Failure::interrupted()),
            code = work(cancel) => code,
        }
    });
    // A read of the terminal may never return.
    runtime.shutdown_background();
    code.map(Launch::Exit)
}

/// The window or, if one has the profile already, the handing over of `urls` to it.
pub fn window(urls: Vec<Url>, shared: Shared) -> Result<Launch, Failure> {
    crate::model::named(&shared)?;
    let profile = match Profile::open(shared.profile_folder()?) {
        Err(trimtab_profile::Error::InUse(folder)) => {
            return without_engine(async |cancel| {
                let handed = cancel.run_until_cancelled(trimtab_mcp::hand_over(&folder, urls));
                match handed.await {
                    Some(true) => Ok(0),
                    Some(false) => Err(trimtab_profile::Error::InUse(folder).into()),
                    None => Err(Failure::interrupted()),
                }
            });
        }
        profile => profile?,
    };
    Ok(Launch::Window {
        engine: shared.engine_options(&profile)?,
        urls,
        profile,
        shared: Box::new(shared),
    })
}

/// Cancels at the first signal, and returns at the second.
async fn second_signal(cancel: CancellationToken) {
    let signals = (
        signal(SignalKind::interrupt()),
        signal(SignalKind::terminate()),
    );
    let (Ok(mut interrupt), Ok(mut terminate)) = signals else {
        return std::future::pending().await;
    };
    for _ in 0..2 {
        tokio::select! {
            _ = interrupt.recv() => cancel.cancel(),
            _ = terminate.recv() => cancel.cancel(),
        }
    }
}

/// Our own warnings go to standard error; `TRIMTAB_LOG` asks for more. Other crates' traces stay
/// off whatever it says, because they print what they send, keys and page text included.
pub fn start_logging() {
    use tracing_subscriber::prelude::*;
    let wanted = std::env::var("TRIMTAB_LOG").unwrap_or_else(|_| "warn".into());
    let ours = tracing_subscriber::filter::filter_fn(|event| event.target().starts_with("trimtab"));
    let subscriber = tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::new(wanted))
        .with_ansi(std::io::stderr().is_terminal())
        .with_writer(std::io::stderr)
        .finish()
        .with(ours);
    let _ = tracing::subscriber::set_global_default(subscriber);
}
