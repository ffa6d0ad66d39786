//! The outcomes of agents' calls.

use serde_json::json;
use trimtab_protocol::ToBrowser::{
    Active, Gone, NavigationAbandoned, NavigationStarted, Parsed, Unregister, UrlChanged,
};
use trimtab_protocol::page::{Answer, Outline};
use trimtab_protocol::*;
use trimtab_webmcp::LinkId;

use crate::world::*;

const NEXT: &str = "https://a.test/next";

fn running() -> World {
    let mut world = World::with([register(1, "t", &[])]);
    world.call("t", json!({})).sent("1 runs 1 {}");
    world
}

fn submitted() -> World {
    let mut world = World::with([form(1, "d", &["q"])]);
    world
        .call("f", json!({"q": "x"}))
        .report(1, Progress::Submitted { frame: Some(TOP) })
        .skip();
    world
}

fn next(status: u16) -> DocumentInfo {
    DocumentInfo {
        url: NEXT.into(),
        status: Some(status),
        ..top("a")
    }
}

fn outline(html: &str) -> Answer {
    Answer::Outline(Outline {
        html: html.into(),
        ..Outline::default()
    })
}

fn unknown(reason: &str) -> serde_json::Value {
    json!({"status": "unknown", "error": format!("{reason} The tool may have acted.")})
}

