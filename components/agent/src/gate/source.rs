//! Who content comes from, and who a call goes to.

use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use trimtab_protocol::Origin;
use url::{Position, Url};

use crate::address;

const SERVER: &str = "mcp:";
const OPAQUE: &str = "opaque:";

/// A web origin (`https://example.com`), a local file (its URL), a remote MCP server (`mcp:NAME`)
/// or a sandboxed document (`opaque:ID`).
#[derive(Clone, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Source(String);

impl Source {
    pub fn server(name: &str) -> Self {
        Self(format!("{SERVER}{name}"))
    }

    /// The source of what loading `url` would show.
    pub fn of_url(url: &Url) -> Self {
        match url.origin() {
            origin if origin.is_tuple() => Self(origin.ascii_serialization()),
            _ if url.scheme() == "file" => Self(url[..Position::AfterPath].to_owned()),
            _ => Self(format!("{OPAQUE}{}", url.scheme())),
        }
    }

    /// A file's origin is new on every load, so a file goes by its URL.
    pub fn of_document(origin: &Origin, url: &str) -> Self {
        match origin {
            Origin::Tuple(origin) => Self(origin.clone()),
            Origin::Opaque(id) => match Url::parse(url) {
                Ok(url) if url.scheme() == "file" => Self::of_url(&url),
                _ => {
                    let short = BuildHasherDefault::<DefaultHasher>::new().hash_one(id);
                    Self(format!("{OPAQUE}{short:016x}"))
                }
            },
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn server_name(&self) -> Option<&str> {
        self.0.strip_prefix(SERVER)
    }

    pub fn is_server(&self) -> bool {
        self.0.starts_with(SERVER)
    }

    /// Whether the name will mean the same party tomorrow, so that an approval can be kept.
    pub fn is_lasting(&self) -> bool {
        !self.0.starts_with(OPAQUE)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for Source {
    type Err = String;

    /// Reads an origin as a person types it. A URL stands for its origin.
    fn from_str(typed: &str) -> Result<Self, String> {
        let typed = typed.trim();
        if let Some(name) = typed.strip_prefix(SERVER) {
            return Ok(Self::server(name));
        }
        if typed.starts_with(OPAQUE) {
            return Ok(Self(typed.to_owned()));
        }
        if typed.contains('*') {
            return Err("wildcards are not supported: name each origin".into());
        }
        let url = address::parse(typed).map_err(|error| error.to_string())?;
        match url.scheme() {
            "http" | "https" | "file" => Ok(Self::of_url(&url)),
            scheme => Err(format!("a `{scheme}:` URL has no origin")),
        }
    }
}

/// An approval given in advance: `--allow ORIGIN[#TOOL]`.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Allow {
    pub source: Source,
    pub tool: Option<String>,
}

impl FromStr for Allow {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let (source, tool) = match typed.split_once('#') {
            Some((_, tool)) if tool.trim().is_empty() => {
                return Err("a tool's name must follow `#`".into());
            }
            Some((source, tool)) => (source, Some(tool.trim().to_owned())),
            None => (typed, None),
        };
        let source = source.parse()?;
        Ok(Self { source, tool })
    }
}

impl fmt::Display for Allow {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.tool {
            Some(tool) => write!(f, "{}#{tool}", self.source),
            None => self.source.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allow_as_people_type_it() {
        for (typed, expected) in [
            ("example.com", "https://example.com"),
            (" HTTPS://Example.com:443/cart ", "https://example.com"),
            ("localhost:3000/#pay_Now", "http://localhost:3000#pay_Now"),
            ("mcp:files#write", "mcp:files#write"),
            ("/srv/page.html?x#save", "file:///srv/page.html#save"),
        ] {
            assert_eq!(typed.parse::<Allow>().unwrap().to_string(), expected);
        }
        for typed in ["", "*", "*.example.com", "example.com#", "data:,x", "#pay"] {
            assert!(typed.parse::<Allow>().is_err(), "{typed}");
        }
    }
}
