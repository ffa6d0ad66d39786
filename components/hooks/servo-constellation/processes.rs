//! Content processes: starting them ahead of need, and ending those that hang.

use std::collections::HashSet;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use crossbeam_channel::{Sender, bounded, unbounded};
use embedder_traits::trimtab::{DISABLED_VARIABLE, is_disabled};
use ipc_channel::IpcError;
use ipc_channel::ipc::{IpcOneShotServer, IpcSender};
use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use servo_base::generic_channel;
use servo_base::id::{ScriptEventLoopId, WebViewId};
use trimtab_protocol::{ALLOW_POPUPS_VARIABLE, UNWATCHED_VARIABLE};

use super::ContentProcess;
use crate::UnprivilegedContent;
use crate::process_manager::Process;

/// All that a content process gets of the environment, which may hold model keys.
const VARIABLES: &[&str] = &[
    "FONTCONFIG_FILE",
    "HOME",
    "LANG",
    "LC_ALL",
    "LD_LIBRARY_PATH",
    "RUST_BACKTRACE",
    ALLOW_POPUPS_VARIABLE,
    "TRIMTAB_SELF_CHECK",
    "TZ",
    "XDG_DATA_HOME",
];
/// How long after one process is taken the next is started. By then the page that took it has
/// loaded, or a short command has ended.
const REST: Duration = Duration::from_millis(500);

const DOCUMENTS_IN_A_PROCESS: usize = 25;

/// A process that has started and confined itself, and waits to be given its content.
struct Spare {
    child: Child,
    sender: IpcSender<UnprivilegedContent>,
    /// The browser's end of its link to the broker.
    link: UnixStream,
}

type LinkTaker = Box<dyn Fn(ContentProcess, UnixStream) + Send + Sync>;

static LINK_TAKER: OnceLock<LinkTaker> = OnceLock::new();

/// Has `take` called with each process that is given pages, and the link to it.
pub fn on_link(take: impl Fn(ContentProcess, UnixStream) + Send + Sync + 'static) {
    LINK_TAKER.get_or_init(|| Box::new(take));
}

/// One thread starts them all, since Linux signals a child when the thread that started it ends.
static SPAWNER: LazyLock<Sender<Sender<io::Result<Spare>>>> = LazyLock::new(|| {
    let (requests, takers) = unbounded::<Sender<io::Result<Spare>>>();
    let spawner = move || {
        let mut taker = None;
        loop {
            let spare = start();
            if let Some(taker) = taker.or_else(|| takers.recv().ok()) {
                let _ = taker.send(spare);
            }
            taker = takers.recv_timeout(REST).ok();
        }
    };
    let thread = std::thread::Builder::new().name("Spawner".into());
    thread.spawn(spawner).expect("Failed to start a thread");
    requests
});

struct Running {
    pid: u32,
    event_loop: ScriptEventLoopId,
    /// The tabs that have had a document in it.
    tabs: HashSet<WebViewId>,
    documents: usize,
}

/// An entry leaves before its process is reaped, so a pid here is never another process's.
static RUNNING: Mutex<Vec<Running>> = Mutex::new(Vec::new());

/// Whether a person sees the pages.
static WATCHED: AtomicBool = AtomicBool::new(true);

/// Starts the first content process, which then loads while the browser does.
pub fn start_spare(watched: bool) {
    WATCHED.store(watched, Ordering::Relaxed);
    LazyLock::force(&SPAWNER);
}

