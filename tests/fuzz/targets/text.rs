//! Any text, through each of our parsers and filters.

#![no_main]

use trimtab_agent::{address, text};
use trimtab_network::{Offer, cookie_file};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let _ = address::parse(input);
    let _ = address::recognise(input);
    let _ = trimtab_webmcp::parse_json(input);
    let _ = trimtab_lab::eval::parse_cases("cases.json", input);
    let _ = trimtab_lab::eval::parse_tools(input);

    let neutral = text::neutralise(input);
    assert_eq!(text::neutralise(&neutral), neutral);
    assert!(!text::for_terminal(input).contains(['\x1b', '\u{9b}']));
    let (head, tail) = text::split(input, 7);
    assert_eq!([head, tail].concat(), input);

    for cookie in cookie_file::parse(input, 0).unwrap_or_default() {
        assert!(!cookie.set_cookie.contains(char::is_control));
    }
    let offer = Offer {
        url: "https://a.test/".parse().unwrap(),
        disposition: input.into(),
        link_name: input.into(),
        media_type: input.into(),
        size: None,
    };
    let name = offer.file_name();
    assert!((1..=240).contains(&name.len()), "{name}");
    assert!(
        !name.starts_with('.') && !name.contains(['/', '\0']),
        "{name}"
    );
});
