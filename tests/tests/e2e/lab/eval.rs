use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;
use trimtab_tests::{Output, Say, ScriptedModel, Site, command, run};

const SHOP: &str = r#"<p>Tins: <b id=tins>0</b></p>
<form toolname=subscribe tooldescription="Joins the list." action=/joined>
  <label>Email <input name=email type=email required></label><button>Join</button>
</form>
<script>
  const register = (tool) => document.modelContext.registerTool({description: tool.name, ...tool});
  let total = Number(new URLSearchParams(location.search).get('tins'));
  register({
    name: 'add',
    inputSchema: {type: 'object', required: ['count'], properties: {
      count: {type: 'integer', minimum: 1, maximum: 9}, by: {type: 'string', format: 'date'}}},
    execute({count}) {
      if (count == 9) throw new Error('Sold out');
      total += count;
      setTimeout(() => tins.textContent = total, 20);
      return {total};
    },
  });
  register({name: 'empty', execute: () => confirm('Really?')});
  register({name: 'pay', annotations: {consequentialHint: true}, execute: () => 'Paid'});
</script>"#;
const JOINED: &str =
    r#"<script type="application/ld+json">{"@type": "Message"}</script><p>Welcome"#;

/// A shop, and a folder in which to run `trimtab eval`.
struct Lab {
    site: Site,
    folder: TempDir,
}

