//! The look of the chrome: one spacing scale, one type scale, and a light and a dark palette.

use std::sync::Arc;

use egui::epaint::text::VariationCoords;
use egui::style::{ScrollStyle, WidgetVisuals};
use egui::{
    Color32, Context, CornerRadius, FontData, FontDefinitions, FontFamily, FontId, FontTweak,
    Margin, Shadow, Stroke, Style, TextStyle, Theme, ThemePreference, vec2,
};

/// Every gap and margin is one of these, in points.
pub mod space {
    pub const XS: f32 = 4.0;
    pub const S: f32 = 8.0;
    pub const M: f32 = 12.0;
    pub const L: f32 = 16.0;
    pub const XL: f32 = 24.0;
}

/// The height of a button or a one-line field.
pub const CONTROL_HEIGHT: f32 = 30.0;
/// The corner radius of controls.
pub const RADIUS: u8 = 6;
/// The corner radius of cards, menus and dialogs.
pub const CARD_RADIUS: u8 = 10;

/// The type scale.
pub mod font {
    use egui::{FontFamily, FontId};

    pub(super) const SEMIBOLD: &str = "semibold";
    pub(super) const ICONS: &str = "icons";

    pub const SMALL: FontId = FontId::proportional(12.0);
    pub const BODY: FontId = FontId::proportional(13.5);
    pub const CODE: FontId = FontId::monospace(12.0);

    pub fn semibold(size: f32) -> FontId {
        FontId::new(size, FontFamily::Name(SEMIBOLD.into()))
    }

    pub fn strong() -> FontId {
        semibold(BODY.size)
    }

    pub fn heading() -> FontId {
        semibold(16.0)
    }

    pub fn title() -> FontId {
        semibold(22.0)
    }

    /// Icons have a family of their own, so that no page's text can draw one.
    pub fn icon(size: f32) -> FontId {
        FontId::new(size, FontFamily::Name(ICONS.into()))
    }
}

/// Colours by purpose. Every text colour has a contrast of 4.5 or more on every surface.
#[derive(Clone, Copy, Debug)]
pub struct Palette {
    /// Behind the tabs.
    pub strip: Color32,
    /// The toolbar, the sidebar, menus and dialogs.
    pub surface: Color32,
    /// Fields, code and quiet cards.
    pub sunken: Color32,
    /// Laid over anything that the pointer is on.
    pub hover: Color32,
    pub border: Color32,
    pub text: Color32,
    pub muted: Color32,
    pub accent: Color32,
    /// Text on the accent colour.
    pub on_accent: Color32,
    pub success: Color32,
    pub warning: Color32,
    pub danger: Color32,
}

const fn rgb(value: u32) -> Color32 {
    let [_, red, green, blue] = value.to_be_bytes();
    Color32::from_rgb(red, green, blue)
}

const LIGHT: Palette = Palette {
    strip: rgb(0xe8ebf0),
    surface: rgb(0xffffff),
    sunken: rgb(0xf2f4f7),
    hover: Color32::from_black_alpha(16),
    border: rgb(0xd9dee5),
    text: rgb(0x181d25),
    muted: rgb(0x586272),
    accent: rgb(0x1d5bd6),
    on_accent: rgb(0xffffff),
    success: rgb(0x13703e),
    warning: rgb(0x8f5400),
    danger: rgb(0xbe2626),
};

const DARK: Palette = Palette {
    strip: rgb(0x121419),
    surface: rgb(0x1f232b),
    sunken: rgb(0x171a20),
    hover: Color32::from_rgba_premultiplied(18, 18, 18, 18),
    border: rgb(0x363c48),
    text: rgb(0xe7eaf0),
    muted: rgb(0x9ca6b6),
    accent: rgb(0x7fabff),
    on_accent: rgb(0x0c1526),
    success: rgb(0x62cf92),
    warning: rgb(0xeab459),
    danger: rgb(0xff8c85),
};

/// The palette in use. A `&Ui` will do for the argument.
pub fn palette(ctx: &Context) -> &'static Palette {
    palette_of(ctx.theme())
}

