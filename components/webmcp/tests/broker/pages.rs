//! What pages see of each other.

use trimtab_protocol::ToBrowser::{Abort, Active, Gone, Unregister};
use trimtab_protocol::*;
use trimtab_webmcp::LinkId;

use crate::world::*;

/// `a` holds `a`, `b` and `c`, which may all have tools, and `d`, which may not.
fn family() -> World {
    let mut world = World::with([]);
    world
        .frame(1, 2, "", "a")
        .frame(1, 3, "tools", "b")
        .frame(1, 4, "tools", "c");
    world.frame(1, 5, "", "d").skip();
    world
}

/// Document 1 is running a tool of document 3.
fn calling() -> World {
    let mut world = family();
    world.say(3, register(1, "t", &["a"])).skip();
    world.say(1, execute(3, 1, "[1]")).sent("3 runs 1 [1]");
    world
}

#[test]
fn toolchange_reaches_exactly_those_that_may_see_the_tool_parent_first() {
    let mut world = family();
    world
        .say(2, register(1, "own", &[]))
        .sent("1 toolchange; 2 toolchange; 2 registered");
    world
        .say(4, register(1, "shared", &["b", "d"]))
        .sent("3 toolchange; 4 toolchange; 4 registered");
    world
        .say(4, Unregister(RegistrationId(1)))
        .sent("3 toolchange; 4 toolchange");
    world.say(2, Gone).sent("");
}

#[test]
fn listing_across_origins_needs_both_sides_and_the_policy() {
    let mut world = family();
    world
        .say(1, register(1, "z", &["b", "d"]))
        .say(2, register(1, "Z", &[]));
    world
        .say(3, register(1, "b", &["a", "c"]))
        .say(5, register(1, "d", &["a"]))
        .skip();
    for (document, from, expected) in [
        (1, &[][..], "1 lists [Z z]"),
        (1, &["b", "c", "d"], "1 lists [Z b z]"),
        (3, &["a"], "3 lists [b z]"),
        (4, &["a", "b"], "4 lists [b]"),
        (5, &["a"], "5 lists []"),
    ] {
        world.say(document, list(from)).sent(expected);
    }
}

#[test]
fn execute_is_refused_with_the_drafts_errors() {
    let mut world = family();
    let popup = DocumentInfo {
        tab: TabId(9),
        frame: FrameId(9),
        ..top("a")
    };
    world.create(9, popup).say(9, register(1, "t", &[]));
    world
        .say(1, register(1, "t", &["d"]))
        .say(2, register(1, "t", &[]))
        .say(2, Gone)
        .skip();
    for (document, message, expected) in [
        (1, execute(9, 1, "{}"), "1 rejects InvalidState"),
        (1, execute(2, 1, "{}"), "1 rejects InvalidState"),
        (1, execute(1, 7, "{}"), "1 rejects NotFound"),
        (3, execute(1, 1, "{}"), "3 rejects NotFound"),
        (5, execute(1, 1, "{}"), "5 rejects NotAllowed"),
        (1, execute(1, 1, "\"1970-01-01\""), "1 rejects Data"),
    ] {
        world.say(document, message).sent(expected);
    }
}

#[test]
fn a_copied_dictionary_names_a_frame_an_origin_and_a_tool() {
    let mut world = family();
    world.say(3, register(4, "t", &["a"])).skip();
    for (frame, site, expected) in [
        (3, "c", "1 rejects NotFound"),
        (8, "b", "1 rejects InvalidState"),
        (3, "b", "3 runs 4 {}"),
    ] {
        let target = Target::Named {
            frame: FrameId(frame),
            origin: origin(site),
            name: "t".into(),
        };
        world
            .say(
                1,
                ToBrowser::Execute {
                    request: RequestId(1),
                    target,
                    input: "{}".into(),
                },
            )
            .sent(expected);
    }
}

