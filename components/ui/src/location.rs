//! Addresses: what typed text means, and how a URL is shown so that it cannot pass for another.

use trimtab_agent::address;
use url::{Host, Position, Url, form_urlencoded};

pub const START_PAGE: &str = "http://start.trimtab.localhost/";

pub fn start_page() -> Url {
    Url::parse(START_PAGE).expect("the start page's address is a URL")
}

/// The page that typed text leads to: itself if it is an address, or else a search for it.
/// `javascript:` is searched for, since pasting one is how people are tricked into running code.
pub fn resolve(typed: &str, search_engine: &str) -> Option<Url> {
    let typed = Some(typed.trim()).filter(|typed| !typed.is_empty())?;
    let page = address::recognise(typed).filter(|url| url.scheme() != "javascript");
    page.or_else(|| search(typed, search_engine))
}

/// `None` unless `search_engine` is a web address with `%s` in it.
pub fn search(words: &str, search_engine: &str) -> Option<Url> {
    let query: String = form_urlencoded::byte_serialize(words.as_bytes()).collect();
    let url = Url::parse(&search_engine.trim().replace("%s", &query)).ok()?;
    (search_engine.contains("%s") && matches!(url.scheme(), "http" | "https")).then_some(url)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Security {
    Encrypted,
    /// Plain HTTP, across a network.
    Exposed,
    /// Loopback, or a file.
    Local,
    BuiltIn,
    /// No origin to speak of: `data:`, `about:`.
    None,
}

impl Security {
    pub fn of(url: &Url) -> Self {
        match (url.scheme(), url.host()) {
            ("https", _) => Self::Encrypted,
            ("file", _) => Self::Local,
            ("http", Some(Host::Domain(host))) => match host {
                _ if host.ends_with(".trimtab.localhost") && url.port().is_none() => Self::BuiltIn,
                _ if host == "localhost" || host.ends_with(".localhost") => Self::Local,
                _ => Self::Exposed,
            },
            ("http", Some(Host::Ipv4(address))) if address.is_loopback() => Self::Local,
            ("http", Some(Host::Ipv6(address))) if address.is_loopback() => Self::Local,
            ("http", _) => Self::Exposed,
            _ => Self::None,
        }
    }
}

/// A URL as its host and port, and the rest. A user name is left out, and an international host
/// stays in Punycode, because both can spell another site's name.
pub fn split(url: &Url) -> (&str, &str) {
    match url.scheme() {
        "http" | "https" => {
            let rest = &url[Position::BeforePath..];
            let host = &url[Position::BeforeHost..Position::AfterPort];
            (host, if rest == "/" { "" } else { rest })
        }
        _ => url.as_str().split_at(url.scheme().len() + 1),
    }
}

/// The name that a page goes by in a dialog.
pub fn site(url: Option<&Url>) -> &str {
    match url {
        Some(url) if matches!(url.scheme(), "http" | "https") => split(url).0,
        _ => "This page",
    }
}

/// The name that a frame of another origin than its page goes by in a dialog.
pub fn frame(origin: &url::Origin) -> String {
    match Url::parse(&origin.ascii_serialization()) {
        Ok(url) => format!("A frame from {}", split(&url).0),
        Err(_) => "A frame in this page".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_text_is_an_address_or_a_search() {
        for (typed, expected) in [
            (" example.com ", "https://example.com/"),
            ("localhost:3000/a", "http://localhost:3000/a"),
            (
                "c++ & rust #1",
                "https://s.example/?q=c%2B%2B+%26+rust+%231",
            ),
            ("weather", "https://s.example/?q=weather"),
            (
                "JavaScript:x()",
                "https://s.example/?q=JavaScript%3Ax%28%29",
            ),
        ] {
            let url = resolve(typed, "https://s.example/?q=%s");
            assert_eq!(url.unwrap().as_str(), expected);
        }
        assert_eq!(resolve("  ", "https://s.example/?q=%s"), None);
    }

    #[test]
    fn the_host_shown_is_the_true_one() {
        for (url, host, security) in [
            (
                "https://bank.example@evil.example/a",
                "evil.example",
                Security::Encrypted,
            ),
            (
                "https://аpple.com/",
                "xn--pple-43d.com",
                Security::Encrypted,
            ),
            (
                "http://localhost.evil.example:81/",
                "localhost.evil.example:81",
                Security::Exposed,
            ),
            (
                "http://start.trimtab.localhost:81/",
                "start.trimtab.localhost:81",
                Security::Local,
            ),
            ("http://[::1]:81/", "[::1]:81", Security::Local),
            (
                "data:text/html,https://bank.example",
                "data:",
                Security::None,
            ),
        ] {
            let url = Url::parse(url).unwrap();
            assert_eq!((split(&url).0, Security::of(&url)), (host, security));
        }
    }
}
