//! The comparison as bar charts, one for each measure.

use std::fmt::Write;

use crate::compare::{MEASURES, Row};
use crate::peer::Peer;
use crate::stats::rounded;

const PANEL_WIDTH: usize = 440;
const ROW_HEIGHT: usize = 22;
const LONGEST_BAR: f64 = 210.0;

pub fn draw(rows: &[Row]) -> String {
    let panel_height = ROW_HEIGHT * (rows.len() + 2);
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} {}" font-family="sans-serif" font-size="12" fill="#222"><rect width="100%" height="100%" fill="#fff"/>"##,
        PANEL_WIDTH * 2,
        panel_height * 2,
    );
    for (index, measure) in MEASURES.iter().enumerate() {
        let (left, top) = (
            index % 2 * PANEL_WIDTH + 12,
            index / 2 * panel_height + ROW_HEIGHT,
        );
        let _ = write!(
            svg,
            "\n<text x=\"{left}\" y=\"{top}\" font-weight=\"bold\">{measure}</text>"
        );
        let most = rows
            .iter()
            .map(|row| row.1[index].median())
            .fold(0.0, f64::max);
        for (place, (peer, samples)) in rows.iter().enumerate() {
            let (value, y) = (samples[index].median(), top + (place + 1) * ROW_HEIGHT);
            let (x, width) = (left + 150, (value / most * LONGEST_BAR).ceil() as usize);
            let colour = if *peer == Peer::Trimtab {
                "#0b7a75"
            } else {
                "#aab2bd"
            };
            let _ = write!(
                svg,
                "\n<text x=\"{left}\" y=\"{y}\">{}</text><rect x=\"{x}\" y=\"{}\" width=\"{width}\" height=\"14\" fill=\"{colour}\"/><text x=\"{}\" y=\"{y}\">{}</text>",
                peer.name(),
                y - 11,
                x + width + 6,
                rounded(value),
            );
        }
    }
    svg + "\n</svg>\n"
}
