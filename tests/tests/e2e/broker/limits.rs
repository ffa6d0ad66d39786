//! Each limit, just below and just above.

use serde_json::json;
use trimtab_tests::{Site, trimtab};

use super::tool;

const MEGABYTES_16: usize = 16 << 20;

#[test]
fn ten_thousand_tools() {
    let fill = "async () => {
        const add = name => document.modelContext.registerTool({name, description: 'd', execute() {}});
        await Promise.all(Array.from({length: 9999}, (_, n) => add('t' + n)));
        return [(await document.modelContext.getTools()).length, await add('over').catch(error => error.message)];
    }";
    let site = Site::page(&tool("fill", fill));
    let outcome = trimtab(["call", &site.url("/"), "fill", "--json"])
        .exits(0)
        .json();
    assert_eq!(outcome["result"][0], 10_000);
    assert!(
        outcome["result"][1]
            .as_str()
            .unwrap()
            .replace(',', "")
            .contains("10000"),
        "{outcome}"
    );
}

#[test]
fn sixteen_megabytes_of_arguments() {
    let site = Site::page(&tool("length", "({a}) => a.length"));
    let file = tempfile::NamedTempFile::new().unwrap();
    let call = |length: usize| {
        std::fs::write(&file, json!({"a": "x".repeat(length)}).to_string()).unwrap();
        trimtab([
            "call",
            &site.url("/"),
            "length",
            &format!("@{}", file.path().display()),
            "--json",
        ])
    };
    let most = MEGABYTES_16 - r#"{"a":""}"#.len();
    assert_eq!(call(most).exits(0).json()["result"], most);
    let refused = call(most + 1).exits(3);
    assert!(refused.stdout.contains("16 MB"), "{refused:?}");
}

#[test]
fn sixteen_megabytes_of_result() {
    let site = Site::page(&tool("make", "({n}) => ['x'.repeat(n)]"));
    let call = |n: usize| {
        trimtab([
            "call",
            &site.url("/"),
            "make",
            &json!({"n": n}).to_string(),
            "--json",
        ])
    };
    let most = MEGABYTES_16 - r#"[""]"#.len();
    assert_eq!(
        call(most).exits(0).json()["result"][0]
            .as_str()
            .unwrap()
            .len(),
        most
    );
    let failed = call(most + 1).exits(1);
    assert!(
        failed.stdout.contains("16 MB") && failed.stdout.contains("The tool ran"),
        "{failed:?}"
    );
}
