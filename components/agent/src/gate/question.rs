//! Asking a person: the question as display-safe data, and whoever draws it.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Action, Allow, Concern, Pending, Provenance, Source};
use crate::address;
use crate::text::{shorten, visible};

/// Puts a question to a person, out of the page's and the model's reach.
#[async_trait]
pub trait Prompter: Send + Sync {
    /// `None` if there is nobody to ask. The future is dropped when the question no longer matters.
    async fn ask(&self, question: &Question) -> Option<Choice>;
}

/// The prompter of a run that nobody watches.
pub struct Nobody;

#[async_trait]
impl Prompter for Nobody {
    async fn ask(&self, _: &Question) -> Option<Choice> {
        None
    }
}

/// Every string is one line with its control and invisible characters spelt out. Draw them as
/// plain text, and whole.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Question {
    /// Such as `Let the agent run add_to_cart on https://shop.example?`
    pub title: String,
    pub origin: String,
    /// The page's own words on what the tool does.
    pub description: Option<String>,
    /// The exact arguments, URL or text.
    pub details: Vec<Detail>,
    /// Why the browser asks, a sentence each.
    pub reasons: Vec<String>,
    /// The narrowest yes comes first, and [`Choice::Deny`] last.
    pub offers: Vec<Offer>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Detail {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Offer {
    pub choice: Choice,
    pub label: String,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
    /// This action: this document, definition and arguments.
    Once,
    /// Clicking and typing on this origin until the turn ends.
    Turn,
    /// Reading this origin, or sending it the named origins' content, from now on.
    Conversation,
    /// This definition of this tool at this origin, until revoked.
    Always,
    Deny,
}

impl Choice {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Once => "once",
            Self::Turn => "turn",
            Self::Conversation => "conversation",
            Self::Always => "always",
            Self::Deny => "deny",
        }
    }
}

/// The question without its offers, as plain lines.
impl std::fmt::Display for Question {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.title)?;
        if let Some(description) = &self.description {
            write!(f, "\n  Its own description: {description}")?;
        }
        for Detail { name, value } in &self.details {
            write!(f, "\n    {name}: {value}")?;
        }
        self.reasons.iter().try_for_each(|r| write!(f, "\n  {r}"))
    }
}

impl Pending {
    /// The question to put, where `who` is the caller's name: "the agent".
    pub fn question(&self, who: &str, action: &Action) -> Question {
        let offer = |&choice| Offer {
            choice,
            label: visible(&self.label(choice)),
        };
        let reason = |concern| visible(&self.reason(concern));
        let description = match action {
            Action::Call(call) if !call.description.is_empty() => {
                Some(visible(&shorten(call.description, 300)))
            }
            _ => None,
        };
        Question {
            title: visible(&format!("Let {who} {}?", self.deed(action))),
            origin: visible(self.source.as_str()),
            description,
            details: details(action),
            reasons: self.concerns.iter().map(reason).collect(),
            offers: self.choices.iter().map(offer).collect(),
        }
    }

    /// Why the action is refused when there is nobody to ask, with the options that would allow it.
    pub fn unanswered(&self, action: &Action) -> String {
        let mut options = Vec::new();
        for concern in &self.concerns {
            let option = format!("--allow '{}'", self.option(concern, action));
            if !options.contains(&option) {
                options.push(option);
            }
        }
        format!(
            "it takes the user's approval to {}, and there is nobody to ask. \
             The user can give it in advance with {}",
            self.deed_for_model(action),
            options.join(" ")
        )
    }

    /// Why the action is refused when the person said no.
    pub fn declined(&self, action: &Action) -> String {
        format!(
            "the user declined the request to {}. Do not try another way",
            self.deed_for_model(action)
        )
    }

    /// A control's name is for the person: the model may not have leave to read the page.
    fn deed_for_model(&self, action: &Action) -> String {
        match action {
            Action::Act(act) if !matches!(act.effect, super::Effect::Submit(_)) => {
                format!("do that on {}", self.source)
            }
            _ => self.deed(action),
        }
    }

    fn option(&self, concern: &Concern, action: &Action) -> Allow {
        let source = match concern {
            Concern::LeadsTo(destination, _) => destination,
            _ => &self.source,
        };
        let tool = match action {
            Action::Call(call) if call.annotations.consequential_hint => Some(call.tool),
            _ => concern.tool(),
        };
        Allow {
            source: source.clone(),
            tool: tool.map(str::to_owned),
        }
    }

