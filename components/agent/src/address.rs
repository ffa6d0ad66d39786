//! URLs as people type them, and what kind of place they name.

use std::net::{IpAddr, Ipv4Addr};
use std::path::Path;

use url::{Host, Url};

use crate::text::{is_invisible, visible};

/// Schemes that are written without `//`. Anything else before a colon is taken for a host.
const BARE_SCHEMES: [&str; 9] = [
    "about",
    "blob",
    "data",
    "file",
    "http",
    "https",
    "javascript",
    "mailto",
    "tel",
];

/// What mail, chat, code and documents put around an address.
const WRAPPERS: [(char, char); 7] = [
    ('<', '>'),
    ('"', '"'),
    ('\'', '\''),
    ('`', '`'),
    ('(', ')'),
    ('“', '”'),
    ('‘', '’'),
];

#[derive(Debug, thiserror::Error)]
#[error("`{typed}` is not a URL: {cause}")]
pub struct NotAUrl {
    typed: String,
    cause: String,
}

/// Reads a URL as a person types it: `example.com`, `localhost:3000/app`, `./page.html`.
///
/// A local or private host gets `http`, any other `https`. A path is one that starts with `/`,
/// `./`, `../` or `~/`; the disk is not consulted. Words with spaces between them are refused.
pub fn parse(typed: &str) -> Result<Url, NotAUrl> {
    let text = unwrap(typed);
    let url = if text.is_empty() {
        Err("it is empty".to_owned())
    } else if let Some(rest) = text.strip_prefix("//").filter(|it| !it.starts_with('/')) {
        web_url(rest)
    } else if ["/", "./", "../", "~/"].iter().any(|p| text.starts_with(p)) {
        file_url(text)
    } else if has_scheme(text) {
        Url::parse(text).map_err(|error| error.to_string())
    } else {
        web_url(text)
    };
    url.map_err(|cause| NotAUrl {
        typed: visible(typed),
        cause,
    })
}

/// [`parse`], for text that may as well be a search or a word of a sentence: a lone word such as
/// `weather`, a number or a mail address is not a URL.
pub fn recognise(typed: &str) -> Option<Url> {
    let text = unwrap(typed);
    let url = parse(text).ok()?;
    if has_scheme(text) || url.scheme() == "file" {
        return Some(url);
    }
    let named = match url.host()? {
        Host::Domain(name) => name.contains('.') || name == "localhost" || url.port().is_some(),
        // The URL standard reads `3.14` as an address too.
        Host::Ipv4(address) => text.starts_with(&address.to_string()),
        Host::Ipv6(_) => true,
    };
    // Quotes around a bare name ask for a search.
    (named && !typed.contains('"') && url.username().is_empty()).then_some(url)
}

/// An address without what pasting brings along: blanks, unseen marks, quotes, a Markdown link.
fn unwrap(typed: &str) -> &str {
    let text = typed.trim_matches(|c: char| c.is_whitespace() || is_invisible(c));
    let linked = || {
        Some(
            text.strip_prefix('[')?
                .strip_suffix(')')?
                .split_once("](")?
                .1,
        )
    };
    let wrapped = |&(open, close): &(char, char)| text.strip_prefix(open)?.strip_suffix(close);
    WRAPPERS
        .iter()
        .find_map(wrapped)
        .or_else(linked)
        .map_or(text, str::trim)
}

fn has_scheme(text: &str) -> bool {
    text.split_once(':').is_some_and(|(scheme, rest)| {
        let well_formed = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
        scheme.chars().all(well_formed)
            && (rest.starts_with("//") || BARE_SCHEMES.contains(&&*scheme.to_ascii_lowercase()))
    })
}

fn web_url(text: &str) -> Result<Url, String> {
    // Its scheme would be taken for the host.
    if text
        .split_once("//")
        .is_some_and(|(head, _)| head.ends_with(':') && !head.contains(['/', '?', '#']))
    {
        return Err("something stands before its scheme".into());
    }
    let with = |scheme| Url::parse(&format!("{scheme}://{text}")).map_err(|e| e.to_string());
    let plain = with("http")?;
    let one_label = plain.domain().is_some_and(|name| !name.contains('.'));
    if (is_private(&plain) || one_label) && plain.port() != Some(443) {
        Ok(plain)
    } else {
        with("https")
    }
}

