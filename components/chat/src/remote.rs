//! Models behind an HTTP API.

mod failure;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{
    CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, MessageContent,
    StopReason, ToolCall,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;
use url::{Host, Url};

use self::failure::Failure;
use crate::discover::get_json;
use crate::error::with_causes;
use crate::keys::{self, Key, Place};
use crate::model::{OnDelta, Request, Response};
use crate::{Choice, Delta, Error, Provider, Usage, prompt};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// The longest silence. A model that reasons, or reads a long prompt on a CPU, is silent for minutes.
const READ_TIMEOUT: Duration = Duration::from_secs(300);
const RETRIES: usize = 3;
/// A server that asks for a longer wait than this is reported instead.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub(crate) struct Remote {
    choice: Choice,
    endpoint: Url,
    key: Option<(Key, Place)>,
    http: reqwest::Client,
    client: genai::Client,
    /// Cleared once the server has shown that it cannot stream.
    streams: AtomicBool,
}

impl Remote {
    pub async fn open(choice: &Choice, endpoint: Url) -> Result<Self, Error> {
        let owner = choice.clone();
        let key = tokio::task::spawn_blocking(move || keys::find(&owner))
            .await
            .ok()
            .flatten();
        if key.is_none() && choice.needs_key() {
            let variable = choice.key_variable();
            return Err(Error::Key(format!(
                "{choice} needs an API key: set {variable}, or enter one in the window's settings"
            )));
        }
        Self::new(choice, endpoint, key)
    }

    fn new(choice: &Choice, endpoint: Url, key: Option<(Key, Place)>) -> Result<Self, Error> {
        // A redirect would carry the key and the conversation to an address that nobody chose.
        let mut http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(read_timeout()?);
        if is_loopback(&endpoint) {
            http = http.no_proxy();
        }
        let http = http
            .build()
            .map_err(|error| Error::Unavailable(with_causes(&error)))?;
        let client = genai::Client::builder().with_reqwest(http.clone()).build();
        let client = client.map_err(|error| Error::Unavailable(error.to_string()))?;
        Ok(Self {
            choice: choice.clone(),
            endpoint,
            key,
            http,
            client,
            streams: true.into(),
        })
    }

    pub async fn step(
        &self,
        request: &Request<'_>,
        on_delta: OnDelta<'_>,
    ) -> Result<Response, Error> {
        let mut backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(500))
            .with_max_times(RETRIES)
            .with_jitter()
            .build();
        loop {
            // genai logs response bodies, and some servers quote the key in them.
            let attempt = self
                .attempt(request, on_delta)
                .with_subscriber(NoSubscriber::new());
            let failure = match attempt.await {
                Ok(response) => {
                    return self.check_nothing_was_cut(request).await.map(|()| response);
                }
                Err(error) => Failure::read(&error, self.key.as_ref().map(|(key, _)| key)),
            };
            let error = failure.explain(
                &self.choice,
                &self.endpoint,
                self.key.as_ref().map(|(_, place)| place),
            );
            let wait = backoff
                .next()
                .map(|wait| failure.retry_after.unwrap_or(wait));
            match wait.filter(|&wait| failure.may_pass() && wait <= LONGEST_WAIT) {
                Some(wait) => {
                    on_delta(Delta::Retrying {
                        reason: error.to_string(),
                        wait,
                    });
                    tokio::time::sleep(wait).await;
                }
                None => return Err(error),
            }
        }
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        on_delta: OnDelta<'_>,
    ) -> genai::Result<Response> {
        if self.streams.load(Ordering::Relaxed) {
            match self.streamed(request, on_delta).await {
                Ok(Some(response)) => return Ok(response),
                Err(error) if !Failure::read(&error, None).blames_streaming() => return Err(error),
                Ok(None) | Err(_) => self.streams.store(false, Ordering::Relaxed),
            }
        }
        let options = self.options().with_capture_raw_body(true);
        let response = match self
            .client
            .exec_chat(self.target(), chat_request(request), Some(&options))
            .await
        {
            Ok(whole) => response(
                whole.content,
                whole.reasoning_content,
                &whole.usage,
                whole.stop_reason,
            ),
            Err(error) => with_malformed_calls(&error).ok_or(error)?,
        };
        let text = response.message.content.texts().concat();
        if !text.is_empty() {
            on_delta(Delta::Text(text));
        }
        Ok(response)
    }

    /// `None` if the answer was not a whole, well-formed stream.
    async fn streamed(
        &self,
        request: &Request<'_>,
        on_delta: OnDelta<'_>,
    ) -> genai::Result<Option<Response>> {
        let mut stream = self
            .client
            .exec_chat_stream(self.target(), chat_request(request), Some(&self.options()))
            .await?
            .stream;
        let mut spoke = false;
        while let Some(event) = stream.next().await {
            match event? {
                ChatStreamEvent::Chunk(chunk) if !chunk.content.is_empty() => {
                    spoke = true;
                    on_delta(Delta::Text(chunk.content));
                }
                ChatStreamEvent::End(end) => {
                    let content = end.captured_content.unwrap_or_default();
                    // genai drops streamed calls that have no index.
                    if matches!(end.captured_stop_reason, Some(StopReason::ToolCall(_)))
                        && !content.contains_tool_call()
                    {
                        break;
                    }
                    let usage = end.captured_usage.unwrap_or_default();
                    return Ok(Some(response(
                        content,
                        end.captured_reasoning_content,
                        &usage,
                        end.captured_stop_reason,
                    )));
                }
                _ => {}
            }
        }
        if spoke {
            on_delta(Delta::Retrying {
                reason: "the server's stream was incomplete".into(),
                wait: Duration::ZERO,
            });
        }
        Ok(None)
    }

    /// Ollama cuts a prompt to fit without a word, so its context is compared with what was sent.
    async fn check_nothing_was_cut(&self, request: &Request<'_>) -> Result<(), Error> {
        let Some(context) = self.ollama_context().await else {
            return Ok(());
        };
        let tools: usize = request.tools.iter().map(crate::Tool::tokens).sum();
        // The estimate is cautious; only its lower end is evidence.
        let sent = (tools
            + request
                .messages
                .iter()
                .map(crate::transcript::tokens)
                .sum::<usize>())
            * 3
            / 4;
        if sent as u64 <= context {
            return Ok(());
        }
        Err(Error::ContextFull(format!(
            "Ollama gives {} {context} tokens and about {sent} are needed; restart it with OLLAMA_CONTEXT_LENGTH=32768",
            self.choice.name
        )))
    }

    async fn ollama_context(&self) -> Option<u64> {
        if self.choice.provider != Provider::Ollama {
            return None;
        }
        let running = get_json(&self.http, self.endpoint.join("api/ps").ok()?).await?;
        let name = &self.choice.name;
        let is_ours = |model: &&serde_json::Value| {
            model["name"] == *name || model["name"] == format!("{name}:latest")
        };
        running["models"].as_array()?.iter().find(is_ours)?["context_length"].as_u64()
    }

    fn target(&self) -> ServiceTarget {
        let adapter = match self.choice.provider {
            Provider::Anthropic => AdapterKind::Anthropic,
            Provider::Gemini => AdapterKind::Gemini,
            Provider::Ollama => AdapterKind::Ollama,
            Provider::OpenAi | Provider::Local => AdapterKind::OpenAI,
        };
        ServiceTarget {
            endpoint: Endpoint::from_owned(self.endpoint.as_str()),
            // genai insists on a key, even for a server that takes none.
            auth: AuthData::from_single(self.key.as_ref().map_or("none", |(key, _)| key.expose())),
            model: ModelIden::new(adapter, self.choice.name.as_str()),
        }
    }

    fn options(&self) -> ChatOptions {
        let options = ChatOptions::default()
            .with_capture_usage(true)
            .with_capture_content(true)
            .with_capture_tool_calls(true)
            .with_capture_reasoning_content(true);
        match self.choice.provider {
            // The others cache a repeated prefix unasked.
            Provider::Anthropic => options.with_cache_control(CacheControl::Ephemeral),
            _ => options,
        }
    }
}

