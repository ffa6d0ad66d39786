//! How date and time inputs want their values written.

use jiff::civil::{Date, ISOWeekDate, Time, Weekday};
use trimtab_protocol::form::{Control, Kind};

use super::numbers;

const MONTH: &str = "[0-9]{4}-(0[1-9]|1[0-2])";
const WEEK: &str = "[0-9]{4}-W(0[1-9]|[1-4][0-9]|5[0-3])";

/// The notation of a date or time input, as told to a person. `None` for other controls.
pub(super) fn notation(kind: Kind) -> Option<&'static str> {
    Some(match kind {
        Kind::Date => "YYYY-MM-DD",
        Kind::Month => "YYYY-MM",
        Kind::Week => "YYYY-Www",
        Kind::Time => "HH:MM",
        Kind::DateTime => "YYYY-MM-DDTHH:MM",
        _ => return None,
    })
}

/// A regular expression for the notations that JSON Schema has no `format` for. Its `time` and
/// `date-time` need a time zone, which these inputs refuse.
pub(super) fn pattern(control: &Control) -> Option<String> {
    let seconds = match numbers::step(control, 60.0) {
        Some(step) if step < 1.0 => r"(:[0-5][0-9](\.[0-9]{1,3})?)?",
        Some(step) if step < 60.0 => "(:[0-5][0-9])?",
        _ => "",
    };
    let time = format!("([01][0-9]|2[0-3]):[0-5][0-9]{seconds}");
    Some(match control.kind {
        Kind::Month => format!("^{MONTH}$"),
        Kind::Week => format!("^{WEEK}$"),
        Kind::Time => format!("^{time}$"),
        Kind::DateTime => format!("^{MONTH}-[0-9]{{2}}T{time}$"),
        _ => return None,
    })
}

/// Whether an input of this kind would keep `text`. Years have four digits.
pub(super) fn is_valid(kind: Kind, text: &str) -> bool {
    match kind {
        Kind::Date => is_date(text),
        Kind::Month => is_date(&format!("{text}-01")),
        Kind::Week => is_week(text),
        Kind::Time => is_time(text),
        Kind::DateTime => {
            (text.split_once(['T', ' '])).is_some_and(|(date, time)| is_date(date) && is_time(time))
        }
        _ => false,
    }
}

fn is_date(text: &str) -> bool {
    has_shape(text, "0000-00-00") && text.parse().is_ok_and(|date: Date| date.year() > 0)
}

fn is_week(text: &str) -> bool {
    has_shape(text, "0000-W00")
        && matches!(
            (text[..4].parse(), text[6..].parse()),
            (Ok(year @ 1..), Ok(week)) if ISOWeekDate::new(year, week, Weekday::Monday).is_ok()
        )
}

fn is_time(text: &str) -> bool {
    let shapes = [
        "00:00",
        "00:00:00",
        "00:00:00.0",
        "00:00:00.00",
        "00:00:00.000",
    ];
    let is_leap_second = text.get(6..8) == Some("60");
    shapes.iter().any(|shape| has_shape(text, shape))
        && !is_leap_second
        && text.parse::<Time>().is_ok()
}

/// Whether `text` is `shape` with any digit for each `0`.
fn has_shape(text: &str, shape: &str) -> bool {
    let fits = |(byte, wanted): (u8, u8)| byte == wanted || wanted == b'0' && byte.is_ascii_digit();
    text.len() == shape.len() && text.bytes().zip(shape.bytes()).all(fits)
}