fn palette_of(theme: Theme) -> &'static Palette {
    match theme {
        Theme::Light => &LIGHT,
        Theme::Dark => &DARK,
    }
}

/// A wash of `color`, to put behind text of that colour.
pub fn tint(color: Color32) -> Color32 {
    color.gamma_multiply(0.12)
}

/// Installs the fonts and both themes. Call it before the first frame.
pub fn install(ctx: &Context) {
    ctx.set_fonts(fonts());
    for theme in [Theme::Light, Theme::Dark] {
        ctx.style_mut_of(theme, |style| {
            set_metrics(style);
            set_colors(style, palette_of(theme));
        });
    }
    // Ctrl and plus zooms the page, not the chrome.
    ctx.options_mut(|options| options.zoom_with_keyboard = false);
    // Left to follow the system, a title bar on X11 is always dark.
    ctx.options_mut(|options| options.sync_window_theme = false);
    ctx.options_mut(|options| options.fallback_theme = Theme::Light);
}

/// Follows the system, or not, as the settings say.
pub fn prefer(ctx: &Context, theme: trimtab_profile::Theme) {
    ctx.set_theme(match theme {
        trimtab_profile::Theme::System => ThemePreference::System,
        trimtab_profile::Theme::Light => ThemePreference::Light,
        trimtab_profile::Theme::Dark => ThemePreference::Dark,
    });
}

/// A font that draws each character as itself. With their ligatures these fonts join `://` and turn
/// `->` into an arrow, in addresses and arguments that a person must check. egui cannot turn a
/// feature off, so the table of substitutions gets a name that nothing looks for.
fn literal(font: &[u8]) -> FontData {
    let mut font = font.to_vec();
    let count = usize::from(u16::from_be_bytes([font[4], font[5]]));
    for table in font[12..].chunks_exact_mut(16).take(count) {
        if table.starts_with(b"GSUB") {
            table[..4].copy_from_slice(b"GSUA");
        }
    }
    FontData::from_owned(font)
}

fn fonts() -> FontDefinitions {
    let inter = literal(damascene_fonts_inter::INTER_VARIABLE);
    let semibold = inter.clone().tweak(FontTweak {
        coords: VariationCoords::new([(b"wght", 600.0)]),
        ..FontTweak::default()
    });
    let code = literal(damascene_fonts_jetbrains_mono::JETBRAINS_MONO_VARIABLE);
    let icons = FontData::from_static(lucide_icons::LUCIDE_FONT_BYTES).tweak(FontTweak {
        y_offset_factor: 0.06,
        ..FontTweak::default()
    });
    let mut fonts = FontDefinitions::empty();
    for (family, data) in [
        (FontFamily::Proportional, inter),
        (FontFamily::Monospace, code),
        (FontFamily::Name(font::SEMIBOLD.into()), semibold),
        (FontFamily::Name(font::ICONS.into()), icons),
    ] {
        let name = family.to_string();
        fonts.font_data.insert(name.clone(), Arc::new(data));
        fonts.families.insert(family, vec![name]);
    }
    fonts
}

fn set_metrics(style: &mut Style) {
    style.text_styles = [
        (TextStyle::Small, font::SMALL),
        (TextStyle::Body, font::BODY),
        (TextStyle::Button, FontId::proportional(13.0)),
        (TextStyle::Monospace, font::CODE),
        (TextStyle::Heading, font::heading()),
    ]
    .into();
    let spacing = &mut style.spacing;
    spacing.item_spacing = vec2(space::S, space::S);
    spacing.button_padding = vec2(space::M, space::XS);
    spacing.interact_size = vec2(CONTROL_HEIGHT, 20.0);
    spacing.window_margin = Margin::from(space::L);
    spacing.menu_margin = Margin::from(space::XS);
    spacing.indent = space::L;
    spacing.icon_width = space::L;
    spacing.icon_spacing = space::S;
    spacing.extra_text_line_spacing = 2.0;
    spacing.tooltip_width = 360.0;
    spacing.scroll = ScrollStyle::floating();
    spacing.scroll.bar_width = space::S;
    spacing.scroll.dormant_handle_opacity = 0.3;
    spacing.scroll.fade.strength = 0.0;
}

