//! Each content process has a channel of its own to the resource thread, so that what it asks for
//! can be held against the documents that it was given.

use std::sync::Arc;

use log::warn;
use net_traits::request::{Destination, Origin, RequestBuilder, RequestId, RequestMode};
use net_traits::{CoreResourceMsg, ResourceThreads};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use servo_base::generic_channel::{self, GenericReceiver, GenericReceiverSet};
use servo_base::id::ScriptEventLoopId;

use super::in_flight::{self, InFlight};
use super::{cookies, frames, saved, settings};
use crate::fetch::methods::CancellationListener;
use crate::http_loader::HttpState;

/// Channels that the resource thread has yet to listen to.
static ARRIVALS: Mutex<Vec<(ScriptEventLoopId, GenericReceiver<CoreResourceMsg>)>> =
    Mutex::new(Vec::new());

/// A channel for a new content process. `shared` is the browser's own, which is never checked.
pub fn channel_for(process: ScriptEventLoopId, shared: ResourceThreads) -> ResourceThreads {
    let (sender, receiver) = generic_channel::channel().expect("a channel for a content process");
    ARRIVALS.lock().push((process, receiver));
    let wake_up = CoreResourceMsg::Cancel(Vec::new());
    shared.core_thread.send_or_ignore(wake_up);
    ResourceThreads::new(sender)
}

/// The resource thread's end of those channels.
pub(crate) struct Gateway {
    state: Arc<HttpState>,
    processes: FxHashMap<u64, (ScriptEventLoopId, InFlight)>,
    /// Whether the message last let through changes cookies behind the store's back.
    unsaved: bool,
}

impl Gateway {
    pub fn new(state: &Arc<HttpState>) -> Self {
        saved::restore(state);
        cookies::add_imported(state);
        Self {
            state: state.clone(),
            processes: FxHashMap::default(),
            unsaved: false,
        }
    }

    /// Call before each wait.
    pub fn prepare(&mut self, channels: &mut GenericReceiverSet<CoreResourceMsg>) {
        if std::mem::take(&mut self.unsaved) {
            saved::save_all_cookies(&self.state.cookie_jar.read());
        }
        for (process, receiver) in ARRIVALS.lock().drain(..) {
            let channel = channels.add(receiver);
            (self.processes).insert(channel, (process, InFlight::default()));
        }
    }

    pub fn closed(&mut self, channel: u64) {
        self.processes.remove(&channel);
    }

    /// The message to act on, unless it was refused or has been answered here.
    pub fn check(
        &mut self,
        channel: u64,
        mut message: CoreResourceMsg,
        listener_of: impl FnOnce(RequestId) -> Arc<CancellationListener>,
    ) -> Option<CoreResourceMsg> {
        use CoreResourceMsg::*;
        let Some(&mut (process, ref mut open)) = self.processes.get_mut(&channel) else {
            self.unsaved |= matches!(
                message,
                DeleteCookies(..)
                    | DeleteCookiesForSites(..)
                    | DeleteSessionCookies(_)
                    | EmbedderClearCookies(_)
                    | EmbedderClearSessionCookies(_)
            );
            return Some(message);
        };
        match message {
            // A navigation is the way out of a page that is at the limit.
            Fetch(request, channels)
                if open.has_no_room_for(&request) && request.mode != RequestMode::Navigate =>
            {
                in_flight::refuse(request, channels);
                return None;
            }
            Fetch(ref mut request, _) | FetchRedirect(ref mut request, ..) => {
                open.add(request, listener_of(request.id));
                attribute(request, process)
            }
            GetCookieStringForUrl(url, reply, _) => {
                reply.send_or_ignore(cookies::read_for_script(&self.state, process, &url));
                return None;
            }
            SetCookiesForUrl(url, new, _) => {
                let new = new.into_iter().map(|cookie| cookie.into_inner());
                cookies::write_for_script(&self.state, process, &url, new);
                return None;
            }
            Cancel(_)
            | GetHistoryState(..)
            | SetHistoryState(..)
            | RemoveHistoryStates(_)
            | ToFileManager(_)
            | TotalSizeOfInFlightKeepAliveRecords(..) => {}
            GetCookiesForUrl(..) | SetCookieForUrl(..) | DeleteCookie(..) | DeleteCookies(..)
                if settings().webdriver => {}
            _ => {
                warn!("Refused a message that no content process may send");
                return None;
            }
        }
        Some(message)
    }
}

/// Makes the request name the frame that it truly speaks for, or none, and take that frame's
/// place in the tree. The later checks go by that frame.
fn attribute(request: &mut RequestBuilder, process: ScriptEventLoopId) {
    let navigating = request.mode == RequestMode::Navigate;
    let named = frames::get(request.pipeline_id).filter(|frame| frame.process == process);
    let claimed = request.client.as_ref().map(|client| &client.origin);
    request.pipeline_id = match (named, claimed.unwrap_or(&request.origin)) {
        (Some(frame), _) if !navigating || frame.origin.is_none() => request.pipeline_id,
        (None, Origin::Origin(origin)) if !navigating => frames::find(process, origin),
        _ => None,
    };
    let Some(frame) = frames::get(request.pipeline_id) else {
        request.keep_alive = false;
        return;
    };
    if navigating && frame.parent.is_some() {
        request.destination = Destination::IFrame;
    }
    if let Some(client) = &mut request.client {
        client.has_trustworthy_ancestor_origin = frame.https();
    }
}
