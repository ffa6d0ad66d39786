//! The link's end in the process that speaks MCP. It reaches the browser at the first call, and
//! again after losing it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::{BoxFuture, Fuse, FusedFuture};
use serde_json::Value;
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use trimtab_agent::gate::Prompter;
use trimtab_webmcp::Outcome;

use super::wire::{Inbox, ToFront, ToOwner};
use super::{Destination, Terms};
use crate::backend::{Answer, Backend, PageTool};
use crate::lines::{self, Reader, Writer};

pub(crate) struct Linked {
    letters: mpsc::UnboundedSender<Letter>,
    last_id: AtomicU64,
}

/// A message for the owner, with the id and the inbox of its replies if it has any.
struct Letter {
    message: ToOwner,
    replies: Option<(u64, mpsc::UnboundedSender<ToFront>)>,
}

impl Linked {
    pub fn new(
        to: &Destination,
        terms: &Terms,
        client: String,
        changed: Option<Arc<Notify>>,
    ) -> Self {
        let (sender, letters) = mpsc::unbounded_channel();
        let courier = Courier {
            to: to.clone(),
            attach: ToOwner::Attach {
                client,
                terms: terms.clone(),
                mirror: changed.is_some(),
            },
            changed: changed.unwrap_or_default(),
            letters,
        };
        tokio::spawn(courier.run());
        Self {
            letters: sender,
            last_id: AtomicU64::new(0),
        }
    }

    /// The replies end early if the link is lost.
    fn request(
        &self,
        make: impl FnOnce(u64) -> ToOwner,
    ) -> (u64, mpsc::UnboundedReceiver<ToFront>) {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed);
        let (sender, replies) = mpsc::unbounded_channel();
        let _ = self.letters.send(Letter {
            message: make(id),
            replies: Some((id, sender)),
        });
        (id, replies)
    }

    fn tell(&self, message: ToOwner) {
        let replies = None;
        let _ = self.letters.send(Letter { message, replies });
    }
}

#[async_trait]
impl Backend for Linked {
    async fn run(
        &self,
        tool: &str,
        arguments: Value,
        prompter: Arc<dyn Prompter>,
        cancel: &CancellationToken,
    ) -> Answer {
        let (id, mut replies) = self.request(|id| ToOwner::Run {
            id,
            tool: tool.into(),
            arguments,
        });
        let mut cancelled = cancel.cancelled().boxed().fuse();
        let mut asking: Fuse<BoxFuture<ToOwner>> = Fuse::terminated();
        loop {
            tokio::select! {
                reply = replies.recv() => match reply {
                    Some(ToFront::Done(_, answer)) => return answer,
                    Some(ToFront::Ask { number, question, .. }) => {
                        let prompter = &prompter;
                        let ask = async move { prompter.ask(&question).await };
                        let chosen = move |choice| ToOwner::Chosen { number, choice };
                        asking = ask.map(chosen).boxed().fuse();
                    }
                    _ => return Outcome::unknown("the browser closed during the call").into(),
                },
                chosen = &mut asking, if !asking.is_terminated() => self.tell(chosen),
                () = &mut cancelled, if !cancelled.is_terminated() => self.tell(ToOwner::Cancel(id)),
            }
        }
    }

    async fn tools(&self) -> Vec<PageTool> {
        match self.request(ToOwner::ListTools).1.recv().await {
            Some(ToFront::Tools(_, tools)) => tools,
            _ => Vec::new(),
        }
    }
}

/// Carries one client's letters, in order, over one connection after another.
struct Courier {
    to: Destination,
    attach: ToOwner,
    changed: Arc<Notify>,
    letters: mpsc::UnboundedReceiver<Letter>,
}

impl Courier {
    async fn run(mut self) {
        // Why the last browser went, until the client has been told.
        let mut lost: Option<String> = None;
        while let Some(letter) = self.letters.recv().await {
            let ToOwner::Run { tool, .. } = &letter.message else {
                continue;
            };
            if let Some(cause) = lost.take()
                && tool != "navigate"
            {
                letter.reject(format!("{cause}, and its pages are gone; navigate again"));
                continue;
            }
            match self.to.reach().await {
                Ok((streams, child)) => {
                    lost = Some(self.carry(letter, streams).await);
                    self.changed.notify_one();
                    if let Some(child) = child {
                        child.end().await;
                    }
                }
                Err(cause) => letter.reject(cause),
            }
        }
    }

    /// Uses one connection until it ends, and says why it did.
    async fn carry(&mut self, first: Letter, (reader, writer): (Reader, Writer)) -> String {
        let (mut inbox, outbox) = (Inbox::new(reader), lines::outbox(writer).0);
        let _ = outbox.send(self.attach.clone());
        let mut waiting: HashMap<_, _> = first.replies.into_iter().collect();
        let _ = outbox.send(first.message);
        let idle_timeout = self.to.idle_timeout();
        let mut last_used = Instant::now();
        loop {
            let idle_at = last_used + idle_timeout.unwrap_or(Duration::ZERO);
            tokio::select! {
                biased;
                reply = inbox.next() => {
                    let recipient = match &reply {
                        Some(ToFront::Done(id, _)) => {
                            last_used = Instant::now();
                            waiting.remove(id)
                        }
                        Some(ToFront::Tools(id, _)) => waiting.remove(id),
                        Some(ToFront::Ask { id, .. }) => waiting.get(id).cloned(),
                        Some(ToFront::ToolsMayHaveChanged) => {
                            self.changed.notify_one();
                            None
                        }
                        Some(ToFront::Opened(_)) | None => return "the browser was closed".into(),
                    };
                    if let Some((recipient, reply)) = recipient.zip(reply) {
                        let _ = recipient.send(reply);
                    }
                }
                letter = self.letters.recv() => {
                    let Some(letter) = letter else {
                        return "the client left".into();
                    };
                    waiting.extend(letter.replies);
                    let _ = outbox.send(letter.message);
                }
                () = sleep_until(idle_at), if idle_timeout.is_some() && waiting.is_empty() => {
                    return "the browser was closed for being idle (--idle-timeout)".into();
                }
            }
        }
    }
}

impl Letter {
    fn reject(self, cause: String) {
        if let Some((id, replies)) = self.replies {
            let _ = replies.send(ToFront::Done(id, Outcome::rejected(cause).into()));
        }
    }
}
