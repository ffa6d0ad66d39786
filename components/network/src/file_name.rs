//! Naming a download. Everything here comes from the site, so none of it is trusted.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use url::Url;

/// File systems allow 255 bytes, and a number or a suffix may yet be added.
const MAX_STEM_BYTES: usize = 200;
const MAX_EXTENSION_BYTES: usize = 20;

/// What a site says of a file that it offers.
#[derive(Clone, Debug)]
pub struct Offer {
    pub url: Url,
    /// The `Content-Disposition` header, or nothing.
    pub disposition: String,
    /// The link's `download` attribute, or nothing.
    pub link_name: String,
    /// The media type without its parameters, or nothing.
    pub media_type: String,
    pub size: Option<u64>,
}

impl Offer {
    /// A name that stays in its folder, is not hidden, and reads as what it is.
    pub fn file_name(&self) -> String {
        let from_url = self.url.path_segments().and_then(Iterator::last);
        let names = [
            disposition_name(&self.disposition),
            Some(self.link_name.clone()),
            from_url.map(decode),
        ];
        let mut names = names.into_iter().flatten().map(|name| clean(&name));
        let name = names.find(|name| !name.is_empty());
        let name = name.as_deref().unwrap_or("download");
        let (stem, extension) = split(name);
        let stem = &stem[..stem.floor_char_boundary(MAX_STEM_BYTES)];
        match extension.to_ascii_lowercase().as_str() {
            "" => format!("{stem}{}", self.extension().unwrap_or_default()),
            // A file manager shows such a file under a name and icon of the site's choosing.
            ".desktop" => format!("{stem}{extension}.download"),
            _ => format!("{stem}{extension}"),
        }
    }

    /// The media type's extension, where the two are spelled alike, as for `application/pdf`.
    fn extension(&self) -> Option<String> {
        let (_, subtype) = self.media_type.split_once('/')?;
        let known = mime_guess::get_mime_extensions_str(&self.media_type)?;
        known.contains(&subtype).then(|| format!(".{subtype}"))
    }
}

/// `report.pdf`, `report (1).pdf`, and so on.
pub(crate) fn numbered(name: &str, number: u32) -> String {
    let (stem, extension) = split(name);
    match number {
        0 => name.to_owned(),
        _ => format!("{stem} ({number}){extension}"),
    }
}

/// The stem, and the extension with its dot. `.tar.gz` is one extension.
fn split(name: &str) -> (&str, &str) {
    let dots = [name.rfind(".tar."), name.rfind('.')].into_iter().flatten();
    let mut dots = dots.filter(|dot| name.len() - dot <= MAX_EXTENSION_BYTES);
    name.split_at(dots.next().unwrap_or(name.len()))
}

fn clean(name: &str) -> String {
    static UNSAFE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}/\\:*?"<>|]"#).unwrap());
    let padding = |c: char| c.is_whitespace() || c == '.';
    let name = UNSAFE.replace_all(name, "_");
    name.trim_matches(padding).to_owned()
}

/// RFC 6266: `filename*` is preferred to `filename`.
fn disposition_name(header: &str) -> Option<String> {
    static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"([^\s;=]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;]*))"#).unwrap()
    });
    let parameter = |name: &str| {
        let mut all = PARAMETER.captures_iter(header);
        let found = all.find(|found| found[1].eq_ignore_ascii_case(name))?;
        Some(found.get(2).or(found.get(3))?.as_str())
    };
    let extended = parameter("filename*").and_then(|value| value.splitn(3, '\'').nth(2));
    let name = extended.or_else(|| parameter("filename"))?;
    Some(decode(&name.replace("\\\"", "\"")))
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(url: &str, disposition: &str, link_name: &str, media_type: &str) -> String {
        Offer {
            url: url.parse().unwrap(),
            disposition: disposition.into(),
            link_name: link_name.into(),
            media_type: media_type.into(),
            size: None,
        }
        .file_name()
    }

    #[test]
    fn the_header_names_the_file() {
        for (header, expected) in [
            ("attachment; FileName = a b.txt ; size=3", "a b.txt"),
            (r#"attachment; filename="a;b \"c\".txt""#, "a;b _c_.txt"),
            (
                "inline; filename=e.txt; filename*=UTF-8''%C3%A9.txt",
                "é.txt",
            ),
            (r#"attachment; x="; filename=no"; filename=yes"#, "yes"),
            ("attachment; filename=../../.bashrc", "_.._.bashrc"),
            ("attachment; filename=.profile", "profile"),
            ("attachment; filename=a%E2%80%AEfdp.sh", "a_fdp.sh"),
            ("attachment; filename=Run.Desktop", "Run.Desktop.download"),
            ("attachment; filename=..", "link"),
        ] {
            assert_eq!(name("http://a.test/url", header, "link", ""), expected);
        }
    }

    #[test]
    fn then_the_url_and_the_type() {
        assert_eq!(name("http://a.test/a%2Fb.zip?c", "", "", ""), "a_b.zip");
        assert_eq!(name("http://a.test/7", "", "", "application/pdf"), "7.pdf");
        assert_eq!(name("data:text/csv,a", "", "", "text/csv"), "download.csv");
    }

    #[test]
    fn long_names_keep_their_extension() {
        let long = name("data:,", "", &format!("{}.tar.gz", "é".repeat(500)), "");
        assert_eq!(long, format!("{}.tar.gz", "é".repeat(100)));
        assert_eq!(numbered("a.tar.gz", 2), "a (2).tar.gz");
    }
}
