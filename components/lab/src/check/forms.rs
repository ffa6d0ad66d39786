//! Rules about the controls of a form that is a tool.

use trimtab_webmcp::Tool;
use trimtab_webmcp::forms::{Omission, Remark, remarks};

use super::Severity::{Error, Warning};
use super::finding::list;
use super::{Findings, Rule};

pub(super) fn check(tool: &Tool, findings: &mut Findings) {
    let Some(form) = &tool.form else { return };
    let mut undescribed = Vec::new();
    for remark in remarks(form) {
        match remark {
            Remark::Unnamed {
                kind,
                label,
                required,
            } => {
                let control = match label.as_str() {
                    "" => format!("A {} control", format!("{kind:?}").to_lowercase()),
                    label => format!("The control {}", list(&[label])),
                };
                let (severity, need) = if required {
                    (Error, " is required but")
                } else {
                    (Warning, "")
                };
                let message = format!("{control}{need} has no name, so no agent can fill it.");
                findings.on_tool(tool, Rule::ControlUnnamed, severity, &message);
            }
            Remark::Omitted {
                name,
                why,
                required,
            } => {
                let cause = match why {
                    Omission::SharedName => {
                        "controls share the name, and only checkboxes or radio buttons may"
                    }
                    Omission::FileInput => "it is a file input",
                    Omission::CustomElement => "it is a custom element",
                };
                // On a form that waits, the person can still fill it in.
                let severity = if required && tool.autosubmit {
                    Error
                } else {
                    Warning
                };
                let message = format!("{} is not a parameter: {cause}.", list(&[name]));
                findings.on_tool(tool, Rule::ControlDropped, severity, &message);
            }
            Remark::Undescribed { parameter } => undescribed.push(parameter),
            Remark::NoSubmitButton => {
                let message = "The form waits for a person to submit it, and has no submit button.";
                findings.on_tool(tool, Rule::FormNoSubmit, Error, message);
            }
        }
    }
    if !undescribed.is_empty() {
        let message = format!("Nothing describes {}.", list(&undescribed));
        findings.on_tool(tool, Rule::ParameterUndescribed, Warning, &message);
    }
}
