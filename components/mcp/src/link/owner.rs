//! The link's end in the process that owns the browser.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use trimtab_agent::browser::Browser;
use trimtab_agent::gate::{Choice, Prompter, Question};
use trimtab_agent::session;

use super::socket;
use super::wire::{Inbox, ToFront, ToOwner};
use crate::backend::{Backend, Local};
use crate::lines::{self, Reader, Writer};
use crate::{Host, Stdio, Window};

/// Serves the window to second starts and to `trimtab mcp`, on the socket of `options.profile`.
pub async fn serve_window(
    browser: Browser,
    options: session::Options,
    window: Arc<dyn Window>,
) -> io::Result<Infallible> {
    let host = Host {
        browser,
        options,
        window: Some(window),
    };
    serve_socket(host).await
}

/// Serves whoever attaches to the host's profile. Nobody can attach to a throwaway one.
pub async fn serve_socket(host: Host) -> io::Result<Infallible> {
    let Some(folder) = host.options.profile.as_ref().and_then(|it| it.folder()) else {
        return std::future::pending().await;
    };
    let listener = socket::listen(folder)?;
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                if let Ok(streams) = socket::streams(stream) {
                    tokio::spawn(serve(host.clone(), streams));
                }
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

/// Serves the front that started this process, until it goes.
pub async fn serve_link(host: Host, stdio: Stdio) -> io::Result<()> {
    serve(host, stdio.open()?).await;
    Ok(())
}

async fn serve(mut host: Host, (reader, writer): (Reader, Writer)) {
    let (mut inbox, outbox) = (Inbox::new(reader), lines::outbox(writer).0);
    match inbox.next().await {
        Some(ToOwner::Open(urls)) => {
            let opened = host.window.map(|window| window.open(urls));
            let _ = outbox.send(ToFront::Opened(opened.is_some()));
        }
        Some(ToOwner::Attach {
            client,
            terms,
            mirror,
        }) => {
            (host.options.allow, host.options.timeout) = (terms.allow, terms.timeout);
            let changed = Arc::new(Notify::new());
            let local = host.attach(&client, mirror.then(|| changed.clone()));
            serve_client(&local, &changed, inbox, outbox).await;
        }
        _ => {}
    }
}

/// One task runs all of a client's calls, so they start in order on any runtime.
async fn serve_client(
    local: &Local,
    changed: &Notify,
    mut inbox: Inbox<ToOwner>,
    outbox: mpsc::UnboundedSender<ToFront>,
) {
    let mut work = FuturesUnordered::new();
    let mut cancels = HashMap::<u64, CancellationToken>::new();
    let questions = Arc::new(Mutex::new(Questions::default()));
    loop {
        let message = tokio::select! {
            message = inbox.next() => message,
            Some(answer) = work.next() => {
                if let ToFront::Done(id, _) = &answer {
                    cancels.remove(id);
                }
                let _ = outbox.send(answer);
                continue;
            }
            () = changed.notified() => {
                let _ = outbox.send(ToFront::ToolsMayHaveChanged);
                continue;
            }
        };
        match message {
            Some(ToOwner::Run {
                id,
                tool,
                arguments,
            }) => {
                let cancel = cancels.entry(id).or_default().clone();
                let prompter = Arc::new(Forward {
                    id,
                    questions: questions.clone(),
                    outbox: outbox.clone(),
                });
                let run = async move { local.run(&tool, arguments, prompter, &cancel).await };
                work.push(run.map(move |answer| ToFront::Done(id, answer)).boxed());
            }
            Some(ToOwner::ListTools(id)) => {
                let list = local.tools();
                work.push(list.map(move |tools| ToFront::Tools(id, tools)).boxed());
            }
            Some(ToOwner::Cancel(id)) => cancels.remove(&id).unwrap_or_default().cancel(),
            Some(ToOwner::Chosen { number, choice }) => questions.lock().answer(number, choice),
            Some(ToOwner::Open(_) | ToOwner::Attach { .. }) | None => break,
        }
    }
    // The calls are cancelled, not dropped, so that pages and the audit log learn of their end.
    cancels.values().for_each(CancellationToken::cancel);
    let _ = tokio::time::timeout(crate::WIND_DOWN, work.count()).await;
}

/// The questions that the front has yet to answer.
#[derive(Default)]
struct Questions {
    asked: u64,
    open: HashMap<u64, oneshot::Sender<Option<Choice>>>,
}

impl Questions {
    fn add(&mut self, choice: oneshot::Sender<Option<Choice>>) -> u64 {
        self.open.retain(|_, choice| !choice.is_closed());
        self.asked += 1;
        self.open.insert(self.asked, choice);
        self.asked
    }

    fn answer(&mut self, number: u64, choice: Option<Choice>) {
        if let Some(waiting) = self.open.remove(&number) {
            let _ = waiting.send(choice);
        }
    }
}

/// Sends one run's questions to the front.
struct Forward {
    id: u64,
    questions: Arc<Mutex<Questions>>,
    outbox: mpsc::UnboundedSender<ToFront>,
}

#[async_trait]
impl Prompter for Forward {
    async fn ask(&self, question: &Question) -> Option<Choice> {
        let (choice, chosen) = oneshot::channel();
        let ask = ToFront::Ask {
            id: self.id,
            number: self.questions.lock().add(choice),
            question: question.clone(),
        };
        self.outbox.send(ask).ok()?;
        chosen.await.ok()?
    }
}
