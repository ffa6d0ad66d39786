//! Which tools a model is given in a step, and where its calls go.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde_json::{Value, json};
use trimtab_agent::session::{Offered, definitions};

use crate::portable::alias;
use crate::{Call, Model, Provider, Tool, Transcript};

/// The most functions that every provider takes.
const MAX_TOOLS: usize = 128;
/// What the system prompt takes.
const PROMPT_TOKENS: usize = 300;

pub(crate) struct Toolbox {
    /// Those of `page`, and then the agent tools.
    tools: Vec<Tool>,
    page: Vec<Offered>,
}

/// A model's call, as the session takes it and as the user is shown it.
pub(crate) struct Route {
    pub agent_tool: &'static str,
    pub agent_arguments: Value,
    pub name: String,
    pub origin: Option<String>,
    pub arguments: Value,
}

impl Toolbox {
    pub fn new(offered: &[Offered], model: &Model, task: &str, transcript: &Transcript) -> Self {
        let candidates: Vec<Tool> = offered.iter().map(page_tool).collect();
        let chosen = choose(
            &candidates,
            task,
            model.context() / 2,
            MAX_TOOLS - definitions().len(),
        );
        let left_out = offered.len() - chosen.len();
        // A local model is slow to read each tool and poor at choosing among many, so it gets an
        // agent tool only once there is a use for it.
        let is_given = |name: &str| match name {
            _ if model.choice().provider != Provider::Local => true,
            "navigate" | "read_page" => true,
            "list_tools" | "call_tool" => left_out > 0,
            "act" => {
                offered.is_empty()
                    || transcript.has_called("read_page")
                    || transcript.was_told("dialog")
            }
            "screenshot" => false,
            _ => transcript.was_told(name),
        };
        let agent_tools = definitions().iter().filter(|definition| is_given(definition.name)).map(|definition| {
            let mut description = definition.description.to_string();
            if definition.name == "list_tools" && left_out > 0 {
                description += &format!(" The page has {left_out} more tools than you were given: find them here, and run them with call_tool.");
            }
            Tool { name: definition.name.into(), description, input_schema: definition.input_schema.clone() }
        });
        Self {
            tools: chosen
                .iter()
                .map(|&index| candidates[index].clone())
                .chain(agent_tools)
                .collect(),
            page: chosen.iter().map(|&index| offered[index].clone()).collect(),
        }
    }

    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// What the tools and the system prompt take of the context.
    pub fn tokens(&self) -> usize {
        PROMPT_TOKENS + self.tools.iter().map(Tool::tokens).sum::<usize>()
    }

    pub fn route(&self, call: &Call) -> Route {
        let (name, arguments) = (call.name.clone(), call.arguments.clone());
        if let Some(tool) = call.tool.and_then(|index| self.page.get(index)) {
            let (name, origin) = (tool.name.clone(), Some(tool.origin.to_string()));
            return Route {
                agent_tool: "call_tool",
                agent_arguments: tool.call(arguments.clone()),
                name,
                origin,
                arguments,
            };
        }
        match definitions()
            .iter()
            .find(|definition| definition.name == name)
        {
            Some(definition) if definition.name == "call_tool" => Route {
                agent_tool: "call_tool",
                name: arguments["name"].as_str().unwrap_or(&name).trim().into(),
                origin: None,
                arguments: arguments["arguments"].clone(),
                agent_arguments: arguments,
            },
            Some(definition) => Route {
                agent_tool: definition.name,
                agent_arguments: arguments.clone(),
                name,
                origin: None,
                arguments,
            },
            // A tool that did not fit, has only just appeared, or does not exist: the session knows which.
            None => Route {
                agent_tool: "call_tool",
                agent_arguments: json!({"name": name, "arguments": arguments}),
                name,
                origin: None,
                arguments,
            },
        }
    }
}

fn page_tool(offered: &Offered) -> Tool {
    let is_agent_tool = |name: &str| {
        definitions()
            .iter()
            .any(|definition| definition.name == name)
    };
    Tool {
        name: alias(&offered.name, is_agent_tool),
        description: format!("[{}] {}", offered.origin, offered.description),
        input_schema: offered.input_schema.clone(),
    }
}

/// The places of as many tools as fit, preferring those that share words with the task. They keep
/// their order, so that a cached prompt stays good.
fn choose(tools: &[Tool], task: &str, mut tokens: usize, count: usize) -> Vec<usize> {
    let wanted = words(task);
    let shared = |text: &str| words(text).intersection(&wanted).count();
    let mut ranked: Vec<usize> = (0..tools.len()).collect();
    ranked.sort_by_cached_key(|&index| {
        Reverse(2 * shared(&tools[index].name) + shared(&tools[index].description))
    });
    let fits = |&index: &usize| {
        tokens
            .checked_sub(tools[index].tokens())
            .map(|left| tokens = left)
            .is_some()
    };
    let mut chosen: Vec<usize> = ranked.into_iter().filter(fits).take(count).collect();
    chosen.sort_unstable();
    chosen
}

fn words(text: &str) -> HashSet<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| word.len() > 2)
        .map(str::to_lowercase)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tools_that_suit_the_task_are_kept_within_both_limits() {
        let tool = |name: String, description: &str| Tool {
            name,
            description: description.into(),
            input_schema: Value::Null,
        };
        let mut tools: Vec<_> = (0..300)
            .map(|number| tool(format!("tool{number}"), "Does a thing"))
            .collect();
        tools[0].description = "huge ".repeat(10_000);
        tools.push(tool("cancel_order".into(), "Stops a delivery"));
        assert_eq!(choose(&tools, "Cancel my order", 10_000, 3), [1, 2, 300]);
        assert_eq!(
            choose(&tools, "Cancel my order", tools[300].tokens(), 3),
            [300]
        );
    }
}
