//! The start page and the demos.

use serde_json::json;
use trimtab_tests::trimtab;

use super::{Agent, call};

const DEMOS: [&str; 4] = ["start", "support", "trip", "diagnostics"];

fn url(demo: &str) -> String {
    format!("http://{demo}.trimtab.localhost/")
}

#[test]
fn every_demo_passes_its_eval_cases() {
    for demo in DEMOS {
        let cases = format!(
            "{}/../resources/pages/{demo}/evals.json",
            env!("CARGO_MANIFEST_DIR")
        );
        let booking = "--allow=http://trip.trimtab.localhost#book_trip";
        let widget = "--allow=http://widget.trimtab.localhost";
        trimtab(["eval", "--smoke", booking, widget, &url(demo), &cases]).exits(0);
    }
}

#[test]
fn the_validator_finds_each_kind_of_fault() {
    let mut agent = Agent::at(&url("start"));
    let context = r#""@context": "https://schema.org""#;
    let person = format!(r#"{{{context}, "@type": "Person", "name": "A"}}"#);
    let cases = [
        (format!("\u{feff}{person}\r\n"), json!([])),
        (
            format!("<p>Hi</p><script type='application/ld+json'>{person}</script>"),
            json!([]),
        ),
        ("{".to_owned(), json!(["$"])),
        (r#"{"name": "A"}"#.to_owned(), json!(["$", "$"])),
        (
            format!(
                r#"{{{context}, "@graph": [{{"@type": "Person", "birthDate": "2001-02-30"}}]}}"#
            ),
            json!(["$.@graph[0].name", "$.@graph[0].birthDate"]),
        ),
        (
            format!(
                r#"{{{context}, "@type": "Product", "name": "A", "offers": {{"@type": "Offer", "price": "$5"}}}}"#
            ),
            json!(["$.offers.price"]),
        ),
    ];
    for (markup, expected) in cases {
        let report = &agent.call("validate_schema", json!({"markup": markup}))["result"];
        let paths: Vec<_> = report["errors"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["path"])
            .collect();
        assert_eq!(json!(paths), expected, "{markup}");
        assert_eq!(report["valid"], paths.is_empty());
    }
    let too_long = json!({"markup": "x".repeat(50_001)});
    assert_eq!(
        agent.call("validate_schema", too_long)["status"],
        "rejected"
    );
}

#[test]
fn a_support_request_is_answered_with_its_ticket() {
    let request = json!({"email": "a@b.test", "problem": "locked"});
    let outcome = call(&url("support"), "recover_account", &request, &["--submit"]);
    assert_eq!(
        outcome["result"],
        json!({"ticket": "T-1001", "team": "Account security", "replyTo": "a@b.test"})
    );
}

#[test]
fn the_trip_offers_booking_only_when_it_is_ready() {
    let mut agent = Agent::at(&url("trip"));
    let flight = agent.call(
        "add_flight",
        json!({"from": "Rome", "to": "Paris", "date": "2099-01-02"}),
    );
    assert!(flight.to_string().contains("remove_flight"), "{flight}");
    assert!(!flight.to_string().contains("book_trip"), "{flight}");
    let passenger = agent.call("add_passenger", json!({"name": "A", "fare": "adult"}));
    assert!(passenger.to_string().contains("book_trip"), "{passenger}");
    assert_eq!(
        agent.call("book_trip", json!({}))["status"],
        "rejected",
        "nobody has approved it"
    );
}
