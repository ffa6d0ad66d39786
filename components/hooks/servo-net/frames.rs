//! The documents that exist, as the constellation made them and as this process answered them.
//! Requests are judged by these records, since a content process can claim anything.

use std::collections::VecDeque;
use std::sync::LazyLock;

use net_traits::pub_domains::is_same_site;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use servo_base::id::{BrowsingContextId, PipelineId, ScriptEventLoopId, WebViewId};
use servo_url::{ImmutableOrigin, ServoUrl};

/// How many closed frames are remembered, for the beacons that they sent on their way out.
const LINGERING: usize = 256;

static FRAMES: LazyLock<Mutex<Frames>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Frames {
    all: FxHashMap<PipelineId, Frame>,
    closed: VecDeque<PipelineId>,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub tab: WebViewId,
    pub frame: BrowsingContextId,
}

/// Where a document truly is, and whose it is.
pub struct Placement {
    pub place: Place,
    pub parent: Option<PipelineId>,
    /// Serialised. `None` if it is opaque, or no document has arrived.
    pub origin: Option<String>,
    pub local: bool,
}

/// A navigation that is about to start.
pub struct NewFrame<'a> {
    pub id: PipelineId,
    pub process: ScriptEventLoopId,
    pub place: Place,
    pub url: &'a ServoUrl,
    /// Nearest first.
    pub ancestors: Vec<PipelineId>,
    /// The page that navigates, or `None` for the user.
    pub initiator: Option<ImmutableOrigin>,
    /// The document that asked, if it did so by a reload or a link to its own address.
    pub retry_of: Option<PipelineId>,
    /// Whether the document is made without a fetch, and takes its initiator's origin.
    pub inherits_origin: bool,
    /// Whether the tab or the `iframe` has had no page before.
    pub first: bool,
    pub may_download: bool,
}

/// One pipeline: a navigation, and then its document.
#[derive(Clone)]
pub(super) struct Frame {
    pub process: ScriptEventLoopId,
    /// The page that navigated, or `None` for the user.
    pub initiator: Option<ImmutableOrigin>,
    pub parent: Option<Parent>,
    /// `None` until a document has arrived, and for an error page.
    pub origin: Option<ImmutableOrigin>,
    /// Whether this is one of the user's own files, which may load others.
    pub local: bool,
    pub first: bool,
    pub may_download: bool,
    active: bool,
    place: Place,
    parent_id: Option<PipelineId>,
}

#[derive(Clone)]
pub(super) struct Parent {
    /// See [`Frame::site`].
    pub site: Option<ImmutableOrigin>,
    pub https: bool,
    local: bool,
}

impl Frame {
    /// The "site for cookies": this origin, if it and all its ancestors are of one site.
    pub fn site(&self) -> Option<&ImmutableOrigin> {
        let origin = self.origin.as_ref()?;
        let first_party = self.parent.as_ref().is_none_or(|parent| {
            (parent.site.as_ref()).is_some_and(|site| is_same_site(site, origin))
        });
        first_party.then_some(origin)
    }

    /// Whether the document, or one that contains it, came over HTTPS.
    pub fn https(&self) -> bool {
        self.origin.as_ref().is_some_and(is_https)
            || self.parent.as_ref().is_some_and(|parent| parent.https)
    }

    fn has(&self, origin: &ImmutableOrigin) -> bool {
        self.origin.as_ref() == Some(origin) || (self.local && origin.is_file_origin())
    }
}

fn is_https(origin: &ImmutableOrigin) -> bool {
    origin.scheme() == Some("https")
}

impl Frames {
    /// An initial `about:blank` has no record, and stands for the page that made it.
    fn parent_of(&self, new: &NewFrame) -> Option<Parent> {
        new.ancestors.first()?;
        Some(match new.ancestors.iter().find_map(|id| self.all.get(id)) {
            Some(frame) => Parent {
                site: frame.site().cloned(),
                https: frame.https(),
                local: frame.local,
            },
            None => Parent {
                site: new.initiator.clone(),
                https: new.initiator.as_ref().is_some_and(is_https),
                local: true,
            },
        })
    }
}

