//! Cookie files in the Netscape format, as curl, wget and browser extensions write them.

use std::fmt::Write;

use url::Url;

/// One line of a file, as the response that would have set the cookie.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Cookie {
    pub line: usize,
    pub url: Url,
    pub set_cookie: String,
}

/// Never quotes a field, since any of them may be a misplaced secret.
#[derive(Debug, Eq, PartialEq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct Error {
    pub line: usize,
    pub problem: &'static str,
}

/// The cookies of a file that are still alive at `now`, in seconds since 1970.
pub fn parse(text: &str, now: i64) -> Result<Vec<Cookie>, Error> {
    let mut cookies = Vec::new();
    for (line, text) in (1..).zip(text.lines()) {
        let (text, http_only) = match text.trim().strip_prefix("#HttpOnly_") {
            Some(rest) => (rest, true),
            None => (text.trim(), false),
        };
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        let parsed = parse_line(text, http_only, now).map_err(|problem| Error { line, problem })?;
        cookies.extend(parsed.map(|(url, set_cookie)| Cookie {
            line,
            url,
            set_cookie,
        }));
    }
    Ok(cookies)
}

fn parse_line(
    text: &str,
    http_only: bool,
    now: i64,
) -> Result<Option<(Url, String)>, &'static str> {
    // Copying from a terminal turns the tabs into spaces.
    let mut fields: Vec<&str> = if text.contains('\t') {
        text.split('\t').map(str::trim).collect()
    } else {
        text.split_whitespace().collect()
    };
    if fields.len() == 6 {
        fields.push("");
    }
    let [domain, subdomains, path, secure, expires, name, value] = fields[..] else {
        return Err(
            "expected the Netscape format's seven fields, with tabs between: \
                    domain, subdomains, path, secure, expiry, name, value",
        );
    };
    let url = Url::parse(&format!("https://{}", domain.trim_start_matches('.')))
        .ok()
        .filter(|url| url.path() == "/" && !domain.contains(['@', ';', '?', '#']));
    let url = url.ok_or("the first field is not a domain")?;
    let subdomains = flag(subdomains).ok_or("the second field must be TRUE or FALSE")?;
    let secure = flag(secure).ok_or("the fourth field must be TRUE or FALSE")?;
    let expires = expiry(expires).ok_or("the fifth field must be seconds since 1970, or 0")?;
    if !path.starts_with('/') {
        return Err("the path must start with /");
    }
    if name.is_empty() || name.contains('=') {
        return Err("the name is empty, or holds an equals sign");
    }
    let breaks_header = |c: char| c == ';' || c.is_control();
    if [path, name, value]
        .iter()
        .any(|f| f.contains(breaks_header))
    {
        return Err("a cookie cannot hold a semicolon or a control character");
    }

    let mut header = format!("{name}={value}; Path={path}");
    if subdomains && let Some(domain) = url.domain() {
        let _ = write!(header, "; Domain={domain}");
    }
    match expires {
        ..=0 => {}
        expires if expires <= now => return Ok(None),
        expires => _ = write!(header, "; Max-Age={}", expires - now),
    }
    for (set, attribute) in [(secure, "; Secure"), (http_only, "; HttpOnly")] {
        if set {
            header.push_str(attribute);
        }
    }
    Ok(Some((url, header)))
}

fn flag(text: &str) -> Option<bool> {
    text.to_ascii_lowercase().parse().ok()
}

/// Python leaves a session cookie's expiry empty, and extensions write fractions of a second.
fn expiry(text: &str) -> Option<i64> {
    match text {
        "" => Some(0),
        _ => text.split('.').next()?.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(text: &str) -> Vec<String> {
        let cookies = parse(text, 1000).unwrap().into_iter();
        cookies
            .map(|cookie| format!("{} {}", cookie.url, cookie.set_cookie))
            .collect()
    }

    #[test]
    fn lines_become_headers() {
        let text = "# Netscape HTTP Cookie File\n\n\
            .Shop.test\tTRUE\t/\tTRUE\t1600.5\ta\tx=y z\n\
            #HttpOnly_localhost:3000\tFALSE\t/app\tFALSE\t0\tb\t2\n\
            127.0.0.1\tTRUE\t/\tFALSE\t\tempty\t\n\
            shop.test\tFALSE\t/\tFALSE\t999\texpired\t1\n";
        assert_eq!(
            headers(text),
            [
                "https://shop.test/ a=x=y z; Path=/; Domain=shop.test; Max-Age=600; Secure",
                "https://localhost:3000/ b=2; Path=/app; HttpOnly",
                "https://127.0.0.1/ empty=; Path=/",
            ]
        );
    }

    #[test]
    fn files_as_people_save_them() {
        assert_eq!(
            headers("# Cookies\r\n  a.test   false  /  False 0  a  1 \r\n"),
            headers("a.test\tFALSE\t/\tFALSE\t0\ta\t1"),
        );
    }

    #[test]
    fn errors_name_the_line_and_keep_secrets() {
        for (text, expected) in [
            (r#"[{"value":"secret"}]"#, "seven fields"),
            (
                "https://a.test\tTRUE\t/\tTRUE\t0\ta\tsecret",
                "not a domain",
            ),
            ("a.test\tsecret\t/\tTRUE\t0\ta\t1", "second field"),
            ("a.test\tTRUE\tsecret\tTRUE\t0\ta\t1", "path"),
            ("a.test\tTRUE\t/\tTRUE\tsecret\ta\t1", "fifth field"),
            ("a.test\tTRUE\t/\tTRUE\t0\ta\tsecret; Domain=b", "semicolon"),
        ] {
            let error = parse(&format!("#\n{text}"), 0).unwrap_err().to_string();
            assert!(error.starts_with("line 2: "), "{error}");
            assert!(error.contains(expected), "{error}");
            assert!(!error.contains("secret"), "{error}");
        }
    }
}
