//! The `act` tool: real input to a control that the caller has read.

mod dialog;
mod input;
mod keys;

use std::collections::BTreeSet;

use futures::future::join_all;
use trimtab_protocol::TabId;
use trimtab_protocol::page::{Answer, Control, PICKED, Query};
use trimtab_webmcp::{Document, Kind, Tool};
use url::Url;

use self::keys::Key;
use super::clearance::Request;
use super::definitions::{self, Direction, Gesture, Word};
use super::references::is_same;
use super::reply::Passage;
use super::{Error, Result, Session, refused, source_of};
use crate::browser::Destination;
use crate::gate::{Act, Action, Effect};
use crate::text::shorten;

/// The roles that take typed text. In any other, a key may be a command.
const TYPED: [&str; 10] = [
    "combobox",
    "email",
    "number",
    "password",
    "search",
    "searchbox",
    "spinbutton",
    "tel",
    "textbox",
    "url",
];

/// What the input goes to.
#[derive(PartialEq)]
struct Target {
    document: Document,
    control: Option<Control>,
}

enum Step {
    Click,
    Type(String),
    Choose(Vec<String>),
    Press(Key),
    Scroll(Direction),
}

impl Session {
    pub(super) async fn act(
        &self,
        asked: definitions::Act,
        request: Request<'_>,
    ) -> Result<Vec<Passage>> {
        let before = self.top()?;
        self.note_place(&Destination::Reload);
        let tabs_before: Vec<_> = self.browser().tabs().iter().map(|tab| tab.id).collect();
        match asked.action {
            Gesture::Accept | Gesture::Dismiss => self.answer(&before, asked, request).await?,
            _ => self.operate_control(&before, asked, request).await?,
        }
        self.settle().await;
        let mut passages = vec![Passage::Ours("Done.".into())];
        if !self
            .top()
            .is_ok_and(|top| top.id == before.id && top.url == before.url)
        {
            passages.extend(self.place_in_words());
        }
        for tab in self.browser().tabs() {
            if tab.opener == Some(before.tab) && !tabs_before.contains(&tab.id) {
                let words = format!(
                    "The page opened tab {}. Use tabs to switch to it.",
                    tab.id.0
                );
                passages.push(Passage::Ours(words));
            }
        }
        Ok(passages)
    }

    async fn operate_control(
        &self,
        top: &Document,
        asked: definitions::Act,
        request: Request<'_>,
    ) -> Result<()> {
        let target = self.target(top, &asked).await?;
        let step = step(&asked, target.control.as_ref())?;
        let source = source_of(&target.document);
        let effect = self.effect(&target, &step);
        let action = Action::Act(Act {
            source: &source,
            summary: summary(&step, target.control.as_ref()),
            dialog: None,
            text: match &step {
                Step::Type(text) => Some(text.clone()),
                Step::Choose(options) => Some(options.join(", ")),
                _ => None,
            },
            effect: effect.clone(),
        });
        let (_, entry) = self.clear(&action, request).await?;
        // What the page says of a refusal, and whether there is one, is its content.
        let _ = self.reveal(&source);
        let done = async {
            if let Effect::Activate {
                leads_to: Some(url),
                ..
            } = &effect
            {
                self.clear_address(url, request).await?;
            }
            // The person may have taken a while, and approved what the page showed then.
            let now = self.target(top, &asked).await?;
            if now.document.id != target.document.id || self.effect(&now, &step) != effect {
                return Err(refused("The page changed meanwhile. Read it again."));
            }
            self.send(&now, step).await
        };
        entry.settle(done.await)
    }

    async fn target(&self, top: &Document, asked: &definitions::Act) -> Result<Target> {
        match (Word::given(&asked.reference), asked.action) {
            (Some(typed), _) => self.referenced(top.tab, typed).await,
            (None, Gesture::Press) => self.focused(top).await,
            (None, Gesture::Scroll) => Ok(Target {
                document: self.top()?,
                control: None,
            }),
            (None, _) => Err(refused("This action needs a ref, from read_page.")),
        }
    }

    async fn referenced(&self, tab: TabId, typed: &str) -> Result<Target> {
        let typed = shorten(typed, 40);
        let stale = |why: &str| {
            refused(&format!(
                "The reference {typed} is stale: {why}. Use read_page again."
            ))
        };
        let seen = self.state().references.get(&typed);
        let seen = seen.ok_or_else(|| stale("no control has it"))?;
        let document = self
            .browser()
            .document(seen.document)
            .filter(|d| d.tab == tab);
        let document = document.ok_or_else(|| stale("it is not on the current page"))?;
        match self
            .browser()
            .ask(document.id, Query::Describe(seen.control.reference))
            .await?
        {
            Answer::Control(now) if !is_same(&seen.control, &now) => {
                Err(stale("the element has become something else"))
            }
            Answer::Control(now) if now.disabled => Err(refused("The control is disabled.")),
            Answer::Control(now) => Ok(Target {
                document,
                control: Some(*now),
            }),
            _ => Err(stale("the element is gone")),
        }
    }

