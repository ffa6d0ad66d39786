//! A title in any script. egui shapes each word of Arabic or Hebrew, but sets the words from left to
//! right, so they are put in order first.

use std::sync::Arc;

use egui::{Color32, FontId, Galley, Ui};
use unicode_bidi::{BidiClass, ParagraphBidiInfo, bidi_class};

use super::{line, prefix};

/// Like [`line`]. Not for an address or a name that must be read letter by letter.
pub fn title(ui: &Ui, text: &str, font: FontId, color: Color32, width: f32) -> Arc<Galley> {
    let plain = line(ui, text, font.clone(), color, width);
    if !plain.text().contains(is_right_to_left) {
        return plain;
    }
    // It is cut first, so that it loses its end and not its beginning.
    let lay_out = |text: &str| (ui.painter()).layout_no_wrap(in_order(text), font.clone(), color);
    let Some(row) = plain.rows.first().filter(|_| plain.elided) else {
        return lay_out(plain.text());
    };
    let cut = |kept| lay_out(&format!("{}…", prefix(plain.text(), kept)));
    let mut shorter = (0..row.glyphs.len()).rev().map(cut);
    shorter
        .find(|it| it.size().x <= width)
        .unwrap_or_else(|| lay_out(""))
}

fn is_right_to_left(character: char) -> bool {
    matches!(bidi_class(character), BidiClass::R | BidiClass::AL)
}

/// The words and signs of `text` as they stand from left to right. Each word keeps its own order.
fn in_order(text: &str) -> String {
    let (levels, runs) = ParagraphBidiInfo::new(text, None).visual_runs(0..text.len());
    let in_word =
        |letter: &char| is_right_to_left(*letter) || bidi_class(*letter) == BidiClass::NSM;
    let mut ordered = String::new();
    for run in runs {
        let characters: Vec<_> = text[run.clone()].chars().collect();
        if levels[run.start].is_rtl() {
            let pieces = characters.chunk_by(|one, next| in_word(one) && in_word(next));
            ordered.extend(pieces.rev().flatten().map(|sign| match sign {
                '(' => ')',
                ')' => '(',
                '[' => ']',
                ']' => '[',
                other => *other,
            }));
        } else {
            ordered.extend(characters);
        }
    }
    ordered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn right_to_left_words_change_places_and_keep_their_letters() {
        let (one, two) = ("שלום", "עולם");
        for (text, ordered) in [
            (format!("{one} {two}"), format!("{two} {one}")),
            (
                format!("Say {one} {two} now"),
                format!("Say {two} {one} now"),
            ),
            (format!("{one} (12) {two}…"), format!("…{two} (12) {one}")),
        ] {
            assert_eq!(in_order(&text), ordered);
        }
    }
}
