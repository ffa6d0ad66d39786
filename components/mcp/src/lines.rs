//! Byte streams that carry one JSON value a line.

use std::io;

use serde::Serialize;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

pub(crate) type Reader = Box<dyn AsyncRead + Send + Unpin>;
pub(crate) type Writer = Box<dyn AsyncWrite + Send + Unpin>;

/// Sending never waits, so two ends cannot block each other, and no line is left half written. The
/// task closes the stream when the last sender is dropped.
pub(crate) fn outbox<M: Serialize + Send + 'static>(
    mut writer: Writer,
) -> (mpsc::UnboundedSender<M>, JoinHandle<io::Result<()>>) {
    let (sender, mut messages) = mpsc::unbounded_channel::<M>();
    let task = tokio::spawn(async move {
        while let Some(message) = messages.recv().await {
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            writer.write_all(&line).await?;
            writer.flush().await?;
        }
        Ok(())
    });
    (sender, task)
}
