//! A tool form as plain data, and the writes that fill it.

use serde::{Deserialize, Serialize};

/// All that a form's schema depends on. It holds nothing that a person typed.
///
/// Two snapshots may differ and still describe the same tool.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Snapshot {
    pub name: String,
    pub title: String,
    pub description: String,
    pub autosubmit: bool,
    /// Tells this snapshot from the form's earlier ones.
    pub revision: u64,
    /// Enabled or not.
    pub has_submit_button: bool,
    /// The form's listed elements that are not disabled, in tree order.
    pub controls: Vec<Control>,
    /// The fieldsets around those controls. One comes after the fieldset that holds it.
    pub fieldsets: Vec<Fieldset>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Control {
    pub kind: Kind,
    /// The attribute, untrimmed. Empty if there is none.
    pub name: String,
    pub id: String,
    pub required: bool,
    pub readonly: bool,
    pub multiple: bool,
    pub texts: Texts,
    /// The nearest fieldset, as an index into [`Snapshot::fieldsets`].
    pub fieldset: Option<usize>,
    /// What a checkbox or radio button submits, or the `value` attribute of a number or range.
    pub value: String,
    /// These three are the attributes as written, or empty.
    pub min: String,
    pub max: String,
    pub step: String,
    /// Empty unless it is a valid regular expression.
    pub pattern: String,
    pub min_length: Option<u32>,
    pub max_length: Option<u32>,
    /// A select's options.
    pub options: Vec<Choice>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub enum Kind {
    /// Also `search`, `tel` and unknown types.
    #[default]
    Text,
    Email,
    Url,
    Password,
    TextArea,
    Hidden,
    Number,
    Range,
    Date,
    Month,
    Week,
    Time,
    DateTime,
    Color,
    Checkbox,
    Radio,
    Select,
    File,
    /// A form-associated custom element.
    Custom,
    /// A button, fieldset, output or object: it has a name but takes no value.
    Other,
}

/// The texts that say what a control or a fieldset is for. A missing one is empty.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Texts {
    /// `toolparamdescription`.
    pub tool_description: String,
    /// The text of each label, or of a fieldset's legend, without the controls inside it.
    pub labels: Vec<String>,
    pub aria_description: String,
    /// The text of the elements that `aria-labelledby` names.
    pub aria_labelledby: String,
    pub aria_label: String,
    /// The text of the elements that `aria-describedby` names.
    pub aria_describedby: String,
    pub title: String,
    pub placeholder: String,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Fieldset {
    /// The nearest fieldset around this one.
    pub parent: Option<usize>,
    pub texts: Texts,
}

/// An `<option>`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Choice {
    pub value: String,
    /// Its text as written or, if that is blank, its `label` attribute.
    pub text: String,
    /// By itself or by its `<optgroup>`.
    pub disabled: bool,
}

/// The writes that one call makes.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Fill {
    /// That of the snapshot which the writes were planned on.
    pub revision: u64,
    /// An agent's fill clicks boxes as a person would, and is undone if the form refuses it.
    pub by_agent: bool,
    /// A page's call was refused for its arguments. The owner only fires `toolactivated`, as it
    /// does for every call by a page, and sends no `Progress`.
    pub announce_only: bool,
    pub writes: Vec<Write>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Write {
    /// An index into [`Snapshot::controls`].
    pub control: usize,
    pub setting: Setting,
}

/// What a control holds.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Setting {
    Text(String),
    Checked(bool),
    /// The values of the selected options.
    Selected(Vec<String>),
}
