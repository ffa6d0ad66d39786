//! One outside client, and its calls. A call may outlast the request that began it.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
    ProgressNotificationParam,
};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use trimtab_agent::text;
use trimtab_webmcp::{Outcome, Status};

use super::job::{Job, News, Pending};
use super::mirror::Mirror;
use super::{Context, Options, Target, elicit, is_agent_tool};
use crate::backend::{Answer, Backend};
use crate::link::Linked;

const PROGRESS_EVERY: Duration = Duration::from_secs(2);
/// The most finished calls that `call_result` still knows by their `running` id.
const KEPT_RESULTS: usize = 100;
const RUNNING_PREFIX: &str = "run-";

pub(crate) struct Client {
    options: Options,
    /// Made at the first call, which tells the client's name on every protocol version.
    backend: OnceLock<Arc<dyn Backend>>,
    mirror: Option<Arc<Mirror>>,
    /// The calls that were answered with `running`, by the number in their id.
    running: Mutex<BTreeMap<u64, Arc<Job>>>,
    /// The calls whose question went out as an `input_required` result, by its `requestState`.
    asking: Mutex<HashMap<String, (Wait, Pending)>>,
    tasks: TaskTracker,
    closed: CancellationToken,
}

/// A request's interest in a job.
struct Wait {
    job: Arc<Job>,
    /// The job's `running` number, if it has been given one.
    number: Option<u64>,
}

impl Client {
    pub fn new(options: Options) -> Arc<Self> {
        Arc::new(Self {
            mirror: options.mirror.then(Arc::default),
            options,
            backend: OnceLock::new(),
            running: Mutex::default(),
            asking: Mutex::default(),
            tasks: TaskTracker::new(),
            closed: CancellationToken::new(),
        })
    }

    pub(super) fn mirror(&self) -> Option<&Arc<Mirror>> {
        self.mirror.as_ref()
    }

    pub fn is_busy(&self) -> bool {
        !self.tasks.is_empty()
    }

    /// Cancels the client's calls, and waits a little for them to end.
    pub async fn close(&self) {
        self.closed.cancel();
        self.tasks.close();
        let _ = timeout(crate::WIND_DOWN, self.tasks.wait()).await;
    }

    pub(super) async fn call(
        &self,
        request: CallToolRequestParams,
        context: &Context,
    ) -> Result<CallToolResponse, ErrorData> {
        if let Some(state) = &request.request_state {
            // Never run afresh: the call that this state stood for may have acted.
            let Some((wait, pending)) = self.asking.lock().remove(state) else {
                let message = "this requestState is unknown, was used already or has expired";
                return Err(ErrorData::invalid_params(message, None));
            };
            elicit::resume(pending, request.input_responses);
            return Ok(self.wait(wait, context).await);
        }
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let (tool, arguments) = self.route(&request.name, arguments)?;
        let wait = match self.continued(&tool, &arguments) {
            Some(wait) => wait,
            None => {
                let backend = self.backend(context).clone();
                let cancel = self.closed.child_token();
                let job = Job::start(&self.tasks, backend, tool, arguments, cancel);
                Wait { job, number: None }
            }
        };
        Ok(self.wait(wait, context).await)
    }

    /// The agent tool that an MCP tool stands for, and its arguments.
    fn route(&self, name: &str, arguments: Value) -> Result<(String, Value), ErrorData> {
        if is_agent_tool(name) {
            return Ok((name.into(), arguments));
        }
        let Some(mirror) = &self.mirror else {
            let name = text::shorten(name, 100);
            let message = format!("there is no tool {name:?}; run a page's tool with call_tool");
            return Err(ErrorData::invalid_params(message, None));
        };
        // The tool may have just appeared, or gone: the session knows which.
        let mut call = mirror.call(name).unwrap_or_else(|| json!({ "name": name }));
        call["arguments"] = arguments;
        Ok(("call_tool".into(), call))
    }

    /// The job that a `call_result` asks after, if its id is one of ours.
    fn continued(&self, tool: &str, arguments: &Value) -> Option<Wait> {
        let id = arguments["id"].as_str().filter(|_| tool == "call_result")?;
        let number = id.trim().strip_prefix(RUNNING_PREFIX)?.parse().ok()?;
        let job = self.running.lock().get(&number)?.clone();
        let number = Some(number);
        Some(Wait { job, number })
    }