#[test]
fn each_kind_of_progress_settles_the_caller() {
    let threw = Progress::Threw {
        message: "secret".into(),
        stack: None,
    };
    for (progress, expected) in [
        (
            returned(r#"{"isError":true}"#),
            r#"1 resolves {"isError":true}"#,
        ),
        (
            Progress::Returned(Value::String("hi".into())),
            "1 resolves hi",
        ),
        (Progress::Returned(Value::Undefined), "1 resolves undefined"),
        (Progress::Submitted { frame: Some(TOP) }, "1 resolves null"),
        (Progress::Stale, "1 rejects NotFound"),
        (threw, "1 rejects Operation"),
        (Progress::Prevented, "1 rejects Operation"),
        (Progress::Refused(String::new()), "1 rejects Operation"),
        (
            Progress::Undeliverable(String::new()),
            "1 rejects Operation",
        ),
        (
            Progress::Dropped {
                reason: String::new(),
                submitted: false,
            },
            "1 rejects Abort",
        ),
    ] {
        calling()
            .report(3, progress)
            .sent(expected)
            .report(3, returned("0"))
            .sent("");
    }
}

#[test]
fn a_call_ends_when_either_side_leaves() {
    calling()
        .say(1, Abort(RequestId(1)))
        .sent("3 cancels")
        .report(3, returned("0"))
        .sent("");
    calling().say(3, Gone).sent("3 cancels; 1 rejects Abort");
    calling()
        .create(6, child(1, 3, "b"))
        .sent("6 allowed; 3 cancels; 1 rejects Abort");
    calling()
        .say(1, Active(false))
        .sent("3 cancels; 1 rejects Abort");
    let mut world = calling();
    world.broker.close_link(LinkId(3));
    world.sent("3 cancels; 1 rejects Abort");
}

#[test]
fn a_call_outlives_its_registration() {
    let mut world = calling();
    world.say(3, Unregister(RegistrationId(1))).skip();
    world.report(3, returned("1")).sent("1 resolves 1");
}

#[test]
fn tools_leave_and_return_with_their_whole_tree() {
    let mut world = family();
    world
        .say(1, register(1, "top", &[]))
        .say(3, register(1, "inner", &[]));
    world.create(6, top("b")).say(1, Active(false));
    assert!(world.names().is_empty());
    world.say(1, Active(true)).say(6, Active(false));
    assert_eq!(world.names(), ["inner", "top"]);
}

#[test]
fn a_document_that_is_heard_of_late_does_not_keep_the_frame() {
    let mut world = World::with([register(1, "t", &[])]);
    world.create(
        2,
        DocumentInfo {
            initial_blank: true,
            ..top("a")
        },
    );
    assert_eq!(world.names(), ["t"]);
    assert_eq!(world.create(3, top("b")).say(3, Gone).names(), ["t"]);
}

#[test]
fn a_link_is_not_believed_about_anothers_documents() {
    let mut world = calling();
    let call = world.latest_call();
    for message in [
        Gone,
        register(2, "forged", &[]),
        ToBrowser::Created(Box::new(top("evil"))),
        ToBrowser::Progress {
            call,
            progress: returned("0"),
        },
    ] {
        world.broker.receive(
            LinkId(4),
            Envelope {
                document: DocumentId(3),
                message,
            },
        );
    }
    world
        .report(4, returned("0"))
        .say(4, container(3, "tools 'none'", "b"))
        .sent("");
    assert_eq!(world.names(), ["t"]);
}

#[test]
fn only_a_changed_form_is_registered_anew() {
    let mut world = World::with([form(1, "d", &["q"])]);
    world
        .say(1, execute(1, 1, r#"{"other":1}"#))
        .sent("1 announces; 1 rejects Data");
    world
        .say(1, execute(1, 1, r#"{"q":"x"}"#))
        .sent("1 fills 1");
    world
        .say(1, form(2, "d", &["q"]))
        .report(1, Progress::Stale)
        .sent("1 fills 2");
    world
        .report(1, Progress::AwaitingUser)
        .say(1, form(3, "d", &["q", "r"]));
    world.sent("1 toolchange; 1 cancels; 1 rejects Abort; 1 toolchange");
}

#[test]
fn a_document_has_at_most_ten_thousand_tools() {
    let world = World::with((0..=MAX_TOOLS as u64).map(|n| register(n, &format!("t{n}"), &[])));
    assert_eq!(world.names().len(), MAX_TOOLS);
    let notices = world.broker.notices(DocumentId(1));
    assert!(matches!(&notices[..], [Notice::Refused { reason, .. }] if reason.contains("10,000")));
}
