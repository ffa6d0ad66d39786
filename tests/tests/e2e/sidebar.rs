//! The sidebar's chat, under Xvfb with real input: the first run, and Stop.

use std::convert::Infallible;
use std::sync::mpsc::{Receiver, Sender, channel};

use axum::body::{Body, Bytes};
use axum::http::header::{CONTENT_TYPE, RANGE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Html;
use axum::routing::{get, post};
use axum::{Json, Router};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};
use trimtab_tests::{DEADLINE, Process, Say, Screen, ScriptedModel, Site, eventually};

use crate::window::{ACCENT, SIDEBAR, click_on, go};

/// The light theme's colour for errors and for Stop.
const DANGER: u32 = 0xbe2626;

/// Reports when it is dropped.
struct HangUp(Sender<()>);

impl Drop for HangUp {
    fn drop(&mut self) {
        let _ = self.0.send(());
    }
}

/// A body that never gets past `start`, and reports when its reader goes.
fn endless(start: impl Into<Bytes>, hung_up: Sender<()>) -> Body {
    let (start, hang_up) = (start.into(), HangUp(hung_up));
    let pieces = stream::iter([start]).chain(stream::pending());
    Body::from_stream(pieces.map(move |piece| {
        let _ = &hang_up;
        Ok::<_, Infallible>(piece)
    }))
}

#[track_caller]
fn next<T>(news: &Receiver<T>) -> T {
    news.recv_timeout(DEADLINE).unwrap()
}

/// A window on a page titled "Ready", in which the model at `base_url` has been asked something.
fn chat(screen: &Screen, site: &Site, base_url: &str) -> (Process, TempDir) {
    let (home, url) = (tempdir().unwrap(), site.url("/"));
    let args = ["--model", "openai:scripted", "--base-url", base_url, &url];
    let browser = screen.start(home.path(), &args);
    screen.expect_title("Ready");
    screen.keys("ctrl+e");
    go(screen, "Begin");
    (browser, home)
}

fn press_stop(screen: &Screen) {
    let composer = SIDEBAR.rows(740..800);
    screen.click(screen.expect_color(DANGER, composer, 1), 1);
    eventually("the turn ends", || {
        screen.find(DANGER, composer, 1).is_none()
    });
}

#[test]
fn stop_aborts_the_running_tools_signal_and_runs_no_other() {
    let site = Site::page(
        "<title>Ready</title><script>document.modelContext.registerTool({
          name: 'wait', description: 'Waits', annotations: {readOnlyHint: true},
          execute: (_, {signal}) => new Promise(() => {
            document.title += ', running';
            signal.onabort = () => document.title += ', aborted';
          }),
        })</script>",
    );
    let model = ScriptedModel::new([Say::Calls(vec![("wait".into(), json!({})); 2])]);
    let screen = Screen::default();
    let _browser = chat(&screen, &site, &model.base_url());
    screen.expect_title("Ready, running");
    press_stop(&screen);
    screen.expect_title("Ready, running, aborted");

    screen.keys("ctrl+e");
    go(&screen, "What happened?");
    eventually("the model is asked again", || model.requests().len() == 2);
    let asked = &model.requests()[1];
    assert!(asked.mentions("What happened?"));
    let results = asked.results();
    assert!(
        results[0].contains("unknown") && results[1].starts_with("Not run"),
        "{results:?}"
    );
}

#[test]
fn stop_hangs_up_on_a_streaming_reply() {
    let (hung_up, hang_ups) = channel();
    let words =
        json!({"choices": [{"index": 0, "delta": {"content": "[Half](http://localhost/)"}}]});
    let answer = move || async move {
        let body = endless(format!("data: {words}\n\n"), hung_up);
        ([(CONTENT_TYPE, "text/event-stream")], body)
    };
    let model = Site::new(Router::new().route("/chat/completions", post(answer)));
    let (screen, site) = (Screen::default(), Site::page("<title>Ready</title>"));
    let _browser = chat(&screen, &site, &model.url("/"));
    // The link's colour.
    screen.expect_color(ACCENT, SIDEBAR.rows(170..400), 1);
    assert!(hang_ups.try_recv().is_err());
    press_stop(&screen);
    next(&hang_ups);

    // "New conversation" leaves the keyboard in the message field, whose border shows it.
    screen.click((1257, 105), 1);
    screen.expect_color(ACCENT, SIDEBAR.rows(670..700), 250);
}

