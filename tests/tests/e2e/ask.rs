//! `trimtab ask`: the loop, against a scripted model and one real, tiny one.

use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use trimtab_tests::{
    Asked, Output, Process, Say, ScriptedModel, Site, command, html, run, trimtab,
};

const SHOP: &str = r#"<script>
const tool = (name, execute, more) =>
  document.modelContext.registerTool({name, description: `The ${name} tool`, execute, ...more});
const item = {type: "object", properties: {item: {type: "string"}}, required: ["item"]};
tool("price", ({item}) => ({item, euros: 4}), {inputSchema: item, annotations: {readOnlyHint: true}});
tool("add", ({item}) => { tool("checkout", () => "paid"); return `added ${item}`; }, {inputSchema: item});
</script>"#;

fn shop(more: &str) -> String {
    format!("{SHOP}<script>{more}</script>")
}

fn ask(site: &Site, model: &ScriptedModel, options: &[&str]) -> Output {
    let home = tempfile::tempdir().unwrap();
    run(command(home.path())
        .args(["ask", &site.url("/"), "Buy tea"])
        .args(model.args())
        .args(options))
}

/// With the site approved, as JSON.
fn ask_freely(site: &Site, model: &ScriptedModel) -> Value {
    ask(site, model, &["--json", "--allow", &site.origin()])
        .exits(0)
        .json()
}

/// Each call as `name status`.
fn calls(report: &Value) -> Vec<String> {
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    let calls = report["calls"].as_array().unwrap().iter();
    calls
        .map(|call| word(&call["name"]) + " " + &word(&call["outcome"]["status"]))
        .collect()
}

/// The name under which the model was given a page's tool.
fn given(asked: &Asked, name: &str) -> Option<String> {
    let description = format!("] The {name} tool");
    let tool = asked.tools().into_iter().find(|tool| {
        tool["description"]
            .as_str()
            .unwrap()
            .ends_with(&description)
    })?;
    Some(tool["name"].as_str()?.into())
}

fn buy_tea(asked: &Asked) -> Say {
    match asked.step() {
        0 => Say::call("add", json!({"item": "tea"})),
        1 => Say::call("checkout", json!("")),
        _ => Say::text("The tea is yours."),
    }
}

#[test]
fn finishes_a_task_as_the_tools_change_streaming_or_not() {
    let site = Site::page(SHOP);
    for model in [
        ScriptedModel::with(buy_tea),
        ScriptedModel::unstreamed(buy_tea),
    ] {
        let output = ask(&site, &model, &["--json", "--allow", &site.origin()]).exits(0);
        assert_eq!(output.stderr, "");
        let report = output.json();
        assert_eq!(report["answer"], "The tea is yours.");
        assert_eq!(
            report["calls"][0],
            json!({
                "name": "add", "origin": site.origin(), "arguments": {"item": "tea"},
                "outcome": {"status": "completed", "result": "added tea"},
            })
        );
        assert_eq!(calls(&report), ["add completed", "checkout completed"]);
        assert_eq!(report["usage"], json!({"input": 300, "output": 30}));
        let requests = model.requests();
        let (first, last) = (&requests[0], requests.last().unwrap());
        assert!(first.mentions(&site.url("/")) && first.mentions("Today is"));
        assert!(given(first, "checkout").is_none() && given(last, "checkout").is_some());
        assert!(last.results()[0].contains("added tea"));
    }
}

#[test]
fn prints_calls_and_words_with_no_terminal_escapes() {
    let model = ScriptedModel::new([
        Say::call("price", json!({"item": "tea"})),
        Say::text("It is \x1b[2J4 euros."),
    ]);
    let output = ask(&Site::page(SHOP), &model, &[]).exits(0);
    assert_eq!(
        output.stdout,
        "→ price {\"item\":\"tea\"}\n  completed\nIt is 4 euros.\n"
    );
}

#[test]
fn a_bad_or_unapproved_call_is_rejected_and_the_model_is_told_why() {
    let model = ScriptedModel::new([Say::Calls(vec![
        ("price".into(), json!({"item": 1})),
        ("price".into(), json!("{\"item\": ")),
        ("add".into(), json!({"item": "tea"})),
    ])]);
    let report = ask(&Site::page(SHOP), &model, &["--json"]).exits(0).json();
    assert_eq!(
        calls(&report),
        ["price rejected", "price rejected", "add rejected"]
    );
    let last = model.requests().pop().unwrap();
    assert!(last.results()[0].contains("item") && last.results()[2].contains("--allow"));
}

