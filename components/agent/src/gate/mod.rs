//! The gate: the one function, outside the model, that decides what a caller may do. It does no
//! I/O, and it assumes that the model obeys every injection. `docs/gate.md` numbers the rules.

mod action;
mod conversation;
mod question;
mod source;
#[cfg(test)]
mod tests;

pub use action::{Act, Action, Call, Effect, Navigation, Provenance};
pub use conversation::Conversation;
pub use question::{Choice, Detail, Nobody, Offer, Prompter, Question};
pub use source::{Allow, Source};
use url::Url;

use crate::address;

/// Proof that the gate allowed one action. Nothing outside this module can make or copy one.
#[derive(Debug)]
pub struct Permit(());

#[cfg(test)]
impl Permit {
    pub(crate) fn for_tests() -> Self {
        Self(())
    }
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Caller {
    /// Someone who typed or clicked the call: `trimtab call`, the inspector.
    Person,
    /// Our own model, in the sidebar or in `ask`.
    Agent,
    /// An outside MCP client on the user's profile.
    Client,
    /// An outside MCP client on a throwaway profile, which holds nothing of the user's.
    ThrowawayClient,
    /// `trimtab eval`: an agent for which the origin that it opens is allowed.
    Eval,
}

/// Who is calling, and what the user approved in advance.
#[derive(Clone, Debug)]
pub struct Policy {
    pub caller: Caller,
    pub allow: Vec<Allow>,
}

#[derive(Debug)]
pub enum Decision {
    Allow(Permit, Basis),
    Ask(Pending),
    /// No answer could allow it, for this reason.
    Deny(String),
}

/// Why nobody had to be asked.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Basis {
    Person,
    Rules,
    AllowOption,
    Remembered,
}

/// Why an action needs a person.
#[derive(Clone, Debug, Eq, PartialEq)]
enum Concern {
    Unread,
    Writes,
    MadeUpUrl,
    Acts,
    Leaks(Vec<Source>),
    PrivateAddress,
    Consequential(String),
    BesideConsequential(String),
    SubmitsForm(String),
    AcceptsDialog(String),
    /// A click or a form that leads to another origin, which these origins' content could reach.
    LeadsTo(Source, Vec<Source>),
}

/// Decides one action.
pub fn decide(policy: &Policy, conversation: &Conversation, action: &Action) -> Decision {
    if let Some(reason) = refusal(policy, conversation, action) {
        return Decision::Deny(reason);
    }
    // Rule 2.
    if policy.caller == Caller::Person {
        return Decision::Allow(Permit(()), Basis::Person);
    }
    let source = action.source();
    let mut concerns = grave_concerns(policy, action);
    // Rule 5.
    if policy.caller != Caller::ThrowawayClient {
        concerns.extend(ordinary_concerns(conversation, &source, action));
    }

    // Rule 6.
    let mut basis = Basis::Rules;
    concerns.retain(|concern| {
        if policy.answers(concern, &source, action) {
            basis = Basis::AllowOption;
        } else if is_remembered(concern, action) {
            basis = Basis::Remembered;
        } else {
            return true;
        }
        false
    });
    if concerns.is_empty() {
        Decision::Allow(Permit(()), basis)
    } else {
        Decision::Ask(Pending::new(source, concerns, action))
    }
}

/// Whether the caller may be shown content from `source` with nobody asked.
pub fn may_read(policy: &Policy, conversation: &Conversation, source: &Source) -> bool {
    let decision = decide(policy, conversation, &Action::Read(source));
    matches!(decision, Decision::Allow(..))
}