#[test]
fn a_message_waits_for_the_tabs_first_page() {
    let (release, released) = tokio::sync::watch::channel(false);
    let page = move || {
        let mut released = released.clone();
        async move {
            let _ = released.wait_for(|released| *released).await;
            Html("<title>Late</title>")
        }
    };
    let site = Site::new(Router::new().route("/", get(page)));
    let (screen, home, model) = (
        Screen::default(),
        tempdir().unwrap(),
        ScriptedModel::new([]),
    );
    let mut command = screen.command(home.path());
    let _browser = screen.start_command(command.args(model.args()).arg(site.url("/")));
    screen.keys("ctrl+e");
    go(&screen, "Begin");
    screen.expect_color(DANGER, SIDEBAR.rows(740..800), 1);
    release.send_replace(true);
    eventually("the model is asked", || !model.requests().is_empty());
    assert!(model.requests()[0].mentions(&site.url("/")));
}

/// A window with no model chosen, and one more variable in its environment.
fn first_run(screen: &Screen, home: &TempDir, (name, value): (&str, &str)) -> Process {
    let browser = screen.start_command(screen.command(home.path()).env(name, value));
    screen.expect_title("Trimtab");
    browser
}

#[test]
fn the_model_is_downloaded_with_consent_and_resumes() {
    const SIZE: usize = 8 << 20;
    let (requested, requests) = channel();
    let listed = requested.clone();
    let list = move || async move {
        listed.send(None).unwrap();
        Json(json!([{"path": "SmolLM3-Q4_K_M.gguf", "size": SIZE}]))
    };
    let file = move |headers: HeaderMap| async move {
        let range = headers[RANGE].to_str().unwrap();
        let start = range.trim_matches(|c: char| !c.is_ascii_digit());
        let start: usize = start.parse().unwrap();
        requested.send(Some(start)).unwrap();
        let body = match start {
            0 => endless(vec![0; SIZE / 2], channel().0),
            _ => vec![0; SIZE - start].into(),
        };
        (StatusCode::PARTIAL_CONTENT, body)
    };
    let hub = Site::new(
        Router::new()
            .route("/api/models/{owner}/{name}/tree/main", get(list))
            .route("/{owner}/{name}/resolve/main/{file}", get(file)),
    );
    let (screen, home, hub) = (Screen::default(), tempdir().unwrap(), hub.url("/"));
    let consent = || {
        let browser = first_run(&screen, &home, ("HF_ENDPOINT", &hub));
        screen.expect_color(ACCENT, SIDEBAR, 150);
        assert!(requests.try_recv().is_err(), "nothing is fetched unasked");
        click_on(&screen, ACCENT, SIDEBAR, 150);
        assert_eq!(next(&requests), None);
        (browser, next(&requests).unwrap())
    };

    let (browser, start) = consent();
    assert_eq!(start, 0);
    let progress = SIDEBAR.rows(560..670);
    screen.expect_color(ACCENT, progress, 150);
    assert_eq!(screen.find(ACCENT, progress, 190), None, "it is half full");
    // A button changes colour under the pointer.
    screen.click((1000, 140), 1);
    drop(browser);

    let (_browser, start) = consent();
    assert!((SIZE / 4..=SIZE / 2).contains(&start), "{start}");
    // Zeros are no model, and the sidebar says so.
    screen.expect_color(DANGER, SIDEBAR.rows(500..800), 1);
    let weights = ".cache/trimtab/models/ggml-org/SmolLM3-3B-GGUF/model.gguf";
    assert_eq!(
        home.path().join(weights).metadata().unwrap().len(),
        SIZE as u64
    );
}

#[test]
fn a_running_ollama_is_offered_at_the_first_run() {
    let (asked, questions) = channel();
    let answer = move |Json(body): Json<Value>| async move {
        asked.send(body["model"].clone()).unwrap();
        StatusCode::BAD_REQUEST
    };
    let ollama = Site::new(
        Router::new()
            .route(
                "/api/tags",
                get(Json(json!({"models": [{"name": "tiny"}]}))),
            )
            .route("/api/chat", post(answer)),
    );
    let (screen, home) = (Screen::default(), tempdir().unwrap());
    let _browser = first_run(&screen, &home, ("OLLAMA_HOST", &ollama.origin()));
    // Its button is the one below the embedded model's.
    let (left, top) = screen.expect_color(ACCENT, SIDEBAR, 150);
    eventually("the choice is made", || {
        screen.click((left + 20, top + 50), 1);
        screen.find(ACCENT, SIDEBAR.rows(84..600), 150).is_none()
    });
    screen.keys("ctrl+e");
    go(&screen, "Hello");
    assert_eq!(next(&questions), "tiny");
}
