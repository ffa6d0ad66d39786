//! Questions that the browser asks a document, for agents that read and operate pages. Documents
//! answer them natively, out of reach of the page's scripts.

use serde::{Deserialize, Serialize};

use crate::FrameId;

/// The input types whose value a person picks rather than types. Each is also such a control's role.
pub const PICKED: [&str; 7] = [
    "color",
    "date",
    "datetime-local",
    "month",
    "range",
    "time",
    "week",
];

/// An element, numbered by its document. It keeps its number, and no other element gets it.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Reference(pub u32);

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Query {
    /// `Done` once the document is parsed, with no script being fetched and no one-shot timer under
    /// 500 ms pending. That may be never. Lazy frames begin to load before the answer.
    Quiet,
    /// `Outline`.
    Outline,
    /// `JsonLd`.
    JsonLd,
    /// `Diagnosis`.
    Diagnose,
    /// `Control`: the element as it is now.
    Describe(Reference),
    /// `Control` for the focused element; `Unavailable` if there is none.
    Focused,
    /// Scrolls the element into view. `Point`, at which a click reaches it and nothing else.
    Locate(Reference),
    /// `Point`: where a point of a child frame lies in this document, if nothing covers it.
    LocateInFrame(FrameId, Point),
    /// Focuses the element and selects its text, so that typing replaces it. `Done`.
    Focus(Reference),
    /// Chooses the options of a `<select>` by label or value, or sets the value of an input that
    /// has a picker (a date, a colour, a range), with the events of a person's choice. `Done`.
    Choose(Reference, Vec<String>),
    /// Fires `beforeunload`, which may open a dialog. `Done` if the page may be left.
    MayUnload,
    /// Scrolls the named tool's form into view. `Bounds`.
    LocateForm(String),
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Answer {
    Done,
    Outline(Outline),
    /// The text of each `application/ld+json` script, valid or not.
    JsonLd(Vec<String>),
    Diagnosis(Diagnosis),
    Control(Box<Control>),
    Point(Point),
    /// Top left and bottom right.
    Bounds(Point, Point),
    /// The element is gone, hidden, covered or of the wrong kind, as this says.
    Unavailable(String),
}

/// CSS pixels from the top left of the document's viewport.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

/// What a document shows, shadow trees included.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Outline {
    pub title: String,
    /// The visible content in structural tags only, with no attribute but `alt`. A page cannot forge
    /// the two markers: `<x-control i="N">` wraps `controls[N]`; `<x-frame i="N">` is `frames[N]`.
    pub html: String,
    pub controls: Vec<Control>,
    pub frames: Vec<FrameId>,
}

/// Something that a person can operate.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Control {
    pub reference: Reference,
    /// An ARIA role such as `link` or `textbox`, or an input's type such as `password` or `file`.
    pub role: String,
    pub name: String,
    /// Never a password.
    pub value: Option<String>,
    pub checked: Option<bool>,
    pub disabled: bool,
    /// A link's absolute URL.
    pub href: Option<String>,
    /// A `<select>`'s option labels.
    pub options: Vec<String>,
    /// The form that it belongs to or, for a label, that its control belongs to.
    pub form: Option<OwnerForm>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct OwnerForm {
    /// The absolute URL that the form submits to.
    pub action: String,
    /// Its `toolname`, if it has one and no `toolautosubmit`: a person is meant to submit it.
    pub waits_as_tool: Option<String>,
    /// Whether a click on the control submits it.
    pub submitted_by_click: bool,
}

/// What a page did to the API.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Diagnosis {
    /// `document.modelContext` is no longer the native object.
    pub shadowed: bool,
    /// Something defined `navigator.modelContext`.
    pub navigator_polyfill: bool,
    /// The id, name or action of each form that has neither `toolname` nor `tooldescription`.
    pub plain_forms: Vec<String>,
}
