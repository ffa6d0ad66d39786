//! WebMCP in the DOM: <https://webmachinelearning.github.io/webmcp/>
//!
//! This side is thin. It converts arguments, runs callbacks, fires events, and reads and writes
//! controls. Who may see or run a tool is decided by the browser's broker, at the end of [`link`].

pub(crate) mod download;
pub(crate) mod dragevent;
pub(crate) mod events;
mod execution;
pub(crate) mod forms;
mod garbage;
pub(crate) mod lazy_frames;
pub(crate) mod leaving;
pub(crate) mod lifecycle;
pub(crate) mod link;
pub(crate) mod modelcontext;
pub(crate) mod notices;
mod page;
pub(crate) mod quiet;
mod registration;
mod requests;
mod state;
pub(crate) mod tool;
pub(crate) mod toolactivatedevent;
pub(crate) mod toolcancelevent;
pub(crate) mod unwatched;
pub(crate) mod values;

use std::sync::LazyLock;

use embedder_traits::trimtab::DISABLED_VARIABLE;
use html5ever::LocalName;

pub(crate) use self::modelcontext::Abortable;
pub(crate) use self::state::DocumentState;
use crate::dom::types::Element;

/// False under `--no-webmcp`. Documents still report their lifetime, and can be read and operated.
pub(crate) fn is_enabled() -> bool {
    static ENABLED: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os(DISABLED_VARIABLE).is_none());
    *ENABLED
}

pub(crate) fn is_valid_name(name: &str) -> bool {
    (1..=128).contains(&name.len())
        && (name.bytes()).all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
}

/// An attribute by a name that the parser may not know.
fn attribute(element: &Element, name: &str) -> Option<String> {
    element.get_attribute_string_value(&LocalName::from(name))
}
