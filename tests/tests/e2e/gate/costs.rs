//! The same tasks on the demos, by the pages' tools and by `act`. A script takes the shortest road
//! each way, so these are the least steps that a model needs. Run with `--nocapture` for the table.

use serde_json::{Value, json};
use trimtab_tests::{Say, ScriptedModel, trimtab};

use super::step;

/// Returns the number of tool calls, and the characters of all the requests to the model.
#[track_caller]
fn cost(demo: &str, options: &[&str], steps: Value, proof: &str) -> (usize, usize) {
    let steps: Vec<(String, Value)> = serde_json::from_value(steps).unwrap();
    let count = steps.len();
    let model = ScriptedModel::with(move |asked| match steps.get(asked.step()) {
        Some((tool, arguments)) => step(asked, tool, arguments.clone()),
        None => Say::text("Done."),
    });
    let origin = format!("http://{demo}.trimtab.localhost");
    let chosen = model.args();
    let chosen = chosen.iter().map(String::as_str);
    let args = ["ask", &origin, "Do the task", "--allow", &origin];
    trimtab(
        args.into_iter()
            .chain(chosen)
            .chain(options.iter().copied()),
    )
    .exits(0);
    let requests = model.requests();
    let results = requests.last().unwrap().results();
    assert!(
        results.last().unwrap().contains(proof),
        "{demo}: {}",
        results.join("\n")
    );
    let bodies: Vec<_> = requests
        .iter()
        .map(|asked| asked.body.to_string())
        .collect();
    let sent = bodies.join("\n");
    // Kept for a tokenizer to count.
    let way = if options.is_empty() { "tools" } else { "act" };
    let file = format!("{}/{demo}-{way}.jsonl", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(file, &sent).unwrap();
    (count, sent.chars().count())
}

#[test]
fn tools_take_fewer_steps_and_less_text_than_act() {
    let read = json!(["read_page", {}]);
    let act = |action, name, text| json!(["act", {"action": action, "ref": name, "text": text}]);
    let click = |name| act("click", name, "");
    let markup = r#"{"@context": "https://schema.org", "@type": "Person", "name": "Ada"}"#;
    let tasks = [
        (
            "start",
            json!([["validate_schema", {"markup": markup}]]),
            json!([
                read,
                act("type", "JSON-LD, or HTML that contains it", markup),
                click("Validate"),
                read
            ]),
            ("Person", "Valid Person"),
        ),
        (
            "support",
            json!([["contact_billing", {"email": "sam@example.com", "request": "refund", "invoice": "INV-2041"}]]),
            json!([
                read,
                click("Billing"),
                read,
                act("type", "Your email", "sam@example.com"),
                click("A refund"),
                act("type", "Invoice number (optional)", "INV-2041"),
            ]),
            ("awaiting_user", "Done"),
        ),
        (
            "trip",
            json!([["add_passenger", {"name": "Ada Moreno", "fare": "child"}]]),
            json!([
                read,
                act("type", "Full name", "Ada Moreno"),
                act("select", "Fare", "child"),
                click("Add passenger"),
                read
            ]),
            ("Ada Moreno", "Remove Ada Moreno"),
        ),
        (
            "diagnostics",
            json!([["rerun_build", {"build": 412}]]),
            json!([read, click("Build 412"), click("Run again"), read]),
            ("414", "Build 414"),
        ),
    ];
    for (demo, by_tools, by_act, proofs) in tasks {
        let tools = cost(demo, &[], by_tools, proofs.0);
        let act = cost(demo, &["--no-webmcp"], by_act, proofs.1);
        println!(
            "| {demo} | {} | {} | {} | {} |",
            tools.0, act.0, tools.1, act.1
        );
        assert!(
            tools.0 < act.0 && tools.1 < act.1,
            "{demo}: {tools:?} {act:?}"
        );
    }
}
