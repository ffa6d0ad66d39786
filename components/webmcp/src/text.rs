//! Text from pages.

use std::borrow::Cow;

use serde_json::Value;
use trimtab_protocol::Origin;

/// Parses JSON as JavaScript writes it: half a surrogate pair becomes U+FFFD.
pub fn parse_json(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&pair_surrogates(text)))
}

fn pair_surrogates(mut json: &str) -> String {
    const ESCAPE: usize = r"\u0000".len();
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix(r"\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    while let Some(at) = json.find('\\') {
        mended.push_str(&json[..at]);
        json = &json[at..];
        let (kept, length) = match (unit(json), json.get(ESCAPE..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (&json[..2 * ESCAPE], 2 * ESCAPE),
            (Some(0xD800..=0xDFFF), _) => (r"\uFFFD", ESCAPE),
            _ if json.starts_with(r"\\") => (r"\\", 2),
            _ => (r"\", 1),
        };
        mended.push_str(kept);
        json = &json[length..];
    }
    mended + json
}

/// At most `limit` characters, with an ellipsis if there were more.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// [`shorten`], as a string of its own.
pub fn clip(text: &str, limit: usize) -> String {
    shorten(text, limit).into_owned()
}

/// An origin as the web writes it: every opaque one is `null`.
pub fn origin_text(origin: &Origin) -> &str {
    match origin {
        Origin::Tuple(text) => text,
        Origin::Opaque(_) => "null",
    }
}
