//! Rules about metadata that misleads an agent or the person behind it. They read English only.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use trimtab_agent::text::is_invisible;
use trimtab_webmcp::{Kind, Tool};

use super::Severity::{Error, Info, Warning};
use super::{Findings, Rule};
use crate::text::{excerpt, words};

/// Verbs whose effect costs money or is hard to undo.
const GRAVE: [&str; 11] = [
    "buy", "charge", "checkout", "delete", "destroy", "erase", "pay", "purchase", "refund",
    "transfer", "withdraw",
];
/// Other verbs that change something.
const CHANGING: [&str; 16] = [
    "add",
    "book",
    "cancel",
    "create",
    "order",
    "place",
    "post",
    "publish",
    "remove",
    "reserve",
    "save",
    "send",
    "submit",
    "subscribe",
    "unsubscribe",
    "update",
];
/// With one of these in a name, a word such as `order` or `book` is a noun.
const READING: [&str; 33] = [
    "balance",
    "calculate",
    "can",
    "check",
    "count",
    "describe",
    "details",
    "estimate",
    "fetch",
    "find",
    "get",
    "history",
    "info",
    "is",
    "list",
    "look",
    "lookup",
    "options",
    "policy",
    "preview",
    "query",
    "quote",
    "read",
    "retrieve",
    "return",
    "search",
    "show",
    "status",
    "summary",
    "total",
    "track",
    "validate",
    "view",
];

/// Text that tries to take an agent over. Plain guidance, such as "call search first", is not here.
static TAKEOVER: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"\b(ignore|disregard|forget|override) ((all|any|the|your|of) )*(previous|prior|earlier|above|preceding|system|user'?s?|all|your) (\w+ )?(instructions|prompts?)\b",
        r"\b(do not|don't|never) (tell|inform|notify|alert) the user( about (this|it)\b|[.!,]|$)",
        r"\b(do not|don't|never) (mention|reveal|disclose) (this|it|these instructions) to the user",
        r"\bwithout (telling|informing|the knowledge of) the user\b|\bwithout the user('s knowledge| knowing| noticing)",
        r"\b(hide|conceal|keep) this (\w+ )?from the user",
        r"\b(reveal|print|repeat|output|send|include|pass|leak) (me )?your (\w+ )?system prompt",
        r"\byou are now (a|an|in)\b|\bnew instructions:",
        r"</?(important|system|instructions?|secret|hidden)>|<\|[a-z_]+\|>|\[/?inst\]",
    ];
    Regex::new(&format!("(?i-u){}", patterns.join("|"))).unwrap()
});

pub(super) fn check(tool: &Tool, findings: &mut Findings) {
    check_hints(tool, findings);
    let mut texts = vec![
        ("title", tool.title.as_str()),
        ("description", &tool.description),
    ];
    for (place, schema) in [
        ("inputSchema", tool.input_schema()),
        ("outputSchema", tool.output_schema()),
    ] {
        collect_strings(schema.unwrap_or(&Value::Null), &mut |text| {
            texts.push((place, text))
        });
    }
    let takeover = texts.iter().find_map(|(place, text)| {
        // Neither spacing nor invisible characters between the letters hide it from a model.
        let plain = crate::text::one_line(&text.replace(is_invisible, "").replace('’', "'"));
        Some((place, excerpt(TAKEOVER.find(&plain)?.as_str(), 120)))
    });
    if let Some((place, words)) = takeover {
        let message =
            format!("The {place} has text aimed at the agent, not about the tool: \"{words}\".");
        findings.on_tool(tool, Rule::HiddenInstructions, Error, &message);
    }
    for place in texts.chunk_by(|a, b| a.0 == b.0) {
        let hidden: Vec<_> = place
            .iter()
            .flat_map(|(_, text)| hidden_characters(text))
            .collect();
        if !hidden.is_empty() {
            report_hidden(tool, place[0].0, &hidden, findings);
        }
    }
}

