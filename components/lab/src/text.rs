//! Text for one line of a report.

use trimtab_agent::text::shorten;

/// Each run of white space becomes one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The start of `text`, on one line.
pub fn excerpt(text: &str, chars: usize) -> String {
    shorten(&one_line(text), chars).into_owned()
}

/// `1 tool`, `2 tools`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The words of a sentence or of a name such as `addToCart`, in lower case.
pub fn words(text: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(text.len());
    let mut after_lowercase = false;
    for c in text.chars() {
        if after_lowercase && c.is_uppercase() {
            spaced.push(' ');
        }
        after_lowercase = c.is_lowercase();
        spaced.push(if c.is_ascii_punctuation() { ' ' } else { c });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}
