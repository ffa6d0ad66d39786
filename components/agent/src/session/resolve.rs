//! Which tool a caller means.

use trimtab_webmcp::Tool;

use super::{Error, Result, Session, names_frame};
use crate::browser;
use crate::gate::Caller;
use crate::text::shorten;

impl Session {
    /// The one tool that a caller means.
    pub(super) async fn resolve(&self, name: &str, frame: Option<&str>) -> Result<Tool> {
        let meant = |tool: &Tool| {
            tool.name == name
                && (self.caller() == Caller::Person || !tool.annotations.debugging)
                && frame.is_none_or(|f| names_frame(f, &self.source_of_tool(tool), tool.frame))
        };
        let mut found = self.remote_tools().await;
        found.retain(meant);
        let tab = self.state().tab;
        let on_page = match tab {
            _ if !found.is_empty() => self.tools_now(),
            None => return Err(Error::NoPage),
            Some(tab) => match self.browser().find_tool(tab, name, None).await {
                // The frame that is meant may be slower than the one that answered.
                Ok(tool) if frame.is_some() && !meant(&tool) => self.settle().await,
                Ok(tool) => vec![tool],
                Err(browser::Error::AmbiguousTool(tools)) => tools,
                Err(browser::Error::UnknownTool(_)) => Vec::new(),
                Err(browser::Error::TabClosed) => return Err(Error::NoPage),
                Err(error) => return Err(error.into()),
            },
        };
        found.extend(on_page.into_iter().filter(meant));
        // A frame that the caller cannot see is not what it means, and cannot spoil its call.
        if found.len() > 1 && found.iter().any(|tool| self.is_visible(tool)) {
            found.retain(|tool| self.is_visible(tool));
        }
        if found.len() > 1 {
            let place = |tool: &Tool| match self.source_of_tool(tool) {
                server if server.is_server() => server.to_string(),
                source => format!("{} ({source})", tool.frame.0),
            };
            let places: Vec<_> = found.iter().take(20).map(place).collect();
            return Err(Error::Refused(format!(
                "{} frames have a tool named {name:?}. Say which frame: {}.",
                found.len(),
                places.join(", ")
            )));
        }
        match found.pop() {
            Some(tool) => Ok(tool),
            None => Err(Error::Refused(self.unknown_tool(name, frame).await)),
        }
    }

    async fn unknown_tool(&self, name: &str, frame: Option<&str>) -> String {
        let place = frame.map(|frame| format!(" in the frame {:?}", shorten(frame, 100)));
        let name = shorten(name, 130);
        let text = format!(
            "There is no tool named {name:?}{}.",
            place.unwrap_or_default()
        );
        let on_page = self.tools_now();
        if on_page.is_empty() {
            return format!("{text} {}", self.why_no_tools().await);
        }
        let mut tools = self.visible(on_page);
        let typed = name.to_lowercase();
        tools.sort_by_cached_key(|tool| strsim::levenshtein(&tool.name.to_lowercase(), &typed));
        let nearest = &tools[..tools.len().min(10)];
        self.reveal_tools(nearest);
        let names: Vec<_> = nearest.iter().map(|tool| tool.name.as_str()).collect();
        match tools.len() - names.len() {
            _ if names.is_empty() => text,
            0 => format!("{text} The page has: {}.", names.join(", ")),
            more => format!(
                "{text} The page has: {}, and {more} more.",
                names.join(", ")
            ),
        }
    }
}
