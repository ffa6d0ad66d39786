//! The command line, the agent tools and the gate.

mod audit;
mod calls;
mod cli;
mod costs;
mod injection;
mod pages;

use serde_json::Value;
use trimtab_tests::{Asked, Say};

/// A script that gives a page `tool(name, execute, more)`.
const TOOL: &str = "<script>const tool = (name, execute, more, options) => \
    document.modelContext.registerTool({name, description: 'Does ' + name, execute, ...more}, options)\
    </script>";

/// A page that runs `script`, with `tool` defined.
pub fn scripted(script: &str) -> String {
    format!("{TOOL}<script>{script}</script>")
}

/// The reference of the first control whose name starts so, in the text of `read_page`.
#[track_caller]
fn reference(page: &str, name: &str) -> String {
    let quoted = format!(" \"{name}");
    let tag = |at: usize| page[at + 1..].split('}').next().unwrap();
    let mut tags = page.match_indices("{e").map(|(at, _)| at);
    let at = match page.find(&format!("[{name}](")) {
        Some(link) => tags.find(|at| *at > link),
        None => tags.find(|at| tag(*at).contains(&quoted)),
    };
    let at = at.unwrap_or_else(|| panic!("no {name:?} in {page}"));
    tag(at).split(' ').next().unwrap().to_owned()
}

/// A scripted model's step, in which a `ref` is the name of a control that it has read.
fn step(asked: &Asked, tool: &str, mut arguments: Value) -> Say {
    if let Some(name) = arguments["ref"].as_str() {
        let newest_first: String = asked.results().into_iter().rev().collect();
        arguments["ref"] = reference(&newest_first, name).into();
    }
    match tool {
        "say" => Say::text(arguments.as_str().unwrap()),
        _ => Say::call(tool, arguments),
    }
}