/// What no approval can allow.
fn refusal(policy: &Policy, conversation: &Conversation, action: &Action) -> Option<String> {
    let may_open = |url: &Url| {
        let source = Source::of_url(url);
        matches!(url.scheme(), "http" | "https")
            || url.scheme() == "file" && (conversation.is_home(&source) || policy.names(&source))
    };
    match action {
        // Rule 1.
        Action::Call(Call {
            invalid: Some(problems),
            ..
        }) => Some((*problems).to_owned()),
        _ if policy.caller == Caller::Person => None,
        // Rule 9.
        Action::Call(call) if call.annotations.debugging => {
            Some("debugging tools are not for agents".into())
        }
        // Rule 8.
        Action::Navigate(Navigation { url, .. })
        | Action::Act(Act {
            effect:
                Effect::Activate {
                    leads_to: Some(url),
                    ..
                },
            ..
        }) if !may_open(url) => Some(format!(
            "agents open only http and https URLs, not `{}:`",
            url.scheme()
        )),
        // Rule 7.
        Action::Act(Act {
            effect: Effect::Privileged(what),
            ..
        }) => Some(format!("agents cannot use {what}; ask the user to")),
        _ => None,
    }
}

/// What needs a person every time, on any profile: rule 3's consequential tools, and rule 7.
fn grave_concerns(policy: &Policy, action: &Action) -> Vec<Concern> {
    fn each(tools: &[String], concern: fn(String) -> Concern) -> impl Iterator<Item = Concern> {
        tools.iter().cloned().map(concern)
    }
    match action {
        Action::Call(call) if call.annotations.consequential_hint => {
            vec![Concern::Consequential(call.tool.to_owned())]
        }
        Action::Act(act) => match &act.effect {
            Effect::Activate {
                submits,
                consequential,
                ..
            } => each(submits, Concern::SubmitsForm)
                .chain(each(consequential, Concern::BesideConsequential))
                .collect(),
            Effect::Accept {
                opened_by,
                consequential,
            } => {
                let throwaway = policy.caller == Caller::ThrowawayClient;
                let opened_by = if throwaway { &[][..] } else { opened_by };
                let others = consequential
                    .iter()
                    .filter(|tool| !opened_by.contains(tool));
                each(opened_by, Concern::AcceptsDialog)
                    .chain(others.cloned().map(Concern::BesideConsequential))
                    .collect()
            }
            Effect::Submit(tool) => vec![Concern::SubmitsForm(tool.clone())],
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// Rules 3, 4 and 8.
fn ordinary_concerns(
    conversation: &Conversation,
    source: &Source,
    action: &Action,
) -> Vec<Concern> {
    let granted = |source| conversation.is_home(source) || conversation.readable.contains(source);
    let mut concerns = Vec::new();
    if !granted(source) {
        concerns.push(Concern::Unread);
    }
    match action {
        // Neither sends anything that the gate has not seen.
        Action::Read(_)
        | Action::Act(Act {
            effect: Effect::Submit(_),
            ..
        }) => return concerns,
        Action::ReachPrivate(_) => {
            if !conversation.is_home(source) && !conversation.private.contains(source) {
                concerns.push(Concern::PrivateAddress);
            }
            return concerns;
        }
        Action::Call(call) => {
            if !call.annotations.read_only_hint {
                concerns.push(Concern::Writes);
            }
        }
        Action::Navigate(Navigation { url, provenance }) => {
            if matches!(provenance, Provenance::MadeUp | Provenance::Redirect) {
                concerns.push(Concern::MadeUpUrl);
            }
            if address::is_private(url) && !granted(source) {
                concerns.push(Concern::PrivateAddress);
            }
        }
        Action::Act(act) => {
            if !matches!(act.effect, Effect::Look) && !conversation.acting.contains(source) {
                concerns.push(Concern::Acts);
            }
            if let Effect::Activate {
                leads_to: Some(url),
                ..
            } = &act.effect
            {
                let destination = Source::of_url(url);
                let leaks = conversation.leaks_to(&destination);
                let known = conversation.is_home(&destination)
                    || conversation.readable.contains(&destination);
                if destination != *source && !(known && leaks.is_empty()) {
                    concerns.push(Concern::LeadsTo(destination, leaks));
                }
            }
        }
    }
    let leaks = conversation.leaks_to(source);
    if !leaks.is_empty() {
        concerns.push(Concern::Leaks(leaks));
    }
    concerns
}

fn is_remembered(concern: &Concern, action: &Action) -> bool {
    matches!(action, Action::Call(call) if call.remembered
        && (*concern == Concern::Writes || *concern == Concern::Unread && call.source.is_server()))
}

impl Policy {
    /// Whether any `--allow` names `source`, with a tool or without.
    fn names(&self, source: &Source) -> bool {
        self.allow.iter().any(|allow| allow.source == *source)
    }

    fn has(&self, source: &Source, tool: Option<&str>) -> bool {
        let is_it = |allow: &Allow| allow.source == *source && allow.tool.as_deref() == tool;
        self.allow.iter().any(is_it)
    }

    /// `ORIGIN` answers rules 3, 4 and 8. `ORIGIN#TOOL` answers everything about that tool, and
    /// what it takes to reach it: reading the origin, and following a link there.
    fn answers(&self, concern: &Concern, source: &Source, action: &Action) -> bool {
        if let Some(tool) = concern.tool() {
            return self.has(source, Some(tool));
        }
        if let Concern::LeadsTo(destination, _) = concern {
            return self.has(destination, None);
        }
        self.has(source, None)
            || match action {
                _ if *concern == Concern::Unread && !source.is_server() => self.names(source),
                Action::Call(call) => self.has(source, Some(call.tool)),
                Action::Navigate(navigation) => {
                    matches!(navigation.provenance, Provenance::User | Provenance::Link)
                        && self.names(source)
                }
                Action::ReachPrivate(_) => self.names(source),
                Action::Read(_) | Action::Act(_) => false,
            }
    }
}

impl Concern {
    /// The tool that an `--allow` must name to answer it.
    fn tool(&self) -> Option<&str> {
        match self {
            Self::Consequential(tool)
            | Self::BesideConsequential(tool)
            | Self::SubmitsForm(tool)
            | Self::AcceptsDialog(tool) => Some(tool),
            _ => None,
        }
    }
}

/// An action that waits for a person's answer.
#[derive(Debug)]
pub struct Pending {
    source: Source,
    concerns: Vec<Concern>,
    choices: Vec<Choice>,
}

impl Pending {
    fn new(source: Source, concerns: Vec<Concern>, action: &Action) -> Self {
        let leaks = |c: &Concern| matches!(c, Concern::Leaks(_) | Concern::LeadsTo(..));
        let grave = concerns.iter().any(|concern| concern.tool().is_some());
        let is_read = matches!(action, Action::Read(_) | Action::ReachPrivate(_));
        let offered = [
            // What has been read stays in the conversation, so there is no reading once.
            (Choice::Once, !is_read),
            (Choice::Turn, concerns.contains(&Concern::Acts)),
            (Choice::Conversation, is_read || concerns.iter().any(leaks)),
            (
                Choice::Always,
                concerns.contains(&Concern::Writes) && !grave && source.is_lasting(),
            ),
            (Choice::Deny, true),
        ];
        let choices = offered.into_iter().filter(|(_, is)| *is).map(|(c, _)| c);
        Self {
            source,
            choices: choices.collect(),
            concerns,
        }
    }

    /// Applies a person's answer. One that was not offered is a no. The caller stores an
    /// [`Choice::Always`] that yields a permit.
    pub fn answer(self, choice: Choice, conversation: &mut Conversation) -> Option<Permit> {
        if choice == Choice::Deny || !self.choices.contains(&choice) {
            return None;
        }
        let mut let_flow = |to: &Source, from: Vec<Source>| {
            if choice == Choice::Conversation {
                conversation
                    .flows
                    .entry(to.clone())
                    .or_default()
                    .extend(from);
            }
        };
        for concern in self.concerns {
            match concern {
                Concern::Unread => {
                    conversation.readable.insert(self.source.clone());
                }
                Concern::PrivateAddress => {
                    conversation.private.insert(self.source.clone());
                }
                Concern::Acts if choice == Choice::Turn => {
                    conversation.acting.insert(self.source.clone());
                }
                Concern::Leaks(from) => let_flow(&self.source, from),
                Concern::LeadsTo(destination, from) => {
                    let_flow(&destination, from);
                    conversation.readable.insert(destination);
                }
                _ => {}
            }
        }
        Some(Permit(()))
    }
}
