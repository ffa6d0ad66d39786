use serde_json::{Value, json};
use trimtab_protocol::form::{Control, Fieldset, Kind, Setting, Snapshot, Texts};

use super::{Omission, Remark, definition, plan, remarks};

/// A form of the controls that `controls` describes. One with no `name` is called `a`.
fn form(controls: Value) -> Snapshot {
    let controls = controls.as_array().unwrap().iter().map(|control| {
        let mut parsed: Control = serde_json::from_value(control.clone()).unwrap();
        if control.get("name").is_none() {
            parsed.name = "a".to_owned();
        }
        parsed
    });
    Snapshot {
        autosubmit: true,
        controls: controls.collect(),
        ..Snapshot::default()
    }
}

fn schema(form: &Snapshot) -> Value {
    serde_json::from_str(&definition(form).input_schema.unwrap()).unwrap()
}

fn settings(form: &Snapshot, value: Value, by_agent: bool) -> Result<Vec<Setting>, String> {
    let fill = plan(form, &json!({"a": value}), by_agent)?;
    Ok(fill.writes.into_iter().map(|write| write.setting).collect())
}

fn option(value: &str, disabled: bool) -> Value {
    json!({"value": value, "text": value.to_uppercase(), "disabled": disabled})
}

#[test]
fn controls_become_schemas() {
    let cases = [
        (
            json!([{"pattern": "a|b", "min_length": 1, "max_length": 4}]),
            json!({"type": "string", "minLength": 1, "maxLength": 4, "pattern": "^(?:a|b)$"}),
        ),
        (
            json!([{"kind": "Email", "multiple": true, "pattern": "x"}]),
            json!({"type": "string"}),
        ),
        (
            json!([{"kind": "Number", "min": "0.3", "step": "0.1"}]),
            json!({"type": "number", "minimum": 0.3, "multipleOf": 0.1}),
        ),
        (
            json!([{"kind": "Number", "min": "1", "max": "+5", "step": "2"}]),
            json!({"type": "number", "minimum": 1}),
        ),
        (
            json!([{"kind": "Hidden"}, {"kind": "Checkbox"}]),
            json!({"type": "boolean"}),
        ),
        (
            json!([{"kind": "Select"}]),
            json!({"type": "string", "enum": []}),
        ),
        (
            json!([{"texts": {"aria_label": "Code", "aria_describedby": "On the card", "title": "x"}}]),
            json!({"type": "string", "description": "Code (On the card)"}),
        ),
        (
            json!([{"kind": "Radio"}, {"kind": "Checkbox"}]),
            Value::Null,
        ),
        (json!([{"readonly": true}]), Value::Null),
    ];
    for (controls, expected) in cases {
        let schema = schema(&form(controls.clone()));
        assert_eq!(schema["properties"]["a"], expected, "{controls}");
        assert!(jsonschema::validator_for(&schema).is_ok(), "{schema}");
    }
}

#[test]
fn a_group_is_described_by_the_nearest_fieldset_that_holds_all_of_it() {
    let fieldset = |parent, legend: &str| Fieldset {
        parent,
        texts: Texts {
            labels: vec![legend.to_owned()],
            ..Texts::default()
        },
    };
    let mut form =
        form(json!([{"kind": "Radio", "fieldset": 1}, {"kind": "Radio", "fieldset": 2}]));
    form.fieldsets = vec![
        fieldset(None, "All"),
        fieldset(Some(0), "One"),
        fieldset(Some(0), "Two"),
    ];
    assert_eq!(schema(&form)["properties"]["a"]["description"], "All");
}