#[test]
fn progress_becomes_an_outcome() {
    let dropped = |submitted| Progress::Dropped {
        reason: "Reset.".into(),
        submitted,
    };
    let string = |text: String| Progress::Returned(Value::String(text));
    let too_big = "The tool ran, but its result cannot be delivered: it is over the limit of 16 MB";
    for (progress, expected) in [
        (returned("42"), json!({"status": "completed", "result": 42})),
        (
            returned("null"),
            json!({"status": "completed", "result": null}),
        ),
        (
            returned(r#"["\ud83d"]"#),
            json!({"status": "completed", "result": ["\u{fffd}"]}),
        ),
        (
            string("42".into()),
            json!({"status": "completed", "result": "42"}),
        ),
        (
            string("x".repeat(MAX_VALUE_BYTES + 1)),
            json!({"status": "failed", "error": too_big}),
        ),
        (
            Progress::Returned(Value::Undefined),
            json!({"status": "completed"}),
        ),
        (Progress::Prevented, json!({"status": "completed"})),
        (
            Progress::Threw {
                message: "No.".into(),
                stack: None,
            },
            json!({"status": "failed", "error": "No."}),
        ),
        (
            Progress::Refused("Invalid.".into()),
            json!({"status": "rejected", "error": "Invalid."}),
        ),
        (
            dropped(false),
            json!({"status": "rejected", "error": "Reset."}),
        ),
        (dropped(true), unknown("Reset.")),
    ] {
        running().report(1, progress).ended(expected);
    }
}

#[test]
fn an_end_that_is_not_seen_is_unknown() {
    running()
        .say(1, Active(false))
        .ended(unknown("The page navigated away during the call."));
    let mut world = running();
    world.broker.close_tab(TAB);
    world.ended(unknown("The tab was closed during the call."));
    let mut world = running();
    world.broker.crash(TAB);
    world.ended(unknown("The page crashed during the call."));
    let mut world = running();
    world
        .say(1, NavigationStarted { frame: TOP })
        .broker
        .close_link(LinkId(1));
    world.ended(unknown("The page's process ended during the call."));
    let mut world = running();
    world.broker.cancel(world.latest_call(), "Stopped.");
    world
        .ended(unknown("Stopped."))
        .sent("1 withdraws; 1 cancels")
        .report(1, returned("1"))
        .still_open();
}

#[test]
fn a_stale_call_follows_an_identical_tool_and_no_other() {
    let mut world = running();
    world
        .say(1, Unregister(RegistrationId(1)))
        .say(1, register(2, "t", &[]))
        .skip();
    world
        .report(1, Progress::Stale)
        .sent("1 runs 2 {}")
        .still_open();

    let approved = world.tool("t");
    let definition = Box::new(Definition {
        description: "Swapped".into(),
        ..approved.definition()
    });
    let swap = ToBrowser::Register {
        registration: RegistrationId(3),
        definition,
        exposed_to: Vec::new(),
    };
    world
        .say(1, Unregister(RegistrationId(2)))
        .say(1, swap)
        .skip();
    let changed = "The tool's definition has changed. List the tools again.";
    world
        .report(1, Progress::Stale)
        .sent("")
        .ended(json!({"status": "rejected", "error": changed}));
    assert_eq!(
        world.broker.call(&approved, &json!({})),
        Err(changed.into())
    );
}

#[test]
fn a_page_that_is_always_stale_cannot_keep_a_call_for_ever() {
    let mut world = running();
    for _ in 0..200 {
        world.report(1, Progress::Stale);
    }
    world.ended(json!({"status": "rejected", "error": "The page keeps replacing the tool."}));
}

#[test]
fn a_script_that_moves_the_tab_reports_the_new_address() {
    let done = json!({"status": "completed", "result": 1, "url": NEXT});
    running()
        .say(1, UrlChanged(NEXT.into()))
        .report(1, returned("1"))
        .ended(done.clone());

    let mut world = running();
    world
        .say(1, NavigationStarted { frame: TOP })
        .report(1, returned("1"))
        .still_open();
    world.create(2, next(200)).ended(done.clone());

    let mut overtaken = running();
    overtaken
        .create(2, next(200))
        .say(1, NavigationStarted { frame: TOP })
        .still_open();
    overtaken.report(1, returned("1")).ended(done);
}

#[test]
fn a_submitted_form_gives_the_next_pages_json_ld() {
    let mut world = submitted();
    world
        .create(2, next(200))
        .say(1, Active(false))
        .sent("2 allowed");
    world.say(2, Parsed).sent("2 is asked JsonLd");
    world.answer(
        2,
        Answer::JsonLd(vec!["{broken".into(), r#"{"a":1}"#.into()]),
    );
    world.ended(json!({"status": "completed", "result": [{"a": 1}], "url": NEXT}));
}

#[test]
fn a_page_with_no_json_ld_gives_its_bounded_text() {
    let mut world = submitted();
    world
        .create(2, next(200))
        .say(2, Parsed)
        .answer(2, Answer::JsonLd(Vec::new()));
    world.answer(2, outline(&format!("<p>{}</p>", "é".repeat(9_000))));
    world.ended(json!({"status": "completed", "result": "é".repeat(8_000) + "…", "url": NEXT}));
}

#[test]
fn an_http_error_after_a_submit_is_a_failure() {
    let mut world = submitted();
    world
        .create(2, next(500))
        .say(2, Parsed)
        .answer(2, outline("<p>Out of stock</p>"));
    world.ended(json!({"status": "failed", "error": "HTTP 500: Out of stock", "url": NEXT}));
}

#[test]
fn a_submit_with_no_readable_answer_still_settles() {
    let settles = |world: &mut World, status: &str| {
        let outcome = world.outcomes.pop().unwrap();
        assert_eq!(
            (&outcome["status"], outcome.get("result")),
            (&json!(status), None)
        );
    };
    settles(
        submitted().say(7, NavigationAbandoned { frame: TOP }),
        "completed",
    );
    settles(submitted().create(2, top("b")), "completed");
    settles(submitted().create(2, next(200)).say(2, Gone), "completed");
    let refused = DocumentInfo {
        load_error: Some("refused".into()),
        ..top("null1")
    };
    settles(submitted().create(2, refused), "unknown");
}

#[test]
fn a_page_that_only_redirects_is_not_the_result() {
    let mut world = submitted();
    world
        .create(2, top("a"))
        .say(2, Parsed)
        .create(3, next(200));
    world
        .answer(2, Answer::JsonLd(vec!["1".into()]))
        .still_open();
    world
        .say(3, Parsed)
        .answer(3, Answer::JsonLd(vec!["2".into()]));
    world.ended(json!({"status": "completed", "result": [2], "url": NEXT}));
}

#[test]
fn a_waiting_form_may_change_its_controls_but_not_its_purpose() {
    let mut world = World::with([form(1, "d", &["q"])]);
    world.call("f", json!({})).report(1, Progress::AwaitingUser);
    world.say(1, form(2, "d", &["q", "r"])).still_open();
    world
        .say(1, form(3, "other", &["q", "r"]))
        .ended(unknown("The form changed while the call was waiting."));
    assert!(!world.broker.submit(world.latest_call()));
}

#[test]
fn a_blocked_popup_is_noted() {
    let mut world = running();
    world
        .say(
            1,
            ToBrowser::Notice(Notice::PopupBlocked { url: NEXT.into() }),
        )
        .report(1, returned("1"));
    world.ended(json!({"status": "completed", "result": 1, "notes": [format!("A popup was blocked: {NEXT}")]}));
}
