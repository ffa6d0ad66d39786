//! JSON that remembers where in its file each value is, so that an error can name the line.

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

/// Why a case file or a tools file was refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Malformed {
    pub line: usize,
    pub cause: String,
}

/// A file of valid JSON.
pub(super) struct Source<'a> {
    text: &'a str,
    line_ends: Vec<usize>,
    root: &'a RawValue,
}

impl<'a> Source<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Malformed> {
        // Only a full parse bounds the nesting, which the readers follow by recursion.
        let root = serde_json::from_str::<Value>(text)
            .and_then(|_| serde_json::from_str(text))
            .map_err(|error| Malformed {
                line: error.line().max(1),
                cause: format!(
                    "not valid JSON at column {}: {}",
                    error.column(),
                    cause(&error)
                ),
            })?;
        let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
        Ok(Self {
            text,
            line_ends,
            root,
        })
    }

    pub fn root(&self) -> Spot<'_> {
        Spot {
            source: self,
            raw: self.root,
        }
    }
}

/// An error's message without its position.
fn cause(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let end = text.rfind(" at line ").unwrap_or(text.len());
    text[..end].to_owned()
}

/// One value of a [`Source`].
#[derive(Clone, Copy)]
pub(super) struct Spot<'a> {
    source: &'a Source<'a>,
    raw: &'a RawValue,
}

impl<'a> Spot<'a> {
    pub fn line(self) -> usize {
        let offset = self.raw.get().as_ptr().addr() - self.source.text.as_ptr().addr();
        self.source.line_ends.partition_point(|&end| end < offset) + 1
    }

    pub fn error(self, cause: impl Into<String>) -> Malformed {
        Malformed {
            line: self.line(),
            cause: cause.into(),
        }
    }

    pub fn is_null(self) -> bool {
        self.raw.get() == "null"
    }

    /// The value as a `T`. `name` is what the file calls it.
    pub fn read<T: DeserializeOwned>(self, name: &str) -> Result<T, Malformed> {
        serde_json::from_str(self.raw.get())
            .map_err(|error| self.error(format!("`{name}`: {}", cause(&error))))
    }

    pub fn items(self) -> Option<Vec<Spot<'a>>> {
        let items: Vec<&RawValue> = serde_json::from_str(self.raw.get()).ok()?;
        Some(items.into_iter().map(|raw| Spot { raw, ..self }).collect())
    }

    pub fn entries(self) -> Option<IndexMap<String, Spot<'a>>> {
        let entries: IndexMap<String, &RawValue> = serde_json::from_str(self.raw.get()).ok()?;
        let spot = |(key, raw)| (key, Spot { raw, ..self });
        Some(entries.into_iter().map(spot).collect())
    }

    /// The value as an object with the `known` keys. Other keys are notes, and are ignored, unless
    /// one looks like a known key misspelt: ignoring that would let a case pass unchecked.
    pub fn object(self, what: &'static str, known: &[&str]) -> Result<Object<'a>, Malformed> {
        let entries = self
            .entries()
            .ok_or_else(|| self.error(format!("{what} must be an object")))?;
        for (key, value) in entries
            .iter()
            .filter(|(key, _)| !known.contains(&key.as_str()))
        {
            let mut absent = known.iter().filter(|known| !entries.contains_key(**known));
            if let Some(meant) = absent.find(|known| looks_like(key, known)) {
                return Err(value.error(format!("{what} has no `{key}`; did you mean `{meant}`?")));
            }
        }
        Ok(Object {
            spot: self,
            what,
            entries,
        })
    }
}

fn looks_like(key: &str, known: &str) -> bool {
    let (key, known) = (key.to_lowercase(), known.to_lowercase());
    (key == "args" && known == "arguments") || strsim::osa_distance(&key, &known) <= known.len() / 4
}

pub(super) struct Object<'a> {
    spot: Spot<'a>,
    what: &'static str,
    entries: IndexMap<String, Spot<'a>>,
}

impl<'a> Object<'a> {
    pub fn get(&self, key: &str) -> Option<Spot<'a>> {
        self.entries.get(key).copied()
    }

    pub fn need(&self, key: &str) -> Result<Spot<'a>, Malformed> {
        self.get(key)
            .ok_or_else(|| self.spot.error(format!("{} needs `{key}`", self.what)))
    }

    pub fn required<T: DeserializeOwned>(&self, key: &str) -> Result<T, Malformed> {
        self.need(key)?.read(key)
    }

    /// `None` if the key is absent or null.
    pub fn optional<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Malformed> {
        self.get(key).map_or(Ok(None), |spot| spot.read(key))
    }

    /// One of `words`, whatever its letter case and the spaces around it.
    pub fn word(&self, key: &str, words: &[&'static str]) -> Result<&'static str, Malformed> {
        let spot = self.need(key)?;
        let typed: String = spot.read(key)?;
        let word = words
            .iter()
            .find(|word| word.eq_ignore_ascii_case(typed.trim()));
        word.copied().ok_or_else(|| {
            spot.error(format!(
                "`{key}` is {typed:?}; expected one of {}",
                words.join(", ")
            ))
        })
    }

    pub fn flag(&self, key: &str) -> Result<bool, Malformed> {
        Ok(self.optional(key)?.unwrap_or(false))
    }
}
