//! Each limit, just below, just above and far above, under a cap on memory and processor time.

use std::io::Write;
use std::os::unix::process::CommandExt;

use rustix::process::{Resource, Rlimit, setrlimit};
use serde_json::{Value, json};
use trimtab_tests::{Mcp, Output, Say, ScriptedModel, Site, command, run, trimtab};

use super::tool;

const MEGABYTE: usize = 1 << 20;
const MEGABYTES_16: usize = 16 << 20;

/// `trimtab ARGS --json`, with 1 GiB and 10 seconds of processor time for each of its processes.
fn capped(args: &[&str]) -> Output {
    let home = tempfile::tempdir().unwrap();
    let mut command = command(home.path());
    let cap = || {
        for (resource, limit) in [(Resource::Data, 1 << 30), (Resource::Cpu, 10)] {
            let (current, maximum) = (Some(limit), Some(limit));
            setrlimit(resource, Rlimit { current, maximum })?;
        }
        Ok(())
    };
    // SAFETY: `cap` only makes system calls.
    unsafe { command.pre_exec(cap) };
    run(command.args(args).arg("--json"))
}

/// What `execute` returns, given `arguments`.
fn call(execute: &str, arguments: &str) -> Output {
    let site = Site::page(&tool("t", execute));
    capped(&["call", &site.url("/"), "t", arguments])
}

#[track_caller]
fn assert_names(message: &Value, limit: &str) {
    assert!(message.to_string().contains(limit), "{message}");
}

#[test]
fn ten_thousand_tools() {
    let fill = "async () => {
        const add = name => document.modelContext.registerTool({name, description: 'd', execute() {}});
        await Promise.all(Array.from({length: 9999}, (_, n) => add('t' + n)));
        return [(await document.modelContext.getTools()).length, await add('over').catch(error => error.message)];
    }";
    let outcome = call(fill, "{}").exits(0).json();
    assert_eq!(outcome["result"][0], 10_000);
    let refusal = outcome["result"][1].as_str().unwrap().replace(',', "");
    assert!(refusal.contains("10000"), "{outcome}");
}

#[test]
fn two_hundred_and_fifty_six_megabytes_of_definitions() {
    let site = Site::page(
        "<script>for (let n = 1; n <= 17; n++) document.modelContext.registerTool(
            {name: 't' + n, description: 'x'.repeat(16 << 20), execute() {}})</script>",
    );
    let findings = trimtab(["check", "--json", &site.url("/")]).exits(1).json();
    let mut refused = findings.as_array().unwrap().clone();
    refused.retain(|finding| finding.to_string().contains("limit of 256 MB"));
    assert!(
        refused.len() == 1 && refused[0]["tool"] == "t17",
        "{refused:?}"
    );
}

/// Registers a tool with each schema that `make` gives for `sizes`, as input and as output.
fn register(make: &str, sizes: [usize; 3]) -> [Value; 3] {
    let execute = format!(
        "({{sizes}}) => Promise.all(sizes.map(n => Promise.all(['inputSchema', 'outputSchema'].map(member =>
            document.modelContext.registerTool({{name: member + n, description: 'd', execute() {{}}, [member]: ({make})(n)}})
                .then(() => 'registered', error => error.message)))))"
    );
    let arguments = json!({"sizes": sizes}).to_string();
    serde_json::from_value(call(&execute, &arguments).exits(0).json()["result"].take()).unwrap()
}

#[test]
fn a_schema_of_one_megabyte_and_64_levels() {
    let wide = r#"n => ({title: 'x'.repeat(n - '{"title":""}'.length)})"#;
    let deep = "n => { let schema = {}; while (--n) schema = {items: schema}; return schema }";
    for (make, sizes, limit) in [
        (wide, [MEGABYTE, MEGABYTE + 1, 20 * MEGABYTE], "1 MB"),
        (deep, [64, 65, 1000], "64 levels"),
    ] {
        let [at, over, far_over] = register(make, sizes);
        assert_eq!(at, json!(["registered", "registered"]));
        for refusal in [&over[0], &over[1], &far_over[0], &far_over[1]] {
            assert_names(refusal, limit);
        }
    }
}

#[test]
fn sixteen_megabytes_of_arguments() {
    let send = |length: usize| {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        write!(file, r#"{{"a":"{}"}}"#, "x".repeat(length)).unwrap();
        call("({a}) => a.length", &format!("@{}", file.path().display()))
    };
    let most = MEGABYTES_16 - r#"{"a":""}"#.len();
    assert_eq!(send(most).exits(0).json()["result"], most);
    assert_names(&send(most + 1).exits(3).json()["error"], "16 MB");
    let endless = call("() => {}", "@/dev/zero").exits(2);
    assert!(endless.stderr.contains("limit of 32 MB"), "{endless:?}");
}

#[test]
fn sixteen_megabytes_of_result() {
    let make = |n: usize| call("({n}) => ['x'.repeat(n)]", &json!({"n": n}).to_string());
    let most = MEGABYTES_16 - r#"[""]"#.len();
    let whole = make(most).exits(0).json();
    assert_eq!(whole["result"][0].as_str().unwrap().len(), most);
    let shared = "() => { let all = ['x'.repeat(1000)]; for (let n = 0; n < 40; n++) all = [all, all]; return all }";
    for over in [make(most + 1), make(100 * MEGABYTE), call(shared, "{}")] {
        let error = over.exits(1).json()["error"].take();
        assert_names(&error, "16 MB");
        assert_names(&error, "The tool ran");
    }
}

/// Whatever its characters and wherever it falls around the limit, no text is lost or overflows.
#[test]
fn sixteen_thousand_characters_in_a_reply() {
    let site = Site::page(&tool("make", "({unit, n}) => unit.repeat(n)"));
    let mut mcp = Mcp::headless(&[]);
    mcp.navigate(&site.url("/"));
    for unit in ["x", "😀", "\"", "\n"] {
        for n in [7_000, 14_999, 15_000, 15_001, 15_999, 16_000, 16_001] {
            let arguments = json!({"name": "make", "arguments": {"unit": unit, "n": n}});
            let mut reply = mcp.tool("call_tool", arguments);
            let (mut whole, mut parts) = (String::new(), 1);
            loop {
                let part = reply["structuredContent"].take();
                let piece = part["result"].as_str().unwrap();
                assert!(piece.chars().count() <= 16_000, "{unit} × {n}");
                whole += piece;
                let Some(id) = part.get("id") else { break };
                (reply, parts) = (mcp.tool("call_result", json!({"id": id})), parts + 1);
            }
            assert!(whole == unit.repeat(n), "{unit} × {n}");
            assert_eq!(parts > 1, n > 15_000, "{unit} × {n}");
        }
    }
}

#[test]
fn thirty_steps_in_a_turn() {
    let site = Site::page(&tool("t", "() => 1"));
    let ask = |calls: usize| {
        let model = ScriptedModel::new(vec![Say::call("t", json!({})); calls]);
        let (url, origin, choice) = (site.url("/"), site.origin(), model.args());
        let choice = choice.each_ref().map(String::as_str);
        capped(&[&["ask", &url, "Go", "--allow", &origin], &choice[..]].concat())
    };
    assert_eq!(ask(29).exits(0).json()["answer"], "Done.");
    let stopped = ask(30).exits(1);
    assert!(stopped.stderr.contains("30 steps"), "{stopped:?}");
}
