//! Arguments, results and schemas.

use serde_json::{Map, Value, json};
use trimtab_protocol::{Definition, MAX_VALUE_BYTES};
use trimtab_webmcp::{Outcome, Tool, parse_json};

use crate::world::origin;

fn tool(schema: Value) -> Tool {
    let input_schema = Some(schema.to_string());
    Tool::standalone(
        origin("a"),
        Definition {
            input_schema,
            ..Definition::default()
        },
    )
}

fn order() -> Tool {
    tool(json!({
        "type": "object",
        "required": ["item"],
        "properties": {
            "item": {"enum": ["tea", "milk"]},
            "price": {"type": "number", "multipleOf": 0.01},
            "day": {"type": "string", "format": "date"},
            "memo": {"type": ["string", "null"]},
            "to": {"anyOf": [{"$ref": "#/$defs/address"}, {"type": "null"}]},
        },
        "$defs": {"address": {"type": "object", "properties": {"zip/code": {"type": "string"}}}},
    }))
}

#[test]
fn arguments_are_normalised() {
    for (given, expected) in [
        (
            json!(r#"{"item":"tea","price":19.99}"#),
            json!({"item": "tea", "price": 19.99}),
        ),
        (
            json!({"item": "tea", "day": null, "memo": null}),
            json!({"item": "tea", "memo": null}),
        ),
        (
            json!({"item": "tea", "to": {"zip/code": null}}),
            json!({"item": "tea", "to": {}}),
        ),
    ] {
        assert_eq!(order().check_arguments(given), Ok(expected));
    }
    for nothing in [json!(null), json!(" "), json!("null")] {
        assert_eq!(tool(json!({})).check_arguments(nothing), Ok(json!({})));
    }
}

#[test]
fn each_bad_argument_is_named_and_no_value_is_repeated() {
    for (given, expected) in [
        (
            json!({"item": null}),
            &[r#""item" is a required property"#][..],
        ),
        (
            json!({"item": "hunter2", "day": "hunter2", "price": "hunter2"}),
            &[
                r#""item": value is not one of "tea", "milk""#,
                r#""day": "#,
                r#""price": "#,
            ],
        ),
        (json!([1]), &["must be a JSON object"]),
        (json!("{hunter2"), &["not valid JSON"]),
    ] {
        let error = order().check_arguments(given).unwrap_err();
        assert!(expected.iter().all(|part| error.contains(part)), "{error}");
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[test]
fn arguments_stop_at_sixteen_megabytes() {
    let sized = |bytes: usize| json!({"a": "x".repeat(bytes - r#"{"a":""}"#.len())});
    assert!(
        tool(json!({}))
            .check_arguments(sized(MAX_VALUE_BYTES))
            .is_ok()
    );
    let error = tool(json!({}))
        .check_arguments(sized(MAX_VALUE_BYTES + 1))
        .unwrap_err();
    assert!(error.contains("16 MB"));
}

#[test]
fn a_schema_that_does_not_compile_leaves_its_tool_callable() {
    for schema in [
        json!([]),
        json!({"type": "text"}),
        json!({"$ref": "file:///nowhere.json"}),
        json!({"properties": {"a": {"pattern": "("}}}),
        (0..64).fold(json!({}), |inner, _| json!({"items": inner})),
    ] {
        let tool = tool(schema);
        assert!(tool.input.as_ref().unwrap().fault().is_some());
        assert_eq!(tool.check_arguments(json!({"a": 1})), Ok(json!({"a": 1})));
    }
}

#[test]
fn references_cannot_exhaust_the_stack_or_the_clock() {
    let to = |n: usize| json!({"$ref": format!("#/$defs/{n}")});
    let linked = |length: usize, link: &dyn Fn(Value) -> Value| {
        let mut all: Map<_, _> = (0..length)
            .map(|n| (n.to_string(), link(to(n + 1))))
            .collect();
        all.insert(length.to_string(), json!({"type": "string"}));
        json!({"$ref": "#/$defs/0", "$defs": all})
    };
    let recursive =
        json!({"type": "object", "properties": {"a": {"anyOf": [{"$ref": "#"}, {"$ref": "#"}]}}});
    let deep = (0..60).fold(json!(1), |inner, _| json!({"a": inner}));
    for schema in [
        linked(10_000, &|next| next),
        linked(50, &|next| json!({"anyOf": [next, next]})),
        recursive,
    ] {
        assert!(tool(schema).check_arguments(deep.clone()).is_err());
    }
    assert!(
        tool(json!({"properties": {"a": {"$ref": "#"}}}))
            .check_arguments(deep)
            .is_ok()
    );
}

#[test]
fn mcp_shaped_results_are_unwrapped_and_nothing_else_is() {
    let text = |text: &str| json!({"type": "text", "text": text});
    let image = json!({"type": "image", "mimeType": "image/png", "data": "AA=="});
    let link = json!({"type": "resource_link", "uri": "a:b"});
    let completed = |result: Value| json!({"status": "completed", "result": result});
    for (value, expected) in [
        (
            json!({"content": [text("42"), text("b")]}),
            completed(json!("42\nb")),
        ),
        (
            json!({"content": [text("{\"n\": 1}")], "structuredContent": {"n": 1}}),
            completed(json!({"n": 1})),
        ),
        (
            json!({"content": [text("Hurry")], "structuredContent": 1}),
            json!({"status": "completed", "result": 1, "text": "Hurry"}),
        ),
        (
            json!({"content": [text("No")], "isError": true}),
            json!({"status": "failed", "error": "No"}),
        ),
        (
            json!({"content": [image]}),
            json!({"status": "completed", "images": [{"mimeType": "image/png", "data": "AA=="}]}),
        ),
        (json!({"content": [link]}), completed(json!([link]))),
        (
            json!({"content": "post"}),
            completed(json!({"content": "post"})),
        ),
        (
            json!({"content": [], "total": 0}),
            completed(json!({"content": [], "total": 0})),
        ),
    ] {
        let outcome = Outcome::returned(value);
        assert_eq!(json!(outcome), expected);
        assert_eq!(
            serde_json::from_value::<Outcome>(expected).unwrap(),
            outcome
        );
    }
}

#[test]
fn only_half_pairs_become_replacement_characters() {
    let parsed = parse_json(r#"{"\udc00": "\ud83d\ude00 \ud83d\ud83d\ude00 \\ud83d \ud83d"}"#);
    assert_eq!(
        parsed.unwrap(),
        json!({"\u{fffd}": "😀 \u{fffd}😀 \\ud83d \u{fffd}"})
    );
    assert!(parse_json("\"\\ud83d\\é\\u12é").is_err());
}
