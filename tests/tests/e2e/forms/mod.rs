//! Declarative forms, and the built-in demos.

mod calls;
mod chromium;
mod demos;
mod frameworks;
mod generated;
mod registration;

use serde_json::{Value, json};
use trimtab_tests::{Mcp, Site, trimtab};

/// A script that gives a page the tool `run`, which evaluates `code` as an async function's body.
/// It lets a test look at the page between an agent's calls.
const RUN: &str = r#"<script>
document.modelContext.registerTool({
  name: "run", description: "Runs a test's code.",
  execute: ({ code }) => (async () => {}).constructor(code)(),
});
</script>"#;

/// The outcome of `trimtab call`.
fn call(url: &str, tool: &str, arguments: &Value, options: &[&str]) -> Value {
    let arguments = arguments.to_string();
    trimtab([&["call", "--json", url, tool, &arguments], options].concat()).json()
}

/// What `code` returns when run in a page of `body`.
fn evaluate(body: &str, code: &str) -> Value {
    let site = Site::page(&format!("{body}{RUN}"));
    let outcome = call(&site.url("/"), "run", &json!({"code": code}), &[]);
    assert_eq!(outcome["status"], "completed", "{outcome}");
    outcome["result"].clone()
}

/// An agent that stays on one page for several calls.
struct Agent {
    mcp: Mcp,
    _site: Option<Site>,
}

impl Agent {
    fn at(url: &str) -> Self {
        let mut mcp = Mcp::headless(&[]);
        mcp.navigate(url);
        Self { mcp, _site: None }
    }

    fn on_page(body: &str) -> Self {
        let site = Site::page(&format!("{body}{RUN}"));
        Self {
            mcp: Self::at(&site.url("/")).mcp,
            _site: Some(site),
        }
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.mcp.call(tool, arguments)
    }

    /// The final outcome of a call that was waiting.
    fn result(&mut self, waiting: &Value) -> Value {
        self.mcp.tool("call_result", json!({"id": waiting["id"]}))["structuredContent"].take()
    }

    /// What `code` returns when run in the page.
    #[track_caller]
    fn run(&mut self, code: &str) -> Value {
        let mut outcome = self.call("run", json!({"code": code}));
        assert_eq!(outcome["status"], "completed", "{outcome}");
        outcome["result"].take()
    }
}
