//! What goes to the audit log with no agent's doing: tools that come and go, and pages' own calls.

use std::collections::HashMap;

use parking_lot::Mutex;
use trimtab_profile::Profile;
use trimtab_profile::audit::Call;
use trimtab_webmcp::{Caller, Event, origin_text, parse_json};

use crate::browser::{self, Browser, Subscription};

/// Records until it is dropped. A browser needs one, however many sessions it has.
#[must_use = "dropping a recorder ends it"]
pub struct Recorder {
    profile: Profile,
    _subscription: Subscription,
}

impl Recorder {
    pub fn start(browser: &Browser, profile: &Profile) -> Self {
        let profile = profile.clone();
        let (logged, tickets) = (profile.clone(), Mutex::new(HashMap::new()));
        let record = move |event| {
            let browser::Event::Webmcp(event) = event else {
                return;
            };
            let log = logged.audit();
            match event {
                Event::Registered(tool) => log.registered(tool.origin_text(), &tool.name),
                Event::Unregistered(tool) => log.removed(tool.origin_text(), &tool.name),
                Event::CallStarted(call) => {
                    let Caller::Page { origin, .. } = &call.caller else {
                        return;
                    };
                    let begun = log.begin(Call {
                        caller: &format!("page:{}", origin_text(origin)),
                        origin: call.tool.origin_text(),
                        tool: &call.tool.name,
                        arguments: &parse_json(&call.input).unwrap_or_default(),
                        schema: call.tool.input_schema(),
                        allowed: true,
                        decided_by: "page",
                    });
                    match begun {
                        Ok(ticket) => drop(tickets.lock().insert(call.id, ticket)),
                        Err(error) => tracing::warn!("the audit log missed a call: {error}"),
                    }
                }
                Event::CallEnded { call, outcome, .. } => {
                    if let Some(ticket) = tickets.lock().remove(&call.id) {
                        log.finish(ticket, outcome.status.as_str());
                    }
                }
                _ => {}
            }
        };
        Self {
            profile,
            _subscription: browser.subscribe(record),
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.profile.audit().flush();
    }
}
