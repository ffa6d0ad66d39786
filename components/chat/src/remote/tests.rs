//! Each provider's wire format, against loopback servers that answer as its documentation says.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::IntoResponse;
use serde_json::{Value, json};

use super::*;
use crate::model::Backend;
use crate::{Model, Step, Tool, Transcript};

const KEY: &str = "sk-very-secret";

struct Seen {
    uri: String,
    headers: HeaderMap,
    body: Value,
}

/// A model whose server gives canned answers in order, and a conversation with it.
struct Fixture {
    model: Model,
    transcript: Transcript,
    seen: Arc<Mutex<Vec<Seen>>>,
    deltas: Vec<Delta>,
}

type Answer = axum::response::Response;

impl Fixture {
    async fn new(model: &str, answers: impl IntoIterator<Item = Answer>) -> Self {
        let answers = Arc::new(Mutex::new(VecDeque::from_iter(answers)));
        let seen = Arc::<Mutex<Vec<Seen>>>::default();
        let log = seen.clone();
        let router = Router::new().fallback(
            move |uri: Uri, headers: HeaderMap, body: String| async move {
                let body = serde_json::from_str(&body).unwrap_or_default();
                log.lock().unwrap().push(Seen {
                    uri: uri.to_string(),
                    headers,
                    body,
                });
                answers
                    .lock()
                    .unwrap()
                    .pop_front()
                    .expect("one request too many")
            },
        );
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let choice = Choice::parse(
            model,
            Some(&format!("{}/v", listener.local_addr().unwrap())),
        )
        .unwrap();
        tokio::spawn(axum::serve(listener, router).into_future());
        let key = Key::new(KEY).map(|key| (key, Place::Keyring));
        let remote = Remote::new(&choice, choice.endpoint().unwrap(), key).unwrap();
        let mut transcript = Transcript::default();
        transcript.push_user("Add tea");
        Self {
            model: Model::new(choice, Backend::Remote(Box::new(remote)), 1000),
            transcript,
            seen,
            deltas: Vec::new(),
        }
    }

    async fn step(&mut self) -> Result<Step, Error> {
        let tool = Tool {
            name: "add".into(),
            description: "Adds".into(),
            input_schema: json!({"anyOf": [{"properties": {"item": {"type": "string"}}}]}),
        };
        let today = jiff::civil::date(2026, 1, 19);
        self.model
            .step(&mut self.transcript, &[tool], today, |delta| {
                self.deltas.push(delta)
            })
            .await
    }

    /// Takes a step that calls the tool and one that answers, and returns the last request with a body.
    async fn call_then_answer(mut self) -> Seen {
        let step = self.step().await.unwrap();
        let [call] = &step.calls[..] else {
            panic!("{step:?}")
        };
        assert_eq!(
            (call.name.as_str(), call.tool, &call.arguments),
            ("add", Some(0), &json!({"item": "tea"}))
        );
        assert_eq!(
            step.usage,
            Usage {
                input: 20,
                output: 7
            }
        );
        self.transcript.push_result(call, "added");
        assert_eq!(self.step().await.unwrap().text, "Done");
        assert_eq!(self.deltas, [Delta::Text("Done".into())]);
        let seen = std::mem::take(&mut *self.seen.lock().unwrap());
        let last = seen
            .into_iter()
            .rfind(|seen| seen.body.is_object())
            .unwrap();
        assert!(last.body.to_string().contains("Today is Monday 2026-01-19"));
        last
    }
}

fn schema() -> Value {
    json!({"type": "object", "properties": {"item": {"type": "string"}}})
}

fn events(values: impl IntoIterator<Item = Value>) -> Answer {
    let event = |value: Value| match (value.as_str(), value["type"].as_str()) {
        (Some(word), _) => format!("data: {word}\n\n"),
        (_, Some(kind)) => format!("event: {kind}\ndata: {value}\n\n"),
        _ => format!("data: {value}\n\n"),
    };
    (
        [("content-type", "text/event-stream")],
        values.into_iter().map(event).collect::<String>(),
    )
        .into_response()
}

fn whole(value: Value) -> Answer {
    axum::Json(value).into_response()
}

