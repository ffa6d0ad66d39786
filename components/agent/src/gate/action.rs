//! What a caller wants to do, as the plain data that the gate decides on.

use serde_json::Value;
use trimtab_protocol::Annotations;
use url::Url;

use super::Source;

#[derive(Clone, Debug)]
pub enum Action<'a> {
    /// Show the caller text, pixels, a title or tool descriptions.
    Read(&'a Source),
    Call(Call<'a>),
    Navigate(Navigation),
    Act(Act<'a>),
    /// Go on to an origin whose name has turned out to have a loopback or private address.
    ReachPrivate(&'a Source),
}

#[derive(Clone, Debug)]
pub struct Call<'a> {
    pub source: &'a Source,
    pub tool: &'a str,
    pub description: &'a str,
    pub annotations: Annotations,
    pub arguments: &'a Value,
    /// How the arguments break the tool's schema.
    pub invalid: Option<&'a str>,
    /// The user said "always" to this definition at this origin.
    pub remembered: bool,
}

#[derive(Clone, Debug)]
pub struct Navigation {
    pub url: Url,
    pub provenance: Provenance,
}

/// Who wrote a URL.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Provenance {
    User,
    /// It is a link on its own site, or on a page where the user started the agent.
    Link,
    /// The model, or a third party whose words it read.
    MadeUp,
    /// A server, in answer to a made-up URL.
    Redirect,
}

/// Input to a page.
#[derive(Clone, Debug)]
pub struct Act<'a> {
    pub source: &'a Source,
    /// What is done, for a person: `click the button "Save"`.
    pub summary: String,
    /// The words of the dialog that is answered. Only the person is shown them.
    pub dialog: Option<String>,
    /// The text that is typed or chosen.
    pub text: Option<String>,
    pub effect: Effect,
}

/// The most that a piece of input can do.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Scrolling, or dismissing a dialog: the page can notice, and no more.
    Look,
    /// Typing, choosing, moving the focus.
    Edit,
    /// A click, Enter or Space.
    Activate {
        /// Where the link leads or the form is sent.
        leads_to: Option<Url>,
        /// The tool forms, meant for a person, that it may submit.
        submits: Vec<String>,
        /// The page's consequential tools, whose work a button may do as well.
        consequential: Vec<String>,
    },
    /// Submitting this tool's form, which is filled in and meant for a person.
    Submit(String),
    /// Saying yes to a page's dialog.
    Accept {
        /// The tools whose calls may have opened it.
        opened_by: Vec<String>,
        /// The page's consequential tools.
        consequential: Vec<String>,
    },
    /// It would reach the clipboard or a file picker, as this says.
    Privileged(&'static str),
}

impl Action<'_> {
    /// Who the action reads from or goes to.
    pub fn source(&self) -> Source {
        match self {
            Self::Read(source)
            | Self::ReachPrivate(source)
            | Self::Call(Call { source, .. })
            | Self::Act(Act { source, .. }) => (*source).clone(),
            Self::Navigate(navigation) => Source::of_url(&navigation.url),
        }
    }
}