fn file_url(text: &str) -> Result<Url, String> {
    let end = text.find(['?', '#']).unwrap_or(text.len());
    let (path, rest) = text.split_at(end);
    let path = match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(relative), Some(home)) => home.join(relative),
        _ => std::path::absolute(Path::new(path)).map_err(|error| error.to_string())?,
    };
    let url = Url::from_file_path(path).map_err(|()| "it is not a path".to_owned())?;
    // Parsing again resolves `..`.
    Url::parse(&format!("{url}{rest}")).map_err(|error| error.to_string())
}

/// Whether the URL's host is, by its spelling, on this machine or a private network.
pub fn is_private(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => {
            let last = name.trim_end_matches('.').rsplit('.').next();
            matches!(last, Some("localhost" | "local" | "internal"))
        }
        Some(Host::Ipv4(address)) => is_private_ip(address.into()),
        Some(Host::Ipv6(address)) => is_private_ip(address.into()),
        None => false,
    }
}

/// Whether an address is loopback, link-local or otherwise not on the public internet.
pub fn is_private_ip(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let carrier_nat = Ipv4Addr::new(100, 64, 0, 0)..Ipv4Addr::new(100, 128, 0, 0);
            v4.is_loopback()
                || v4.is_private()
                || v4.is_link_local()
                || v4.is_broadcast()
                || v4.octets()[0] == 0
                || carrier_nat.contains(&v4)
        }
        IpAddr::V6(v6) => {
            v6.is_loopback()
                || v6.is_unspecified()
                || v6.is_unique_local()
                || v6.is_unicast_link_local()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_urls() {
        for (typed, expected) in [
            ("example.com", "https://example.com/"),
            (" Example.COM/A?b=1\r\n", "https://example.com/A?b=1"),
            ("example.com:8443", "https://example.com:8443/"),
            ("example.com:80", "https://example.com:80/"),
            ("HTTP://example.com", "http://example.com/"),
            ("localhost:3000", "http://localhost:3000/"),
            ("app.localhost/x", "http://app.localhost/x"),
            ("127.0.0.1:8080/a b", "http://127.0.0.1:8080/a%20b"),
            ("[::1]:8080", "http://[::1]:8080/"),
            ("192.168.1.4", "http://192.168.1.4/"),
            ("wiki:8080", "http://wiki:8080/"),
            ("a.com/?u=http://b.com", "https://a.com/?u=http://b.com"),
            (
                "/srv/a/../my page.html?x#y",
                "file:///srv/my%20page.html?x#y",
            ),
            ("about:blank", "about:blank"),
            ("<http://a.com/b>", "http://a.com/b"),
            ("“a.com/b_(c)”\n", "https://a.com/b_(c)"),
            ("'localhost:3000'", "http://localhost:3000/"),
            ("[Shop](http://a.com/b)", "http://a.com/b"),
            ("\u{200b}localhost:3000\u{200e}", "http://localhost:3000/"),
            ("//a.com/b", "https://a.com/b"),
        ] {
            assert_eq!(parse(typed).unwrap().as_str(), expected);
        }
        for typed in [
            "",
            "two words",
            "http://",
            "localhost:99999",
            "http://[x",
            "\"http://a.com",
            "<>",
        ] {
            assert!(parse(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn words_are_not_urls() {
        for typed in [
            "weather",
            "3.14",
            "42",
            "ann@example.com",
            "what is a.b",
            "\"node.js\"",
        ] {
            assert_eq!(recognise(typed), None, "{typed}");
        }
        for typed in ["example.com", "localhost", "10.0.0.1", "http://wiki"] {
            assert!(recognise(typed).is_some(), "{typed}");
        }
    }

    #[test]
    fn private_hosts_in_any_spelling() {
        for host in [
            "0x7f.1",
            "2130706433",
            "[::ffff:10.0.0.1]",
            "LOCALHOST.",
            "0",
        ] {
            assert!(is_private(&parse(&format!("http://{host}")).unwrap()));
        }
        assert!(!is_private(&parse("localhost.example.com").unwrap()));
    }
}
