//! The words that tell an agent what a parameter or a choice means.

use std::collections::HashSet;
use std::iter::successors;

use trimtab_protocol::form::{Control, Fieldset, Snapshot, Texts};

use super::parameters::Parameter;

pub(super) fn parameter(snapshot: &Snapshot, parameter: &Parameter) -> Option<String> {
    let fieldset = shared_fieldset(snapshot, parameter);
    if parameter.is_group() {
        return described(&fieldset?.texts);
    }
    described(&parameter.first().texts).or_else(|| name(&fieldset?.texts))
}

/// The title of one radio button or checkbox in a group.
pub(super) fn choice(control: &Control) -> Option<String> {
    name(&control.texts).or_else(|| filled(&control.texts.title))
}

/// The best that the texts offer. Those that Chromium reads come first, so that a page which was
/// written for it reads the same here.
fn described(texts: &Texts) -> Option<String> {
    let written = |text: &String| (!text.is_empty()).then(|| text.clone());
    written(&texts.tool_description)
        .or_else(|| labels(texts))
        .or_else(|| written(&texts.aria_description))
        .or_else(|| match (name(texts), filled(&texts.aria_describedby)) {
            (Some(name), Some(help)) => Some(format!("{name} ({help})")),
            (name, help) => name.or(help),
        })
        .or_else(|| filled(&texts.title))
        .or_else(|| filled(&texts.placeholder))
}

/// What a person would call the control.
pub(super) fn name(texts: &Texts) -> Option<String> {
    labels(texts)
        .or_else(|| filled(&texts.aria_labelledby))
        .or_else(|| filled(&texts.aria_label))
}

fn labels(texts: &Texts) -> Option<String> {
    let labels: Vec<&str> = texts.labels.iter().map(|text| text.trim_ascii()).collect();
    (labels.iter().any(|text| !text.is_empty())).then(|| labels.join("; "))
}

pub(super) fn filled(text: &str) -> Option<String> {
    let text = text.trim_ascii();
    (!text.is_empty()).then(|| text.to_owned())
}

/// The nearest fieldset that holds every member. Members are in tree order, so it is the nearest
/// that holds the first and the last.
fn shared_fieldset<'a>(snapshot: &'a Snapshot, parameter: &Parameter) -> Option<&'a Fieldset> {
    let around = |control: &Control| {
        successors(control.fieldset, |&index| {
            let parent = snapshot.fieldsets.get(index)?.parent;
            parent.filter(|&parent| parent < index)
        })
    };
    let around_last: HashSet<usize> = around(parameter.members.last()?.control).collect();
    let index = around(parameter.first()).find(|index| around_last.contains(index))?;
    snapshot.fieldsets.get(index)
}
