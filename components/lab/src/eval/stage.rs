//! Where a run's calls go: a fresh page, or the mock outputs of its case.

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use trimtab_agent::browser::Browser;
use trimtab_agent::session::{self, Offered, Session};
use trimtab_agent::text::neutralise;
use trimtab_chat as chat;
use trimtab_protocol::TabId;
use trimtab_webmcp::{Outcome, Status, Tool};
use url::Url;

use super::case::{Case, ExpectedCall};
use super::judge::Call;
use crate::page_text;

/// What the cases are run against.
pub enum Target {
    Site(Box<Site>),
    /// A tools file.
    Tools(Vec<Tool>),
}

pub struct Site {
    pub browser: Browser,
    pub url: Url,
    /// For the session of each run.
    pub options: session::Options,
}

pub(super) struct Stage<'a> {
    place: Place<'a>,
    /// The expected calls that no call of the model has stood for yet.
    awaited: Vec<&'a ExpectedCall>,
}

enum Place<'a> {
    Page(Page<'a>),
    Mock(&'a [Tool]),
}

struct Page<'a> {
    browser: &'a Browser,
    session: Session,
    tab: TabId,
    /// The tools that the model was given for its latest step.
    offered: Vec<Offered>,
    /// Some call of the case looks at the page's text.
    reads: bool,
}

impl<'a> Stage<'a> {
    pub async fn open(target: &'a Target, case: &'a Case) -> Result<Self, String> {
        let place = match target {
            Target::Site(site) => Place::Page(Page::open(site, case).await?),
            Target::Tools(tools) => Place::Mock(tools),
        };
        Ok(Self {
            place,
            awaited: case.calls(),
        })
    }

    pub async fn close(self) {
        if let Place::Page(page) = self.place {
            page.session.close().await;
        }
    }

    /// The tools as they are now, for a model.
    pub async fn offer(&mut self) -> Vec<chat::Tool> {
        match &mut self.place {
            Place::Page(page) => {
                page.offered = page.session.offered().await;
                let tool = |tool: &Offered| chat::Tool {
                    name: tool.name.clone(),
                    description: tool.description.clone(),
                    input_schema: tool.input_schema.clone(),
                };
                page.offered.iter().map(tool).collect()
            }
            Place::Mock(tools) => {
                let tool = |tool: &Tool| chat::Tool {
                    name: tool.name.clone(),
                    description: neutralise(&tool.description).into_owned(),
                    input_schema: tool.input_schema().cloned().unwrap_or_default(),
                };
                tools.iter().map(tool).collect()
            }
        }
    }

    /// A tool's input schema, once the tool is there; null if it has none or never comes.
    pub async fn schema(&self, name: &str) -> Value {
        if let Place::Page(page) = &self.place
            && self.tool(name).is_none()
        {
            let _ = page.browser.find_tool(page.tab, name, None).await;
        }
        self.tool(name)
            .and_then(|tool| tool.input_schema().cloned())
            .unwrap_or_default()
    }

    fn tool(&self, name: &str) -> Option<Tool> {
        let named = |tool: &Tool| tool.name == name;
        match &self.place {
            Place::Page(page) => page.browser.tools_now(page.tab).into_iter().find(named),
            Place::Mock(tools) => tools.iter().find(|tool| named(tool)).cloned(),
        }
    }

    /// Why the browser would refuse a call for its name or its arguments.
    fn refusal(&self, name: &str, arguments: &Value) -> Option<String> {
        match self.tool(name) {
            Some(tool) => tool.check_arguments(arguments.clone()).err(),
            None => Some(format!("There is no tool named {name:?}.")),
        }
    }

    /// Makes an expected call.
    pub async fn make(&self, expected: &ExpectedCall, arguments: Value) -> Call {
        let name = &expected.name;
        let refusal = self.refusal(name, &arguments);
        let outcome = match &self.place {
            Place::Page(page) => {
                let never = CancellationToken::new();
                let record = page
                    .session
                    .call(name, None, arguments.clone(), &never)
                    .await;
                page.finish(record.outcome, Some(expected)).await
            }
            Place::Mock(_) => mock(refusal.clone(), Some(expected)),
        };
        self.record(name, arguments, outcome, refusal.is_none())
            .await
    }