/// A server, and the descriptor through which it is reached. Its temporary folder goes at once, so
/// that a browser which is killed while a process starts leaves none.
fn listen() -> io::Result<(IpcOneShotServer<IpcSender<UnprivilegedContent>>, OwnedFd)> {
    let (server, path) = IpcOneShotServer::new()?;
    let door = rustix::fs::open(&path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    std::fs::remove_file(&path)?;
    std::fs::remove_dir(std::path::Path::new(&path).with_file_name(""))?;
    Ok((server, door))
}

fn start() -> io::Result<Spare> {
    let (server, door) = listen()?;
    let (link, their_end) = UnixStream::pair()?;
    let kept = std::env::vars_os().filter(|(name, _)| VARIABLES.iter().any(|kept| name == kept));
    // This path names the running program even after an upgrade has replaced its file.
    let child = Command::new("/proc/self/exe")
        .arg0("trimtab")
        .args(["--content-process", "/proc/self/fd/0"])
        .env_clear()
        .envs(kept)
        .envs(is_disabled().then_some((DISABLED_VARIABLE, "1")))
        .envs((!WATCHED.load(Ordering::Relaxed)).then_some((UNWATCHED_VARIABLE, "1")))
        // The engine logs what pages do wrong, in words that they choose.
        .env(
            "RUST_LOG",
            std::env::var_os("TRIMTAB_ENGINE_LOG").unwrap_or("off".into()),
        )
        .stdin(door.try_clone()?)
        .stdout(OwnedFd::from(their_end))
        .process_group(0)
        .spawn()?;
    // If it dies before it connects, an empty connection ends the wait.
    let pid = Pid::from_child(&child);
    std::thread::Builder::new().spawn(move || {
        let _ = waitid(
            WaitId::Pid(pid),
            WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
        );
        let _ = IpcSender::<()>::connect(format!("/proc/self/fd/{}", door.as_raw_fd()));
    })?;
    let (_, sender) = server.accept().map_err(io::Error::other)?;
    Ok(Spare {
        child,
        sender,
        link,
    })
}

fn take_spare() -> io::Result<Spare> {
    let (taker, spare) = bounded(1);
    let _ = SPAWNER.send(taker);
    spare.recv().map_err(io::Error::other)?
}

/// Gives `content` a process.
pub(crate) fn spawn(mut content: UnprivilegedContent) -> Result<Process, IpcError> {
    let mut spare = take_spare()?;
    // It may have been killed while it waited.
    if spare.child.try_wait()?.is_some() {
        spare = take_spare()?;
    }
    let Spare {
        child,
        sender,
        link,
    } = spare;
    if let UnprivilegedContent::ScriptEventLoop(info) = &mut content {
        let state = &mut info.initial_script_state;
        // Servo's memory profiler holds a socket for each thread that registers with it until that
        // thread signs off, which one that is killed never does. So none reaches it.
        let (nowhere, _) = generic_channel::channel().ok_or(io::Error::other("no descriptor"))?;
        state.memory_profiler_sender.0 = nowhere;
        RUNNING.lock().push(Running {
            pid: child.id(),
            event_loop: state.id,
            tabs: HashSet::new(),
            documents: 0,
        });
        if let Some(take) = LINK_TAKER.get() {
            take(ContentProcess::given(state), link);
        }
    }
    sender.send(content)?;
    Ok(Process::Unsandboxed(child))
}

pub(crate) fn serves(event_loop: ScriptEventLoopId, tab: WebViewId) {
    if let Some(process) = RUNNING
        .lock()
        .iter_mut()
        .find(|it| it.event_loop == event_loop)
    {
        process.tabs.insert(tab);
        process.documents += 1;
    }
}

/// Whether a process has had so many documents that its site's next page should get a new one.
/// Servo keeps some memory of every document until its process ends.
pub(crate) fn is_worn(event_loop: ScriptEventLoopId) -> bool {
    let running = RUNNING.lock();
    let mut processes = running.iter();
    processes.any(|it| it.event_loop == event_loop && it.documents >= DOCUMENTS_IN_A_PROCESS)
}

/// A process has ended, or has dropped its lifeline and is ended here. Gives its event loop.
pub(crate) fn ended(pid: u32) -> Option<ScriptEventLoopId> {
    let mut running = RUNNING.lock();
    let process = running
        .extract_if(.., |process| process.pid == pid)
        .next()?;
    process.kill();
    Some(process.event_loop)
}

/// Kills the tab's processes. The tab then shows the crash page.
pub fn kill_tab(tab: WebViewId) {
    (RUNNING
        .lock()
        .iter()
        .filter(|process| process.tabs.contains(&tab)))
    .for_each(Running::kill);
}

/// Kills what a tab that closed a while ago has left running, as a page in an endless loop would.
pub fn forget_tab(tab: WebViewId) {
    for process in RUNNING.lock().iter_mut() {
        if process.tabs.remove(&tab) && process.tabs.is_empty() {
            process.kill();
        }
    }
}

impl Running {
    fn kill(&self) {
        if let Some(pid) = Pid::from_raw(self.pid as i32) {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}
