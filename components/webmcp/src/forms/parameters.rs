//! Which controls make up which parameter.

use indexmap::IndexMap;
use trimtab_protocol::form::{Control, Kind, Snapshot};

/// A control, with its place in the snapshot.
#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub index: usize,
    pub control: &'a Control,
}

/// One control, or a group of checkboxes or of radio buttons. Never empty.
pub(super) struct Parameter<'a> {
    pub members: Vec<Member<'a>>,
}

impl<'a> Parameter<'a> {
    pub fn first(&self) -> &'a Control {
        self.members[0].control
    }

    pub fn is_group(&self) -> bool {
        self.members.len() > 1
    }

    pub fn is_required(&self) -> bool {
        self.members.iter().any(|member| member.control.required)
    }

    /// The parameter that controls of one name make, if they make one.
    pub fn of(mut members: Vec<Member<'a>>) -> Option<Self> {
        // Server frameworks pair a choice with a hidden input, which is sent when nothing is chosen.
        let is_choice = |kind| matches!(kind, Kind::Checkbox | Kind::Radio | Kind::Select);
        if members.iter().any(|member| is_choice(member.control.kind)) {
            members.retain(|member| member.control.kind != Kind::Hidden);
        }
        let first = members.first()?.control;
        let usable = match first.kind {
            Kind::Checkbox | Kind::Radio => {
                (members.iter()).all(|member| member.control.kind == first.kind)
            }
            Kind::File | Kind::Custom | Kind::Other => false,
            Kind::Hidden => members.len() == 1 && !first.texts.tool_description.is_empty(),
            _ => members.len() == 1,
        };
        usable.then_some(Self { members })
    }
}

/// The form's parameters by name, in tree order.
pub(super) fn parameters(snapshot: &Snapshot) -> IndexMap<&str, Parameter<'_>> {
    by_name(snapshot)
        .into_iter()
        .filter_map(|(name, members)| Some((name, Parameter::of(members)?)))
        .collect()
}

/// The named controls that a person could change, grouped by their trimmed name.
pub(super) fn by_name(snapshot: &Snapshot) -> IndexMap<&str, Vec<Member<'_>>> {
    let mut groups: IndexMap<&str, Vec<Member>> = IndexMap::new();
    for (index, control) in snapshot.controls.iter().enumerate() {
        if !control.name.is_empty() && !is_read_only(control) {
            let members = groups.entry(control.name.trim_ascii()).or_default();
            members.push(Member { index, control });
        }
    }
    groups
}

/// HTML honours `readonly` only on controls that are typed into.
pub(super) fn is_read_only(control: &Control) -> bool {
    use Kind::*;
    control.readonly
        && !matches!(
            control.kind,
            Hidden | Range | Color | Checkbox | Radio | Select | File | Other
        )
}
