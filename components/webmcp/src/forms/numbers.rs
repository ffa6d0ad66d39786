//! The values that a number or range input takes.

use serde_json::{Number, Value};
use trimtab_protocol::form::{Control, Kind};

pub(super) struct Scale {
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// `None` if any value will do.
    pub step: Option<f64>,
    /// The value that steps are counted from.
    pub base: f64,
}

impl Scale {
    pub fn of(control: &Control) -> Self {
        let (min, max) = (parse(&control.min), parse(&control.max));
        let base = min.or_else(|| parse(&control.value)).unwrap_or(0.0);
        let step = step(control, 1.0);
        if control.kind != Kind::Range {
            return Self {
                min,
                max,
                step,
                base,
            };
        }
        let min = min.unwrap_or(0.0);
        Self {
            min: Some(min),
            max: Some(max.unwrap_or(100.0).max(min)),
            step,
            base,
        }
    }
}

/// The control's step, or `None` for `step="any"`.
pub(super) fn step(control: &Control, default: f64) -> Option<f64> {
    let given = parse(&control.step).filter(|step| *step > 0.0);
    (!control.step.eq_ignore_ascii_case("any")).then(|| given.unwrap_or(default))
}

/// Whether `value` is a whole number of steps, allowing for binary rounding: 19.99 is 1,999 × 0.01.
pub(super) fn is_multiple(value: f64, step: f64) -> bool {
    let steps = value / step;
    (steps - steps.round()).abs() <= (steps.abs() * 4.0 * f64::EPSILON).max(1e-7)
}

/// A valid floating-point number of HTML, which is Rust's without `+1`, `1.`, `inf` and `NaN`.
pub(super) fn parse(text: &str) -> Option<f64> {
    let mantissa = text.split(['e', 'E']).next()?;
    let well_formed = !mantissa.starts_with('+') && !mantissa.ends_with('.');
    (text.parse().ok()).filter(|number: &f64| well_formed && number.is_finite())
}

/// A number as a person would write it in JSON: `5`, not `5.0`.
pub(super) fn to_json(number: f64) -> Value {
    const MAX_EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    if number.fract() == 0.0 && number.abs() <= MAX_EXACT {
        Value::from(number as i64)
    } else {
        Value::from(number)
    }
}

/// A number as a person would type it, with every digit.
pub(super) fn to_text(number: &Number) -> String {
    match number.as_f64() {
        Some(float) if number.is_f64() => float.to_string(),
        _ => number.to_string(),
    }
}
