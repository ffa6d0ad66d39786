//! Any messages from any content processes: the broker never panics, and every call ends once.

#![no_main]

use std::collections::HashSet;

use serde::Deserialize;
use trimtab_protocol::{
    CallId, DocumentId, DocumentInfo, Envelope, FrameId, Origin, TabId, ToBrowser,
};
use trimtab_webmcp::{Broker, Effect, Event, LinkId};

#[derive(Debug, Deserialize)]
enum Step {
    Receive(bool, Envelope<ToBrowser>),
    /// A short way to a document that takes part, which chance would take long to spell.
    Open {
        id: u8,
        frame: u8,
        parent: Option<u8>,
        other_site: bool,
    },
    Call(u8),
    Submit(CallId),
    Cancel(CallId),
    CloseLink(bool),
    Crash,
}

const TAB: TabId = TabId(0);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut broker, mut bytes) = (Broker::default(), bytes);
    while let Ok((step, rest)) = postcard::take_from_bytes(bytes) {
        take(&mut broker, step);
        bytes = rest;
    }
    for link in [0, 1] {
        broker.close_link(LinkId(link));
    }

    let (mut open, mut tabs) = (HashSet::new(), HashSet::new());
    loop {
        match broker.next_effect() {
            Some(Effect::Event(Event::CallStarted(call))) => {
                assert!(open.insert(call.id));
                tabs.insert(call.tool.tab);
            }
            Some(Effect::Event(Event::CallEnded { call, .. })) => assert!(open.remove(&call.id)),
            Some(_) => {}
            None if tabs.is_empty() => break,
            None => tabs.drain().for_each(|tab| broker.close_tab(tab)),
        }
    }
    assert!(open.is_empty(), "calls with no end: {open:?}");
});

fn take(broker: &mut Broker, step: Step) {
    match step {
        Step::Receive(link, envelope) => broker.receive(LinkId(link.into()), envelope),
        Step::Open {
            id,
            frame,
            parent,
            other_site,
        } => {
            let origin = if other_site {
                "https://b.test"
            } else {
                "https://a.test"
            };
            let info = DocumentInfo {
                tab: TAB,
                frame: FrameId(frame.into()),
                parent: parent.map(|parent| DocumentId(parent.into())),
                url: origin.into(),
                origin: Origin::Tuple(origin.into()),
                secure_context: true,
                origin_keyed: true,
                permissions_policy: None,
                status: Some(200),
                load_error: None,
                initial_blank: false,
            };
            let (document, message) = (DocumentId(id.into()), ToBrowser::Created(info.into()));
            broker.receive(LinkId(other_site.into()), Envelope { document, message });
        }
        Step::Call(index) => {
            if let Some(tool) = broker.tools(TAB).get(usize::from(index)) {
                let _ = broker.call(tool, &serde_json::json!({}));
            }
        }
        Step::Submit(call) => _ = broker.submit(call),
        Step::Cancel(call) => broker.cancel(call, "cancelled"),
        Step::CloseLink(link) => broker.close_link(LinkId(link.into())),
        Step::Crash => broker.crash(TAB),
    }
}