impl Lab {
    fn new(cases: &Value) -> Self {
        let lab = Self {
            site: Site::pages([("/", SHOP), ("/joined", JOINED)]),
            folder: tempfile::tempdir().unwrap(),
        };
        lab.write("cases.json", format!("{cases:#}"));
        lab
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.folder.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    fn eval(&self, args: &[&str], model: Option<&ScriptedModel>) -> Output {
        let mut command = command(self.folder.path());
        command
            .current_dir(self.folder.path())
            .arg("eval")
            .args(args);
        run(command.args(model.into_iter().flat_map(ScriptedModel::args)))
    }

    fn smoke(&self, args: &[&str]) -> Output {
        self.eval(
            &[
                &["--smoke", "--json", &self.site.url("/"), "cases.json"],
                args,
            ]
            .concat(),
            None,
        )
    }
}

fn case(prompt: &str, calls: Value) -> Value {
    json!({"messages": [{"role": "user", "type": "message", "content": prompt}], "expectedCall": calls})
}

fn add(arguments: Value) -> Value {
    json!({"functionName": "add", "arguments": arguments})
}

/// One field of every case.
fn column(results: &Value, pointer: &str) -> Value {
    let cases = results["cases"].as_array().unwrap().iter();
    cases
        .map(|case| case.pointer(pointer).cloned().unwrap_or_default())
        .collect()
}

#[test]
fn a_smoke_run_checks_results_on_a_fresh_page_for_each_case() {
    let two = json!({"functionName": "add", "arguments": {"count": 2}, "result": {"total": 2}, "pageText": "Tins: 2"});
    let mut elsewhere = case(
        "More",
        json!([{"functionName": "add", "arguments": {"count": 1}, "result": {"total": 6}}]),
    );
    elsewhere["url"] = "?tins=5".into();
    let email = json!({"email": {"$type": "string"}});
    let lab = Lab::new(&json!([
        case("Two", json!([two])),
        case(
            "Some",
            json!([{"unordered": [two, add(json!({"count": {"$gt": 3}, "by": {"$any": true}}))]}, {"functionName": "gone", "optional": true}])
        ),
        case(
            "Nine",
            json!([{"functionName": "add", "arguments": {"count": 9}, "result": {"error": {"$contains": "Sold out"}}}])
        ),
        case(
            "Ten",
            json!([{"functionName": "add", "arguments": {"count": 10}, "rejected": true, "pageText": "Tins: 0"}])
        ),
        case(
            "Fill",
            json!([{"functionName": "subscribe", "arguments": email, "result": "pending form submission"}])
        ),
        case(
            "Join",
            json!([{"functionName": "subscribe", "arguments": email, "submit": true, "result": [{"@type": "Message"}], "pageText": "Welcome"}])
        ),
        elsewhere,
        case("Hello", Value::Null),
    ]));
    let allow = lab.site.origin() + "#subscribe";
    let results = lab
        .smoke(&["--jobs", "3", "--today", "2030-12-31", "--allow", &allow])
        .exits(0)
        .json();
    assert_eq!(
        (
            &results["summary"]["passed"],
            &results["summary"]["skipped"]
        ),
        (&json!(7), &json!(1))
    );
    assert_eq!(
        results["cases"][1]["runs"][0]["steps"][1]["actual"]["arguments"],
        json!({"count": 4, "by": "2031-01-01"})
    );
}

#[test]
fn changing_an_expected_value_fails_the_case() {
    let changed = |key: &str, value: Value| {
        let mut call = add(json!({"count": 2}));
        call[key] = value;
        case(key, json!([call, add(json!({"count": 1}))]))
    };
    let lab = Lab::new(&json!([
        changed("result", json!({"total": 3})),
        changed("pageText", json!("Tins: 3")),
        changed("rejected", json!(true)),
        changed("arguments", json!({"count": 9})),
        changed("arguments", json!({"count": "2"})),
        changed("functionName", json!("append")),
        changed("functionName", json!("empty")),
    ]));
    let results = lab
        .smoke(&["--jobs", "6", "--junit", "out.xml", "--html", "out.html"])
        .exits(1)
        .json();
    let causes = [
        "result.total: expected 3, got 2",
        "the page's text",
        "expected a rejection",
        "Sold out",
        "count",
        "append",
        "stopped at a dialog: Really?",
    ];
    for (problem, cause) in column(&results, "/runs/0/problems/0")
        .as_array()
        .unwrap()
        .iter()
        .zip(causes)
    {
        assert!(
            problem
                .as_str()
                .is_some_and(|problem| problem.contains(cause)),
            "{cause}: {problem}"
        );
    }
    assert_eq!(
        column(&results, "/runs/0/steps/1/verdict"),
        json!(vec!["missing"; 7])
    );
    assert!(lab.read("out.xml").contains("tests=\"7\""));
    assert!(lab.read("out.html").contains("0 of 7 cases passed"));
}

#[test]
fn a_consequential_tool_needs_its_own_approval() {
    let lab = Lab::new(&json!([case(
        "Pay",
        json!([{"functionName": "pay", "result": "Paid"}])
    )]));
    assert!(lab.smoke(&[]).exits(1).stdout.contains("--allow"));
    lab.smoke(&["--allow", &(lab.site.origin() + "#pay")])
        .exits(0);
}

#[test]
fn shards_run_each_case_once() {
    let lab = Lab::new(
        &["a", "b", "c"]
            .map(|name| case(name, json!([add(json!({"count": 1}))])))
            .into_iter()
            .collect(),
    );
    let names = |shard| column(&lab.smoke(&["--shard", shard]).exits(0).json(), "/name");
    assert_eq!(
        [names("1/2"), names("2/2"), names("4/4")],
        [json!(["a", "c"]), json!(["b"]), json!([])]
    );
}

#[test]
fn a_model_gets_the_pages_tools_and_their_results() {
    let mut vague = case("Add some", Value::Null);
    vague["expectQuestion"] = true.into();
    let mut unasked = case("Hello", Value::Null);
    unasked["expectQuestion"] = true.into();
    let lab = Lab::new(&json!([
        case(
            "Add two",
            json!([{"functionName": "add", "arguments": {"count": 2}, "result": {"total": 2}, "pageText": "Tins: 2"}])
        ),
        case("Add three", json!([add(json!({"count": 3}))])),
        vague,
        unasked,
    ]));
    let model = ScriptedModel::with(|asked| match (asked.contents("user")[0], asked.step()) {
        ("Add some", _) => Say::text("How many?"),
        ("Add two" | "Add three", 0) => Say::call("add", json!({"count": 2})),
        _ => Say::text("Done."),
    });
    let output = lab
        .eval(&[&lab.site.url("/"), "cases.json"], Some(&model))
        .exits(1);
    for part in [
        "PASS  Add two",
        "FAIL  Add three",
        "- add {\"count\":3}\n      + add {\"count\":2}",
        "PASS  Add some",
        "FAIL  Hello",
    ] {
        assert!(
            output.stdout.contains(part),
            "{part:?} in {}",
            output.stdout
        );
    }
    let second = &model.requests()[1];
    assert_eq!(
        second
            .tools()
            .iter()
            .map(|tool| &tool["name"])
            .collect::<Vec<_>>(),
        ["add", "empty", "pay", "subscribe"]
    );
    assert!(
        second.results()[0].contains("\"total\":2"),
        "{:?}",
        second.results()
    );
}

#[test]
fn runs_without_a_page_give_a_rate_an_interval_and_first_calls() {
    let lab = Lab::new(&json!([{
        "messages": [
            {"role": "user", "type": "message", "content": "Add one"},
            {"role": "model", "type": "functioncall", "name": "add", "arguments": {"count": 1}},
            {"role": "user", "type": "functionresponse", "name": "add", "response": {"result": "One tin"}},
            {"role": "user", "type": "message", "content": "Two more"},
        ],
        "expectedCall": [{"functionName": "add", "arguments": {"count": 2}, "mockOutput": "Three tins"}],
    }]));
    let schema = json!({"type": "object", "properties": {"count": {"type": "integer"}}});
    lab.write(
        "tools.json",
        json!({"tools": [{"name": "add", "description": "Adds tins.", "inputSchema": schema}]})
            .to_string(),
    );
    let runs = std::sync::atomic::AtomicUsize::new(0);
    let model = ScriptedModel::with(move |asked| match asked.step() {
        1 if runs.fetch_add(1, std::sync::atomic::Ordering::SeqCst) % 5 == 4 => {
            Say::call("add", json!({"count": "two"}))
        }
        1 => Say::call("add", json!({"count": 2})),
        _ => Say::text("Done."),
    });
    let args = [
        "--tools",
        "tools.json",
        "cases.json",
        "--runs",
        "10",
        "--today",
        "2026-01-19",
        "--json",
    ];
    let results = lab.eval(&args, Some(&model)).exits(1).json();
    let case = &results["cases"][0];
    assert_eq!(
        (&case["passRate"], &case["interval"]),
        (&json!(0.8), &json!([0.4902, 0.9433]))
    );
    assert_eq!(case["tokens"], json!({"input": 2000, "output": 200}));
    assert_eq!(
        results["summary"]["firstCall"],
        json!({"runs": 10, "toolRight": 10, "argumentsRight": 8, "argumentsValid": 8})
    );
    let second = &model.requests()[1];
    assert!(
        second.mentions("2026-01-19")
            && second.mentions("One tin")
            && second.mentions("Three tins")
    );
    lab.eval(&[&args[..], &["--pass-rate", "80%"]].concat(), Some(&model))
        .exits(0);
}

#[test]
fn a_model_that_cannot_be_used_is_not_asked_for_every_case() {
    let lab = Lab::new(&json!([case("Hello", Value::Null)]));
    let model = ScriptedModel::with(|_| Say::Error(401, "Bad key".into()));
    let output = lab
        .eval(
            &[&lab.site.url("/"), "cases.json", "--runs", "50", "--json"],
            Some(&model),
        )
        .exits(6);
    assert_eq!(
        (&output.json()["summary"]["failed"], model.requests().len()),
        (&json!(1), 3)
    );
}

#[test]
fn bad_input_is_refused_before_anything_runs() {
    let lab = Lab::new(&json!([case(
        "Two",
        json!([add(json!({"count": {"$near": 2}}))])
    )]));
    let refusal = |args: &[&str]| {
        let output = lab.smoke(args).exits(2);
        assert_eq!(output.stdout, "");
        output.stderr
    };
    assert!(refusal(&[]).contains("cases.json, line 15: unknown operator `$near`"));
    lab.write(
        "cases.json",
        r#"[{"messages": [], "expectedCall": [], "url": "//localhost:1/"}]"#,
    );
    assert!(refusal(&[]).contains("is not on the origin of"));

    let good = format!(
        "\u{feff}{:#}",
        json!([case("Two", json!([add(json!({"count": 2}))]))])
    )
    .replace('\n', "\r\n");
    lab.write("cases.json", &good);
    assert!(refusal(&["--html", "./cases.json"]).contains("already uses that file"));
    assert_eq!(lab.read("cases.json"), good);
    lab.smoke(&[]).exits(0);
}