    /// Where a key would go. The gate must know the origin, so doubt is an error.
    async fn focused(&self, top: &Document) -> Result<Target> {
        let documents = self.browser().documents(top.tab);
        let asked = documents
            .iter()
            .map(|d| self.browser().ask(d.id, Query::Focused));
        let mut focused = Vec::new();
        for (document, answer) in documents.iter().zip(join_all(asked).await) {
            if let Answer::Control(control) = answer? {
                focused.push(Target {
                    document: document.clone(),
                    control: Some(*control),
                });
            }
        }
        let one_origin = documents.iter().all(|d| d.origin == top.origin);
        match (focused.pop(), focused.is_empty()) {
            (Some(target), true) if one_origin => Ok(target),
            (None, _) if one_origin => Ok(Target {
                document: self.top()?,
                control: None,
            }),
            _ => Err(refused("This page has frames, so press needs a ref.")),
        }
    }

    fn effect(&self, target: &Target, step: &Step) -> Effect {
        let control = target.control.as_ref();
        let role = control.map_or("", |control| &control.role);
        let enter = match step {
            Step::Scroll(_) => return Effect::Look,
            _ if role == "file" => return Effect::Privileged("a file picker"),
            Step::Press(key) if key.uses_clipboard() => return Effect::Privileged("the clipboard"),
            Step::Press(key) if key.only_moves() => return Effect::Edit,
            Step::Press(key) if !key.is_enter() && TYPED.contains(&role) => return Effect::Edit,
            Step::Type(_) | Step::Choose(_) => return Effect::Edit,
            Step::Press(key) => key.is_enter(),
            Step::Click => false,
        };
        let form = control.and_then(|control| control.form.as_ref());
        let submitted = form.filter(|form| enter || form.submitted_by_click);
        let href = control.and_then(|control| control.href.as_ref());
        let leads_to = href.or(submitted.map(|form| &form.action));
        let leads_to = leads_to.and_then(|url| Url::parse(url).ok());

        // A script can submit a form from any button, inside the form or out.
        let is_field = TYPED.contains(&role) || matches!(role, "checkbox" | "radio");
        let mut submits = BTreeSet::new();
        if enter || !is_field || submitted.is_some() {
            submits.extend(form.and_then(|form| form.waits_as_tool.clone()));
            let open = self.browser().open_calls(target.document.tab).into_iter();
            let filled = open
                .map(|(_, tool)| tool)
                .chain(self.called_at(&target.document));
            let waits = |tool: &Tool| {
                tool.kind == Kind::Form && !tool.autosubmit && tool.origin == target.document.origin
            };
            submits.extend(filled.filter(waits).map(|tool| tool.name.clone()));
        }
        Effect::Activate {
            // A `javascript:` link is a button, and `about:` is nobody's.
            leads_to: leads_to.filter(|url| !matches!(url.scheme(), "javascript" | "about")),
            submits: submits.into_iter().collect(),
            consequential: self.consequential_tools(&target.document),
        }
    }

    /// Those of the document's origin, in any frame.
    fn consequential_tools(&self, document: &Document) -> Vec<String> {
        let mut tools = self.tools_now();
        tools.retain(|tool| tool.annotations.consequential_hint && tool.origin == document.origin);
        tools.iter().map(|tool| tool.name.clone()).collect()
    }
}

fn step(asked: &definitions::Act, control: Option<&Control>) -> Result<Step> {
    let text = asked.text.as_ref().map(|text| text.0.clone());
    let role = control.map_or("", |control| &control.role);
    let picked = PICKED.contains(&role) || control.is_some_and(|c| !c.options.is_empty());
    Ok(match asked.action {
        Gesture::Type => match text.ok_or_else(|| refused("type needs text."))? {
            text if picked => Step::Choose(vec![text]),
            text if text.contains(|c: char| c.is_control() && !"\r\n\t".contains(c)) => {
                return Err(refused(
                    "The text has control characters. Use press for keys.",
                ));
            }
            text if TYPED.contains(&role) || role == "file" => Step::Type(text),
            _ => return Err(refused("That control takes no text.")),
        },
        Gesture::Select => {
            let options = asked
                .options
                .iter()
                .flatten()
                .map(|option| option.0.clone());
            match (options.collect::<Vec<_>>(), text) {
                (options, _) if !options.is_empty() => Step::Choose(options),
                (_, Some(text)) => Step::Choose(vec![text]),
                (none, None) if asked.options.is_some() => Step::Choose(none),
                _ => return Err(refused("select needs options.")),
            }
        }
        Gesture::Press => {
            let name = asked
                .key
                .clone()
                .or(text)
                .ok_or_else(|| refused("press needs a key."))?;
            Step::Press(name.parse().map_err(Error::Refused)?)
        }
        Gesture::Scroll => Step::Scroll(asked.direction.unwrap_or(Direction::Down)),
        Gesture::Click if picked => return Err(refused("Set that control with select.")),
        Gesture::Click | Gesture::Accept | Gesture::Dismiss => Step::Click,
    })
}

fn summary(step: &Step, control: Option<&Control>) -> String {
    let what = match control {
        Some(control) => format!(
            "the {} {:?}",
            shorten(&control.role, 20),
            shorten(&control.name, 80)
        ),
        None => "the page".into(),
    };
    match step {
        Step::Click => format!("click {what}"),
        Step::Type(_) => format!("type in {what}"),
        Step::Choose(_) => format!("set {what}"),
        Step::Press(key) => format!("press {key} in {what}"),
        Step::Scroll(_) => format!("scroll {what}"),
    }
}
