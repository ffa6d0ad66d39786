//! `trimtab check` and `trimtab eval`.

mod check;
mod eval;

/// A script that registers a tool where it can. `members` replace those of a faultless one.
fn tool(members: &str) -> String {
    format!(
        "<script>document.modelContext?.registerTool({{
            name: 'find_tea', description: 'Lists the teas in stock.', execute: () => 'Assam', {members}
        }}).catch(() => {{}})</script>"
    )
}
