//! The canvas behind a dark page. Servo gives such a page light text, and would leave it on white.

use style::device::Device;
use style::queries::values::PrefersColorScheme;
use style::values::specified::color::ColorSchemeFlags;
use webrender_api::ColorF;

use crate::FragmentTree;

/// The system colour `Canvas` of Stylo's dark scheme.
const DARK_GREY: f32 = 30.0 / 255.0;

/// What to paint under a top-level document, if its root element uses the dark colour scheme.
pub(crate) fn dark_canvas(tree: &FragmentTree, device: &Device) -> Option<ColorF> {
    let root = tree.root_box_fragment()?;
    let schemes = root.style().get_inherited_ui().color_scheme.bits;
    let [dark, light] =
        [ColorSchemeFlags::DARK, ColorSchemeFlags::LIGHT].map(|it| schemes.contains(it));
    let is_dark = match dark == light {
        true => device.color_scheme() == PrefersColorScheme::Dark,
        false => dark,
    };
    is_dark.then(|| ColorF::new(DARK_GREY, DARK_GREY, DARK_GREY, 1.0))
}
