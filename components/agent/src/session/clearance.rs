//! Taking an action through the gate: the decision, the person's answer, and the audit record.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;
use trimtab_profile::Profile;
use trimtab_profile::audit::{self, Ticket};
use trimtab_webmcp::{Status, Tool};
use url::Url;

use super::{Error, Result, Session, definitions};
use crate::address;
use crate::gate::{self, Action, Basis, Caller, Choice, Decision, Permit, Source};
use crate::text::shorten;

/// An outside client has no turns that we can see, so what is granted for one lasts this long.
const CLIENT_TURN: Duration = Duration::from_secs(5 * 60);

/// A request as the audit log names it.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    tool: &'a str,
    arguments: &'a Value,
    schema: Option<&'a Value>,
    /// The definition that an "always" would be for.
    definition: Option<&'a Tool>,
}

impl<'a> Request<'a> {
    /// One of the fixed agent tools.
    pub fn fixed(tool: &'a str, arguments: &'a Value) -> Self {
        let definition = definitions().iter().find(|fixed| fixed.name == tool);
        Self {
            tool,
            arguments,
            schema: definition.map(|fixed| &fixed.input_schema),
            definition: None,
        }
    }

    pub fn call(tool: &'a Tool, arguments: &'a Value) -> Self {
        Self {
            tool: &tool.name,
            arguments,
            schema: tool.input_schema(),
            definition: Some(tool),
        }
    }
}

/// A request in the audit log. Dropped before it is finished, its outcome is `unknown`.
pub(super) struct Entry {
    logged: Option<(Profile, Ticket)>,
    finished: bool,
}

impl Entry {
    /// A later status replaces an earlier one.
    pub fn finish(&mut self, status: Status) {
        self.finished = true;
        if let Some((profile, ticket)) = &self.logged {
            profile.audit().finish(*ticket, status.as_str());
        }
    }

    pub fn settle<T>(mut self, result: Result<T>) -> Result<T> {
        self.finish(match &result {
            Ok(_) => Status::Completed,
            Err(Error::Refused(_)) => Status::Rejected,
            Err(_) => Status::Failed,
        });
        result
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        if !self.finished {
            self.finish(Status::Unknown);
        }
    }
}

impl Session {
    /// Puts an action to the gate and, if need be, to a person. Either way it is logged before
    /// anything is done.
    pub(super) async fn clear(
        &self,
        action: &Action<'_>,
        request: Request<'_>,
    ) -> Result<(Permit, Entry)> {
        let (verdict, decided_by) = self.decide(action, request).await;
        let mut entry = self.log(
            action.source().as_str(),
            request,
            verdict.is_ok(),
            decided_by,
        )?;
        match verdict {
            Ok(permit) => Ok((permit, entry)),
            Err(reason) => {
                entry.finish(Status::Rejected);
                Err(Error::Refused(sentence(&reason)))
            }
        }
    }

    /// Gets leave to read `source` on the way to something else. It is logged only if not had.
    pub(super) async fn clear_reading(&self, source: &Source, request: Request<'_>) -> Result<()> {
        if !self.may_read(source) {
            let (_, mut entry) = self.clear(&Action::Read(source), request).await?;
            entry.finish(Status::Completed);
        }
        Ok(())
    }

    /// Asks if the name in `url` has a private address. Looking a name up sends it out, so this
    /// must follow the gate's leave to go there.
    pub(super) async fn clear_address(&self, url: &Url, request: Request<'_>) -> Result<()> {
        let source = Source::of_url(url);
        let action = Action::ReachPrivate(&source);
        let decision = {
            let state = self.state();
            gate::decide(&state.policy, &state.conversation, &action)
        };
        // What is private by its spelling was put to the user as such.
        let name = url.domain().filter(|_| !address::is_private(url));
        if let (Some(name), Decision::Ask(_)) = (name, decision) {
            let found = self.browser().look_up(name).await;
            if found.into_iter().any(address::is_private_ip) {
                let (_, mut entry) = self.clear(&action, request).await?;
                entry.finish(Status::Completed);
            }
        }
        Ok(())
    }

