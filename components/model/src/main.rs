//! Runs a language model for the browser, on llama.cpp. It speaks lines of JSON on its standard
//! streams, opens no socket, and exits when its standard input closes.

mod arguments;
mod engine;
mod generate;
mod grammar;
mod import;
mod prompt;
mod readable;
mod said;
#[path = "../../chat/src/local/wire.rs"]
mod wire;
mod writer;

use std::ffi::{CStr, c_char, c_void};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{OnceLock, mpsc};

use anyhow::{Context, Result, anyhow};
use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::LlamaModelParams;
use llama_cpp_sys_2 as sys;

use crate::engine::Engine;
use crate::wire::{Line, Reply, Request};

/// Lines that have been read and not yet begun. Any of them ends the work in hand.
static WAITING: AtomicUsize = AtomicUsize::new(0);
/// llama.cpp's functions only say that they failed; its log says why.
static FIRST_ERROR: OnceLock<String> = OnceLock::new();

fn main() -> ExitCode {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    let result = match arguments.as_slice() {
        [verb, weights] if verb == "serve" => serve(weights),
        [verb, folder, weights] if verb == "import" => {
            start().and_then(|_running| import::import(folder, weights, threads()?))
        }
        _ => Err(anyhow!(
            "this program is run by trimtab; see `trimtab ask --help`"
        )),
    };
    let Err(error) = result else {
        return ExitCode::SUCCESS;
    };
    match FIRST_ERROR.get() {
        Some(cause) => eprintln!("{error:#} ({cause})"),
        None => eprintln!("{error:#}"),
    }
    ExitCode::FAILURE
}

fn start() -> Result<(LlamaBackend, mpsc::Receiver<String>)> {
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        for line in io::stdin().lines().map_while(Result::ok) {
            WAITING.fetch_add(1, Ordering::SeqCst);
            let _ = sender.send(line);
        }
        // SAFETY: `_exit` runs no C++ destructor under the threads that are still computing.
        unsafe { libc::_exit(0) }
    });
    // SAFETY: the callback takes no user data.
    unsafe { sys::llama_log_set(Some(log), std::ptr::null_mut()) };
    Ok((LlamaBackend::init()?, lines))
}

unsafe extern "C" fn log(level: sys::ggml_log_level, text: *const c_char, _: *mut c_void) {
    if level == sys::GGML_LOG_LEVEL_ERROR {
        // SAFETY: llama.cpp passes a C string that outlives the call.
        let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
        FIRST_ERROR.get_or_init(|| text.trim().replace('\n', " "));
    }
}

fn serve(weights: &Path) -> Result<()> {
    let threads = threads()?;
    let (backend, lines) = start()?;
    let model = LlamaModel::load_from_file(&backend, weights, &LlamaModelParams::default())
        .ok()
        .with_context(|| {
            format!(
                "{} is not a GGUF model that can be loaded",
                weights.display()
            )
        })?;
    let mut engine = Engine::new(&backend, &model, threads, || {
        WAITING.load(Ordering::SeqCst) > 0
    })?;
    send(
        0,
        Reply::Ready {
            context: generate::prompt_room(&engine),
        },
    );
    for line in lines {
        WAITING.fetch_sub(1, Ordering::SeqCst);
        let Line::<Option<Request>> { id, body } = serde_json::from_str(&line)?;
        if let Some(request) = body {
            let reply = generate::answer(&mut engine, &request, &mut |text| {
                send(id, Reply::Text(text))
            });
            send(
                id,
                reply.unwrap_or_else(|error| Reply::Failed(format!("{error:#}"))),
            );
        }
    }
    Ok(())
}

fn send(id: u64, body: Reply) {
    let line = serde_json::to_string(&Line { id, body }).expect("a line is plain data");
    // If the browser has gone, so has standard input.
    let _ = writeln!(io::stdout(), "{line}");
}

/// One for each core: a core's second hardware thread only competes for the same vector units.
fn threads() -> Result<i32> {
    let asked = std::env::var("TRIMTAB_MODEL_THREADS").unwrap_or_default();
    let count = match asked.trim() {
        "" => num_cpus::get().min(num_cpus::get_physical()),
        count => (count.parse())
            .with_context(|| format!("TRIMTAB_MODEL_THREADS is {count:?}, not a whole number"))?,
    };
    Ok(count.clamp(1, 64) as i32)
}
