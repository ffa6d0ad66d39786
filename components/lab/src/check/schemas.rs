//! Rules about a tool's JSON Schemas.

use jsonschema::canonical::{self, UnsatisfiableReason};
use serde_json::Value;
use trimtab_chat::{is_portable_name, schema_faults};
use trimtab_webmcp::Tool;

use super::Severity::{Error, Info, Warning};
use super::finding::list;
use super::{Findings, Rule};

/// Formats that hold a string to a short length.
const SHORT_FORMATS: [&str; 9] = [
    "date",
    "date-time",
    "time",
    "duration",
    "uuid",
    "ipv4",
    "ipv6",
    "email",
    "hostname",
];

/// A harder schema is not searched for contradictions: the page chose it, and the search runs in
/// the browser's own process.
const MAX_DIFFICULTY: usize = 240;

/// A property of the arguments, or an array's item, at any depth.
pub(super) struct Parameter<'a> {
    /// Such as `legs[].from`.
    pub path: String,
    pub schema: &'a Value,
    pub is_property: bool,
}

pub(super) fn parameters(root: &Value) -> Vec<Parameter<'_>> {
    fn collect<'a>(schema: &'a Value, path: &str, found: &mut Vec<Parameter<'a>>) {
        let dot = if path.is_empty() { "" } else { "." };
        let properties = schema["properties"].as_object().into_iter().flatten();
        let properties =
            properties.map(|(name, schema)| (format!("{path}{dot}{name}"), schema, true));
        let items = schema
            .get("items")
            .map(|schema| (format!("{path}[]"), schema, false));
        for (path, schema, is_property) in
            properties.chain(items).filter(|child| child.1.is_object())
        {
            found.push(Parameter {
                path: path.clone(),
                schema,
                is_property,
            });
            collect(schema, &path, found);
        }
    }
    let mut found = Vec::new();
    collect(root, "", &mut found);
    found
}

pub(super) fn check(tool: &Tool, findings: &mut Findings) {
    if !is_portable_name(&tool.name) {
        let cause = match tool.name.contains('.') {
            true => "it has a dot",
            false if tool.name.len() > 64 => "it is over 64 characters",
            false => "it starts with neither a letter nor `_`",
        };
        let message = format!("A major model provider refuses the name: {cause}.");
        findings.on_tool(tool, Rule::ProviderRefuses, Warning, &message);
    }
    for (name, schema) in [("inputSchema", &tool.input), ("outputSchema", &tool.output)] {
        let Some(schema) = schema else { continue };
        if let Some(fault) = schema.fault() {
            findings.on_tool(
                tool,
                Rule::SchemaInvalid,
                Error,
                &format!("The {name} does not compile: {fault}"),
            );
            continue;
        }
        for (pointer, cause) in contradictions(schema.value()) {
            let message = format!("No value fits {name}{pointer}: {cause}.");
            findings.on_tool(tool, Rule::SchemaUnsatisfiable, Error, &message);
        }
    }
    if let Some(input) = tool
        .input
        .as_ref()
        .filter(|schema| schema.fault().is_none())
    {
        check_input(tool, input.value(), findings);
    }
}

fn check_input(tool: &Tool, schema: &Value, findings: &mut Findings) {
    if schema.get("type").is_some() && !has_type(schema, "object") {
        let message = format!(
            "No call fits the inputSchema, whose type is {}.",
            schema["type"]
        );
        return findings.on_tool(tool, Rule::SchemaUnsatisfiable, Error, &message);
    }
    let faults = schema_faults(schema);
    if !faults.is_empty() {
        let message = format!(
            "A major model provider refuses the inputSchema: {}.",
            faults.join("; ")
        );
        findings.on_tool(tool, Rule::ProviderRefuses, Warning, &message);
    }
    let parameters = parameters(schema);
    let objects = parameters
        .iter()
        .map(|parameter| (format!("{}.", parameter.path), parameter.schema));
    let undefined = [(String::new(), schema)]
        .into_iter()
        .chain(objects)
        .flat_map(|(path, schema)| {
            undefined_required(schema)
                .into_iter()
                .map(move |name| format!("{path}{name}"))
        });
    let undefined: Vec<_> = undefined.collect();
    if !undefined.is_empty() {
        let message = format!(
            "`required` names {}, which `properties` does not have.",
            list(&undefined)
        );
        findings.on_tool(tool, Rule::RequiredUndefined, Warning, &message);
    }
    let unbounded = parameters
        .iter()
        .filter(|parameter| is_unbounded(parameter.schema));
    let unbounded: Vec<_> = unbounded.map(|parameter| &parameter.path).collect();
    if !unbounded.is_empty() {
        let message = format!("Nothing limits the size of {}.", list(&unbounded));
        findings.on_tool(tool, Rule::InputUnbounded, Info, &message);
    }
}

