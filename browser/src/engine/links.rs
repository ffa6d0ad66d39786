//! The links between content processes and the broker: a socket each, with a JSON envelope a line.
//!
//! The runtime that agents' calls wait on reads them itself, so an answer passes no other thread.

use std::io::{self, BufRead, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustix::net::{RecvFlags, recv};
use servo_constellation::trimtab::ContentProcess;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::runtime::Handle;
use trimtab_agent::browser::{Browser, Link};

use super::records::Given;

const CHUNK_BYTES: usize = 32 << 10;
/// Together these are more than a socket holds, so a turn takes all that was sent before it began,
/// and a page that floods its link cannot make one last.
const CHUNKS_IN_A_TURN: usize = 16;

/// In a content process, takes its end of the link, which it was given as standard output. Whatever
/// the engine prints then goes nowhere.
pub fn take_content_end() -> io::Result<()> {
    let socket = io::stdout().as_fd().try_clone_to_owned()?;
    embedder_traits::trimtab::LINK.get_or_init(|| socket.into());
    Ok(rustix::stdio::dup2_stdout(std::fs::File::create(
        "/dev/null",
    )?)?)
}

#[derive(Clone, Default)]
pub struct Links(Arc<Mutex<Vec<Weak<Mutex<Reader>>>>>);

impl Links {
    /// Serves each content process that starts from now on.
    pub fn serve(browser: Browser, runtime: Handle) -> Self {
        let links = Self::default();
        let known = links.clone();
        servo_constellation::trimtab::on_link(move |process, socket| {
            let socket = Arc::new(socket);
            let reader = Arc::new(Mutex::new(Reader::new(&browser, process, socket.clone())));
            let mut known = known.0.lock();
            known.retain(|reader| reader.strong_count() > 0);
            known.push(Arc::downgrade(&reader));
            runtime.spawn(follow(socket, reader));
        });
        links
    }

    /// Takes what documents have said so far. The engine's news must not overtake that: a dialog, say,
    /// comes after the document that opened it.
    pub fn catch_up(&self) {
        let readers = Vec::from_iter(self.0.lock().iter().filter_map(Weak::upgrade));
        for reader in readers {
            let _ = reader.lock().take_turn();
        }
    }
}

/// Reads until the process has gone. Dropping the reader then tells the broker.
async fn follow(socket: Arc<UnixStream>, reader: Arc<Mutex<Reader>>) -> io::Result<()> {
    // SAFETY: the `Arc` keeps the one descriptor open for as long as it is registered.
    let socket = unsafe { AsyncFd::register_with_interest(socket, Interest::READABLE) }?;
    loop {
        let turn = |_: &_| reader.lock().take_turn();
        socket.async_io(Interest::READABLE, turn).await?;
        tokio::task::yield_now().await;
    }
}

struct Reader {
    socket: Arc<UnixStream>,
    link: Link,
    chunk: Box<[u8]>,
    /// As much of the next message as has come.
    line: Vec<u8>,
}

impl Reader {
    fn new(browser: &Browser, process: ContentProcess, socket: Arc<UnixStream>) -> Self {
        let writer = socket.clone();
        let send = move |message: String| drop((&*writer).write_all((message + "\n").as_bytes()));
        Self {
            socket,
            link: browser.link(Box::new(send)).held_to(Given(process)),
            chunk: vec![0; CHUNK_BYTES].into(),
            line: Vec::new(),
        }
    }

    /// Never waits. `Ok` if there may be more, and `WouldBlock` if there is none.
    fn take_turn(&mut self) -> io::Result<()> {
        for _ in 0..CHUNKS_IN_A_TURN {
            let mut rest = match recv(&self.socket, &mut self.chunk[..], RecvFlags::DONTWAIT)? {
                (0, _) => return Err(io::ErrorKind::UnexpectedEof.into()),
                (length, _) => &self.chunk[..length],
            };
            while rest.read_until(b'\n', &mut self.line)? > 0 && self.line.ends_with(b"\n") {
                if let Ok(message) = String::from_utf8(std::mem::take(&mut self.line)) {
                    self.link.receive(&message);
                }
            }
        }
        Ok(())
    }
}
