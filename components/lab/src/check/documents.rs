//! Rules about a page's documents: why tools are missing, and what its scripts did wrong.

use std::collections::BTreeMap;

use trimtab_agent::browser::Cause;
use trimtab_webmcp::{Disabled, Document, Kind};

use super::Severity::{Error, Info, Warning};
use super::finding::list;
use super::{Findings, Page, Rule, Symptoms};
use crate::text::count;

/// The most functions that OpenAI takes in one request.
const MAX_PORTABLE_TOOLS: usize = 128;

pub(super) fn check(page: &Page, findings: &mut Findings) {
    let top = page.documents.first();
    if let Some(cause) = top.and_then(load_failure) {
        findings.on_page(Rule::PageLoad, Error, &cause);
        // An error page's other faults are beside the point, unless it is the site all the same.
        if page.tools.is_empty() {
            return;
        }
    }
    for document in &page.documents {
        check_document(page, document, findings);
    }
    if page.tools.is_empty() && top.is_some_and(|top| top.disabled.is_none()) {
        findings.on_page(Rule::NoTools, Warning, "The page has no tools.");
    }
    if page.tools.len() > MAX_PORTABLE_TOOLS {
        let message = format!(
            "The page has {} tools, and some models take no more than {MAX_PORTABLE_TOOLS}.",
            page.tools.len()
        );
        findings.on_page(Rule::TooManyTools, Warning, &message);
    }
    let mut frames_by_name = BTreeMap::<&str, usize>::new();
    for tool in &page.tools {
        *frames_by_name.entry(&tool.name).or_default() += 1;
    }
    for (name, frames) in frames_by_name.into_iter().filter(|(_, frames)| *frames > 1) {
        let message = format!(
            "{frames} frames have a tool of this name, so a call by name alone is ambiguous."
        );
        if let Some(top) = top {
            findings.on_document(top.id, Some(name), Rule::NameClash, Warning, &message);
        }
    }
    if page.symptoms.hung {
        findings.on_page(
            Rule::PageLoad,
            Error,
            "A script has run for over 10 seconds, and the page does not answer.",
        );
    } else if let Some(off) = &page.without_webmcp {
        compare(&page.symptoms, off, findings);
    }
}

fn load_failure(top: &Document) -> Option<String> {
    match (&top.load_error, top.status) {
        (Some(error), _) => Some(format!("The page did not load: {error}")),
        (None, Some(status @ 400..)) => Some(format!("The server answered with HTTP {status}.")),
        _ => None,
    }
}

