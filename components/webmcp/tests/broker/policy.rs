use trimtab_protocol::{DocumentId, DocumentInfo, ToBrowser};
use trimtab_webmcp::Disabled::{self, *};

use crate::world::*;

fn with_header(header: &str, info: DocumentInfo) -> DocumentInfo {
    DocumentInfo {
        permissions_policy: (!header.is_empty()).then(|| header.into()),
        ..info
    }
}

fn disabled(world: &World, document: u64) -> Option<Disabled> {
    world
        .broker
        .document(DocumentId(document))
        .unwrap()
        .disabled
}

#[test]
fn a_header_decides_for_its_own_document() {
    for (header, expected) in [
        ("tools=()", Some(PolicyHeader)),
        ("camera=(), tools=(\"https://b.test\")", Some(PolicyHeader)),
        ("tools=*, tools=()", Some(PolicyHeader)),
        ("tools=none", Some(PolicyHeader)),
        ("tools=(self)", None),
        ("tools=self;report-to=x", None),
        ("tools=*", None),
        ("tools=(\"https://A.test:443/path\")", None),
        ("camera=()", None),
        ("tools 'none'", None),
    ] {
        let mut world = World::default();
        world.create(1, with_header(header, top("a")));
        assert_eq!(disabled(&world, 1), expected, "{header}");
    }
}

#[test]
fn a_frame_needs_its_parents_header_and_its_iframe() {
    // The parent, at `a`: its header, `allow`, the origin of `src`, and the origin that loads.
    for (header, allow, src, loaded, expected) in [
        ("", "", "a", "a", None),
        ("", "", "b", "b", Some(NotDelegated)),
        ("", "camera", "b", "b", Some(NotDelegated)),
        ("", "tools", "b", "b", None),
        ("", " camera 'none' ;\ttools ; ", "b", "b", None),
        ("", "tools", "b", "c", Some(NotDelegated)),
        ("", "tools", "b", "a", Some(NotDelegated)),
        ("", "tools *", "b", "c", None),
        ("", "tools 'none'", "a", "a", Some(NotDelegated)),
        ("", "tools 'SELF'", "b", "a", None),
        ("", "tools 'self'", "b", "b", Some(NotDelegated)),
        ("", "tools 'src' https://c.test/x", "b", "c", None),
        (
            "",
            "tools https://c.test:8443",
            "c",
            "c",
            Some(NotDelegated),
        ),
        ("", "", "null1", "null2", Some(NotDelegated)),
        ("", "tools", "null1", "null2", None),
        ("", "tools", "b", "null2", Some(NotDelegated)),
        ("tools=()", "tools *", "a", "a", Some(AncestorPolicy)),
        ("tools=(self)", "tools", "b", "b", Some(AncestorPolicy)),
        (
            "tools=(\"https://b.test\")",
            "tools",
            "b",
            "b",
            Some(AncestorPolicy),
        ),
        ("tools=(self \"https://b.test\")", "tools", "b", "b", None),
        ("tools=*", "", "b", "b", Some(NotDelegated)),
        (
            "tools=(self \"https://*.b.test\")",
            "tools",
            "x.b",
            "x.b",
            None,
        ),
        (
            "tools=(self \"https://*.b.test\")",
            "tools",
            "b",
            "b",
            Some(AncestorPolicy),
        ),
        (
            "tools=(self \"https://*.b.test\")",
            "tools",
            "xb",
            "xb",
            Some(AncestorPolicy),
        ),
        (
            "tools=(self \"https://b.test:*\")",
            "tools *",
            "b",
            "https://b.test:1",
            None,
        ),
        (
            "tools=(self \"https://b.test\")",
            "tools *",
            "b",
            "https://b.test:1",
            Some(AncestorPolicy),
        ),
    ] {
        let mut world = World::default();
        world.create(1, with_header(header, top("a")));
        world
            .say(1, container(2, allow, src))
            .create(2, child(1, 2, loaded));
        assert_eq!(
            disabled(&world, 2),
            expected,
            "{header} | {allow} | {src} | {loaded}"
        );
    }
}

#[test]
fn a_denial_is_inherited_and_a_later_allow_waits_for_the_next_document() {
    let mut world = World::with([]);
    world
        .frame(1, 2, "", "b")
        .frame(2, 3, "tools *", "a")
        .sent("2 denied; 3 denied");
    world.say(1, container(2, "tools", "b")).sent("");
    assert_eq!(disabled(&world, 2), Some(NotDelegated));
    world.create(4, child(1, 2, "b")).sent("4 allowed");
}

#[test]
fn a_policy_waits_for_the_ancestors_in_whatever_order_they_come() {
    let mut world = World::default();
    world
        .create(3, child(2, 3, "c"))
        .create(2, child(1, 2, "b"));
    world.say(2, container(3, "tools", "c")).sent("");
    world.create(1, top("a")).sent("1 allowed");
    world
        .say(1, container(2, "tools", "b"))
        .sent("2 allowed; 3 allowed");
}

#[test]
fn the_child_of_a_parent_that_is_gone_is_not_left_waiting() {
    let mut world = World::with([]);
    world
        .create(2, child(1, 2, "a"))
        .say(1, ToBrowser::Gone)
        .sent("2 denied");
    world.create(3, child(1, 3, "a")).sent("3 denied");
}

#[test]
fn tools_need_a_secure_and_isolated_document() {
    for info in [
        DocumentInfo {
            secure_context: false,
            ..top("a")
        },
        DocumentInfo {
            origin_keyed: false,
            ..top("a")
        },
    ] {
        assert!(
            World::default()
                .create(1, info)
                .say(1, form(1, "", &[]))
                .names()
                .is_empty()
        );
    }
    let mut world = World::with([register(1, "t", &[])]);
    assert!(world.say(1, ToBrowser::IsolationLost).names().is_empty());
}
