//! The seam between the core and the engine: what only the engine can do, and what only it sees.

use std::net::IpAddr;

use image::RgbaImage;
use tokio::sync::oneshot;
use trimtab_protocol::page::Point;
use trimtab_protocol::{DocumentId, TabId};
use url::Url;

/// Takes commands from any thread, and never blocks.
pub trait Engine: Send + Sync {
    fn send(&self, command: Command);
}

/// A command for a tab that has closed is dropped, and its reply channel with it.
#[derive(Debug)]
pub enum Command {
    /// Opens a tab in the background. [`Event::TabOpened`] comes before the reply. Even an empty tab
    /// costs a process, so open one only when there is a page to load.
    OpenTab {
        url: Url,
        reply: oneshot::Sender<TabId>,
    },
    CloseTab(TabId),
    Load(TabId, Url),
    Back(TabId),
    Forward(TabId),
    Reload(TabId),
    /// Sends real input. `done` fires when the page has handled the last of it.
    Input {
        tab: TabId,
        input: Input,
        done: oneshot::Sender<()>,
    },
    Screenshot {
        tab: TabId,
        reply: oneshot::Sender<Result<RgbaImage, String>>,
    },
    /// Does nothing if that dialog has closed. `text` answers a `prompt`.
    AnswerDialog {
        tab: TabId,
        dialog: DialogId,
        accept: bool,
        text: Option<String>,
    },
    /// Keeps a hidden tab's timers and animation frames running while an agent uses it.
    KeepAwake(TabId, bool),
    /// Answered once the news that has reached the engine is passed on.
    CatchUp(oneshot::Sender<()>),
    /// Finds a host's addresses as a request to it would.
    LookUp {
        host: String,
        reply: oneshot::Sender<Vec<IpAddr>>,
    },
    /// Kills the content processes of a tab that has stopped answering. [`Event::Crashed`] follows.
    Kill(TabId),
}

/// Points are in the top document's viewport.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Click(Point),
    /// Inserts text into the focused control.
    Type(String),
    /// A key without modifiers other than Shift, named as in `KeyboardEvent.key`.
    Press {
        key: String,
        shift: bool,
    },
    /// Turns the wheel over a point, by CSS pixels; positive is right and down.
    Scroll {
        at: Point,
        x: f32,
        y: f32,
    },
}

/// What the engine tells the core. Documents speak for themselves, over their links.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    TabOpened {
        tab: TabId,
        opener: Option<TabId>,
    },
    TabClosed(TabId),
    TitleChanged(TabId, String),
    HistoryChanged {
        tab: TabId,
        can_go_back: bool,
        can_go_forward: bool,
    },
    DialogOpened(TabId, Dialog),
    DialogClosed(TabId),
    Crashed {
        tab: TabId,
        reason: String,
    },
    Console {
        tab: TabId,
        level: ConsoleLevel,
        text: String,
    },
}

/// A page's dialog. Its script is stopped until the dialog is answered.
#[derive(Clone, Debug, PartialEq)]
pub struct Dialog {
    pub id: DialogId,
    /// The document whose script opened it. The engine does not say which asks `beforeunload`.
    pub document: Option<DocumentId>,
    pub kind: DialogKind,
    pub message: String,
}

/// Never used twice, so an answer cannot reach the dialog that follows.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct DialogId(pub u64);

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum DialogKind {
    Alert,
    Confirm,
    Prompt,
    BeforeUnload,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum ConsoleLevel {
    Log,
    Warning,
    Error,
}
