//! Real React, Vue, hooks and polyfills, from npm.

use std::process::Command;
use std::sync::LazyLock;

use axum::Router;
use axum::http::header;
use axum::routing::get;
use serde_json::{Value, json};
use trimtab_tests::{Site, html, run, trimtab};

use super::{Agent, RUN};

const HOOKS: [&str; 4] = [
    "usewebmcp",
    "use-webmcp-tool",
    "@mcp-b/react-webmcp",
    "every-render",
];

/// React's development build, as StrictMode mounts twice only there.
static SITE: LazyLock<Site> = LazyLock::new(|| {
    let tests = env!("CARGO_MANIFEST_DIR");
    let mut esbuild = Command::new(format!("{tests}/node_modules/.bin/esbuild"));
    esbuild
        .current_dir(tests)
        .args(["pages/forms/apps.jsx", "--bundle", "--jsx=automatic"]);
    let bundle = run(&mut esbuild).exits(0).stdout;
    let script = get(|| async { ([(header::CONTENT_TYPE, "text/javascript")], bundle) });
    let page = "<div id=root></div><script src=/apps.js></script>";
    let router = Router::new()
        .route("/", html(page))
        .route("/form", html(&format!("{page}{RUN}")));
    Site::new(router.route("/apps.js", script))
});

#[test]
fn a_fill_reaches_the_frameworks_state_and_a_refused_one_is_taken_back() {
    for framework in ["react", "vue"] {
        let mut agent = Agent::at(&SITE.url(&format!("/form?form={framework}")));
        let mut arguments = json!({"text": "x", "note": "y\nz", "size": "m", "box": true, "radio": "b", "locked": "no"});
        let refused = agent.call("t", arguments.clone());
        assert!(
            refused["error"]
                .as_str()
                .unwrap()
                .contains("put back the value of locked"),
            "{refused}"
        );
        let initial =
            json!({"text": "", "note": "", "size": "s", "box": false, "radio": "a", "locked": ""});
        assert_eq!(agent.run("return state"), initial, "{framework}");

        arguments["locked"] = "".into();
        assert_eq!(
            agent.call("t", arguments.clone())["result"],
            arguments,
            "{framework}"
        );
    }
}

#[test]
fn strict_mode_leaves_one_of_each_tool_with_or_without_a_polyfill() {
    let polyfilled = ["@mcp-b/global", "@mcp-b/webmcp-polyfill"]
        .map(|name| format!("usewebmcp&polyfill={name}"));
    for query in HOOKS
        .into_iter()
        .chain(polyfilled.iter().map(String::as_str))
    {
        let tools = trimtab(["tools", "--json", &SITE.url(&format!("/?hook={query}"))])
            .exits(0)
            .json();
        let names: Vec<&Value> = tools
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| &tool["name"])
            .collect();
        assert_eq!(names, ["increment", "leave"], "{query}");
    }
}

#[test]
fn the_newest_callback_runs_and_a_tool_outlives_its_component() {
    for hook in HOOKS {
        let mut agent = Agent::at(&SITE.url(&format!("/?hook={hook}")));
        for expected in ["count 1", "count 2"] {
            let outcome = agent.call("increment", json!({}));
            assert_eq!(outcome["result"], expected, "{hook}: {outcome}");
            assert!(
                !outcome.to_string().contains("leave"),
                "{hook}: no tool changed: {outcome}"
            );
        }
        let outcome = agent.call("leave", json!({}));
        assert_eq!(outcome["result"], "left", "{hook}: {outcome}");
        assert!(
            outcome.to_string().contains("arrived"),
            "{hook}: the new tool is listed: {outcome}"
        );
    }
}