fn set_colors(style: &mut Style, colors: &Palette) {
    let visuals = &mut style.visuals;
    let widget = |fill, border| WidgetVisuals {
        bg_fill: fill,
        weak_bg_fill: fill,
        bg_stroke: Stroke::new(1.0, border),
        corner_radius: CornerRadius::same(RADIUS),
        fg_stroke: Stroke::new(1.5, colors.text),
        expansion: 0.0,
    };
    let hovered = colors.surface.blend(colors.hover);
    visuals.widgets.noninteractive = widget(colors.surface, colors.border);
    visuals.widgets.inactive = widget(colors.surface, colors.border);
    visuals.widgets.hovered = widget(hovered, colors.border);
    visuals.widgets.active = widget(hovered, colors.accent);
    visuals.widgets.open = widget(hovered, colors.border);
    visuals.weak_text_color = Some(colors.muted);
    visuals.selection.bg_fill = colors.accent.gamma_multiply(0.25);
    visuals.selection.stroke = Stroke::new(1.0, colors.accent);
    visuals.hyperlink_color = colors.accent;
    visuals.warn_fg_color = colors.warning;
    visuals.error_fg_color = colors.danger;
    visuals.faint_bg_color = colors.sunken;
    visuals.extreme_bg_color = colors.sunken;
    visuals.code.bg_color = colors.sunken;
    visuals.panel_fill = colors.surface;
    visuals.window_fill = colors.surface;
    visuals.window_stroke = Stroke::new(1.0, colors.border);
    visuals.window_corner_radius = CornerRadius::same(CARD_RADIUS);
    visuals.menu_corner_radius = CornerRadius::same(CARD_RADIUS);
    visuals.popup_shadow = Shadow {
        offset: [0, 4],
        blur: 16,
        spread: 0,
        color: Color32::from_black_alpha(if visuals.dark_mode { 96 } else { 32 }),
    };
    visuals.window_shadow = visuals.popup_shadow;
    visuals.text_cursor.stroke = Stroke::new(1.5, colors.accent);
    // A blinking cursor would wake an idle window twice a second.
    visuals.text_cursor.blink = false;
}

#[cfg(test)]
mod tests {
    use super::*;

    fn luminance(color: Color32) -> f32 {
        let linear = egui::Rgba::from(color);
        0.2126 * linear.r() + 0.7152 * linear.g() + 0.0722 * linear.b()
    }

    fn contrast(one: Color32, other: Color32) -> f32 {
        let ratio = (luminance(one) + 0.05) / (luminance(other) + 0.05);
        ratio.max(1.0 / ratio)
    }

    #[test]
    fn a_character_looks_the_same_whatever_is_beside_it() {
        let ctx = Context::default();
        install(&ctx);
        let mut output = ctx.run_ui(Default::default(), |ui| {
            for font in [font::CODE, font::BODY] {
                let sizes = |text: &str| -> Vec<_> {
                    let galley =
                        (ui.painter()).layout_no_wrap(text.into(), font.clone(), LIGHT.text);
                    let glyphs = galley.rows[0].glyphs.iter();
                    glyphs
                        .map(|glyph| (glyph.uv_rect.size.y, glyph.uv_rect.offset.y))
                        .collect()
                };
                for text in ["://", "->", "!="] {
                    let apart: Vec<_> = text.chars().flat_map(|c| sizes(&c.to_string())).collect();
                    assert_eq!(sizes(text), apart, "{text} in {font:?}");
                }
            }
        });
        output.textures_delta.clear();
    }

    #[test]
    fn text_is_legible_on_every_surface() {
        for p in [LIGHT, DARK] {
            for text in [p.text, p.muted, p.accent, p.success, p.warning, p.danger] {
                for surface in [p.strip, p.surface, p.sunken] {
                    assert!(contrast(text, surface) >= 4.5, "{text:?} on {surface:?}");
                }
            }
            assert!(contrast(p.on_accent, p.accent) >= 4.5);
        }
    }
}
