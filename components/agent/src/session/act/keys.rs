//! The keys that an agent may press. There is no Control, Alt or Meta, and so no shortcut.

use std::fmt;
use std::str::FromStr;

use crate::engine::Input;

/// Keys that move the focus, the caret or the page, and do no more.
const MOVING: [&str; 10] = [
    "Tab",
    "Escape",
    "ArrowDown",
    "ArrowUp",
    "ArrowLeft",
    "ArrowRight",
    "Home",
    "End",
    "PageDown",
    "PageUp",
];
const OTHER: [&str; 3] = ["Enter", "Backspace", "Delete"];

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    /// As in `KeyboardEvent.key`.
    name: String,
    shift: bool,
}

impl Key {
    pub fn backspace() -> Self {
        Self {
            name: "Backspace".into(),
            shift: false,
        }
    }

    pub fn is_enter(&self) -> bool {
        self.name == "Enter"
    }

    pub fn only_moves(&self) -> bool {
        MOVING.contains(&self.name.as_str())
    }

    /// Shift+Delete cuts.
    pub fn uses_clipboard(&self) -> bool {
        self.shift && self.name == "Delete"
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let shift = typed
            .get(..6)
            .is_some_and(|s| s.eq_ignore_ascii_case("shift+"));
        let typed = if shift { &typed[6..] } else { typed };
        let lower = typed.trim().to_ascii_lowercase();
        let name = match lower.as_str() {
            "space" => Some(" "),
            "return" => Some("Enter"),
            "esc" => Some("Escape"),
            _ if typed.chars().count() == 1 && !typed.contains(char::is_control) => Some(typed),
            _ => MOVING.into_iter().chain(OTHER).find(|name| {
                let short = name.strip_prefix("Arrow").unwrap_or(name);
                name.eq_ignore_ascii_case(&lower) || short.eq_ignore_ascii_case(&lower)
            }),
        };
        let name = name.map(str::to_owned).ok_or_else(|| {
            let names = [&OTHER[..], &MOVING].concat().join(", ");
            format!(
                "Agents can press one character, Space, {names}, each with Shift+ or without. \
                 They cannot use shortcuts or the clipboard; ask the user to."
            )
        })?;
        Ok(Self { name, shift })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = if self.name == " " {
            "Space"
        } else {
            &self.name
        };
        write!(f, "{}{name}", if self.shift { "Shift+" } else { "" })
    }
}

impl From<Key> for Input {
    fn from(Key { name, shift }: Key) -> Self {
        Self::Press { key: name, shift }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_as_models_name_them() {
        for (typed, expected) in [
            ("enter", "Enter"),
            ("shift+tab", "Shift+Tab"),
            ("Down", "ArrowDown"),
            (" ", "Space"),
            ("É", "É"),
        ] {
            assert_eq!(typed.parse::<Key>().unwrap().to_string(), expected);
        }
        for typed in ["Control+v", "Paste", "Shift+Insert", "\r", "", "F12"] {
            assert!(typed.parse::<Key>().is_err(), "{typed}");
        }
    }
}