#[test]
fn awkward_names_and_schemas_reach_the_right_tool() {
    let names = [
        "cart.add".to_owned(),
        "cart_add".into(),
        "navigate".into(),
        "x".repeat(100),
    ];
    let site = Site::page(&shop(&format!(
        r#"for (const name of {}) tool(name, () => name);
        tool("either", () => "ran", {{inputSchema: {{oneOf: [{{required: ["a"]}}, {{required: ["b"]}}]}}}});"#,
        json!(names)
    )));
    let wanted = names.clone();
    let model = ScriptedModel::with(move |asked| match asked.step() {
        0 => Say::Calls(
            wanted
                .iter()
                .map(|name| (given(asked, name).unwrap(), json!({})))
                .collect(),
        ),
        1 => Say::call("either", json!({"a": 1, "b": 2})),
        _ => Say::text("Done."),
    });
    let report = ask_freely(&site, &model);
    for (index, name) in names.iter().enumerate() {
        assert_eq!(report["calls"][index]["name"], *name);
        assert_eq!(report["calls"][index]["outcome"]["result"], *name);
    }
    assert_eq!(calls(&report)[4], "either rejected");
    for tool in model.requests()[0].tools() {
        let name = tool["name"].as_str().unwrap();
        assert!(name.len() <= 64 && !name.contains('.'), "{name}");
        assert!(tool["parameters"]["type"] == "object" && tool["parameters"]["oneOf"].is_null());
    }
}

#[test]
fn tools_that_do_not_fit_are_reached_by_name() {
    let site = Site::page(&shop(
        r#"for (let n = 0; n < 300; n++) tool(`t${n}`, () => n); tool("zz_tea", () => 0)"#,
    ));
    let model = ScriptedModel::new([Say::call("call_tool", json!({"name": "t99"}))]);
    let report = ask_freely(&site, &model);
    assert_eq!(calls(&report), ["t99 completed"]);
    let first = &model.requests()[0];
    assert_eq!(first.tools().len(), 128);
    assert!(first.mentions("183 more tools") && given(first, "t99").is_none());
    assert!(
        given(first, "zz_tea").is_some(),
        "it shares a word with the task"
    );
}

#[test]
fn a_call_with_an_unknown_outcome_is_not_repeated() {
    let site = Site::page(&shop(
        r#"let runs = 0; tool("pay", () => new Promise(() => runs++)); tool("runs", () => runs)"#,
    ));
    let model = ScriptedModel::new([
        Say::call("pay", json!({})),
        Say::call("pay", json!({"again": true})),
        Say::call("call_tool", json!({"name": "pay"})),
        Say::call("runs", json!({})),
    ]);
    let report = ask(
        &site,
        &model,
        &["--json", "--allow", &site.origin(), "--timeout", "4"],
    )
    .exits(0)
    .json();
    assert_eq!(
        calls(&report),
        [
            "pay unknown",
            "pay rejected",
            "pay rejected",
            "runs completed"
        ]
    );
    assert_eq!(report["calls"][3]["outcome"]["result"], 1);
}

#[test]
fn stops_at_the_step_limit() {
    let model = ScriptedModel::with(|_| Say::call("price", json!({"item": "tea"})));
    let output = ask(&Site::page(SHOP), &model, &["--json"]).exits(1);
    assert!(output.stderr.contains("30 steps"), "{output:?}");
    assert_eq!(calls(&output.json()).len(), 30);
}