fn error(status: u16, header: (&'static str, &str), message: &str) -> Answer {
    (
        StatusCode::from_u16(status).unwrap(),
        [header],
        axum::Json(json!({"error": {"message": message}})),
    )
        .into_response()
}

fn openai_done() -> Answer {
    events([
        json!({"choices": [{"delta": {"content": "Done"}, "finish_reason": "stop"}]}),
        json!("[DONE]"),
    ])
}

#[tokio::test]
async fn openai() {
    let fragment =
        |call: Value| json!({"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]});
    let calling = events([
        fragment(
            json!({"index": 0, "id": "call_x", "type": "function", "function": {"name": "add", "arguments": "{\"item\":"}}),
        ),
        fragment(json!({"index": 0, "function": {"arguments": "\"tea\"}"}})),
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 20, "completion_tokens": 7}}),
        json!("[DONE]"),
    ]);
    let Seen { uri, headers, body } = Fixture::new("openai:gpt-5", [calling, openai_done()])
        .await
        .call_then_answer()
        .await;
    assert_eq!(uri, "/v/chat/completions");
    assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(body["tools"][0]["function"]["parameters"], schema());
    assert_eq!(body["messages"][2]["tool_calls"][0]["id"], "call_x");
    assert_eq!(
        body["messages"][3],
        json!({"role": "tool", "tool_call_id": "call_x", "content": "added"})
    );
}

#[tokio::test]
async fn a_server_that_cannot_stream_is_asked_to_only_once() {
    let call = json!({"id": "c", "type": "function", "function": {"name": "add", "arguments": "{\"item\":\"tea\"}"}});
    let calling = || {
        whole(
            json!({"choices": [{"message": {"tool_calls": [call]}}], "usage": {"prompt_tokens": 20, "completion_tokens": 7}}),
        )
    };
    let refuses = error(400, ("x", "y"), "Cannot use tools with stream");
    let has_no_index = events([
        json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]}),
        json!("[DONE]"),
    ]);
    for first in [calling(), refuses, has_no_index] {
        let done = whole(json!({"choices": [{"message": {"content": "Done"}}]}));
        let last = Fixture::new("openai:m", [first, calling(), done])
            .await
            .call_then_answer()
            .await;
        assert_eq!(last.body["stream"], false);
    }
}

#[tokio::test]
async fn anthropic() {
    let message = |blocks: Vec<(Value, Vec<Value>)>, reason: &str| {
        let mut all = vec![
            json!({"type": "message_start", "message": {"id": "m", "role": "assistant", "content": [], "usage": {"input_tokens": 20, "output_tokens": 1}}}),
        ];
        for (index, (block, deltas)) in blocks.into_iter().enumerate() {
            all.push(
                json!({"type": "content_block_start", "index": index, "content_block": block}),
            );
            all.extend(deltas.into_iter().map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ));
            all.push(json!({"type": "content_block_stop", "index": index}));
        }
        all.extend([json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 7}}), json!({"type": "message_stop"})]);
        events(all)
    };
    let thinking = (
        json!({"type": "thinking", "thinking": ""}),
        vec![
            json!({"type": "thinking_delta", "thinking": "Hmm"}),
            json!({"type": "signature_delta", "signature": "sig"}),
        ],
    );
    let using = (
        json!({"type": "tool_use", "id": "toolu_1", "name": "add", "input": {}}),
        vec![json!({"type": "input_json_delta", "partial_json": "{\"item\": \"tea\"}"})],
    );
    let done = (
        json!({"type": "text", "text": ""}),
        vec![json!({"type": "text_delta", "text": "Done"})],
    );
    let answers = [
        message(vec![thinking, using], "tool_use"),
        message(vec![done], "end_turn"),
    ];
    let Seen { uri, headers, body } = Fixture::new("anthropic:claude-sonnet-4-5", answers)
        .await
        .call_then_answer()
        .await;
    assert_eq!(
        (uri.as_str(), headers["x-api-key"].to_str().unwrap()),
        ("/v/messages", KEY)
    );
    assert!(headers.contains_key("anthropic-version") && body["max_tokens"].is_u64());
    assert_eq!(body["tools"][0]["input_schema"], schema());
    assert_eq!(
        body["messages"][1]["content"],
        json!([
            {"type": "thinking", "thinking": "Hmm", "signature": "sig"},
            {"type": "tool_use", "id": "toolu_1", "name": "add", "input": {"item": "tea"}},
        ])
    );
    assert_eq!(body["messages"][2]["content"][0]["tool_use_id"], "toolu_1");
}

