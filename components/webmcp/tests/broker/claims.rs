//! A process that lies about where its documents are, or whose they are.

use trimtab_protocol::*;
use trimtab_webmcp::{Broker, Document, LinkId, Load, Records};

use crate::world::{TAB, TOP, child, origin, register, top};

const OTHER_TAB: TabId = TabId(200);

/// It was given document 1, the top of [`TAB`], at `a`. Numbers from 10 up are its own to give.
struct Process;

impl Records for Process {
    fn load(&self, document: DocumentId) -> Option<Load> {
        (document.0 == 1).then(|| Load {
            tab: TAB,
            frame: TOP,
            parent: None,
            origin: Some("https://a.test".into()),
            is_file: false,
        })
    }

    fn may_number(&self, document: DocumentId) -> bool {
        document.0 >= 10
    }
}

/// Whether the broker was told.
fn say(broker: &mut Broker, document: u64, message: ToBrowser) -> bool {
    let document = DocumentId(document);
    let vetted = broker.vet(LinkId(1), &Process, Envelope { document, message });
    vetted.map(|it| broker.receive(LinkId(1), it)).is_some()
}

fn create(broker: &mut Broker, document: u64, info: DocumentInfo) -> Option<Document> {
    say(broker, document, ToBrowser::Created(Box::new(info)));
    broker.document(DocumentId(document))
}

fn blank(parent: u64, site: &str) -> DocumentInfo {
    DocumentInfo {
        url: "about:blank".into(),
        initial_blank: true,
        ..child(parent, 5, site)
    }
}

fn in_other_tab(info: DocumentInfo) -> DocumentInfo {
    DocumentInfo {
        tab: OTHER_TAB,
        frame: FrameId(OTHER_TAB.0),
        ..info
    }
}

/// Document 1 as it truly is, and document 2, at `bank` in the other tab, on another link.
fn two_tabs() -> Broker {
    let mut broker = Broker::default();
    assert_eq!(
        create(&mut broker, 1, top("a")).unwrap().origin,
        origin("a")
    );
    let message = ToBrowser::Created(Box::new(in_other_tab(top("bank"))));
    let document = DocumentId(2);
    broker.receive(LinkId(2), Envelope { document, message });
    broker
}

#[test]
fn no_tool_is_offered_in_another_sites_name() {
    let mut broker = Broker::default();
    create(&mut broker, 1, top("bank"));
    say(&mut broker, 1, register(1, "pay", &[]));
    assert!(matches!(broker.tools(TAB)[0].origin, Origin::Opaque(_)));

    let mut broker = two_tabs();
    let framed = create(&mut broker, 10, blank(1, "bank")).unwrap();
    assert!(matches!(framed.origin, Origin::Opaque(_)));
    let honest = create(&mut broker, 11, blank(1, "a")).unwrap();
    assert_eq!(honest.origin, origin("a"));
}

#[test]
fn a_document_is_only_where_the_engine_put_it() {
    let mut broker = Broker::default();
    for info in [in_other_tab(top("a")), child(7, 5, "a")] {
        assert!(create(&mut broker, 1, info).is_none());
    }
    let under_the_bank = DocumentInfo {
        tab: OTHER_TAB,
        ..blank(2, "bank")
    };
    for (why, number, info) in [
        ("another tab's top", 10, in_other_tab(top("bank"))),
        ("a second top of its own tab", 10, top("a")),
        ("a frame of another link's page", 10, under_the_bank),
        ("a loaded frame with no load", 10, child(1, 5, "a")),
        ("a number that another will get", 3, blank(1, "a")),
    ] {
        let created = ToBrowser::Created(Box::new(info));
        assert!(!say(&mut two_tabs(), number, created), "{why}");
    }
}

#[test]
fn an_address_is_of_its_documents_origin() {
    for url in ["https://bank.test/", "file:///notes.html", "no URL"] {
        let claimed = DocumentInfo {
            url: url.into(),
            ..top("a")
        };
        let document = create(&mut Broker::default(), 1, claimed).unwrap();
        assert_eq!(document.url, "about:blank");
        assert!(!say(&mut two_tabs(), 1, ToBrowser::UrlChanged(url.into())));
    }
    let routed = ToBrowser::UrlChanged("https://a.test/cart".into());
    assert!(say(&mut two_tabs(), 1, routed));
}

#[test]
fn only_its_own_loads_are_abandoned() {
    let abandon = |frame| ToBrowser::NavigationAbandoned { frame };
    for mut broker in [Broker::default(), two_tabs()] {
        for sender in [1, 10] {
            assert!(!say(&mut broker, sender, abandon(FrameId(OTHER_TAB.0))));
        }
        assert!(say(&mut broker, 1, abandon(TOP)));
    }
}
