//! What a user can ask of the chrome, by key or by menu.

use egui::{Key, Modifiers};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    NewTab,
    CloseTab,
    ReopenTab,
    NextTab,
    PreviousTab,
    /// Counted from 0.
    ShowTab(usize),
    ShowLastTab,
    MoveTab(isize),
    Back,
    Forward,
    Reload,
    Stop,
    Home,
    FocusAddress,
    Bookmark,
    Find,
    FindNext,
    FindPrevious,
    ZoomIn,
    ZoomOut,
    ZoomReset,
    Fullscreen,
    ToggleSidebar,
    FocusChat,
    ShowTools,
    Inspect,
    Downloads,
    Bookmarks,
    History,
    Settings,
    Quit,
}

const NONE: Modifiers = Modifiers::NONE;
const CTRL: Modifiers = Modifiers::CTRL;
const ALT: Modifiers = Modifiers::ALT;
const CTRL_SHIFT: Modifiers = Modifiers::CTRL.plus(Modifiers::SHIFT);

/// A command's first entry is the one that menus show.
const SHORTCUTS: &[(Modifiers, Key, Command)] = &[
    (CTRL, Key::T, Command::NewTab),
    (CTRL, Key::W, Command::CloseTab),
    (CTRL, Key::F4, Command::CloseTab),
    (CTRL_SHIFT, Key::T, Command::ReopenTab),
    (CTRL, Key::Tab, Command::NextTab),
    (CTRL, Key::PageDown, Command::NextTab),
    (CTRL_SHIFT, Key::Tab, Command::PreviousTab),
    (CTRL, Key::PageUp, Command::PreviousTab),
    (CTRL_SHIFT, Key::PageDown, Command::MoveTab(1)),
    (CTRL_SHIFT, Key::PageUp, Command::MoveTab(-1)),
    (CTRL, Key::Num1, Command::ShowTab(0)),
    (CTRL, Key::Num2, Command::ShowTab(1)),
    (CTRL, Key::Num3, Command::ShowTab(2)),
    (CTRL, Key::Num4, Command::ShowTab(3)),
    (CTRL, Key::Num5, Command::ShowTab(4)),
    (CTRL, Key::Num6, Command::ShowTab(5)),
    (CTRL, Key::Num7, Command::ShowTab(6)),
    (CTRL, Key::Num8, Command::ShowTab(7)),
    (CTRL, Key::Num9, Command::ShowLastTab),
    (ALT, Key::ArrowLeft, Command::Back),
    (ALT, Key::ArrowRight, Command::Forward),
    (ALT, Key::Home, Command::Home),
    (CTRL, Key::R, Command::Reload),
    (CTRL_SHIFT, Key::R, Command::Reload),
    (NONE, Key::F5, Command::Reload),
    (CTRL, Key::L, Command::FocusAddress),
    (ALT, Key::D, Command::FocusAddress),
    (NONE, Key::F6, Command::FocusAddress),
    (CTRL, Key::D, Command::Bookmark),
    (CTRL, Key::F, Command::Find),
    (CTRL, Key::G, Command::FindNext),
    (NONE, Key::F3, Command::FindNext),
    (CTRL_SHIFT, Key::G, Command::FindPrevious),
    (Modifiers::SHIFT, Key::F3, Command::FindPrevious),
    (CTRL, Key::Plus, Command::ZoomIn),
    (CTRL_SHIFT, Key::Plus, Command::ZoomIn),
    (CTRL, Key::Equals, Command::ZoomIn),
    (CTRL, Key::Minus, Command::ZoomOut),
    (CTRL, Key::Num0, Command::ZoomReset),
    (NONE, Key::F11, Command::Fullscreen),
    (CTRL_SHIFT, Key::B, Command::ToggleSidebar),
    (CTRL, Key::E, Command::FocusChat),
    (CTRL_SHIFT, Key::E, Command::ShowTools),
    (NONE, Key::F12, Command::Inspect),
    (CTRL_SHIFT, Key::I, Command::Inspect),
    (CTRL, Key::J, Command::Downloads),
    (CTRL_SHIFT, Key::O, Command::Bookmarks),
    (CTRL, Key::H, Command::History),
    (CTRL, Key::Comma, Command::Settings),
    (CTRL, Key::Q, Command::Quit),
];

impl Command {
    pub fn for_key(modifiers: Modifiers, key: Key) -> Option<Self> {
        let pressed = |entry: &&(_, _, _)| entry.1 == key && modifiers.matches_exact(entry.0);
        SHORTCUTS.iter().find(pressed).map(|entry| entry.2)
    }

    /// Whether a page sees the key first, and may keep it: editors have a find of their own. No
    /// page can keep a key that leads away from it.
    pub fn yields_to_page(self) -> bool {
        use Command::*;
        matches!(
            self,
            Bookmark
                | Find
                | FindNext
                | FindPrevious
                | ZoomIn
                | ZoomOut
                | ZoomReset
                | Downloads
                | History
        )
    }

    /// The shortcut as menus show it.
    pub fn keys(self) -> String {
        let entry = SHORTCUTS.iter().find(|entry| entry.2 == self);
        entry.map_or_else(String::new, |&(modifiers, key, _)| {
            egui::KeyboardShortcut::new(modifiers, key)
                .format(&egui::ModifierNames::NAMES, false)
                .replace("Comma", ",")
        })
    }
}
