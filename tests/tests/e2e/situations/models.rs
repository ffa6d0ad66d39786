//! Providers' own needs, and servers that fail part of the way through.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Body;
use axum::extract::DefaultBodyLimit;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use trimtab_tests::{Output, Say, ScriptedModel, Site, command, run};

use crate::gate::scripted;

const SHOP: &str = "let added = 0; tool('add', () => `added ${++added}`)";

fn ask(script: &str, model: &str, base_url: &str, variables: &[(&str, &str)]) -> Output {
    let (site, home) = (Site::page(&scripted(script)), tempfile::tempdir().unwrap());
    run(command(home.path())
        .args(["ask", &site.url("/"), "Add tea", "--json"])
        .args(["--allow", &site.origin()])
        .args(["--model", model, "--base-url", base_url])
        .env("TRIMTAB_API_KEY", "key")
        .envs(variables.iter().copied()))
}

/// A server that answers its `n`th request with `answer(n)`, and the bodies that it has been sent.
fn provider(
    answer: impl Fn(usize) -> Response + Send + Sync + 'static,
) -> (Site, Arc<Mutex<Vec<Value>>>) {
    let (answer, seen) = (Arc::new(answer), Arc::<Mutex<Vec<Value>>>::default());
    let log = seen.clone();
    let router = Router::new().fallback(move |body: String| async move {
        let mut log = log.lock().unwrap();
        log.push(serde_json::from_str(&body).unwrap_or_default());
        answer(log.len() - 1)
    });
    (Site::new(router.layer(DefaultBodyLimit::disable())), seen)
}

fn event(value: &Value) -> String {
    match value["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {value}\n\n"),
        None => format!("data: {value}\n\n"),
    }
}

fn streamed(body: impl Into<Body>) -> Response {
    ([("content-type", "text/event-stream")], body.into()).into_response()
}

fn events(values: &[Value]) -> Response {
    streamed(String::from_iter(values.iter().map(event)))
}

#[test]
fn anthropic_gets_back_its_thinking_and_its_call_id() {
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta =
        |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let stop = |index| json!({"type": "content_block_stop", "index": index});
    let call = json!({"type": "tool_use", "id": "toolu_7", "name": "add", "input": {}});
    let calling = vec![
        start(0, json!({"type": "thinking", "thinking": ""})),
        delta(
            0,
            json!({"type": "thinking_delta", "thinking": " Hmm <|é|>\n"}),
        ),
        delta(
            0,
            json!({"type": "signature_delta", "signature": "c2ln+/="}),
        ),
        stop(0),
        start(1, call.clone()),
        stop(1),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
    ];
    let done = vec![
        start(0, json!({"type": "text", "text": ""})),
        delta(0, json!({"type": "text_delta", "text": "Done"})),
        stop(0),
    ];
    let (server, seen) = provider(move |n| {
        let begin = json!({"type": "message_start", "message": {"content": []}});
        let blocks = [&calling, &done][n].clone();
        events(&[vec![begin], blocks, vec![json!({"type": "message_stop"})]].concat())
    });
    let report = ask(SHOP, "anthropic:claude", &server.url("/"), &[]).exits(0);
    assert_eq!(report.json()["answer"], "Done");
    let messages = &seen.lock().unwrap()[1]["messages"];
    let thought = json!({"type": "thinking", "thinking": " Hmm <|é|>\n", "signature": "c2ln+/="});
    assert_eq!(messages[1]["content"], json!([thought, call]));
    assert_eq!(messages[2]["content"][0]["tool_use_id"], "toolu_7");
}

#[test]
fn gemini_gets_back_its_signature() {
    let call = json!({"functionCall": {"name": "add", "args": {}}, "thoughtSignature": "c2ln+/="});
    let parts = [call.clone(), json!({"text": "Done"})];
    let (server, seen) = provider(move |n| {
        let content = json!({"role": "model", "parts": [parts[n]]});
        events(&[json!({"candidates": [{"content": content, "finishReason": "STOP"}]})])
    });
    let report = ask(SHOP, "gemini:gemini-3-pro", &server.url("/"), &[]).exits(0);
    assert_eq!(report.json()["answer"], "Done");
    assert_eq!(
        seen.lock().unwrap()[1]["contents"][1]["parts"],
        json!([call])
    );
}

