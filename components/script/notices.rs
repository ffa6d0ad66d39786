//! What a site's author, or an agent, would want to be told about a page.

use std::sync::LazyLock;

use js::context::JSContext;
use js::rust::HandleValue;
use servo_url::ServoUrl;
use trimtab_protocol::{ALLOW_POPUPS_VARIABLE, Notice, Progress, ToBrowser};

use super::{link, values};
use crate::dom::bindings::codegen::Bindings::WindowBinding::WindowMethods;
use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::settings_stack::maybe_entry_global;
use crate::dom::types::{Document, GlobalScope, Window};

/// A page that fails in a loop has made its point by then.
const MAX_FAULTS: u32 = 1_000;

/// Reports a fault of the page's.
pub(super) fn report(document: &Document, notice: Notice) {
    let count = &document.webmcp().notices;
    if count.get() < MAX_FAULTS {
        count.update(|count| count + 1);
        link::send(document, ToBrowser::Notice(notice));
    }
}

fn report_in(global: &GlobalScope, notice: Notice) {
    if let Some(window) = global.downcast::<Window>() {
        report(&window.Document(), notice);
    }
}

pub(crate) fn page_error(global: &GlobalScope, message: &str, location: String) {
    let (message, location) = (values::shorten(message.into()), values::shorten(location));
    report_in(global, Notice::PageError { message, location });
}

pub(crate) fn unhandled_rejection(cx: &mut JSContext, global: &GlobalScope, reason: HandleValue) {
    if let Progress::Threw { message, stack } = values::thrown(cx, reason) {
        // A frame of SpiderMonkey's is `function@file:line:column`.
        let top = stack
            .as_deref()
            .and_then(|stack| Some(stack.lines().next()?.split_once('@')?.1));
        let message = format!("Unhandled promise rejection: {message}");
        page_error(global, &message, top.unwrap_or_default().into());
    }
}

/// Looks for the API's old name in a script. A getter that noticed its use would make it exist.
pub(crate) fn script_compiled(global: &GlobalScope, source: &str) {
    let mentions = |name: &str| memchr::memmem::find(source.as_bytes(), name.as_bytes()).is_some();
    if mentions("navigator.modelContext") && !mentions("document.modelContext") {
        report_in(global, Notice::DeprecatedApi);
    }
}

/// Whether script is opening a window that no click or key asked for. A tool call is neither.
pub(crate) fn blocks_popup() -> bool {
    static ALLOWED: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os(ALLOW_POPUPS_VARIABLE).is_some());
    let opener = maybe_entry_global().filter(|_| !*ALLOWED);
    opener.is_some_and(|global| {
        (global.downcast::<Window>()).is_some_and(|window| !window.has_transient_activation())
    })
}

pub(crate) fn popup_blocked(document: &Document, url: Option<&ServoUrl>) {
    let url = url.map_or("about:blank", ServoUrl::as_str).into();
    // A running call's outcome must say so, however many faults the page has had.
    let notice = Notice::PopupBlocked { url };
    let context = document.webmcp().context.get();
    match context.is_some_and(|context| !context.running().borrow().0.is_empty()) {
        true => link::send(document, ToBrowser::Notice(notice)),
        false => report(document, notice),
    }
}
