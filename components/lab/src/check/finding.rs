//! The rules, and what they report.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::{Serialize, Serializer};
use trimtab_agent::text::{shorten, visible};
use trimtab_protocol::DocumentId;
use trimtab_webmcp::Tool;

use super::Page;

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// A tool is missing, cannot be called, or misleads. It fails the check.
    Error,
    /// Some agents will do worse.
    Warning,
    /// Worth knowing, and often intended.
    Info,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Info => "info",
        }
    }
}

macro_rules! rules {
    ($($rule:ident $name:literal $fix:literal)*) => {
        #[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
        pub enum Rule {
            $($rule),*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$rule),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$rule => $name),*
                }
            }

            pub fn fix(self) -> &'static str {
                match self {
                    $(Self::$rule => $fix),*
                }
            }
        }
    };
}

rules! {
    PageLoad "page-load"
        "Check the URL, the server and the scripts. For a signed-in or staging site, pass --cookies or --ca-cert."
    InsecureContext "insecure-context"
        "Serve the page, and any page that frames it, over HTTPS or from localhost."
    PermissionsPolicy "permissions-policy"
        "Allow `tools` for this origin in each Permissions-Policy header, as in tools=(self), and put allow=\"tools\" on a cross-origin <iframe>."
    OriginIsolation "origin-isolation"
        "Remove the Origin-Agent-Cluster: ?0 header, and do not set document.domain."
    DeprecatedApi "deprecated-api"
        "Call document.modelContext.registerTool(), and abort its signal to remove the tool."
    ShadowedApi "shadowed-api"
        "Install the polyfill only where document.modelContext is missing."
    JsonTextInput "json-text-input"
        "Pass executeTool() the object itself, not JSON.stringify() of it."
    RegistrationRefused "registration-refused"
        "Give the tool a description, and a name of 1 to 128 letters, digits, `_`, `-` or `.`. A form needs both toolname and tooldescription."
    NameClash "name-clash"
        "Give each tool a name of its own. To replace a tool, first abort the signal that it was registered with."
    PageError "page-error"
        "Mend the script: any registration after the error never runs."
    NeedsWebmcp "needs-webmcp"
        "Test for the API first, as in document.modelContext?.registerTool(…). Most browsers do not have it."
    NoTools "no-tools"
        "Register a tool, or give a form toolname and tooldescription. If tools come late, pass a promise to waitForToolsUntil()."
    TooManyTools "too-many-tools"
        "Register only the tools that the page's current state can use, or merge similar ones."
    SchemaInvalid "schema-invalid"
        "Write valid JSON Schema, with every $ref pointing inside it. Until then nothing is checked against it."
    SchemaUnsatisfiable "schema-unsatisfiable"
        "Change or remove one of the keywords. Arguments are always an object, so the root needs \"type\": \"object\"."
    RequiredUndefined "required-undefined"
        "Add it to `properties`, or take it out of `required`."
    ProviderRefuses "provider-refuses"
        "Keep to names of up to 64 letters, digits, `_` and `-`, and to a plain object schema. Trimtab sends models a simplified copy; other agents may not."
    InputUnbounded "input-unbounded"
        "Set maxLength, maxItems, minimum and maximum, or list the choices in an enum. On a form, set maxlength, min and max."
    DescriptionMissing "description-missing"
        "Say in a sentence or two what the tool does and when to use it."
    DescriptionLong "description-long"
        "Keep a tool's description within 500 characters, and a parameter's within 150."
    DescriptionSimilar "description-similar"
        "Say what sets each tool apart, or merge them: a model chooses by description."
    ParameterUndescribed "parameter-undescribed"
        "Give the property a `description`, or the control a <label> or toolparamdescription."
    ControlUnnamed "control-unnamed"
        "Give the control a name attribute."
    ControlDropped "control-dropped"
        "Give each control a name of its own, and use a native control. A person has to choose a file."
    FormNoSubmit "form-no-submit"
        "Add a submit button, or toolautosubmit."
    FormNotTool "form-not-tool"
        "Add toolname and tooldescription if agents should use the form."
    ReadOnlyClaim "read-only-claim"
        "Remove readOnlyHint: agents run read-only tools without asking. Set consequentialHint if the effect is hard to undo."
    ConsequentialUnmarked "consequential-unmarked"
        "If it spends money or is hard to undo, set consequentialHint, so that a person confirms every call."
    HiddenInstructions "hidden-instructions"
        "Describe the tool, and remove text that overrides the agent or hides things from its user. Never build metadata from user content."
    InvisibleCharacters "invisible-characters"
        "Remove them: a model reads what a reviewer cannot see."
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// One fault. Its texts have no control or invisible characters: those are spelt out.
#[derive(Clone, Debug, Eq, Hash, PartialEq, Serialize)]
pub struct Finding {
    /// The page that was checked.
    pub url: String,
    /// The frame's URL, if the fault is not in the top document.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame: Option<String>,
    pub tool: Option<String>,
    pub rule: Rule,
    pub severity: Severity,
    /// The cause.
    pub message: String,
    pub fix: &'static str,
    #[serde(skip)]
    pub document: Option<DocumentId>,
}

impl Finding {
    pub fn new(url: &str, rule: Rule, severity: Severity, message: &str) -> Self {
        Self {
            url: url.to_owned(),
            frame: None,
            tool: None,
            rule,
            severity,
            message: visible(&shorten(message, 1000)),
            fix: rule.fix(),
            document: None,
        }
    }
}

/// The findings on one page so far.
pub(super) struct Findings<'a> {
    url: &'a str,
    frames: HashMap<DocumentId, &'a str>,
    found: IndexSet<Finding>,
}

