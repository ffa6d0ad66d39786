//! winit's input in Servo's terms, and Servo's cursors and icons in winit's and egui's.

use servo::{
    Code, CompositionEvent, CompositionState, Cursor, Image, ImeEvent, InputEvent, Key, KeyState,
    KeyboardEvent, Location, Modifiers, MouseButton, NamedKey, PixelFormat, WheelDelta, WheelMode,
};
use winit::event::{Ime, KeyEvent, MouseScrollDelta};
use winit::keyboard::{self, KeyLocation, ModifiersState, PhysicalKey};
use winit::window::CursorIcon;

/// CSS pixels for one notch of the wheel.
pub const NOTCH: f64 = 100.0;
/// A larger favicon is not worth a texture.
const MAX_ICON_SIDE: u32 = 1024;

/// winit names its keys as the web does, but for calling Meta "Super".
fn web_name<T: std::str::FromStr>(name: impl std::fmt::Debug) -> Option<T> {
    format!("{name:?}").replace("Super", "Meta").parse().ok()
}

pub fn key(event: &KeyEvent, held: ModifiersState) -> InputEvent {
    let key = match &event.logical_key {
        keyboard::Key::Named(keyboard::NamedKey::Space) => Key::Character(" ".into()),
        keyboard::Key::Named(name) => Key::Named(web_name(name).unwrap_or(NamedKey::Unidentified)),
        // After a dead key, the text is the composed character.
        keyboard::Key::Character(text) => {
            let composed = event
                .text
                .as_ref()
                .filter(|text| !text.contains(char::is_control));
            Key::Character(composed.unwrap_or(text).to_string())
        }
        keyboard::Key::Dead(_) => Key::Named(NamedKey::Dead),
        keyboard::Key::Unidentified(_) => Key::Named(NamedKey::Unidentified),
    };
    let code = match event.physical_key {
        PhysicalKey::Code(code) => web_name(code),
        PhysicalKey::Unidentified(_) => None,
    };
    let location = match event.location {
        KeyLocation::Standard => Location::Standard,
        KeyLocation::Left => Location::Left,
        KeyLocation::Right => Location::Right,
        KeyLocation::Numpad => Location::Numpad,
    };
    let mut modifiers = Modifiers::empty();
    modifiers.set(Modifiers::SHIFT, held.shift_key());
    modifiers.set(Modifiers::CONTROL, held.control_key());
    modifiers.set(Modifiers::ALT, held.alt_key());
    modifiers.set(Modifiers::META, held.super_key());
    let state = if event.state.is_pressed() {
        KeyState::Down
    } else {
        KeyState::Up
    };
    let code = code.unwrap_or(Code::Unidentified);
    InputEvent::Keyboard(KeyboardEvent::new_without_event(
        state,
        key,
        code,
        location,
        modifiers,
        event.repeat,
        false,
    ))
}

/// How far an input method has got with a page's text.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Composing {
    #[default]
    No,
    Yes,
    /// Its text has gone: cancelled, unless it is committed straight away.
    Withdrawn,
}

pub fn composition(ime: &Ime, composing: &mut Composing) -> Vec<InputEvent> {
    let event = |state, data: &str| {
        let data = data.to_owned();
        InputEvent::Ime(ImeEvent::Composition(CompositionEvent { state, data }))
    };
    let (next, state, text) = match ime {
        Ime::Preedit(text, _) if !text.is_empty() => {
            (Composing::Yes, CompositionState::Update, text)
        }
        Ime::Preedit(text, _) if *composing == Composing::Yes => {
            (Composing::Withdrawn, CompositionState::Update, text)
        }
        Ime::Commit(text) => (Composing::No, CompositionState::End, text),
        _ => return Vec::new(),
    };
    let starts = std::mem::replace(composing, next) == Composing::No;
    let start = starts.then(|| event(CompositionState::Start, ""));
    start.into_iter().chain([event(state, text)]).collect()
}

pub fn button(button: winit::event::MouseButton) -> MouseButton {
    use winit::event::MouseButton::*;
    match button {
        Left => MouseButton::Primary,
        Right => MouseButton::Secondary,
        Middle => MouseButton::Auxiliary,
        Back => MouseButton::Back,
        Forward => MouseButton::Forward,
        Other(number) => MouseButton::Other(number),
    }
}

/// With Shift, a wheel scrolls sideways.
pub fn wheel(delta: MouseScrollDelta, scale: f64, held: ModifiersState) -> WheelDelta {
    let (x, y) = match delta {
        MouseScrollDelta::LineDelta(x, y) => {
            (f64::from(x) * NOTCH * scale, f64::from(y) * NOTCH * scale)
        }
        MouseScrollDelta::PixelDelta(pixels) => pixels.into(),
    };
    let (x, y) = if held.shift_key() && x == 0.0 {
        (y, x)
    } else {
        (x, y)
    };
    WheelDelta {
        x,
        y,
        z: 0.0,
        mode: WheelMode::DeltaPixel,
    }
}

/// `None` hides the cursor. Both sides have CSS's names: `NeResize` is `ne-resize`.
pub fn cursor(cursor: Cursor) -> Option<CursorIcon> {
    let mut name = String::new();
    for letter in format!("{cursor:?}").chars() {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('-');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name.parse().ok()
}

pub fn favicon(image: &Image) -> Option<egui::ColorImage> {
    let (size, data) = ([image.width as usize, image.height as usize], image.data());
    type ToRgba = fn(&[u8]) -> [u8; 4];
    let (depth, pixel): (usize, ToRgba) = match image.format {
        PixelFormat::K8 => (1, |p| [p[0], p[0], p[0], 255]),
        PixelFormat::KA8 => (2, |p| [p[0], p[0], p[0], p[1]]),
        PixelFormat::RGB8 => (3, |p| [p[0], p[1], p[2], 255]),
        PixelFormat::RGBA8 => (4, |p| [p[0], p[1], p[2], p[3]]),
        PixelFormat::BGRA8 => (4, |p| [p[2], p[1], p[0], p[3]]),
    };
    let sides = 1..=MAX_ICON_SIDE;
    let sound = sides.contains(&image.width)
        && sides.contains(&image.height)
        && data.len() == size[0] * size[1] * depth;
    let rgba = sound.then(|| data.chunks_exact(depth).flat_map(pixel).collect())?;
    let icon = image::RgbaImage::from_raw(image.width, image.height, rgba)?;
    // Twice the size in a tab, which suits a screen of either density.
    let icon = image::imageops::thumbnail(&icon, image.width.min(32), image.height.min(32));
    let size = [icon.width() as usize, icon.height() as usize];
    Some(egui::ColorImage::from_rgba_unmultiplied(size, &icon))
}
