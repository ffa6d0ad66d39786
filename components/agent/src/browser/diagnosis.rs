//! Why a tool that an author expects is missing.

use std::fmt;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::timeout;
use trimtab_protocol::page::{Answer, Query};
use trimtab_protocol::{Notice, TabId};
use trimtab_webmcp::{Disabled, Document};

use super::Browser;

/// A page that is too busy to say within this time is judged by its notices alone.
const PATIENCE: Duration = Duration::from_secs(2);

/// Something in one document that keeps tools from agents.
#[derive(Clone, Debug, PartialEq)]
pub struct Hindrance {
    pub document: Document,
    pub cause: Cause,
}

/// Displayed as advice to the site's author, which may quote the page.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Disabled(Disabled),
    /// The document has not been parsed to its end.
    StillLoading,
    /// The page uses `navigator.modelContext`.
    DeprecatedApi,
    /// A script defined `navigator.modelContext`.
    NavigatorPolyfill,
    /// A script replaced `document.modelContext`.
    Shadowed,
    /// `executeTool` was given JSON text.
    JsonTextInput,
    Refused {
        name: String,
        reason: String,
    },
    NameClash {
        name: String,
    },
    /// An uncaught exception, which may have come before a registration.
    PageError {
        message: String,
        location: String,
    },
}

impl Browser {
    /// The hindrances that a tab's documents have reported by themselves.
    pub fn hindrances_now(&self, tab: TabId) -> Vec<Hindrance> {
        let documents = self.documents(tab);
        let known = |document| hindrances(document, self.known_causes(document));
        documents.iter().flat_map(known).collect()
    }

    /// Those, and what polyfills have done, which each document has to be asked.
    pub async fn hindrances(&self, tab: TabId) -> Vec<Hindrance> {
        let documents = self.documents(tab);
        let diagnosed = documents.iter().map(|document| async {
            let mut causes = Vec::new();
            let asked = timeout(PATIENCE, self.ask(document.id, Query::Diagnose)).await;
            if let Ok(Ok(Answer::Diagnosis(found))) = asked {
                causes.extend(found.shadowed.then_some(Cause::Shadowed));
                causes.extend(found.navigator_polyfill.then_some(Cause::NavigatorPolyfill));
            }
            causes.extend(self.known_causes(document));
            hindrances(document, causes)
        });
        join_all(diagnosed).await.concat()
    }

    fn known_causes(&self, document: &Document) -> Vec<Cause> {
        let disabled = document.disabled.filter(|_| !document.initial_blank);
        let noticed = self.notices(document.id).into_iter().filter_map(Cause::of);
        let disabled = disabled.map(Cause::Disabled);
        let loading = !document.parsed && !document.initial_blank;
        disabled
            .into_iter()
            .chain(loading.then_some(Cause::StillLoading))
            .chain(noticed)
            .collect()
    }
}

fn hindrances(document: &Document, causes: Vec<Cause>) -> Vec<Hindrance> {
    let hindrance = |cause| Hindrance {
        document: document.clone(),
        cause,
    };
    causes.into_iter().map(hindrance).collect()
}

impl Cause {
    /// `None` for a notice that keeps no tool from agents.
    pub fn of(notice: Notice) -> Option<Cause> {
        match notice {
            Notice::Refused { name, reason } => Some(Cause::Refused { name, reason }),
            Notice::NameClash { name } => Some(Cause::NameClash { name }),
            Notice::DeprecatedApi => Some(Cause::DeprecatedApi),
            Notice::JsonTextInput => Some(Cause::JsonTextInput),
            Notice::PageError { message, location } => Some(Cause::PageError { message, location }),
            Notice::PopupBlocked { .. } | Notice::ValueReverted { .. } | Notice::Invalid { .. } => {
                None
            }
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disabled(disabled) => disabled.fmt(formatter),
            Self::StillLoading => formatter.write_str("The page is still loading, so its tools may be yet to come."),
Self::DeprecatedApi => formatter.write_str(
                "The page uses navigator.modelContext, which has been removed. Use \
                 document.modelContext.registerTool().",
            ),
            Self::NavigatorPolyfill => formatter.write_str(
                "A script defines navigator.modelContext. Agents see only the tools registered with \
                 the native document.modelContext.",
            ),
            Self::Shadowed => formatter.write_str(
                "A script replaced document.modelContext. Agents see only the tools that reach the \
                 native one.",
            ),
            Self::JsonTextInput => formatter
                .write_str("executeTool() was given JSON text. Pass the object itself instead."),
            Self::Refused { name, reason } => {
                write!(formatter, "The tool {name:?} was refused: {reason}")
            }
            Self::NameClash { name } => write!(
                formatter,
                "The name {name:?} is used twice, and only the first tool has it."
            ),
            Self::PageError { message, location } if location.is_empty() => formatter.write_str(message),
            Self::PageError { message, location } => {
                write!(formatter, "A script failed at {location}: {message}")
            }
        }
    }
}