/// genai refuses an unstreamed answer whose arguments are empty or not JSON. That is the model's
/// fault and not the server's, and the model can mend it once it is told.
fn with_malformed_calls(error: &genai::Error) -> Option<Response> {
    let genai::Error::ChatResponseGeneration {
        response_body: body,
        ..
    } = error
    else {
        return None;
    };
    let call = |(index, call): (usize, &serde_json::Value)| {
        Some(ToolCall {
            call_id: call["id"]
                .as_str()
                .map_or_else(|| format!("call_{index}"), Into::into),
            fn_name: call["function"]["name"].as_str()?.into(),
            fn_arguments: call["function"]["arguments"].clone(),
            thought_signatures: None,
        })
    };
    let calls = body["choices"][0]["message"]["tool_calls"]
        .as_array()?
        .iter()
        .enumerate();
    let content = MessageContent::from_tool_calls(calls.map(call).collect::<Option<_>>()?);
    let usage = serde_json::from_value(body["usage"].clone()).unwrap_or_default();
    Some(response(content, None, &usage, None))
}

/// How long the server may be silent: `TRIMTAB_MODEL_TIMEOUT` seconds, if that is set.
fn read_timeout() -> Result<Duration, Error> {
    let given = std::env::var("TRIMTAB_MODEL_TIMEOUT").unwrap_or_default();
    match given.trim().parse() {
        Ok(seconds @ 1..) => Ok(Duration::from_secs(seconds)),
        _ if given.trim().is_empty() => Ok(READ_TIMEOUT),
        _ => Err(Error::Unavailable(format!(
            "TRIMTAB_MODEL_TIMEOUT must be a whole number of seconds, 1 or more, not {given:?}"
        ))),
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

fn chat_request(request: &Request<'_>) -> ChatRequest {
    let system = format!(
        "{}\n\n{}",
        prompt::INSTRUCTIONS,
        prompt::calendar(request.today)
    );
    let chat = ChatRequest::new(request.messages.to_vec()).with_system(system);
    if request.tools.is_empty() {
        return chat;
    }
    chat.with_tools(request.tools.iter().map(|tool| {
        genai::chat::Tool::new(tool.name.as_str())
            .with_description(&tool.description)
            .with_schema(tool.input_schema.clone())
    }))
}

fn response(
    content: MessageContent,
    reasoning: Option<String>,
    usage: &genai::chat::Usage,
    stop: Option<StopReason>,
) -> Response {
    // Reasoning is wanted back only beside the calls that it led to.
    let reasoning =
        reasoning.filter(|_| content.contains_tool_call() && !content.contains_reasoning_content());
    let count = |tokens: Option<i32>| {
        tokens
            .and_then(|tokens| tokens.try_into().ok())
            .unwrap_or(0)
    };
    Response {
        message: ChatMessage::assistant(content).with_reasoning_content(reasoning),
        usage: Usage {
            input: count(usage.prompt_tokens),
            output: count(usage.completion_tokens),
        },
        cut_short: stop.is_some_and(|stop| stop.is_max_tokens()),
    }
}
