//! `trimtab ask URL PROMPT`

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;
use trimtab_agent::gate::Caller;
use trimtab_agent::session::{Options, Session};
use trimtab_agent::text;
use trimtab_chat::{CallReport, Conversation, Ending, Event, MAX_STEPS, Model};
use trimtab_mcp::Servers;
use trimtab_webmcp::Status;

use crate::launch::Context;
use crate::{Failure, Launch, Shared, input, launch, model, output, prompt};

/// How much of a call's arguments or error is shown beside the answer.
const SHOWN: usize = 400;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    page: input::Page,

    /// What the agent should do, or - for standard input
    #[arg(required = true)]
    prompt: Vec<String>,

    /// Use the MCP servers of this `mcpServers` file, instead of the configured ones
    #[arg(long, value_name = "FILE")]
    mcp_config: Option<PathBuf>,
}

pub fn launch(args: Args, shared: Shared) -> Result<Launch, Failure> {
    let message = match args.prompt.join(" ") {
        dash if dash == "-" => input::text_file(dash.as_ref())?,
        words => words,
    };
    if message.trim().is_empty() {
        return Err(Failure::usage("the prompt is empty"));
    }
    model::named(&shared)?;
    let profile = shared.open_profile()?;
    let servers = match &args.mcp_config {
        Some(file) => Servers::read(file).map(Some),
        None => Servers::of(&profile),
    };
    let servers = servers.map_err(Failure::usage)?;
    launch::headless_on(profile, shared, async move |context| {
        let options = Options {
            remote: servers.map(|servers| servers as _),
            prompter: Arc::new(prompt::Terminal),
            ..context.session_options(Caller::Agent)
        };
        let session = Session::new(context.browser.clone(), options);
        let model = model::open(&context).await?;
        context
            .interruptible(session.open(&args.page.url))
            .await??;

        let mut log = Log {
            json: context.shared.json,
            ..Log::default()
        };
        let mut conversation = Conversation::default();
        let answer = converse(
            &context,
            &model,
            &session,
            &mut conversation,
            message.trim(),
            &mut log,
        )
        .await;
        if !context.shared.json {
            return answer.map(|_| 0);
        }
        // The calls were made even if the turn failed, so they are always reported.
        let mut report = json!({"answer": answer.as_ref().ok(), "calls": log.calls, "steps": log.steps, "usage": conversation.usage()});
        if let Err(failure) = &answer {
            report["error"] = failure.message.as_str().into();
        }
        output::json(&report)?;
        Ok(answer.map_or_else(|failure| failure.report(false), |_| 0))
    })
}

/// Takes turns until there is an answer that needs nothing more of the person.
async fn converse(
    context: &Context,
    model: &Model,
    session: &Session,
    conversation: &mut Conversation,
    first: &str,
    log: &mut Log,
) -> Result<String, Failure> {
    let mut message = Some(first.to_owned());
    loop {
        let earlier = log.calls.len();
        let ending = conversation
            .turn(
                model,
                session,
                message.as_deref(),
                &context.cancel,
                |event| log.record(event),
            )
            .await;
        log.end_line();
        message = match ending? {
            Ending::Stopped => return Err(Failure::interrupted()),
            Ending::StepLimit
                if agrees(
                    context,
                    &format!("The agent has taken {MAX_STEPS} steps. Go on?"),
                )
                .await? =>
            {
                None
            }
            Ending::StepLimit => {
                return Err(Failure::failed(format!(
                    "the agent had not finished after the limit of {MAX_STEPS} steps"
                )));
            }
            Ending::Answered(answer) => {
                if prompt::has_person() {
                    offer_to_submit(context, session, &mut log.calls[earlier..]).await;
                }
                let reply = match answer.ends_with(['?', '？']) && !log.json {
                    true => {
                        context
                            .interruptible(prompt::read_line("Your reply, or Enter to finish: "))
                            .await?
                    }
                    false => None,
                };
                match reply.filter(|reply| !reply.trim().is_empty()) {
                    None => return Ok(answer),
                    reply => reply,
                }
            }
        };
    }
}

/// There is no window in which to press a waiting form's button, so the gate asks the person here.
async fn offer_to_submit(context: &Context, session: &Session, calls: &mut [CallReport]) {
    for call in calls {
        let (Status::AwaitingUser, Some(id)) = (call.outcome.status, &call.outcome.id) else {
            continue;
        };
        let outcome = session.submit(id, &context.cancel).await;
        if outcome.status != Status::Rejected {
            call.outcome = outcome;
            output::note(&format!(
                "{}: {}",
                one_line(&call.name),
                describe_outcome(call)
            ));
        }
    }
}

async fn agrees(context: &Context, question: &str) -> Result<bool, Failure> {
    let typed = context
        .interruptible(prompt::read_line(&format!("{question} [y/N] ")))
        .await?;
    Ok(typed.is_some_and(|typed| matches!(typed.trim().to_lowercase().as_str(), "y" | "yes")))
}

/// What the agent did. Without `--json` it is also printed as it happens.
#[derive(Default)]
struct Log {
    json: bool,
    calls: Vec<CallReport>,
    steps: usize,
    in_line: bool,
}

impl Log {
    fn record(&mut self, event: Event) {
        if !matches!(event, Event::Text(_)) {
            self.end_line();
        }
        match event {
            Event::Text(words) => self.print(&words),
            Event::Retrying { reason, wait } => output::note(&format!(
                "note: {reason}; trying again in {:.1} s",
                wait.as_secs_f32()
            )),
            Event::Notice(notice) => output::note(&format!("note: {notice}")),
            Event::Stepped(_) => self.steps += 1,
            // A call is shown when it ends, because only then is it known which arguments are passwords.
            Event::CallStarted { .. } => {}
            Event::CallEnded(call) => {
                let what = one_line(&format!("{} {}", call.name, call.arguments));
                self.print(&format!("→ {what}\n  {}\n", describe_outcome(&call)));
                self.calls.push(*call);
            }
        }
    }

    fn end_line(&mut self) {
        if self.in_line {
            self.print("\n");
        }
    }

    fn print(&mut self, text: &str) {
        if !self.json && !text.is_empty() {
            self.in_line = !text.ends_with('\n');
            // A task that is half done is not abandoned for want of a reader.
            let _ = output::part(text);
        }
    }
}

fn describe_outcome(call: &CallReport) -> String {
    let outcome = &call.outcome;
    let mut words = outcome.status.to_string();
    if outcome.untrusted {
        words += " (the site marks the result as untrusted content)";
    }
    if let Some(error) = &outcome.error {
        words += &format!(": {}", one_line(error));
    }
    words
}

fn one_line(words: &str) -> String {
    text::visible(&text::shorten(words, SHOWN))
}
