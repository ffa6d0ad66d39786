//! A tool as the browser's agents see it.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use trimtab_protocol::form::Snapshot;
use trimtab_protocol::{
    Annotations, Definition, DocumentId, FrameId, MAX_VALUE_BYTES, Origin, RegistrationId, TabId,
};

use crate::text::{origin_text, parse_json};
use crate::{Outcome, Schema, Status};

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Script,
    Form,
}

/// SHA-256 of all that a tool says about itself, stable across runs. It leaves out the origin and
/// the document. Displayed as hexadecimal.
#[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Fingerprint(pub [u8; 32]);

impl fmt::Display for Fingerprint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|b| write!(formatter, "{b:02x}"))
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// One registration of a tool. Cheap to clone; its fields are those of [`ToolData`]. It serialises
/// as `trimtab tools --json` prints it.
#[derive(Clone, Debug)]
pub struct Tool(Arc<ToolData>);

#[derive(Clone, Debug)]
pub struct ToolData {
    pub name: String,
    pub title: String,
    pub description: String,
    pub origin: Origin,
    pub kind: Kind,
    /// A form that submits with no person's click. False for scripts.
    pub autosubmit: bool,
    /// All false if the page gave none.
    pub annotations: Annotations,
    pub input: Option<Arc<Schema>>,
    pub output: Option<Arc<Schema>>,
    pub fingerprint: Fingerprint,
    pub tab: TabId,
    pub frame: FrameId,
    pub document: DocumentId,
    pub registration: RegistrationId,
    /// The other origins whose documents may see and run it.
    pub exposed_to: Vec<Origin>,
    /// What a form's definition was made from.
    pub form: Option<Arc<Snapshot>>,
    has_annotations: bool,
}

impl Deref for Tool {
    type Target = ToolData;

    fn deref(&self) -> &ToolData {
        &self.0
    }
}

/// The same definition in the same document, even if it was registered anew.
impl PartialEq for Tool {
    fn eq(&self, other: &Self) -> bool {
        (self.document, self.fingerprint, &self.origin)
            == (other.document, other.fingerprint, &other.origin)
    }
}

impl Eq for Tool {}

impl From<ToolData> for Tool {
    fn from(data: ToolData) -> Self {
        Self(Arc::new(data))
    }
}

impl ToolData {
    /// A tool with every id zero.
    pub fn new(origin: Origin, definition: Definition, kind: Kind, autosubmit: bool) -> Self {
        let hashed = serde_json::to_vec(&(&definition, kind, autosubmit));
        let hashed = hashed.expect("strings and booleans serialise");
        let schema = |text: Option<String>| text.map(|text| Arc::new(Schema::new(text)));
        Self {
            name: definition.name,
            title: definition.title,
            description: definition.description,
            origin,
            kind,
            autosubmit,
            annotations: definition.annotations.unwrap_or_default(),
            has_annotations: definition.annotations.is_some(),
            input: schema(definition.input_schema),
            output: schema(definition.output_schema),
            fingerprint: Fingerprint(Sha256::digest(hashed).into()),
            tab: TabId(0),
            frame: FrameId(0),
            document: DocumentId(0),
            registration: RegistrationId(0),
            exposed_to: Vec::new(),
            form: None,
        }
    }
}

impl Tool {
    /// A tool of no document, such as a remote server's.
    pub fn standalone(origin: Origin, definition: Definition) -> Self {
        ToolData::new(origin, definition, Kind::Script, false).into()
    }

    pub fn origin_text(&self) -> &str {
        origin_text(&self.origin)
    }

    pub fn input_schema(&self) -> Option<&Value> {
        self.input.as_deref().map(Schema::value)
    }

    pub fn output_schema(&self) -> Option<&Value> {
        self.output.as_deref().map(Schema::value)
    }

    pub fn definition(&self) -> Definition {
        let text = |schema: &Option<Arc<Schema>>| schema.as_ref().map(|s| s.text().to_owned());
        Definition {
            name: self.name.clone(),
            title: self.title.clone(),
            description: self.description.clone(),
            input_schema: text(&self.input),
            output_schema: text(&self.output),
            annotations: self.has_annotations.then_some(self.annotations),
        }
    }

    /// The object that the page would get for an agent's `arguments`, or the sentence that rejects
    /// them. `null` is `{}`, a string is read as JSON, and a `null` that the schema does not allow
    /// counts as left out.
    pub fn check_arguments(&self, arguments: Value) -> Result<Value, String> {
        let mut arguments = as_object(arguments)?;
        if arguments.to_string().len() > MAX_VALUE_BYTES {
            return Err("The arguments are over the limit of 16 MB.".into());
        }
        if let Some(schema) = &self.input
            && schema.check(&arguments).is_err()
        {
            schema.drop_nulls(&mut arguments);
            schema
                .check(&arguments)
                .map_err(|problems| format!("Invalid arguments: {problems}"))?;
        }
        Ok(arguments)
    }

    /// How a completed call's result breaks the tool's `outputSchema`, if it does. A huge result
    /// under a large schema is not checked.
    pub fn output_mismatch(&self, outcome: &Outcome) -> Option<String> {
        let schema = self.output.as_ref()?;
        if outcome.status != Status::Completed {
            return None;
        }
        let problems = match &outcome.result {
            Some(result) if !schema.is_cheap_to_check(result) => return None,
            Some(result) => schema.check(result).err()?,
            None => "the tool returned nothing".into(),
        };
        Some(format!(
            "The result does not match the tool's outputSchema: {problems}"
        ))
    }
}

fn as_object(arguments: Value) -> Result<Value, String> {
    let arguments = match arguments {
        Value::String(text) if text.trim().is_empty() => Value::Null,
        Value::String(text) => parse_json(&text)
            .map_err(|error| format!("The arguments are not valid JSON: {error}."))?,
        other => other,
    };
    match arguments {
        Value::Null => Ok(Value::Object(Map::new())),
        Value::Object(_) => Ok(arguments),
        _ => Err("The arguments must be a JSON object.".into()),
    }
}

impl Serialize for Tool {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Listed<'a> {
            name: &'a str,
            title: &'a str,
            description: &'a str,
            origin: &'a str,
            kind: Kind,
            input_schema: Option<&'a Value>,
            output_schema: Option<&'a Value>,
            annotations: Annotations,
        }
        let listed = Listed {
            name: &self.name,
            title: &self.title,
            description: &self.description,
            origin: self.origin_text(),
            kind: self.kind,
            input_schema: self.input_schema(),
            output_schema: self.output_schema(),
            annotations: self.annotations,
        };
        listed.serialize(serializer)
    }
}