pub fn frame_opened(new: NewFrame) {
    let mut frames = FRAMES.lock();
    let parent = frames.parent_of(&new);
    // An error page has an origin of its own, but tries again on behalf of whoever tried first.
    let initiator = match new.retry_of.and_then(|id| frames.all.get(&id)) {
        Some(failed) if failed.origin.is_none() => failed.initiator.clone(),
        _ => new.initiator,
    };
    // The initiator is a page's own claim, so a process inherits only what it already has.
    let inherited = initiator.clone().filter(|origin| {
        let is_held = |it: &Frame| it.process == new.process && it.has(origin);
        let is_nobodys = !origin.is_tuple() && !origin.is_file_origin();
        new.inherits_origin && (is_nobodys || frames.all.values().any(is_held))
    });
    let local = match new.inherits_origin {
        true => inherited.as_ref().is_some_and(|it| it.is_file_origin()),
        false => {
            new.url.scheme() == "file" && initiator.as_ref().is_none_or(|it| it.is_file_origin())
        }
    };
    let frame = Frame {
        process: new.process,
        origin: inherited,
        local: local && parent.as_ref().is_none_or(|parent| parent.local),
        initiator,
        parent,
        first: new.first,
        may_download: new.may_download,
        active: true,
        place: new.place,
        parent_id: new.ancestors.first().copied(),
    };
    frames.all.insert(new.id, frame);
}

pub fn set_frame_active(id: PipelineId, active: bool) {
    if let Some(frame) = FRAMES.lock().all.get_mut(&id) {
        frame.active = active;
    }
}

pub fn frame_closed(id: PipelineId) {
    set_frame_active(id, false);
    let mut frames = FRAMES.lock();
    frames.closed.push_back(id);
    if frames.closed.len() > LINGERING
        && let Some(oldest) = frames.closed.pop_front()
    {
        frames.all.remove(&oldest);
    }
}

/// Records that a navigation was answered with a document of `origin`.
pub(super) fn commit(id: Option<PipelineId>, origin: ImmutableOrigin) {
    let mut frames = FRAMES.lock();
    if let Some(frame) = id.and_then(|id| frames.all.get_mut(&id)) {
        frame.origin = Some(origin);
    }
}

/// The origin of a document, unless it is a tab's own page. It is opaque where it is not known.
pub fn inner_origin(id: PipelineId) -> Option<ImmutableOrigin> {
    let frame = get(Some(id));
    if frame.as_ref().is_some_and(|frame| frame.parent.is_none()) {
        return None;
    }
    let origin = frame.and_then(|frame| frame.origin);
    Some(origin.unwrap_or_else(ImmutableOrigin::new_opaque))
}

/// The record of a document, if it was given to `process`.
pub fn placement(process: ScriptEventLoopId, id: PipelineId) -> Option<Placement> {
    let frame = get(Some(id)).filter(|frame| frame.process == process)?;
    let origin = frame.origin.filter(ImmutableOrigin::is_tuple);
    Some(Placement {
        place: frame.place,
        parent: frame.parent_id,
        origin: origin.map(|origin| origin.ascii_serialization().into()),
        local: frame.local,
    })
}

pub(super) fn get(id: Option<PipelineId>) -> Option<Frame> {
    FRAMES.lock().all.get(&id?).cloned()
}

/// The document of `origin` in `process`, for a message that does not say which one sent it.
/// Those that are shown can script each other, so the best placed of them speaks for all.
pub(super) fn find(process: ScriptEventLoopId, origin: &ImmutableOrigin) -> Option<PipelineId> {
    let frames = FRAMES.lock();
    (frames.all.iter())
        .filter(|(_, frame)| frame.process == process && frame.has(origin))
        .max_by_key(|(_, frame)| (frame.active, frame.site().is_some()))
        .map(|(id, _)| *id)
}
