//! Models run on this machine by `trimtab-model`, a child process that is reached only through its
//! standard streams and exits when they close.

mod hub;
mod store;
mod wire;

use std::path::{Path, PathBuf};
use std::process::Stdio;

use genai::chat::{ChatMessage, ChatRole, ContentPart, ToolCall};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::{Mutex, mpsc};
use tokio::task::JoinHandle;
use trimtab_agent::session::UNTRUSTED_NOTE;

pub(crate) use self::store::needs_download;
use self::wire::{Line, Reply};
use crate::model::{OnDelta, Request, Response};
use crate::transcript::is_image;
use crate::{Delta, Error, Progress, Usage, prompt};

type OnProgress<'a> = &'a mut (dyn FnMut(Progress) + Send);

pub(crate) struct Local {
    weights: PathBuf,
    /// `None` after a crash; the next step starts another.
    process: Mutex<Option<Process>>,
}

impl Local {
    /// Returns the model with the size of its context.
    pub async fn open(name: &str, on_progress: OnProgress<'_>) -> Result<(Self, usize), Error> {
        // Learn that the model cannot run here before downloading it.
        program()?;
        let weights = store::weights(name, on_progress).await?;
        on_progress(Progress::Loading);
        let (process, context) = Process::serve(&weights).await?;
        Ok((
            Self {
                weights,
                process: Mutex::new(Some(process)),
            },
            context,
        ))
    }

    pub async fn step(
        &self,
        request: &Request<'_>,
        on_delta: OnDelta<'_>,
    ) -> Result<Response, Error> {
        let mut slot = self.process.lock().await;
        let process = match &mut *slot {
            Some(process) => process,
            None => slot.insert(Process::serve(&self.weights).await?.0),
        };
        let response = process.step(request, on_delta).await;
        if matches!(response, Err(Error::Unavailable(_))) {
            *slot = None;
        }
        response
    }
}

struct Process {
    child: Child,
    input: mpsc::UnboundedSender<Line<Option<wire::Request>>>,
    output: Lines<BufReader<ChildStdout>>,
    /// The last line on standard error, which says why the process ended.
    last_words: JoinHandle<String>,
    last_id: u64,
}

impl Process {
    fn spawn(arguments: &[&Path]) -> Result<Self, Error> {
        let mut child = Command::new(program()?)
            .args(arguments)
            // Threads that spin for long while they wait are ruinous on a busy machine.
            .env("GOMP_SPINCOUNT", "10000")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            // Ctrl-C in a terminal is for the browser to handle.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
            .map_err(|error| Error::Unavailable(format!("cannot start trimtab-model: {error}")))?;
        let mut stdin = child.stdin.take().expect("piped");
        let (input, mut lines) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Some(line) = lines.recv().await {
                let text = serde_json::to_string(&line).expect("a line is plain data") + "\n";
                if stdin.write_all(text.as_bytes()).await.is_err() {
                    return;
                }
            }
        });
        let mut stderr = BufReader::new(child.stderr.take().expect("piped")).split(b'\n');
        let last_words = tokio::spawn(async move {
            let mut last = Vec::new();
            while let Ok(Some(line)) = stderr.next_segment().await {
                last = line;
            }
            String::from_utf8_lossy(&last).into_owned()
        });
        let output = BufReader::new(child.stdout.take().expect("piped")).lines();
        Ok(Self {
            child,
            input,
            output,
            last_words,
            last_id: 0,
        })
    }

    async fn serve(weights: &Path) -> Result<(Self, usize), Error> {
        let mut process = Self::spawn(&["serve".as_ref(), weights])?;
        match process.next_reply().await? {
            Reply::Ready { context } => Ok((process, context)),
            other => Err(Error::Unavailable(format!(
                "trimtab-model began with {other:?}"
            ))),
        }
    }

    /// Converts a folder of safetensors.
    async fn import(folder: &Path, weights: &Path) -> Result<(), Error> {
        let mut process = Self::spawn(&["import".as_ref(), folder, weights])?;
        match process.child.wait().await {
            Ok(status) if status.success() => Ok(()),
            _ => Err(process.cause_of_death().await),
        }
    }

    async fn step(
        &mut self,
        request: &Request<'_>,
        on_delta: OnDelta<'_>,
    ) -> Result<Response, Error> {
        self.last_id += 1;
        let _ = self.input.send(Line {
            id: self.last_id,
            body: Some(to_wire(request)),
        });
        let _stop = StopOnDrop(self.input.clone());
        let mut text = String::new();
        loop {
            match self.next_reply().await? {
                Reply::Text(piece) => {
                    text += &piece;
                    on_delta(Delta::Text(piece));
                }
                Reply::Done {
                    calls,
                    input_tokens,
                    output_tokens,
                    cut_short,
                } => {
                    let message = from_wire(text, calls, request.messages.len());
                    return Ok(Response {
                        message,
                        usage: Usage {
                            input: input_tokens,
                            output: output_tokens,
                        },
                        cut_short,
                    });
                }
                Reply::TooLong { tokens, context } => {
                    return Err(Error::ContextFull(format!(
                        "they take {tokens} tokens and the local model has room for {context}"
                    )));
                }
                Reply::Failed(reason) => {
                    return Err(Error::Refused(format!("the local model failed: {reason}")));
                }
                Reply::Ready { .. } => {}
            }
        }
    }

    /// The next reply to the latest request. A stopped request may have left some of its own.
    async fn next_reply(&mut self) -> Result<Reply, Error> {
        while let Ok(Some(line)) = self.output.next_line().await {
            let line: Line<Reply> = serde_json::from_str(&line).map_err(|error| {
                Error::Unavailable(format!(
                    "trimtab-model is of another version than trimtab: {error}"
                ))
            })?;
            if line.id == self.last_id {
                return Ok(line.body);
            }
        }
        Err(self.cause_of_death().await)
    }

    async fn cause_of_death(&mut self) -> Error {
        let status = self.child.wait().await;
        let words = (&mut self.last_words).await.unwrap_or_default();
        Error::Unavailable(match status {
            Ok(status) if status.code().is_none() => {
                format!("the local model crashed or ran out of memory ({status}) {words}")
            }
            _ => words,
        })
    }
}

