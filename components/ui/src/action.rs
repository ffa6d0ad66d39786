//! What the chrome asks of its owner: everything that takes the engine or the window system.

use trimtab_profile::ConversationId;
use trimtab_protocol::TabId;
use url::Url;

use crate::page::{ControlId, FindStep, Reply, ScrollerId};

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Open a tab, and tell [`crate::Chrome::tab_opened`] with this placement.
    Open(Url, Placement),
    /// Closing the last tab closes the window.
    Close(TabId),
    Load(TabId, Url),
    Back(TabId),
    Forward(TabId),
    Reload(TabId),
    Stop(TabId),
    /// End the processes of a page that has stopped answering.
    Kill(TabId),
    Zoom(TabId, f32),
    /// Scroll to this offset, in points.
    Scroll(TabId, ScrollerId, egui::Vec2),
    Find(TabId, String, FindStep),
    Reply(ControlId, Reply),
    /// Take a page out of the fullscreen that it asked for.
    ExitFullscreen(TabId),
    /// Delete cookies, web storage and the cache.
    ClearSiteData,
    /// Show a folder in the desktop's file manager.
    OpenFolder(std::path::PathBuf),
    /// Ask where, and add this case to a file for `trimtab eval`.
    SaveCase(serde_json::Value),
    Quit,
}

/// Where a new tab goes, and whether it is shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placement {
    /// Shown, at the end of the strip.
    Foreground,
    /// Not shown, at the end of the strip.
    Background,
    /// Shown, at this index.
    At(usize),
    /// At the end of the strip, as it was in the last run.
    Restored {
        shown: bool,
        conversation: Option<ConversationId>,
    },
    /// Beside the tab that opened it.
    Child { opener: TabId, shown: bool },
}
