//! One run of an agent tool, as a task that any number of requests may wait on.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::{Mutex, mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use trimtab_agent::gate::{Choice, Prompter, Question};
use trimtab_webmcp::Outcome;

use crate::backend::{Answer, Backend};

/// A client may drop a question without a word, and the call would then hold up its tab for good.
const QUESTION_LIFETIME: Duration = Duration::from_secs(300);

pub(super) struct Job {
    answer: watch::Receiver<Option<Answer>>,
    questions: Mutex<mpsc::UnboundedReceiver<Pending>>,
    cancel: CancellationToken,
}

/// A question that waits for its answer. Dropping it says that there is nobody to ask.
pub(super) struct Pending {
    pub question: Question,
    pub choice: oneshot::Sender<Choice>,
}

pub(super) enum News {
    Question(Pending),
    Done(Answer),
}

impl Job {
    /// On a current-thread runtime, jobs reach the backend in the order in which they start.
    pub fn start(
        tasks: &TaskTracker,
        backend: Arc<dyn Backend>,
        tool: String,
        arguments: Value,
        cancel: CancellationToken,
    ) -> Arc<Self> {
        let (ask, questions) = mpsc::unbounded_channel();
        let (done, answer) = watch::channel(None);
        let job = Arc::new(Self {
            answer,
            questions: Mutex::new(questions),
            cancel: cancel.clone(),
        });
        tasks.spawn(async move {
            let prompter = Arc::new(Relay(ask));
            let answer = backend.run(&tool, arguments, prompter, &cancel).await;
            done.send_replace(Some(answer));
        });
        job
    }

    /// Safe to drop unfinished.
    pub async fn news(&self) -> News {
        let mut answer = self.answer.clone();
        let done = async {
            let answer = answer.wait_for(Option::is_some).await;
            let lost = || Outcome::unknown("the browser failed during the call").into();
            answer.ok().and_then(|it| it.clone()).unwrap_or_else(lost)
        };
        let asked = async { self.questions.lock().await.recv().await };
        tokio::select! {
            biased;
            answer = done => News::Done(answer),
            Some(pending) = asked => News::Question(pending),
        }
    }

    pub fn is_done(&self) -> bool {
        self.answer.borrow().is_some()
    }

    pub fn cancel(&self) {
        self.cancel.cancel();
    }
}

/// Hands questions to whichever request waits on the job.
struct Relay(mpsc::UnboundedSender<Pending>);

#[async_trait]
impl Prompter for Relay {
    async fn ask(&self, question: &Question) -> Option<Choice> {
        let (choice, chosen) = oneshot::channel();
        let question = question.clone();
        self.0.send(Pending { question, choice }).ok()?;
        let chosen = tokio::time::timeout(QUESTION_LIFETIME, chosen).await;
        chosen.ok()?.ok()
    }
}
