//! A seeded property: arguments that a generated form's schema allows fill it and are submitted
//! exactly, and refused ones change nothing.

use rand::prelude::*;
use serde_json::{Map, Value, json};

use super::Agent;

const SEED: u64 = 3;
const FORMS: usize = 200;

/// A generated parameter.
struct Field {
    /// Its markup, with `NAME` for its name.
    html: String,
    valid: Value,
    /// What the form submits under its name once filled with `valid`.
    submits: Vec<String>,
    invalid: Value,
}

impl Field {
    fn typed(html: String, valid: String, invalid: Value) -> Self {
        Self {
            html,
            valid: valid.clone().into(),
            submits: vec![valid],
            invalid,
        }
    }
}

fn field(rng: &mut StdRng) -> Field {
    [text, number, date, checkbox, choice].choose(rng).unwrap()(rng)
}

fn text(rng: &mut StdRng) -> Field {
    let length = rng.random_range(1..12);
    let letters = ['a', 'Z', '7', ' ', '<', '&', '"', 'é', '東'];
    let value: String = (0..length).map(|_| letters.choose(rng).unwrap()).collect();
    let too_long = format!("{value}x").into();
    match rng.random_range(0..4) {
        0 => Field::typed(
            format!("<input NAME value=o maxlength={length}>"),
            value,
            too_long,
        ),
        1 => Field::typed(
            format!("<textarea NAME maxlength={length}></textarea>"),
            value,
            too_long,
        ),
        2 => Field::typed(
            "<input NAME pattern='[0-9]+|no'>".into(),
            length.to_string(),
            json!("1no"),
        ),
        _ => Field::typed(
            "<input NAME type=email>".into(),
            format!("u{length}@a.test"),
            json!("u@"),
        ),
    }
}

/// Counted in thousandths, so that the expected decimals are exact.
fn number(rng: &mut StdRng) -> Field {
    let decimal = |thousandths: i64| thousandths as f64 / 1000.0;
    let step = *[10, 100, 250, 1000, 5000].choose(rng).unwrap();
    let min = rng.random_range(-50..50) * *[step, 10].choose(rng).unwrap();
    let value = min + step * rng.random_range(0..1_000_000);
    let max = value + step * rng.random_range(0..3);
    let kind = ["number", "range"].choose(rng).unwrap();
    let invalid = *[min - step, max + step, value - step / 2]
        .choose(rng)
        .unwrap();
    let [min, max, step, value] = [min, max, step, value].map(decimal);
    Field {
        html: format!("<input NAME type={kind} min={min} max={max} step={step}>"),
        valid: value.into(),
        submits: vec![value.to_string()],
        invalid: decimal(invalid).into(),
    }
}

fn date(rng: &mut StdRng) -> Field {
    let (year, n) = (rng.random_range(2001..2100), rng.random_range(1..=12));
    let (kind, min, valid, invalid) = match rng.random_range(0..5) {
        0 => (
            "date",
            "2000-01-01",
            format!("{year}-{n:02}-28"),
            ["1999-12-31", "2001-02-29"],
        ),
        1 => (
            "month",
            "2000-01",
            format!("{year}-{n:02}"),
            ["1999-12", "2001-13"],
        ),
        2 => (
            "week",
            "2000-W01",
            format!("{year}-W{n:02}"),
            ["1999-W52", "2027-W53"],
        ),
        3 => ("time", "01:00", format!("{n:02}:45"), ["00:59", "24:00"]),
        _ => (
            "datetime-local",
            "",
            format!("{year}-{n:02}-01T09:30"),
            ["2001-04-31T09:30", "noon"],
        ),
    };
    let html = format!("<input NAME type={kind} min='{min}'>");
    Field::typed(html, valid, json!(invalid.choose(rng)))
}

