//! What a form's author would want to know about its schema.

use serde::{Deserialize, Serialize};
use trimtab_protocol::form::{Kind, Snapshot};

use super::describe;
use super::parameters::{Parameter, by_name, is_read_only};

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Remark {
    /// A control has no `name`, so no agent can fill it. `label` is its label, placeholder or id, or empty.
    Unnamed {
        kind: Kind,
        label: String,
        required: bool,
    },
    /// Nothing says what this parameter is for.
    Undescribed { parameter: String },
    /// The controls of this name are not in the schema.
    Omitted {
        name: String,
        why: Omission,
        required: bool,
    },
    /// The form waits for a person, who has no button to press.
    NoSubmitButton,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum Omission {
    /// Only checkboxes, or only radio buttons, may share a name.
    SharedName,
    FileInput,
    CustomElement,
}

pub fn remarks(snapshot: &Snapshot) -> Vec<Remark> {
    let takes_input = |kind| !matches!(kind, Kind::Hidden | Kind::Other);
    let mut remarks: Vec<Remark> = (snapshot.controls.iter())
        .filter(|control| control.name.is_empty())
        .filter(|control| takes_input(control.kind) && !is_read_only(control))
        .map(|control| Remark::Unnamed {
            kind: control.kind,
            label: describe::name(&control.texts)
                .or_else(|| describe::filled(&control.texts.placeholder))
                .unwrap_or_else(|| control.id.clone()),
            required: control.required,
        })
        .collect();
    for (name, members) in by_name(snapshot) {
        let required = members.iter().any(|member| member.control.required);
        let mut kinds = members.iter().map(|member| member.control.kind);
        let why = match kinds.find(|&kind| takes_input(kind)) {
            None => continue,
            Some(Kind::File) => Omission::FileInput,
            Some(Kind::Custom) => Omission::CustomElement,
            Some(_) => Omission::SharedName,
        };
        let name = name.to_owned();
        match Parameter::of(members) {
            None => remarks.push(Remark::Omitted {
                name,
                why,
                required,
            }),
            Some(parameter) if describe::parameter(snapshot, &parameter).is_none() => {
                remarks.push(Remark::Undescribed { parameter: name });
            }
            Some(_) => {}
        }
    }
    if !snapshot.autosubmit && !snapshot.has_submit_button {
        remarks.push(Remark::NoSubmitButton);
    }
    remarks
}
