//! Which model to use, as a person names it.

use std::fmt;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::Error;

/// The name of the embedded default.
pub(crate) const EMBEDDED: &str = "SmolLM3-3B";

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    /// OpenAI or, with a base URL, any server that speaks chat completions.
    OpenAi,
    Anthropic,
    Gemini,
    Ollama,
    /// A model run on this machine by `trimtab-model`.
    Local,
}

impl Provider {
    pub const ALL: [Self; 5] = [
        Self::Local,
        Self::OpenAi,
        Self::Anthropic,
        Self::Gemini,
        Self::Ollama,
    ];

    /// The word before the colon in `--model`.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
            Self::Local => "local",
        }
    }

    /// The provider's own address, and the environment variable that holds the key for it.
    fn service(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::OpenAi => Some(("https://api.openai.com/v1/", "OPENAI_API_KEY")),
            Self::Anthropic => Some(("https://api.anthropic.com/v1/", "ANTHROPIC_API_KEY")),
            Self::Gemini => Some((
                "https://generativelanguage.googleapis.com/v1beta/",
                "GEMINI_API_KEY",
            )),
            Self::Ollama | Self::Local => None,
        }
    }
}

/// A provider, a model's name and, optionally, another address for the provider. It holds no key.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Choice {
    pub provider: Provider,
    pub name: String,
    pub base_url: Option<Url>,
}

impl Choice {
    /// Reads `--model PROVIDER:NAME` and `--base-url URL`. A bare `local` is the embedded default.
    pub fn parse(model: &str, base_url: Option<&str>) -> Result<Self, Error> {
        let (prefix, name) = model.split_once(':').unwrap_or((model, ""));
        let provider = Provider::ALL
            .into_iter()
            .find(|provider| provider.prefix().eq_ignore_ascii_case(prefix.trim()))
            .ok_or_else(|| {
                let providers = Provider::ALL.map(Provider::prefix).join(", ");
                Error::Choice(format!(
                    "{model:?} is not PROVIDER:NAME; the providers are {providers}"
                ))
            })?;
        let base_url = base_url.map(str::trim).filter(|url| !url.is_empty());
        let name = match (provider, name.trim()) {
            (Provider::Local, _) if base_url.is_some() => {
                return Err(Error::Choice("a local: model takes no base URL; for a server on this machine use openai:NAME".into()));
            }
            (Provider::Local, "" | "default") => EMBEDDED,
            (_, "") => {
                return Err(Error::Choice(format!(
                    "name the model too: {}:NAME",
                    provider.prefix()
                )));
            }
            (_, name) => name,
        };
        Ok(Self {
            provider,
            name: name.into(),
            base_url: base_url.map(parse_base_url).transpose()?,
        })
    }

    /// The embedded default.
    pub fn embedded() -> Self {
        Self {
            provider: Provider::Local,
            name: EMBEDDED.into(),
            base_url: None,
        }
    }

    /// Whether opening it would download it, which needs the user's consent.
    pub fn needs_download(&self) -> bool {
        self.provider == Provider::Local && crate::local::needs_download(&self.name)
    }

    /// Whether it is a provider's own service, which cannot be used without a key.
    pub fn needs_key(&self) -> bool {
        self.own_key_variable().is_some()
    }

    /// The environment variable that its key is read from. A provider's variable serves only that
    /// provider's own address.
    pub fn key_variable(&self) -> &'static str {
        self.own_key_variable().unwrap_or("TRIMTAB_API_KEY")
    }

    fn own_key_variable(&self) -> Option<&'static str> {
        let (address, variable) = self.provider.service()?;
        (self.endpoint()?.origin() == Url::parse(address).ok()?.origin()).then_some(variable)
    }

    /// Where the conversation is sent; `None` for a local model.
    pub fn endpoint(&self) -> Option<Url> {
        match (&self.base_url, self.provider) {
            (_, Provider::Local) => None,
            (Some(url), _) => Some(url.clone()),
            (None, Provider::Ollama) => {
                Some(ollama_url(std::env::var("OLLAMA_HOST").ok().as_deref()))
            }
            (None, provider) => Url::parse(provider.service()?.0).ok(),
        }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.provider.prefix(), self.name)
    }
}

/// Reads `OLLAMA_HOST`, in which the scheme and the port are optional.
fn ollama_url(host: Option<&str>) -> Url {
    let given = host.map(str::trim).and_then(|host| {
        let mut url = parse_base_url(host).ok()?;
        if !host.contains("://") {
            url.set_scheme("http").ok()?;
            url.set_port(url.port().or(Some(11434))).ok()?;
        }
        Some(url)
    });
    given.unwrap_or_else(|| Url::parse("http://127.0.0.1:11434/").expect("a valid URL"))
}

/// Takes an address as people paste it: with no scheme, no final slash, or the whole request path.
fn parse_base_url(text: &str) -> Result<Url, Error> {
    let bad = |why: &str| Error::Choice(format!("the base URL {why}"));
    let has_scheme = text.contains("://");
    let full = if has_scheme {
        text.to_owned()
    } else {
        format!("http://{text}")
    };
    let mut url = Url::parse(&full).map_err(|error| bad(&format!("is not valid: {error}")))?;
    // A key must not travel in the clear to a public host merely because no scheme was typed.
    if !has_scheme && url.port().is_none() && url.domain().is_some_and(|host| host.contains('.')) {
        url.set_scheme("https").map_err(|()| bad("is not valid"))?;
    }
    if !matches!(url.scheme(), "http" | "https") {
        return Err(bad("must start with http:// or https://"));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(bad("must not hold a password; set TRIMTAB_API_KEY instead"));
    }
    let path = url
        .path()
        .trim_end_matches('/')
        .trim_end_matches("/chat/completions");
    url.set_path(&format!("{path}/"));
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_names_as_typed() {
        for (typed, read) in [
            (" OpenAI: gpt-5 ", "openai:gpt-5"),
            ("ollama:qwen3:8b", "ollama:qwen3:8b"),
            ("local", "local:SmolLM3-3B"),
            ("local:./a b.gguf", "local:./a b.gguf"),
        ] {
            assert_eq!(Choice::parse(typed, None).unwrap().to_string(), read);
        }
        for bad in ["gpt-5", "openai:", "qwen3:8b", ""] {
            assert!(Choice::parse(bad, None).is_err(), "{bad}");
        }
    }

    #[test]
    fn reads_addresses_as_pasted() {
        for (typed, read) in [
            ("localhost:8080/v1", "http://localhost:8080/v1/"),
            ("api.example.com/v1/", "https://api.example.com/v1/"),
            (
                "http://127.0.0.1:1/v1/chat/completions",
                "http://127.0.0.1:1/v1/",
            ),
        ] {
            assert_eq!(parse_base_url(typed).unwrap().as_str(), read);
        }
        assert!(parse_base_url("ftp://example.com").is_err());
        assert_eq!(
            ollama_url(Some("box.lan")).as_str(),
            "http://box.lan:11434/"
        );
    }

    #[test]
    fn a_providers_key_serves_only_its_own_address() {
        let variable = |url| Choice::parse("openai:x", url).unwrap().key_variable();
        assert_eq!(variable(None), "OPENAI_API_KEY");
        assert_eq!(
            variable(Some("https://api.openai.com/v1")),
            "OPENAI_API_KEY"
        );
        for other in [
            "https://api.openai.com.example/v1",
            "http://api.openai.com/v1",
            "localhost:1",
        ] {
            assert_eq!(variable(Some(other)), "TRIMTAB_API_KEY");
        }
    }
}