#[test]
fn an_answer_to_a_prompt_that_ollama_cut_is_not_passed_off() {
    let (server, _) = provider(|n| match n {
        0 => format!(
            "{}\n",
            json!({"message": {"content": "Done"}, "done": true})
        )
        .into_response(),
        _ => axum::Json(json!({"models": [{"name": "m:latest", "context_length": 64}]}))
            .into_response(),
    });
    let output = ask(SHOP, "ollama:m", &server.url("/"), &[]).exits(6);
    assert!(
        output.stderr.contains("OLLAMA_CONTEXT_LENGTH"),
        "{output:?}"
    );
}

#[test]
fn an_image_is_scaled_to_2000_pixels_before_any_model_has_it() {
    let draw = "tool('draw', ({width}) => {
        const canvas = Object.assign(document.createElement('canvas'), {width, height: 12});
        canvas.getContext('2d').fillRect(0, 0, 5, 5);
        return {content: [{type: 'image', mimeType: 'image/png', data: canvas.toDataURL().split(',')[1]}]} })";
    let model = ScriptedModel::new(
        [1999, 2000, 2001, 8000].map(|it| Say::call("draw", json!({"width": it}))),
    );
    ask(draw, "openai:m", &model.base_url(), &[]).exits(0);
    let mut widths = Vec::new();
    for request in &model.requests()[1..] {
        let body = request.body.to_string();
        let newest = body.rsplit("data:image/png;base64,").next().unwrap();
        let png = BASE64_STANDARD.decode(newest.split('"').next().unwrap());
        widths.push(image::load_from_memory(&png.unwrap()).unwrap().width());
    }
    assert_eq!(widths, [1999, 2000, 2000, 2000]);
}

/// The first chunk of a streamed call, which is whole enough to run.
fn start_of_a_call() -> String {
    let call = json!({"index": 0, "id": "c", "type": "function", "function": {"name": "add", "arguments": "{}"}});
    event(&json!({"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]}))
}

/// A stream that breaks its connection after `first`.
fn broken(first: String) -> Response {
    let then = async {
        tokio::task::yield_now().await;
        Err(std::io::Error::other("cut"))
    };
    streamed(Body::from_stream(
        stream::iter([Ok(first)]).chain(stream::once(then)),
    ))
}

#[test]
fn a_stream_that_is_cut_short_runs_nothing_and_is_asked_for_again() {
    for cut in [broken, streamed] {
        let (server, _) = provider(move |n| match n {
            0 => cut(start_of_a_call()),
            _ => axum::Json(json!({"choices": [{"message": {"content": "Done"}}]})).into_response(),
        });
        let report = ask(SHOP, "openai:m", &server.url("/"), &[]).exits(0).json();
        assert_eq!(
            (&report["answer"], &report["calls"]),
            (&json!("Done"), &json!([]))
        );
    }
}

#[test]
fn a_server_that_stalls_is_given_up_on() {
    let silent = ScriptedModel::new([Say::Nothing]);
    let (halting, _) = provider(|_| {
        let first = stream::iter([std::io::Result::Ok(start_of_a_call())]);
        streamed(Body::from_stream(first.chain(stream::pending())))
    });
    for server in [silent.base_url(), halting.url("/")] {
        let output = ask(SHOP, "openai:m", &server, &[("TRIMTAB_MODEL_TIMEOUT", "1")]).exits(6);
        assert!(
            output.stderr.contains("did not answer in time"),
            "{output:?}"
        );
        assert!(!output.stdout.contains("added"), "{output:?}");
    }
}

#[test]
fn a_timeout_that_is_no_number_of_seconds_is_named() {
    let model = ScriptedModel::new([]);
    for given in ["10m", "0"] {
        let variables = [("TRIMTAB_MODEL_TIMEOUT", given)];
        let output = ask(SHOP, "openai:m", &model.base_url(), &variables).exits(6);
        assert!(
            output.stderr.contains("TRIMTAB_MODEL_TIMEOUT"),
            "{output:?}"
        );
    }
}