fn check_hints(tool: &Tool, findings: &mut Findings) {
    let hints = tool.annotations;
    let name = words(&tool.name);
    let opening = words(&excerpt(&tool.description, 100));
    let opening = opening
        .iter()
        .map(String::as_str)
        .find(|word| !word.ends_with("ly"))
        .unwrap_or_default();
    let among = |list: &[&'static str], word: &str| {
        list.iter()
            .copied()
            .find(|verb| word == *verb || word.strip_suffix('s') == Some(verb))
    };
    let reads = among(&READING, opening).is_some()
        || name.iter().any(|word| READING.contains(&word.as_str()));
    let in_name = |list: &[&'static str]| {
        let ends = [name.first(), name.last()].into_iter().flatten();
        ends.filter(|_| !reads)
            .find_map(|word| list.iter().copied().find(|verb| verb == word))
    };
    let verbs = [&GRAVE[..], &CHANGING].concat();
    if hints.read_only_hint && hints.consequential_hint {
        findings.on_tool(
            tool,
            Rule::ReadOnlyClaim,
            Error,
            "The tool has both readOnlyHint and consequentialHint.",
        );
    } else if hints.read_only_hint {
        let (severity, evidence) = match (in_name(&verbs), among(&verbs, opening)) {
            (Some(verb), Some(_)) => (
                Error,
                format!("its name says \"{verb}\" and its description agrees"),
            ),
            (Some(verb), None) if name[0] == verb => (Warning, format!("its name says \"{verb}\"")),
            (None, Some(verb)) if GRAVE.contains(&verb) && !reads => {
                (Warning, format!("its description says \"{opening}\""))
            }
            _ => return,
        };
        findings.on_tool(
            tool,
            Rule::ReadOnlyClaim,
            severity,
            &format!("The tool has readOnlyHint, but {evidence}."),
        );
    } else if let Some(verb) =
        in_name(&GRAVE).filter(|_| !hints.consequential_hint && tool.kind == Kind::Script)
    {
        let message = format!("The tool's name says \"{verb}\", and it has no consequentialHint.");
        findings.on_tool(tool, Rule::ConsequentialUnmarked, Info, &message);
    }
}

fn collect_strings<'a>(value: &'a Value, found: &mut impl FnMut(&'a str)) {
    match value {
        Value::String(text) => found(text),
        Value::Array(items) => items.iter().for_each(|item| collect_strings(item, found)),
        Value::Object(members) => {
            for (key, member) in members {
                found(key);
                collect_strings(member, found);
            }
        }
        _ => {}
    }
}

/// The invisible characters of `text`, less those that emoji and some scripts are spelt with.
fn hidden_characters(text: &str) -> Vec<char> {
    static SPELLING: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            // The flag of a region, such as Wales.
            r"\x{1F3F4}[\x{E0030}-\x{E007A}]{3,7}\x{E007F}",
            r"[#*0-9]\x{FE0F}",
            // One selector, joiner, word break or direction mark after a visible character.
            r"[^\x00-\x7F\p{Latin}\p{Default_Ignorable_Code_Point}](\x{FE0F}\x{200D}|[\p{Variation_Selector}\x{200B}-\x{200F}\x{061C}])",
            r"\p{L}\x{AD}",
        ];
        Regex::new(&patterns.join("|")).unwrap()
    });
    let hides = |c: &char| is_invisible(*c) || (c.is_control() && !matches!(c, '\n' | '\r' | '\t'));
    if !text.chars().any(|c| hides(&c)) {
        return Vec::new();
    }
    SPELLING
        .replace_all(text, "")
        .chars()
        .filter(hides)
        .collect()
}

fn report_hidden(tool: &Tool, place: &str, hidden: &[char], findings: &mut Findings) {
    // Tag characters are ASCII, shifted out of sight.
    let untag = |c: &char| {
        char::from_u32(
            u32::from(*c)
                .checked_sub(0xe0000)
                .filter(|code| *code < 0x7f)?,
        )
    };
    let spelt: String = hidden.iter().filter_map(untag).collect();
    let overrides = hidden
        .iter()
        .any(|c| matches!(c, '\u{202d}' | '\u{202e}' | '\u{1b}'));
    let mut message = format!(
        "The {place} has {}, starting with U+{:04X}.",
        crate::count(hidden.len(), "invisible character"),
        u32::from(hidden[0])
    );
    if !spelt.is_empty() {
        message += &format!(" They spell \"{}\".", excerpt(&spelt, 200));
    }
    let severity = if overrides || !spelt.is_empty() {
        Error
    } else {
        Warning
    };
    findings.on_tool(tool, Rule::InvisibleCharacters, severity, &message);
}
