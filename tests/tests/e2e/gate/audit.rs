//! What the audit log keeps, and what it and the traces never do.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use trimtab_tests::{Say, ScriptedModel, Site, command, run};

use super::{reference, scripted};

fn audit(home: &Path, profile: &Path) -> Vec<Value> {
    let output = run(command(home)
        .args(["audit", "--json", "--profile"])
        .arg(profile));
    serde_json::from_value(output.exits(0).json()).unwrap()
}

#[test]
fn every_call_is_logged_whoever_made_it() {
    let site = Site::page(&scripted(
        "const gone = new AbortController; tool('inner', () => 1, {}, gone);
         tool('outer', async () => {
            const [inner] = await document.modelContext.getTools();
            await document.modelContext.executeTool(inner, {}); gone.abort();
         }, {inputSchema: {type: 'object', properties: {n: {type: 'number'}}}})",
    ));
    let home = tempfile::tempdir().unwrap();
    let (profile, url) = (home.path().join("profile"), site.url("/"));
    let trimtab = |args: &[&str]| {
        run(command(home.path())
            .args(args)
            .arg("--profile")
            .arg(&profile))
    };
    trimtab(&["call", &url, "outer", r#"{"n": 1}"#]).exits(0);
    trimtab(&["call", &url, "outer", r#"{"n": "x"}"#]).exits(3);
    let model = ScriptedModel::new([Say::call("outer", json!({}))]);
    let options = model.args();
    trimtab(
        &[
            &["ask", &url, "Go"],
            &options.each_ref().map(String::as_str)[..],
        ]
        .concat(),
    );

    let records = audit(home.path(), &profile);
    let calls = records.iter().filter(|record| record["event"] == "call");
    let brief = |r: &Value| {
        json!([
            r["tool"],
            r["arguments"],
            r["decision"],
            r["decidedBy"],
            r["outcome"]
        ])
    };
    assert_eq!(
        calls.map(brief).collect::<Value>(),
        json!([
            ["outer", {"n": "number"}, "allowed", "user", "completed"],
            ["inner", {}, "allowed", "page", "completed"],
            ["outer", {"n": "string"}, "denied", "schema", "rejected"],
            ["outer", {}, "denied", "nobody to ask", "rejected"],
        ])
    );
    for event in ["registered", "removed"] {
        assert!(
            records
                .iter()
                .any(|r| r["event"] == event && r["tool"] == "inner"),
            "{event}"
        );
    }
    assert!(
        records
            .iter()
            .all(|record| record["origin"] == site.origin())
    );
}

#[test]
fn no_secret_reaches_the_audit_log_or_the_traces() {
    let page = scripted(
        "tool('echo', input => input, {inputSchema: {type: 'object', properties: {a: {type: 'string'}}}});
         tool('fail', input => { console.error(input.a); throw Error(input.a) })",
    ) + "<input type=password aria-label=Password value=sesame-held>";
    let site = Site::page(&page);
    let url = site.url("/?token=sesame-url");
    let model = ScriptedModel::with({
        let url = url.clone();
        move |asked| match asked.step() {
            0 => Say::call("read_page", json!({})),
            1 => {
                let field = reference(asked.results()[0], "Password");
                Say::call(
                    "act",
                    json!({"action": "type", "ref": field, "text": "sesame-typed"}),
                )
            }
            2 => Say::call("echo", json!({"a": "sesame-argument", "sesame-key": 1})),
            3 => Say::call("echo", json!({"a": ["sesame-invalid"]})),
            4 => Say::call("fail", json!({"a": "sesame-thrown"})),
            5 => Say::call("call_tool", json!({"name": "sesame-name"})),
            6 => Say::call("navigate", json!({"url": format!("{url}&sesame-made-up")})),
            _ => Say::text("Done."),
        }
    });
    let home = tempfile::tempdir().unwrap();
    let (profile, cookies) = (home.path().join("profile"), home.path().join("cookies.txt"));
    fs::write(
        &cookies,
        "127.0.0.1\tFALSE\t/\tFALSE\t0\tid\tsesame-cookie\n",
    )
    .unwrap();
    let mut ask = command(home.path());
    ask.args([
        "ask",
        &url,
        "Use sesame-prompt",
        "--json",
        "--allow",
        &site.origin(),
    ]);
    ask.args(model.args())
        .arg("--profile")
        .arg(&profile)
        .arg("--cookies")
        .arg(&cookies);
    ask.envs([
        ("TRIMTAB_LOG", "trace"),
        ("RUST_LOG", "trace"),
        ("OPENAI_API_KEY", "sesame-api"),
    ]);
    let traces = run(&mut ask).exits(0).stderr;

    assert!(model.requests().last().unwrap().mentions("sesame-thrown"));
    assert!(
        traces.contains("echo") && !traces.contains("sesame"),
        "{traces}"
    );
    let calls = audit(home.path(), &profile)
        .into_iter()
        .filter(|r| r["event"] == "call");
    assert_eq!(calls.count(), 7);
    let files = fs::read_dir(&profile).unwrap().flatten();
    let files: Vec<_> = files
        .filter(|f| f.file_name().to_string_lossy().starts_with("audit"))
        .collect();
    assert!(!files.is_empty());
    for file in files {
        let bytes = fs::read(file.path()).unwrap();
        assert!(
            !String::from_utf8_lossy(&bytes).contains("sesame"),
            "{file:?}"
        );
    }
}