/// Gemini refuses a turn whose responses do not come together, one for each call.
#[tokio::test]
async fn gemini() {
    let reply = |parts: Value| {
        events([json!({
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 20, "candidatesTokenCount": 7, "totalTokenCount": 27},
        })])
    };
    let call = json!({"name": "add", "args": {"item": "tea"}});
    let signed = json!({"functionCall": call, "thoughtSignature": "sig"});
    let answers = [reply(json!([signed])), reply(json!([{"text": "Done"}]))];
    let Seen { uri, headers, body } = Fixture::new("gemini:gemini-3-pro", answers)
        .await
        .call_then_answer()
        .await;
    assert_eq!(uri, "/v/models/gemini-3-pro:streamGenerateContent?alt=sse");
    assert_eq!(headers["x-goog-api-key"], KEY);
    assert_eq!(
        body["tools"][0]["functionDeclarations"][0]["parametersJsonSchema"],
        schema()
    );
    assert_eq!(body["contents"][1]["parts"], json!([signed]));
    assert_eq!(
        body["contents"][2]["parts"][0]["functionResponse"]["name"],
        "add"
    );

    let answers = [
        reply(json!([signed, {"functionCall": call}])),
        reply(json!([{"text": "Done"}])),
    ];
    let mut fixture = Fixture::new("gemini:gemini-3-pro", answers).await;
    for call in fixture.step().await.unwrap().calls {
        fixture.transcript.push_result(&call, "added");
    }
    fixture.step().await.unwrap();
    assert_eq!(
        fixture.seen.lock().unwrap()[1].body["contents"][2]["parts"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

fn ollama_reply(message: Value) -> Answer {
    let last = json!({"message": {"content": ""}, "done": true, "done_reason": "stop", "prompt_eval_count": 20, "eval_count": 7});
    format!("{}\n{last}\n", json!({"message": message, "done": false})).into_response()
}

fn ollama_running(context: u64) -> Answer {
    whole(json!({"models": [{"name": "qwen3:latest", "context_length": context}]}))
}

#[tokio::test]
async fn ollama() {
    let calling = ollama_reply(
        json!({"content": "", "tool_calls": [{"function": {"name": "add", "arguments": {"item": "tea"}}}]}),
    );
    let answers = [
        calling,
        ollama_running(4096),
        ollama_reply(json!({"content": "Done"})),
        ollama_running(4096),
    ];
    let Seen { uri, body, .. } = Fixture::new("ollama:qwen3", answers)
        .await
        .call_then_answer()
        .await;
    assert_eq!(uri, "/v/api/chat");
    assert_eq!(body["tools"][0]["function"]["parameters"], schema());
    assert_eq!(
        body["messages"][2]["tool_calls"][0]["function"]["arguments"],
        json!({"item": "tea"})
    );
    assert_eq!(
        (
            &body["messages"][3]["role"],
            &body["messages"][3]["content"]
        ),
        (&json!("tool"), &json!("added"))
    );
}

#[tokio::test]
async fn an_answer_to_a_prompt_that_ollama_cut_is_an_error() {
    let mut fixture = Fixture::new(
        "ollama:qwen3",
        [
            ollama_reply(json!({"content": "Eh?"})),
            ollama_running(2048),
        ],
    )
    .await;
    fixture.transcript.push_user(&"word ".repeat(4000));
    assert!(
        matches!(fixture.step().await, Err(Error::ContextFull(why)) if why.contains("OLLAMA_CONTEXT_LENGTH"))
    );
}

#[tokio::test]
async fn retries_wait_as_long_as_the_server_asks() {
    let answers = [
        error(429, ("retry-after-ms", "3"), "slow down"),
        error(503, ("retry-after", "0.002"), "upstream is down"),
        error(
            529,
            ("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"),
            "overloaded",
        ),
        openai_done(),
    ];
    let mut fixture = Fixture::new("openai:m", answers).await;
    assert_eq!(fixture.step().await.unwrap().text, "Done");
    let waits = fixture.deltas.iter().filter_map(|delta| match delta {
        Delta::Retrying { wait, .. } => Some(wait.as_millis()),
        Delta::Text(_) => None,
    });
    assert_eq!(waits.collect::<Vec<_>>(), [3, 2, 0]);
}

#[tokio::test]
async fn errors_say_what_to_do_and_never_hold_the_key() {
    let now = ("retry-after", "0");
    let quoting = format!("Incorrect key: {KEY}");
    for (answers, advice) in [
        (
            vec![error(401, now, &quoting)],
            "refused the key from the system keyring",
        ),
        (
            vec![error(404, now, "no")],
            "check the name and the base URL",
        ),
        (
            vec![error(429, ("retry-after", "3600"), "quota")],
            "try again in 3600 s",
        ),
        (
            vec![error(307, ("location", "/elsewhere"), "")],
            "redirects elsewhere",
        ),
        (
            vec![error(
                400,
                now,
                "the request exceeds the available context size",
            )],
            "do not fit in the model's context",
        ),
        (
            (0..=RETRIES).map(|_| error(500, now, &quoting)).collect(),
            "is failing",
        ),
        (
            vec!["<html>".into_response(), "<html>".into_response()],
            "check the base URL",
        ),
    ] {
        let count = answers.len();
        let mut fixture = Fixture::new("openai:m", answers).await;
        let message = fixture.step().await.unwrap_err().to_string();
        assert!(message.contains(advice), "{message}");
        assert!(!format!("{message} {:?}", fixture.deltas).contains(KEY));
        assert_eq!(fixture.seen.lock().unwrap().len(), count, "{message}");
    }
}