#[test]
fn ctrl_c_ends_the_running_call_and_runs_no_other() {
    let (started, has_started) = mpsc::channel();
    let page = shop(r#"tool("slow", () => new Promise(() => fetch("/started")))"#);
    let site = Site::new(Router::new().route("/", html(&page)).route(
        "/started",
        get(move || async move { started.send(()).unwrap() }),
    ));
    let model = ScriptedModel::new([Say::Calls(vec![
        ("slow".into(), json!({})),
        ("add".into(), json!({"item": "tea"})),
    ])]);
    let home = tempfile::tempdir().unwrap();
    let process = Process::spawn(
        command(home.path())
            .args([
                "ask",
                &site.url("/"),
                "Go",
                "--json",
                "--allow",
                &site.origin(),
            ])
            .args(model.args())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped()),
    );
    has_started.recv_timeout(Duration::from_secs(120)).unwrap();
    kill_process(Pid::from_child(&process.0), Signal::INT).unwrap();
    assert_eq!(calls(&process.finish().exits(130).json()), ["slow unknown"]);
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_small_context_is_fitted_aloud_or_named_as_the_fault() {
    let site = Site::page(&shop(r#"tool("catalogue", () => "tea ".repeat(3500))"#));
    let with_room = |bytes: usize| {
        ScriptedModel::with(move |asked| match asked.step() {
            _ if asked.body.to_string().len() > bytes => {
                Say::Error(400, "the request exceeds the available context size".into())
            }
            0..3 => Say::call("catalogue", json!({})),
            _ => Say::text("Read."),
        })
    };
    let output = ask(
        &site,
        &with_room(25_000),
        &["--json", "--allow", &site.origin()],
    )
    .exits(0);
    assert!(
        output.json()["answer"] == "Read." && output.stderr.contains("left out"),
        "{output:?}"
    );
    let output = ask(&site, &with_room(500), &[]).exits(6);
    assert!(
        output.stderr.contains("do not fit in the model's context"),
        "{output:?}"
    );
}

#[test]
fn a_model_that_refuses_images_carries_on_without_them() {
    let model = ScriptedModel::with(|asked| match asked.step() {
        _ if asked.mentions("data:image/") => {
            Say::Error(400, "image input is not supported".into())
        }
        0 => Say::call("screenshot", json!({})),
        _ => Say::text("I cannot see."),
    });
    assert_eq!(
        ask_freely(&Site::page(SHOP), &model)["answer"],
        "I cannot see."
    );
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn a_key_goes_only_to_its_own_address_and_into_no_log() {
    let site = Site::page(SHOP);
    let model = ScriptedModel::with(|asked| {
        Say::Error(401, format!("Bad: {:?}", asked.headers["authorization"]))
    });
    let home = tempfile::tempdir().unwrap();
    for (variable, is_sent) in [("OPENAI_API_KEY", false), ("TRIMTAB_API_KEY", true)] {
        let output = run(command(home.path())
            .args(["ask", &site.url("/"), "Hi"])
            .args(model.args())
            .env(variable, "sk-secret")
            .env("TRIMTAB_LOG", "trace"))
        .exits(6);
        assert!(output.stderr.contains("TRIMTAB_API_KEY"), "{output:?}");
        assert!(!format!("{output:?}").contains("sk-secret"));
        assert_eq!(
            model.requests().last().unwrap().headers["authorization"] == "Bearer sk-secret",
            is_sent
        );
    }
}

#[test]
fn a_model_that_cannot_be_used_is_explained() {
    let site = Site::page(SHOP);
    for (options, code, advice) in [
        (&[][..], 6, "--model local"),
        (&["--model", "gpt-5"], 2, "PROVIDER:NAME"),
        (
            &["--model", "anthropic:claude", "--base-url", &site.url("/")],
            6,
            "check the name and the base URL",
        ),
        (&["--model", "local:./missing.gguf"], 6, "no file or folder"),
        (
            &["--model", concat!("local:", env!("CARGO_MANIFEST_PATH"))],
            6,
            "not a GGUF model",
        ),
    ] {
        let output = trimtab(["ask", &site.url("/"), "Hi"].iter().chain(options)).exits(code);
        assert!(output.stderr.contains(advice), "{output:?}");
    }
}

#[test]
fn a_thread_count_that_is_no_number_is_named() {
    let (site, home) = (Site::page(""), tempfile::tempdir().unwrap());
    let model = concat!("local:", env!("CARGO_MANIFEST_PATH"));
    let mut command = command(home.path());
    command.env("TRIMTAB_MODEL_THREADS", "all").args([
        "ask",
        &site.url("/"),
        "Hi",
        "--model",
        model,
    ]);
    let output = run(&mut command).exits(6);
    let advice = r#"TRIMTAB_MODEL_THREADS is "all", not a whole number"#;
    assert!(output.stderr.contains(advice), "{output:?}");
}

/// Downloads 270 MB the first time. The model is too small to be right, but the grammar holds it to the schema.
#[test]
fn a_local_model_is_imported_and_makes_a_valid_call() {
    let site = Site::page(
        r#"<script>document.modelContext.registerTool({
          name: "paint_wall", description: "Paint the wall in a colour", execute: () => "painted",
          inputSchema: {type: "object", required: ["colour", "coats", "day"], properties: {
            colour: {enum: ["red", "blue"]}, coats: {type: "integer", minimum: 1, maximum: 3},
            day: {type: "string", pattern: "^\\d{2}/\\d{2}$"}}},
        })</script>"#,
    );
    let home = tempfile::tempdir().unwrap();
    let is_for_the_hub = |name: &str| {
        ["HF_", "SSL_CERT_"]
            .iter()
            .any(|start| name.starts_with(start))
            || name.to_lowercase().ends_with("_proxy")
    };
    let mut command = command(home.path());
    command
        .envs(std::env::vars().filter(|(name, _)| is_for_the_hub(name)))
        .env(
            "TRIMTAB_MODEL_DIR",
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("models"),
        )
        .env("TRIMTAB_MODEL_THREADS", "1")
        .args([
            "ask",
            &site.url("/"),
            "Paint the wall blue, 2 coats, on 03/05",
            "--json",
        ])
        .args([
            "--allow",
            &site.origin(),
            "--model",
            "local:HuggingFaceTB/SmolLM2-135M-Instruct",
        ]);
    let report = run(&mut command).exits(0).json();
    assert_eq!(calls(&report), ["paint_wall completed"]);
    assert_eq!(report["calls"][0]["arguments"]["colour"], "blue");
}
