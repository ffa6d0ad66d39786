//! Trimtab's error pages. None offers a way past its error.
//!
//! The engine pastes the reason in unescaped, and a server can influence it. So it comes last, after
//! `<plaintext>`, which no markup can end.

macro_rules! page {
    (title: $title:literal, kind: $kind:literal, advice: $advice:literal, reason: $reason:literal $(,)?) => {
        concat!(
            "<!doctype html><html lang=en><meta charset=utf-8>",
            "<meta name=viewport content='width=device-width'>",
            "<title>",
            $title,
            "</title><style>",
            include_str!("trimtab/error.css"),
            "</style>",
            "<main class=",
            $kind,
            "><div class=mark></div>",
            "<h1>",
            $title,
            "</h1><p>",
            $advice,
            "</p><a href=''>Reload</a><plaintext>",
            $reason,
        )
    };
}

pub const NETWORK_ERROR: &str = page!(
    title: "This page could not be opened",
    kind: "network",
    advice: "",
    reason: "${reason}",
);

pub const CERTIFICATE_ERROR: &str = page!(
    title: "This connection is not private",
    kind: "certificate",
    advice: "Someone may be posing as this site, so Trimtab sent it nothing.",
    reason: "${reason}",
);

pub const CRASH: &str = page!(
    title: "This page crashed",
    kind: "crash",
    advice: "Your other tabs are not affected. Anything that you typed here may be lost.",
    reason: "${details}",
);