    /// Logs a request that never got as far as the gate, or that has nothing for it to decide.
    pub(super) fn log_ungated(&self, request: Request<'_>, status: Status) {
        let top = self.top().ok().map(|top| super::source_of(&top));
        let origin = top.as_ref().map_or("", Source::as_str);
        if let Ok(mut entry) = self.log(origin, request, status != Status::Rejected, "rules") {
            entry.finish(status);
        }
    }

    pub(super) fn is_remembered(&self, source: &Source, tool: &Tool) -> bool {
        matches!(self.caller(), Caller::Agent | Caller::Client)
            && self.core.options.profile.as_ref().is_some_and(|profile| {
                let fingerprint = tool.fingerprint.to_string();
                let approved = profile.is_approved(source.as_str(), &tool.name, &fingerprint);
                approved.unwrap_or(false)
            })
    }

    async fn decide(
        &self,
        action: &Action<'_>,
        request: Request<'_>,
    ) -> (Result<Permit, String>, &'static str) {
        let decision = {
            let state = &mut *self.state();
            if self.is_outside_client() && state.turn_began.elapsed() > CLIENT_TURN {
                state.conversation.end_turn();
            }
            gate::decide(&state.policy, &state.conversation, action)
        };
        let pending = match decision {
            Decision::Allow(permit, basis) => return (Ok(permit), word_for(basis)),
            Decision::Deny(reason) => {
                let invalid = matches!(action, Action::Call(call) if call.invalid.is_some());
                return (Err(reason), if invalid { "schema" } else { "rules" });
            }
            Decision::Ask(pending) => pending,
        };
        let question = pending.question(&self.who(), action);
        let Some(choice) = self.prompter.ask(&question).await else {
            return (Err(pending.unanswered(action)), "nobody to ask");
        };
        let declined = pending.declined(action);
        let permit = pending.answer(choice, &mut self.state().conversation);
        match (&permit, choice, request.definition) {
            (Some(_), Choice::Always, Some(tool)) => self.remember(&action.source(), tool),
            (Some(_), Choice::Turn, _) => self.state().turn_began = Instant::now(),
            _ => {}
        }
        (permit.ok_or(declined), "user")
    }

    fn remember(&self, source: &Source, tool: &Tool) {
        let fingerprint = tool.fingerprint.to_string();
        if let Some(profile) = &self.core.options.profile
            && let Err(error) = profile.approve(source.as_str(), &tool.name, &fingerprint)
        {
            tracing::warn!("the approval holds only this once: {error}");
        }
    }

    fn who(&self) -> String {
        match &self.core.options.name {
            // The client chose the name, so it is quoted and kept short.
            Some(name) if self.is_outside_client() => {
                format!("the MCP client {:?}", shorten(name, 40))
            }
            None if self.is_outside_client() => "an MCP client".into(),
            _ => "the agent".into(),
        }
    }

    fn log(
        &self,
        origin: &str,
        request: Request<'_>,
        allowed: bool,
        decided_by: &str,
    ) -> Result<Entry> {
        tracing::debug!(origin, tool = request.tool, allowed, decided_by, "gate");
        let begin = |profile: &Profile| {
            let begun = profile.audit().begin(audit::Call {
                caller: &self.core.logged_as,
                origin,
                tool: request.tool,
                arguments: request.arguments,
                schema: request.schema,
                allowed,
                decided_by,
            });
            match begun {
                Ok(ticket) => Ok((profile.clone(), ticket)),
                Err(error) => Err(Error::Refused(format!(
                    "Nothing was done, because it could not be logged: {error}"
                ))),
            }
        };
        Ok(Entry {
            logged: self.core.options.profile.as_ref().map(begin).transpose()?,
            finished: false,
        })
    }
}

fn word_for(basis: Basis) -> &'static str {
    match basis {
        Basis::Person => "user",
        Basis::Rules => "rules",
        Basis::AllowOption => "--allow",
        Basis::Remembered => "remembered",
    }
}

fn sentence(reason: &str) -> String {
    let mut letters = reason.chars();
    let first = letters.next().map(|first| first.to_ascii_uppercase());
    first.into_iter().chain(letters).collect()
}