fn checkbox(rng: &mut StdRng) -> Field {
    let (has_twin, is_checked) = (rng.random(), rng.random());
    let twin = if has_twin {
        "<input NAME type=hidden value=0>"
    } else {
        ""
    };
    let checked = ["", "checked"].choose(rng).unwrap();
    let submits = [("0", has_twin), ("1", is_checked)]
        .into_iter()
        .filter(|(_, is_sent)| *is_sent);
    Field {
        html: format!("{twin}<input NAME type=checkbox value=1 {checked}>"),
        valid: Value::Bool(is_checked),
        submits: submits.map(|(value, _)| value.to_owned()).collect(),
        invalid: json!("maybe"),
    }
}

fn choice(rng: &mut StdRng) -> Field {
    let values: Vec<String> = (0..rng.random_range(2..6))
        .map(|n| format!("v{n}"))
        .collect();
    let (is_select, is_multiple): (bool, bool) = (rng.random(), rng.random());
    let item = |value: &str, state: &str| match (is_select, is_multiple) {
        (true, _) => format!("<option value={value} {state}>{value}"),
        (false, true) => format!("<input NAME type=checkbox value={value} {state}>"),
        (false, false) => format!("<input NAME type=radio value={value} {state}>"),
    };
    let preset = values.choose(rng).unwrap();
    let state = |value| {
        if value == preset {
            "checked selected"
        } else {
            ""
        }
    };
    let mut html: String = values
        .iter()
        .map(|value| item(value, state(value)))
        .collect();
    html += &item("gone", "disabled");
    if is_select {
        html = format!(
            "<select NAME {}>{html}</select>",
            if is_multiple { "multiple" } else { "" }
        );
    }
    let invalid = ["gone", "other"].choose(rng);
    if is_multiple {
        let chosen: Vec<String> = values.iter().filter(|_| rng.random()).cloned().collect();
        Field {
            html,
            valid: json!(chosen),
            submits: chosen,
            invalid: json!([invalid]),
        }
    } else {
        Field::typed(html, values.choose(rng).unwrap().clone(), json!(invalid))
    }
}

#[test]
fn valid_arguments_are_submitted_and_refused_ones_change_nothing() {
    let rng = &mut StdRng::seed_from_u64(SEED);
    let mut agent = Agent::on_page(
        r#"<form id=f toolname=t tooldescription=d toolautosubmit
             onsubmit="event.preventDefault(); submits++; event.respondWith([...new FormData(f)])"></form>"#,
    );
    for _ in 0..FORMS {
        let fields: Vec<(String, Field)> = (0..rng.random_range(1..8))
            .map(|n| (format!("p{n}"), field(rng)))
            .collect();
        let html: String = (fields.iter())
            .map(|(name, field)| field.html.replace("NAME", &format!("name={name}")))
            .collect();
        let state = "return [submits, ...new FormData(f)]";
        let before = agent.run(&format!(
            "submits = 0; f.innerHTML = {}; {state}",
            json!(html)
        ));

        let mut valid: Vec<_> = fields
            .iter()
            .map(|(name, field)| (name.clone(), field.valid.clone()))
            .collect();
        valid.shuffle(rng);
        let valid = Value::from(Map::from_iter(valid));
        let (name, spoiled) = fields.choose(rng).unwrap();
        let mut invalid = valid.clone();
        invalid[name] = spoiled.invalid.clone();

        let outcome = agent.call("t", invalid.clone());
        assert_eq!(
            outcome["status"], "rejected",
            "{html}\n{invalid}\n{outcome}"
        );
        assert!(
            outcome["error"].as_str().unwrap().contains(name),
            "{html}\n{invalid}\n{outcome}"
        );
        assert_eq!(agent.run(state), before, "{html}\n{invalid}");

        let entries: Vec<_> = (fields.iter())
            .flat_map(|(name, field)| field.submits.iter().map(move |value| [name, value]))
            .collect();
        let outcome = agent.call("t", valid.clone());
        assert_eq!(
            outcome["result"],
            json!(entries),
            "{html}\n{valid}\n{outcome}"
        );
    }
}