/// The innermost subschemas that provably accept nothing. A written `false` is meant that way.
fn contradictions(schema: &Value) -> Vec<(String, String)> {
    if difficulty(schema, 1, false) > MAX_DIFFICULTY {
        return Vec::new();
    }
    let prepared = canonical::options().offline().prepare(schema).ok();
    let reasons = prepared
        .and_then(|document| document.unsatisfiable().ok())
        .unwrap_or_default();
    let mut found = Vec::new();
    for (pointer, reason) in &reasons {
        let causes = match reason {
            UnsatisfiableReason::Literal => continue,
            UnsatisfiableReason::Empty(cause) => std::slice::from_ref(cause),
            UnsatisfiableReason::Conflict(causes) => causes,
        };
        let inside = format!("{pointer}/");
        let mut inner = reasons
            .range(inside.clone()..)
            .take_while(|(other, _)| other.starts_with(&inside));
        let is_never = schema
            .pointer(pointer)
            .is_some_and(|schema| schema["not"] == serde_json::json!({}));
        if is_never || inner.any(|(_, reason)| *reason != UnsatisfiableReason::Literal) {
            continue;
        }
        let keywords: Vec<_> = causes.iter().flat_map(|cause| &cause.keywords).collect();
        let cause = match keywords.len() {
            0 => "its parts contradict each other".into(),
            1 => format!("{} cannot be met", list(&keywords)),
            _ => format!("{} cannot all be met", list(&keywords)),
        };
        found.push((pointer.clone(), cause));
    }
    found
}

/// A proof goes deeper with each reference, and multiplies the alternatives under an `allOf`.
fn difficulty(value: &Value, depth: usize, under_all_of: bool) -> usize {
    let of_member = |(key, member): (&String, &Value)| {
        let own = match key.as_str() {
            "$ref" | "$dynamicRef" | "$recursiveRef" => depth,
            "anyOf" | "oneOf" | "if" if under_all_of => MAX_DIFFICULTY / 6,
            _ => 0,
        };
        own + difficulty(member, depth + 1, under_all_of || key == "allOf")
    };
    match value {
        Value::Array(items) => items
            .iter()
            .map(|item| difficulty(item, depth, under_all_of))
            .sum(),
        Value::Object(members) => members.iter().map(of_member).sum(),
        _ => 0,
    }
}

fn has_type(schema: &Value, name: &str) -> bool {
    let types = &schema["type"];
    types == name
        || types
            .as_array()
            .is_some_and(|types| types.iter().any(|one| one == name))
}

fn has_any(schema: &Value, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| schema.get(keyword).is_some())
}

/// Another subschema may say what this one does not.
fn is_composed(schema: &Value) -> bool {
    has_any(schema, &["$ref", "allOf", "anyOf", "oneOf", "if"])
}

fn undefined_required(schema: &Value) -> Vec<&str> {
    let open =
        schema["additionalProperties"].is_object() || has_any(schema, &["patternProperties"]);
    let required = schema["required"]
        .as_array()
        .filter(|_| !open && !is_composed(schema));
    let names = required.into_iter().flatten().filter_map(Value::as_str);
    names
        .filter(|name| schema["properties"].get(name).is_none())
        .collect()
}

fn is_unbounded(schema: &Value) -> bool {
    if is_composed(schema) || has_any(schema, &["enum", "const"]) {
        return false;
    }
    let short = schema["format"]
        .as_str()
        .is_some_and(|format| SHORT_FORMATS.contains(&format));
    let text = has_type(schema, "string") && !short && !has_any(schema, &["maxLength", "pattern"]);
    let number = (has_type(schema, "number") || has_type(schema, "integer"))
        && !(has_any(schema, &["minimum", "exclusiveMinimum"])
            && has_any(schema, &["maximum", "exclusiveMaximum"]));
    let distinct_choices =
        schema["uniqueItems"] == true && has_any(&schema["items"], &["enum", "anyOf", "oneOf"]);
    let array = has_type(schema, "array")
        && !distinct_choices
        && schema["items"] != false
        && !has_any(schema, &["maxItems"]);
    text || number || array
}