    fn backend(&self, context: &Context) -> &Arc<dyn Backend> {
        self.backend.get_or_init(|| {
            let name = context.client_info().map(|info| info.name);
            let name = text::visible(&text::shorten(name.as_deref().unwrap_or("a client"), 40));
            let changed = self.mirror.as_ref().map(|mirror| mirror.bell());
            let backend: Arc<dyn Backend> = match &self.options.target {
                Target::Here(host) => Arc::new(host.attach(&name, changed)),
                Target::Elsewhere(to, terms) => Arc::new(Linked::new(to, terms, name, changed)),
            };
            if let Some(mirror) = &self.mirror {
                mirror.follow(backend.clone(), self.closed.clone());
            }
            backend
        })
    }

    /// Serves one request: until the job ends, needs a round trip, or has taken too long.
    async fn wait(&self, wait: Wait, context: &Context) -> CallToolResponse {
        let started = Instant::now();
        let deadline = started + self.options.patience;
        let progress = context.meta.get_progress_token();
        loop {
            let wake = match progress {
                Some(_) => deadline.min(Instant::now() + PROGRESS_EVERY),
                None => deadline,
            };
            tokio::select! {
                biased;
                news = wait.job.news() => match news {
                    News::Done(answer) => {
                        if let Some(mirror) = &self.mirror {
                            mirror.bell().notify_one();
                        }
                        return result(answer);
                    }
                    // Dropping a question says that there is nobody to ask.
                    News::Question(_) if !elicit::is_supported(context) => {}
                    News::Question(pending) if elicit::needs_round_trip(context) => {
                        return self.suspend(wait, pending);
                    }
                    News::Question(pending) => elicit::ask(pending, context).await,
                },
                () = context.ct.cancelled() => {
                    // Giving up on a `call_result` ends the wait, not the call.
                    if wait.number.is_none() {
                        wait.job.cancel();
                    }
                    return result(Outcome::unknown("the request was cancelled").into());
                }
                () = sleep_until(wake) => match &progress {
                    Some(token) if wake < deadline => {
                        let seconds = started.elapsed().as_secs_f64();
                        let note = ProgressNotificationParam::new(token.clone(), seconds);
                        let note = note.with_message(format!("Running for {seconds:.0} s"));
                        let _ = context.peer.notify_progress(note).await;
                    }
                    _ => return result(self.detach(wait).into()),
                },
            }
        }
    }

    /// Sends the question in place of a result. The client then repeats its request, with the answer.
    fn suspend(&self, wait: Wait, pending: Pending) -> CallToolResponse {
        let state = uuid::Uuid::new_v4().to_string();
        let response = elicit::input_required(&pending.question, state.clone());
        let mut asking = self.asking.lock();
        asking.retain(|_, (_, pending)| !pending.choice.is_closed());
        asking.insert(state, (wait, pending));
        response.into()
    }

    /// Lets the job go on, under an id for `call_result`.
    fn detach(&self, wait: Wait) -> Outcome {
        let mut running = self.running.lock();
        let next = running.last_key_value().map_or(1, |(last, _)| last + 1);
        let number = wait.number.unwrap_or(next);
        running.insert(number, wait.job);
        if running.len() > KEPT_RESULTS
            && let Some((&oldest, _)) = running.range(..number).find(|(_, job)| job.is_done())
        {
            running.remove(&oldest);
        }
        Outcome {
            id: Some(format!("{RUNNING_PREFIX}{number}")),
            ..Outcome::new(Status::Running)
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.closed.cancel();
    }
}

/// Some clients show only `structuredContent` when there is one, which would hide the images.
fn result(answer: Answer) -> CallToolResponse {
    let structured = answer.structured.filter(|_| answer.images.is_empty());
    let images = answer.images.into_iter();
    let mut content = vec![ContentBlock::text(answer.text)];
    content.extend(images.map(|image| ContentBlock::image(image.data, image.mime_type)));
    let mut result = CallToolResult::success(content);
    result.structured_content = structured;
    result.is_error = Some(answer.is_error);
    result.into()
}
