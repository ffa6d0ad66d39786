//! Standard input and output, kept for the protocol alone.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use rmcp::ServiceExt;
use rmcp::model::ProtocolVersion;
use rmcp::service::ServerInitializeError;
use rustix::fs::FileType;
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio_util::sync::CancellationToken;

use crate::Options;
use crate::lines::{Reader, Writer};
use crate::server::{Client, LineTransport, Server};

pub struct Stdio {
    input: OwnedFd,
    output: OwnedFd,
}

impl Stdio {
    /// Takes both streams from the rest of the process and its children: whatever they print then
    /// goes to standard error, and they read nothing. Call it before starting the engine.
    pub fn take() -> io::Result<Self> {
        let input = io::stdin().as_fd().try_clone_to_owned()?;
        let output = io::stdout().as_fd().try_clone_to_owned()?;
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        Ok(Self { input, output })
    }

    /// Serves MCP until the client closes its end, or `stop`. Needs a current-thread runtime.
    pub async fn serve(self, options: Options, stop: CancellationToken) -> io::Result<()> {
        let (input, output) = self.open()?;
        let transport = LineTransport::new(input, output);
        let client = Client::new(options);
        let server = Server {
            client: client.clone(),
            versions: ProtocolVersion::KNOWN_VERSIONS,
        };
        match server.serve_with_ct(transport, stop).await {
            Ok(service) => drop(service.waiting().await?),
            Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {}
            Err(error) => return Err(io::Error::other(error)),
        }
        client.close().await;
        Ok(())
    }

    /// Pipes and sockets are polled by the runtime itself, which saves each message two hops
    /// between threads. Only a terminal or a file needs a thread to block on.
    pub(crate) fn open(self) -> io::Result<(Reader, Writer)> {
        let input: Reader = match kind(&self.input)? {
            FileType::Fifo => Box::new(pipe::Receiver::from_owned_fd(self.input)?),
            FileType::Socket => Box::new(socket(self.input)?),
            _ => Box::new(tokio::fs::File::from_std(self.input.into())),
        };
        let output: Writer = match kind(&self.output)? {
            FileType::Fifo => Box::new(pipe::Sender::from_owned_fd(self.output)?),
            FileType::Socket => Box::new(socket(self.output)?),
            _ => Box::new(tokio::fs::File::from_std(self.output.into())),
        };
        Ok((input, output))
    }
}

fn kind(fd: &OwnedFd) -> io::Result<FileType> {
    Ok(FileType::from_raw_mode(rustix::fs::fstat(fd)?.st_mode))
}

fn socket(fd: OwnedFd) -> io::Result<UnixStream> {
    let stream = std::os::unix::net::UnixStream::from(fd);
    stream.set_nonblocking(true)?;
    UnixStream::from_std(stream)
}