fn check_document(page: &Page, document: &Document, findings: &mut Findings) {
    let causes = || {
        let own = page
            .hindrances
            .iter()
            .filter(|hindrance| hindrance.document.id == document.id);
        own.map(|hindrance| &hindrance.cause)
    };
    let tools = || {
        page.tools
            .iter()
            .filter(|tool| tool.document == document.id)
    };
    let was_refused = causes().any(|cause| matches!(cause, Cause::Refused { .. }));
    let has_script_tools = tools().any(|tool| tool.kind == Kind::Script);
    let mut report = |tool: Option<&str>, rule, severity, message: &str| {
        findings.on_document(document.id, tool, rule, severity, message);
    };
    for cause in causes() {
        match cause {
            // Most frames that may not have tools, such as videos and adverts, never wanted any.
            Cause::Disabled(why) if document.parent.is_none() || was_refused => {
                let (rule, message) = disabled(*why);
                report(None, rule, Error, message);
            }
            Cause::Disabled(_) | Cause::StillLoading => {}
            Cause::PageError { message, location } if threw_on_old_name(cause) => {
                let message = format!(
                    "navigator.modelContext has been removed, so a script failed{}: {message}",
                    at(location)
                );
                report(None, Rule::DeprecatedApi, Error, &message);
            }
            Cause::PageError { message, location } => {
                report(
                    None,
                    Rule::PageError,
                    Warning,
                    &format!("A script failed{}: {message}", at(location)),
                );
            }
            _ if document.disabled.is_some() => {}
            Cause::DeprecatedApi if causes().any(threw_on_old_name) => {}
            // Beside working tools, the old name is usually a fallback for older browsers.
            Cause::DeprecatedApi | Cause::NavigatorPolyfill
                if tools().next().is_some() || was_refused =>
            {
                let message = "A script mentions navigator.modelContext, which has been removed. That is harmless only as a fallback.";
                report(None, Rule::DeprecatedApi, Info, message);
            }
            Cause::DeprecatedApi | Cause::NavigatorPolyfill => {
                let message = "A script mentions navigator.modelContext, which has been removed, and no tool reached document.modelContext.";
                let severity = if document.parent.is_none() && page.tools.is_empty() {
                    Error
                } else {
                    Warning
                };
                report(None, Rule::DeprecatedApi, severity, message);
            }
            Cause::Shadowed if has_script_tools => {
                let message = "A script replaced document.modelContext. Agents see only the tools that it passes on to the native one.";
                report(None, Rule::ShadowedApi, Info, message);
            }
            Cause::Shadowed => {
                let message = "A script replaced document.modelContext, and no script's tool reached the native one.";
                report(
                    None,
                    Rule::ShadowedApi,
                    if page.tools.is_empty() {
                        Error
                    } else {
                        Warning
                    },
                    message,
                );
            }
            Cause::JsonTextInput => {
                report(
                    None,
                    Rule::JsonTextInput,
                    Error,
                    "executeTool() was given JSON text, and rejected it.",
                );
            }
            Cause::Refused { name, reason } => {
                let message = format!("The tool was refused: {}.", reason.trim_end_matches('.'));
                report(Some(name), Rule::RegistrationRefused, Error, &message);
            }
            Cause::NameClash { name } => {
                report(
                    Some(name),
                    Rule::NameClash,
                    Error,
                    "A second tool asked for this name while the first had it.",
                );
            }
        }
    }
    let forms = page
        .plain_forms
        .iter()
        .filter(|(owner, _)| *owner == document.id);
    let mut names: Vec<_> = forms.map(|(_, name)| name).collect();
    if !names.is_empty() && document.disabled.is_none() {
        let forms = count(names.len(), "form");
        names.retain(|name| !name.is_empty());
        let message = match names.is_empty() {
            true => format!("The document has {forms} with no toolname."),
            false => format!(
                "The document has {forms} with no toolname: {}.",
                list(&names)
            ),
        };
        report(None, Rule::FormNotTool, Info, &message);
    }
}

fn threw_on_old_name(cause: &Cause) -> bool {
    matches!(cause, Cause::PageError { message, .. } if message.contains("navigator.modelContext"))
}

fn disabled(why: Disabled) -> (Rule, &'static str) {
    match why {
        Disabled::InsecureContext => (
            Rule::InsecureContext,
            "The document is not a secure context, so it has no document.modelContext.",
        ),
        Disabled::NotOriginKeyed => (
            Rule::OriginIsolation,
            "The document gave up origin isolation, which turns WebMCP off.",
        ),
        Disabled::PolicyHeader => (
            Rule::PermissionsPolicy,
            "The document's Permissions-Policy header turns `tools` off.",
        ),
        Disabled::AncestorPolicy => (
            Rule::PermissionsPolicy,
            "The policy of a page around this frame does not allow `tools` for its origin.",
        ),
        Disabled::NotDelegated => (
            Rule::PermissionsPolicy,
            "This frame's <iframe> does not allow `tools` for its origin.",
        ),
    }
}

fn compare(on: &Symptoms, off: &Symptoms, findings: &mut Findings) {
    // A message may hold a time or an id, so the same place counts as the same error.
    let is_new = |error: &&super::PageError| {
        let same_place = |other: &super::PageError| {
            !error.location.is_empty() && other.location == error.location
        };
        !on.errors
            .iter()
            .any(|other| other.message == error.message || same_place(other))
    };
    for error in off.errors.iter().filter(is_new) {
        let message = format!(
            "Only with WebMCP off, a script fails{}: {}",
            at(&error.location),
            error.message
        );
        findings.on_page(Rule::NeedsWebmcp, Error, &message);
    }
    if off.blank && !on.blank {
        findings.on_page(
            Rule::NeedsWebmcp,
            Error,
            "With WebMCP off, the page shows no text.",
        );
    }
}

/// An unhandled rejection has no location.
fn at(location: &str) -> String {
    match location {
        "" => String::new(),
        _ => format!(" at {location}"),
    }
}
