//! `trimtab tools URL`

use trimtab_agent::session::signature;
use trimtab_agent::text::visible;
use trimtab_webmcp::{Kind, Tool};

use crate::{Failure, Launch, Shared, input, launch, output};

pub fn launch(page: input::Page, shared: Shared) -> Result<Launch, Failure> {
    launch::headless(shared, async move |context| {
        let session = context.open(&page.url).await?;
        let tools = context.past_dialogs(&session, async || session.tools().await, |_| true);
        let tools = context.interruptible(tools).await?;
        if context.shared.json {
            output::json(&tools)?;
        } else if tools.is_empty() && context.shared.no_webmcp {
            output::line("No tools: --no-webmcp is set.")?;
        } else if tools.is_empty() {
            output::line(&context.interruptible(session.why_no_tools()).await?)?;
        } else {
            let several_origins = tools.iter().any(|tool| tool.origin != tools[0].origin);
            let entries: Vec<_> = tools.iter().map(|t| entry(t, several_origins)).collect();
            output::line(&entries.join("\n\n"))?;
        }
        Ok(0)
    })
}

fn entry(tool: &Tool, with_origin: bool) -> String {
    let hints = tool.annotations;
    let labels = [
        (with_origin, tool.origin_text()),
        (tool.kind == Kind::Form, "form"),
        (
            tool.kind == Kind::Form && !tool.autosubmit,
            "waits for the user",
        ),
        (hints.read_only_hint, "read-only"),
        (hints.consequential_hint, "consequential"),
        (hints.untrusted_content_hint, "untrusted output"),
        (hints.debugging, "debugging"),
    ];
    let labels: Vec<_> = labels.iter().filter(|l| l.0).map(|l| l.1).collect();
    let mut entry = visible(&signature(tool));
    if !labels.is_empty() {
        entry += &format!("  [{}]", labels.join(", "));
    }
    for line in tool.description.lines() {
        entry += &format!("\n    {}", line.trim());
    }
    entry
}
