//! The `mcpServers` JSON that MCP clients share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

/// The message never quotes a value, which may be a secret.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the MCP servers in {path}: {cause}")]
pub struct ConfigError {
    path: PathBuf,
    cause: String,
}

#[derive(Deserialize)]
struct File {
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: BTreeMap<String, Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(rename = "type")]
    kind: String,
    disabled: bool,
    command: Option<String>,
    args: Vec<Value>,
    env: BTreeMap<String, Value>,
    cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: BTreeMap<String, Value>,
}

#[cfg_attr(test, derive(Debug, PartialEq))]
pub(super) enum Address {
    Stdio {
        command: String,
        args: Vec<String>,
        env: Vec<(String, String)>,
        cwd: Option<String>,
    },
    Http {
        url: String,
        headers: Vec<(String, String)>,
    },
}

type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The servers that are not disabled, by name.
pub(super) fn read(path: &Path) -> Result<Vec<(String, Address)>, ConfigError> {
    let bytes = std::fs::read(path).map_err(|error| error.to_string());
    let servers = bytes.and_then(|bytes| parse(&bytes, &|name| std::env::var(name).ok()));
    servers.map_err(|cause| ConfigError {
        path: path.into(),
        cause,
    })
}

fn parse(bytes: &[u8], environment: Environment) -> Result<Vec<(String, Address)>, String> {
    let mut text = encoding_rs::UTF_8.decode(bytes).0.into_owned();
    // VS Code's files may hold comments and trailing commas.
    json_strip_comments::strip(&mut text).or(Err("invalid JSON"))?;
    let file: File = serde_json::from_str(&text).map_err(|error| {
        let what = match error.is_data() {
            true => r#"expected {"mcpServers": {NAME: {"command", "args", "env"} or {"url", "headers"}}}"#,
            false => "invalid JSON",
        };
        format!("line {}, column {}: {what}", error.line(), error.column())
    })?;
    let enabled = file.servers.into_iter().filter(|(_, it)| !it.disabled);
    enabled
        .map(|(name, entry)| match entry.address(environment) {
            Ok(address) => Ok((name, address)),
            Err(cause) => Err(format!("{name:?} {cause}")),
        })
        .collect()
}

impl Entry {
    fn address(self, environment: Environment) -> Result<Address, String> {
        let text = |text: String| expand(&text, environment);
        // People write ports and flags without quotes.
        let word = |value: Value| match value {
            Value::String(value) => text(value),
            value => Ok(value.to_string()),
        };
        let pairs = |map: BTreeMap<String, Value>| -> Result<Vec<_>, String> {
            let pairs = map.into_iter();
            pairs
                .map(|(name, value)| Ok((name, word(value)?)))
                .collect()
        };
        match (self.command, self.url) {
            _ if self.kind.eq_ignore_ascii_case("sse") => {
                Err("uses the old SSE transport; give its streamable HTTP URL".into())
            }
            (Some(command), None) => Ok(Address::Stdio {
                command: text(command)?,
                args: self.args.into_iter().map(word).collect::<Result<_, _>>()?,
                env: pairs(self.env)?,
                cwd: self.cwd.map(text).transpose()?,
            }),
            (None, Some(url)) => Ok(Address::Http {
                url: text(url)?.trim().into(),
                headers: pairs(self.headers)?,
            }),
            _ => Err(r#"needs either "command" or "url""#.into()),
        }
    }
}

/// Fills in `${NAME}`, `${env:NAME}` and `${NAME:-default}`, so that secrets can stay out of the file.
fn expand(text: &str, environment: Environment) -> Result<String, String> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$\{(?:env:)?([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}").expect("it is valid")
    });
    let mut unset = None;
    let expanded = VARIABLE.replace_all(text, |found: &regex::Captures| {
        let default = found.get(2).map(|default| default.as_str().into());
        environment(&found[1]).or(default).unwrap_or_else(|| {
            unset = Some(format!("needs the environment variable {}", &found[1]));
            String::new()
        })
    });
    unset.map_or(Ok(expanded.into()), Err)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(bytes: impl AsRef<[u8]>) -> Result<Vec<(String, Address)>, String> {
        parse(bytes.as_ref(), &|name| (name == "KEY").then(|| "k".into()))
    }

    #[test]
    fn reads_both_transports_however_the_file_was_saved() {
        let text = r#"{"mcpServers": {
            "a": {"command": "node", "args": ["é.js", 80], "env": {"A": "${env:KEY}${B:-b}"}},
            "b": {"type": "http", "url": " https://b.example/mcp", "headers": {"X": "${KEY}"}},
            // Not today.
            "c": {"disabled": true},
        }}"#;
        let stdio = Address::Stdio {
            command: "node".into(),
            args: vec!["é.js".into(), "80".into()],
            env: vec![("A".into(), "kb".into())],
            cwd: None,
        };
        let http = Address::Http {
            url: "https://b.example/mcp".into(),
            headers: vec![("X".into(), "k".into())],
        };
        let expected = Ok(vec![("a".into(), stdio), ("b".into(), http)]);
        let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), windows.as_bytes(), &utf16] {
            assert_eq!(parsed(bytes), expected);
        }
    }

    #[test]
    fn faults_are_named_and_no_value_is_quoted() {
        let check = |entry: &str, expected: &str| {
            let error = parsed(format!(r#"{{"mcpServers": {{"a": {entry}}}}}"#)).unwrap_err();
            assert!(error.contains(expected), "{error}");
            assert!(!error.contains("secret"), "{error}");
        };
        check("{}", r#""a" needs either"#);
        check(r#"{"url": "${NONE}secret"}"#, "variable NONE");
        check(r#"{"type": "sse", "url": "secret"}"#, "SSE");
        check(r#"{"url": "x", "headers": "secret"}"#, "line 1");
        check("{:}", "invalid JSON");
    }
}