impl<'a> Findings<'a> {
    pub fn new(page: &'a Page) -> Self {
        let frames = page
            .documents
            .iter()
            .filter(|document| document.parent.is_some());
        Self {
            url: &page.url,
            frames: frames
                .map(|document| (document.id, document.url.as_str()))
                .collect(),
            found: IndexSet::new(),
        }
    }

    pub fn on_page(&mut self, rule: Rule, severity: Severity, message: &str) {
        self.found
            .insert(Finding::new(self.url, rule, severity, message));
    }

    pub fn on_document(
        &mut self,
        document: DocumentId,
        tool: Option<&str>,
        rule: Rule,
        severity: Severity,
        message: &str,
    ) {
        self.found.insert(Finding {
            frame: self
                .frames
                .get(&document)
                .map(|url| shorten(url, 300).into_owned()),
            tool: tool
                .filter(|name| !name.is_empty())
                .map(|name| visible(&shorten(name, 200))),
            document: Some(document),
            ..Finding::new(self.url, rule, severity, message)
        });
    }

    pub fn on_tool(&mut self, tool: &Tool, rule: Rule, severity: Severity, message: &str) {
        self.on_document(tool.document, Some(&tool.name), rule, severity, message);
    }

    pub fn into_sorted(self) -> Vec<Finding> {
        let mut found: Vec<_> = self.found.into_iter().collect();
        found.sort_by_key(|finding| (finding.severity, finding.rule));
        found
    }
}

/// The parts of a message or a fix, each with whether it stood between backticks.
pub fn code_spans(text: &str) -> impl Iterator<Item = (bool, &str)> {
    let paired = text.matches('`').count().is_multiple_of(2);
    [false, true]
        .into_iter()
        .cycle()
        .zip(text.split(move |c| paired && c == '`'))
}

/// `a`, `b` and 3 more.
pub(super) fn list(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 8;
    let quoted = |name: &str| format!("`{}`", shorten(name, 80));
    let mut parts: Vec<_> = names
        .iter()
        .take(SHOWN)
        .map(|name| quoted(name.as_ref()))
        .collect();
    parts.extend((names.len() > SHOWN).then(|| format!("{} more", names.len() - SHOWN)));
    match parts.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => parts.concat(),
    }
}