#[test]
fn values_become_text() {
    let cases = [
        (
            json!({"kind": "Number", "step": "any"}),
            json!(52.5200066),
            Some("52.5200066"),
        ),
        (
            json!({"kind": "Number"}),
            json!(9007199254740993u64),
            Some("9007199254740993"),
        ),
        (json!({"kind": "Number"}), json!(7.0), Some("7")),
        (
            json!({"kind": "Number", "step": "0.01"}),
            json!(19.99),
            Some("19.99"),
        ),
        (
            json!({"kind": "Number", "step": "0.01"}),
            json!(19.995),
            None,
        ),
        (json!({"kind": "Number"}), json!("1."), None),
        (
            json!({"kind": "Range", "min": "1", "step": "2"}),
            json!(4),
            None,
        ),
        (
            json!({"kind": "Date"}),
            json!("2028-02-29"),
            Some("2028-02-29"),
        ),
        (json!({"kind": "Date"}), json!("2027-02-29"), None),
        (json!({"kind": "Date"}), json!("20270102"), None),
        (json!({"kind": "Week"}), json!("2026-W53"), Some("2026-W53")),
        (json!({"kind": "Week"}), json!("2027-W53"), None),
        (json!({"kind": "Time"}), json!("23:59:60"), None),
        (
            json!({"kind": "DateTime"}),
            json!("2027-01-02 09:30"),
            Some("2027-01-02 09:30"),
        ),
        (json!({"max_length": 3}), json!("🍣🍣"), None),
        (json!({"min_length": 3}), json!(""), Some("")),
        (
            json!({"kind": "TextArea", "max_length": 3}),
            json!("a\r\nb"),
            Some("a\r\nb"),
        ),
        (json!({}), Value::Null, None),
    ];
    for (control, value, expected) in cases {
        let planned = settings(&form(json!([control])), value.clone(), true).ok();
        let expected = expected.map(|text| vec![Setting::Text(text.to_owned())]);
        assert_eq!(planned, expected, "{control} {value}");
    }
}

#[test]
fn only_a_page_may_choose_a_disabled_option() {
    let form =
        form(json!([{"kind": "Select", "options": [option("s", false), option("m", true)]}]));
    assert_eq!(
        settings(&form, json!("m"), false),
        Ok(vec![Setting::Selected(vec!["m".into()])])
    );
    let refusal = r#"a: the option "M" is disabled; must be one of "s""#;
    assert_eq!(settings(&form, json!("m"), true), Err(refusal.to_owned()));
}

#[test]
fn a_page_writes_in_key_order_and_an_agent_in_tree_order() {
    let form = form(json!([{}, {"name": "b"}]));
    let order = |by_agent| {
        let fill = plan(&form, &json!({"b": "1", "a": "2"}), by_agent).unwrap();
        Vec::from_iter(fill.writes.iter().map(|write| write.control))
    };
    assert_eq!(order(false), [1, 0]);
    assert_eq!(order(true), [0, 1]);
}

#[test]
fn a_refusal_names_every_bad_argument_and_repeats_no_value() {
    let form = form(json!([{"kind": "Password", "min_length": 8}]));
    assert_eq!(
        plan(&form, &json!({"a": "hunter2", "b": 1}), true).unwrap_err(),
        "a: must have at least 8 characters\nb: no such parameter; the form has \"a\""
    );
}

#[test]
fn remarks_name_what_an_agent_cannot_use() {
    let mut form = form(json!([
        {"name": "", "id": "code", "required": true},
        {"name": "", "kind": "Other"},
        {"name": "token", "kind": "Hidden"},
        {"name": "photo", "kind": "File"},
        {"name": "twice"},
        {"name": "twice"},
        {"name": "bare"},
        {"name": "fine", "texts": {"labels": ["Fine"]}},
    ]));
    form.autosubmit = false;
    let omitted = |name: &str, why| Remark::Omitted {
        name: name.to_owned(),
        why,
        required: false,
    };
    let expected = [
        Remark::Unnamed {
            kind: Kind::Text,
            label: "code".to_owned(),
            required: true,
        },
        omitted("photo", Omission::FileInput),
        omitted("twice", Omission::SharedName),
        Remark::Undescribed {
            parameter: "bare".to_owned(),
        },
        Remark::NoSubmitButton,
    ];
    assert_eq!(remarks(&form), expected);
}
