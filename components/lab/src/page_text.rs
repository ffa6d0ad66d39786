//! The text that a person sees in a tab.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use tokio::time::timeout;
use trimtab_agent::browser::Browser;
use trimtab_protocol::TabId;
use trimtab_protocol::page::{Answer, Query};

use crate::text::one_line;

/// How long a busy frame may keep its text back.
const PATIENCE: Duration = Duration::from_secs(10);

/// The text of every frame, on one line. An open dialog's stands for it.
/// `None` if the top document does not answer.
pub async fn read(browser: &Browser, tab: TabId) -> Option<String> {
    if let Some(dialog) = browser.tab(tab).and_then(|tab| tab.dialog) {
        return Some(one_line(&dialog.message));
    }
    let mut texts = Vec::new();
    for document in browser.documents(tab) {
        let answer = timeout(PATIENCE, browser.ask(document.id, Query::Outline)).await;
        if let Ok(Ok(Answer::Outline(outline))) = &answer {
            texts.push(without_tags(&outline.html));
        } else if answer.is_err() && document.parent.is_none() {
            return None;
        }
    }
    Some(one_line(&texts.join(" ")))
}

/// The engine writes an outline, and escapes all text in it, so every `<` opens a tag.
fn without_tags(outline: &str) -> String {
    static INLINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("</?(b|code|del|em|i|s|strong|sub|sup|x-control)( [^>]*)?>").unwrap()
    });
    static OTHER: LazyLock<Regex> = LazyLock::new(|| Regex::new("<[^>]*>").unwrap());
    let text = OTHER
        .replace_all(&INLINE.replace_all(outline, ""), " ")
        .into_owned();
    let escapes = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&amp;", "&"),
    ];
    escapes
        .iter()
        .fold(text, |text, (escape, plain)| text.replace(escape, plain))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_part_words_and_emphasis_does_not() {
        let outline = "<p>Total: <strong>4</strong>2</p><p>a &lt;b&gt; &amp;lt;</p>";
        assert_eq!(one_line(&without_tags(outline)), "Total: 42 a <b> &lt;");
    }
}