    /// Makes a model's call, and returns it with what the model is told.
    pub async fn answer(&mut self, asked: &chat::Call) -> (Call, String) {
        let expected = self.awaited.iter().position(|call| call.name == asked.name);
        let expected = expected.map(|at| self.awaited.remove(at));
        let refusal = self.refusal(&asked.name, &asked.arguments);
        let told = |outcome: Outcome| {
            let text = neutralise(&json!(outcome).to_string()).into_owned();
            (outcome, text)
        };
        let (outcome, reply) = match (&self.place, asked.tool) {
            (Place::Page(page), Some(tool)) => {
                let request = page.offered[tool].call(asked.arguments.clone());
                let reply = page
                    .session
                    .run("call_tool", request, &CancellationToken::new())
                    .await;
                let outcome = reply
                    .call
                    .map_or_else(|| Outcome::rejected(&reply.text), |call| call.outcome);
                match page.finish(outcome.clone(), expected).await {
                    last if last == outcome => (outcome, reply.text),
                    last => told(last),
                }
            }
            (Place::Page(_), None) => told(Outcome::rejected(format!(
                "There is no tool named {:?}.",
                asked.name
            ))),
            (Place::Mock(_), _) => told(mock(refusal.clone(), expected)),
        };
        let arguments = asked.arguments.clone();
        (
            self.record(&asked.name, arguments, outcome, refusal.is_none())
                .await,
            reply,
        )
    }

    async fn record(&self, name: &str, arguments: Value, outcome: Outcome, valid: bool) -> Call {
        let page_text = match &self.place {
            Place::Page(page) if page.reads => {
                // A framework draws the call's effect a moment later, and a listing waits for that.
                let _ = page.browser.tools(page.tab).await;
                Some(
                    page_text::read(page.browser, page.tab)
                        .await
                        .unwrap_or_default(),
                )
            }
            _ => None,
        };
        let dialog = match &self.place {
            Place::Page(page) if outcome.status == Status::AwaitingUser => {
                page.browser.tab(page.tab).and_then(|tab| tab.dialog)
            }
            _ => None,
        };
        let mocked = matches!(self.place, Place::Mock(_)) && valid;
        Call {
            name: name.into(),
            arguments,
            outcome,
            valid,
            mocked,
            page_text,
            dialog: dialog.map(|dialog| dialog.message),
        }
    }
}

fn mock(refusal: Option<String>, expected: Option<&ExpectedCall>) -> Outcome {
    match refusal {
        Some(refusal) => Outcome::rejected(refusal),
        None => Outcome::completed(Some(
            expected.map_or(json!({}), |call| call.mock_output.clone()),
        )),
    }
}

impl<'a> Page<'a> {
    async fn open(site: &'a Site, case: &Case) -> Result<Self, String> {
        let url = case.start(&site.url)?;
        let session = Session::new(site.browser.clone(), site.options.clone());
        let tab = session
            .open(&url)
            .await
            .map_err(|error| error.to_string())?;
        session.begin_turn(case.prompt().unwrap_or_default());
        Ok(Self {
            browser: &site.browser,
            session,
            tab,
            offered: Vec::new(),
            reads: case.calls().iter().any(|call| call.page_text.is_some()),
        })
    }

    /// Submits a waiting form if the case says to.
    async fn finish(&self, outcome: Outcome, expected: Option<&ExpectedCall>) -> Outcome {
        let submit =
            outcome.status == Status::AwaitingUser && expected.is_some_and(|call| call.submit);
        match outcome.id.as_ref().filter(|_| submit) {
            Some(id) => self.session.submit(id, &CancellationToken::new()).await,
            None => outcome,
        }
    }
}
