//! `--mirror`: the current page's tools, listed as MCP tools.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rmcp::model::Tool;
use serde_json::Value;
use tokio::sync::{Mutex, Notify, watch};
use tokio_util::sync::CancellationToken;
use trimtab_chat::{alias, portable_schema};

use super::{is_agent_tool, tool};
use crate::backend::{Backend, PageTool};

/// A page registers its tools in a burst, which makes one notification.
const BURST: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Mirror {
    backend: OnceLock<Arc<dyn Backend>>,
    /// Under the names that the client sees.
    tools: watch::Sender<Vec<PageTool>>,
    bell: Arc<Notify>,
    /// Keeps an older list from replacing a newer one.
    refreshing: Mutex<()>,
}

impl Mirror {
    /// What to ring when the tools may have changed.
    pub fn bell(&self) -> Arc<Notify> {
        self.bell.clone()
    }

    /// Changes only when the list really does.
    pub fn changes(&self) -> watch::Receiver<Vec<PageTool>> {
        self.tools.subscribe()
    }

    pub fn follow(self: &Arc<Self>, backend: Arc<dyn Backend>, until: CancellationToken) {
        self.backend.get_or_init(|| backend);
        let mirror = self.clone();
        tokio::spawn(until.run_until_cancelled_owned(async move {
            loop {
                mirror.bell.notified().await;
                tokio::time::sleep(BURST).await;
                mirror.refresh().await;
            }
        }));
    }

    /// Clients refuse a whole list for one odd schema, so these are simplified copies. A page's
    /// hints are left out: clients would take them for ours, and skip their own prompts.
    pub async fn list(&self) -> Vec<Tool> {
        self.refresh().await;
        let listed = |it: &PageTool| {
            let schema = portable_schema(&it.input_schema);
            tool(&it.name, &it.description, &schema)
        };
        self.tools.borrow().iter().map(listed).collect()
    }

    /// The arguments of the `call_tool` that runs the tool of this listed name.
    pub fn call(&self, name: &str) -> Option<Value> {
        let tools = self.tools.borrow();
        let tool = tools.iter().find(|tool| tool.name == name)?;
        Some(tool.call.clone())
    }

    async fn refresh(&self) {
        let Some(backend) = self.backend.get() else {
            return;
        };
        let _alone = self.refreshing.lock().await;
        let mut named: Vec<PageTool> = Vec::new();
        for tool in backend.tools().await {
            let taken = |name: &str| is_agent_tool(name) || named.iter().any(|it| it.name == name);
            let name = alias(&tool.name, taken);
            named.push(PageTool { name, ..tool });
        }
        if *self.tools.borrow() != named {
            self.tools.send_replace(named);
        }
    }
}