    fn deed(&self, action: &Action) -> String {
        let source = &self.source;
        match action {
            Action::Read(_) => format!("read {source}"),
            Action::ReachPrivate(_) => format!("reach a private address through {source}"),
            Action::Call(call) => format!("run {} on {source}", call.tool),
            Action::Navigate(navigation) if navigation.provenance == Provenance::Redirect => {
                format!("follow a redirect to {source}")
            }
            Action::Navigate(_) => format!("open a page of {source}"),
            Action::Act(act) => format!("{} on {source}", act.summary),
        }
    }

    fn reason(&self, concern: &Concern) -> String {
        let source = &self.source;
        match concern {
            Concern::Unread if source.is_server() => {
                format!("{source} has not been used in this conversation.")
            }
            Concern::Unread => {
                format!("It will be able to read {source} for the rest of this conversation.")
            }
            Concern::Writes => "The tool may change something.".into(),
            Concern::MadeUpUrl => "This address is not one of yours or a link of the site.".into(),
            Concern::Acts => "Clicking and typing can do whatever you can do on this site.".into(),
            Concern::Leaks(from) => {
                format!("What it read from {} could reach {source}.", list(from))
            }
            Concern::PrivateAddress => {
                "The address is on this computer or a private network.".into()
            }
            Concern::Consequential(_) => "The tool says that it has serious consequences.".into(),
            Concern::BesideConsequential(tool) => {
                format!("This could do the same as {tool}, which has serious consequences.")
            }
            Concern::SubmitsForm(tool) => {
                format!("This may submit the form {tool}, which the site means for you to submit.")
            }
            Concern::AcceptsDialog(tool) => {
                format!("The site may be asking you to confirm a call of {tool}.")
            }
            Concern::LeadsTo(destination, from) => {
                let mut words =
                    format!("This leads to {destination}, which it will be able to read.");
                if !from.is_empty() {
                    words += &format!(" What it read from {} could go there.", list(from));
                }
                if destination
                    .as_str()
                    .parse()
                    .is_ok_and(|url| address::is_private(&url))
                {
                    words += &format!(" {}", self.reason(&Concern::PrivateAddress));
                }
                words
            }
        }
    }

    fn label(&self, choice: Choice) -> String {
        match choice {
            Choice::Once => "Allow once".into(),
            Choice::Turn => "Allow clicking and typing here for this turn".into(),
            Choice::Conversation => {
                let flow = |concern: &Concern| match concern {
                    Concern::Leaks(from) => Some(format!("{} with {}", list(from), self.source)),
                    Concern::LeadsTo(to, from) if !from.is_empty() => {
                        Some(format!("{} with {to}", list(from)))
                    }
                    _ => None,
                };
                let flows: Vec<_> = self.concerns.iter().filter_map(flow).collect();
                if flows.is_empty() {
                    "Allow for this conversation".into()
                } else {
                    let flows = flows.join(", and from ");
                    format!("Allow, and share data from {flows} for this conversation")
                }
            }
            Choice::Always => "Always allow this tool here".into(),
            Choice::Deny => "Don't allow".into(),
        }
    }
}

fn details(action: &Action) -> Vec<Detail> {
    let detail = |name: &str, value: &str| Detail {
        name: visible(name),
        value: visible(value),
    };
    match action {
        Action::Read(_) | Action::ReachPrivate(_) => Vec::new(),
        Action::Call(call) => match call.arguments {
            Value::Object(members) => members
                .iter()
                .map(|(name, value)| detail(name, &value.to_string()))
                .collect(),
            other => vec![detail("arguments", &other.to_string())],
        },
        Action::Navigate(navigation) => vec![detail("URL", navigation.url.as_str())],
        Action::Act(act) => {
            let url = match &act.effect {
                super::Effect::Activate { leads_to, .. } => leads_to.as_ref(),
                _ => None,
            };
            let parts = [
                ("dialog", act.dialog.as_deref()),
                ("text", act.text.as_deref()),
                ("URL", url.map(url::Url::as_str)),
            ];
            let given = |(name, value): (_, Option<_>)| Some(detail(name, value?));
            parts.into_iter().filter_map(given).collect()
        }
    }
}

fn list(sources: &[Source]) -> String {
    let names: Vec<_> = sources.iter().map(Source::as_str).collect();
    names.join(", ")
}