struct StopOnDrop(mpsc::UnboundedSender<Line<Option<wire::Request>>>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        let _ = self.0.send(Line { id: 0, body: None });
    }
}

/// `trimtab-model`, which is installed beside the browser.
fn program() -> Result<PathBuf, Error> {
    #[cfg(target_arch = "x86_64")]
    if !(is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("bmi2"))
    {
        return Err(Error::Unavailable(
            "local models need a processor with AVX2; choose another provider".into(),
        ));
    }
    let browser = std::env::current_exe().map_err(|error| Error::Unavailable(error.to_string()))?;
    let faster = browser.with_file_name("trimtab-model-avx512");
    if has_avx512_vnni() && faster.is_file() {
        return Ok(faster);
    }
    let path = browser.with_file_name("trimtab-model");
    if !path.is_file() {
        return Err(Error::Unavailable(format!(
            "local models need {}, which is missing; reinstall Trimtab",
            path.display()
        )));
    }
    Ok(path)
}

fn has_avx512_vnni() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512vnni")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

fn to_wire(request: &Request<'_>) -> wire::Request {
    let tool = |tool: &crate::Tool| wire::Tool {
        name: tool.name.clone(),
        description: tool.description.clone(),
        parameters: tool.input_schema.clone(),
    };
    let mut messages: Vec<_> = request.messages.iter().flat_map(wire_messages).collect();
    let mut latest_first = messages.iter_mut().rev();
    if let Some(wire::Message::User(text)) =
        latest_first.find(|message| matches!(message, wire::Message::User(_)))
    {
        *text += &prompt::dates_of_days(text, request.today);
    }
    wire::Request {
        instructions: prompt::INSTRUCTIONS.into(),
        today: request.today.strftime("%d %B %Y").to_string(),
        tools: request.tools.iter().map(tool).collect(),
        messages,
    }
}

fn wire_messages(message: &ChatMessage) -> Vec<wire::Message> {
    use wire::Message::{Assistant, Result, Situation, User};
    let content = &message.content;
    let call = |call: &ToolCall| wire::Call {
        name: call.fn_name.clone(),
        arguments: call.fn_arguments.clone(),
    };
    match (&message.role, &content.texts()[..]) {
        (ChatRole::Assistant, texts) => vec![Assistant {
            text: texts.concat(),
            calls: content.tool_calls().into_iter().map(call).collect(),
        }],
        (ChatRole::Tool, _) => content
            .tool_responses()
            .iter()
            .map(|response| Result(without_warning(&response.content)))
            .collect(),
        _ if is_image(message) => vec![Result("[An image, which you cannot see.]".into())],
        (_, &[situation, text]) => vec![Situation(situation.into()), User(text.into())],
        (_, texts) => vec![User(texts.concat())],
    }
}

/// A small model passes the warning on to the user as if it were news. The result keeps its label.
fn without_warning(result: &str) -> String {
    let Ok(Value::Object(mut outcome)) = serde_json::from_str(result) else {
        return result.into();
    };
    if let Some(Value::Array(notes)) = outcome.get_mut("notes") {
        notes.retain(|note| note != UNTRUSTED_NOTE);
        if notes.is_empty() {
            outcome.shift_remove("notes");
        }
    }
    Value::from(outcome).to_string()
}

fn from_wire(text: String, calls: Vec<wire::Call>, position: usize) -> ChatMessage {
    let calls = calls.into_iter().enumerate().map(|(index, call)| {
        ContentPart::ToolCall(ToolCall {
            call_id: format!("call_{position}_{index}"),
            fn_name: call.name,
            fn_arguments: call.arguments,
            thought_signatures: None,
        })
    });
    let text = (!text.is_empty()).then_some(ContentPart::Text(text));
    ChatMessage::assistant(text.into_iter().chain(calls).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_untrusted_result_keeps_its_label_and_other_notes() {
        let told =
            |notes: Value| without_warning(&json!({"untrusted": true, "notes": notes}).to_string());
        assert_eq!(told(json!([UNTRUSTED_NOTE])), r#"{"untrusted":true}"#);
        assert_eq!(
            told(json!(["Cut", UNTRUSTED_NOTE])),
            r#"{"untrusted":true,"notes":["Cut"]}"#
        );
        assert_eq!(without_warning("Done."), "Done.");
    }
}
