//! The outcomes of an agent's call to a form.

use axum::Router;
use axum::http::{StatusCode, header};
use axum::response::{Html, Redirect};
use axum::routing::any;
use serde_json::{Value, json};
use trimtab_tests::{Site, html, trimtab};

use super::{Agent, call};

const RESPOND: &str =
    r#"onsubmit="event.preventDefault(); event.respondWith([...new FormData(this)])""#;

fn form(attributes: &str, controls: &str) -> String {
    format!("<form id=f toolname=t tooldescription=d {attributes}>{controls}</form>")
}

/// The outcome of an autosubmit form with these attributes, and the site's origin.
fn submitted(attributes: &str) -> (Value, String) {
    let page = form(&format!("toolautosubmit {attributes}"), "<input name=a>");
    let download = [(header::CONTENT_DISPOSITION, "attachment; filename=a.csv")];
    let router = Router::new()
        .route(
            "/",
            html(&format!(
                "<dialog open>{page}</dialog><iframe name=side></iframe>"
            )),
        )
        .route(
            "/echo",
            any(|body: String| async move { Html(format!("<p>You sent {body}")) }),
        )
        .route("/redirect", any(|| async { Redirect::to("/data") }))
        .route(
            "/data",
            html(
                r#"<script type="application/ld+json">{"@type": "Order"}</script>
                   <script type="application/ld+json">not JSON</script>"#,
            ),
        )
        .route("/204", any(|| async { StatusCode::NO_CONTENT }))
        .route("/download", any(move || async move { (download, "a,b") }))
        .route(
            "/500",
            any(|| async { (StatusCode::INTERNAL_SERVER_ERROR, Html("Out of stock")) }),
        );
    let site = Site::new(router);
    (
        call(
            &site.url("/"),
            "t",
            &json!({"a": "x"}),
            &["--timeout", "30"],
        ),
        site.origin(),
    )
}

#[test]
fn the_next_pages_json_ld_is_the_result() {
    let (outcome, origin) = submitted("method=post action=/redirect");
    assert_eq!(outcome["status"], "completed", "{outcome}");
    assert_eq!(outcome["result"], json!([{"@type": "Order"}]));
    assert_eq!(outcome["url"], format!("{origin}/data"));
    assert_eq!(
        submitted("action=/data target=side").0["result"],
        json!([{"@type": "Order"}])
    );
}

#[test]
fn without_json_ld_the_next_pages_text_is_the_result() {
    let (outcome, _) = submitted("method=post action=/echo");
    let text = outcome["result"]
        .as_str()
        .unwrap_or_else(|| panic!("{outcome}"));
    assert!(text.contains("You sent a=x"), "{outcome}");
}

#[test]
fn a_submission_that_leaves_the_page_in_place_completes() {
    for attributes in [
        "action=/204",
        "action=/download",
        "action=/data target=_blank",
        "method=dialog",
        "onsubmit=event.preventDefault()",
    ] {
        let (outcome, _) = submitted(attributes);
        assert_eq!(outcome["status"], "completed", "{attributes}: {outcome}");
        assert_eq!(outcome.get("result"), None, "{attributes}: {outcome}");
    }
}

#[test]
fn a_server_error_or_a_rejected_response_fails() {
    let rejecting = r#"onsubmit="event.preventDefault(); event.respondWith(Promise.reject(new Error('No seats')))""#;
    for (attributes, cause) in [("action=/500", "500"), (rejecting, "No seats")] {
        let (outcome, _) = submitted(attributes);
        assert_eq!(outcome["status"], "failed", "{outcome}");
        assert!(
            outcome["error"].as_str().unwrap().contains(cause),
            "{outcome}"
        );
    }
}

#[test]
fn a_form_without_autosubmit_waits_unless_told_to_submit() {
    let controls = r#"<input name=price type=number step=0.01 oninput="go.disabled = false"><button id=go disabled></button>"#;
    let site = Site::page(&form(RESPOND, controls));
    let command = ["call", "--json", &site.url("/"), "t", r#"{"price": 19.99}"#];
    assert_eq!(trimtab(command).exits(4).json()["status"], "awaiting_user");
    let outcome = trimtab([&command[..], &["--submit"]].concat())
        .exits(0)
        .json();
    assert_eq!(outcome["result"], json!([["price", "19.99"]]));
}

#[test]
fn submit_is_rejected_if_the_form_needs_more() {
    let site = Site::page(&form(
        RESPOND,
        "<input name=a><input name=photo type=file required><button></button>",
    ));
    let outcome = call(&site.url("/"), "t", &json!({"a": "x"}), &["--submit"]);
    assert_eq!(outcome["status"], "rejected", "{outcome}");
    assert!(
        outcome["error"]
            .as_str()
            .unwrap()
            .contains("photo: is required"),
        "{outcome}"
    );
}

#[test]
fn a_waiting_form_takes_no_second_call_and_outlasts_the_persons_mistake() {
    let controls = "<input name=a><input id=more required><button id=go></button>";
    let mut agent = Agent::on_page(&form(RESPOND, controls));
    let first = agent.call("t", json!({"a": "first"}));
    assert_eq!(first["status"], "awaiting_user", "{first}");
    assert_eq!(
        agent.call("t", json!({"a": "second"}))["status"],
        "rejected"
    );
    agent.run("go.click(); more.value = 'typed'; go.click()");
    assert_eq!(agent.result(&first)["result"], json!([["a", "first"]]));
}

#[test]
fn a_rejected_call_leaves_the_form_as_it_was() {
    let controls = r#"<input name=text value=old><input name=box type=checkbox>
        <input name=radio type=radio value=1><input name=radio type=radio value=2 checked>
        <select name=size><option>S<option>M<option disabled>L</select>
        <input name=day type=date min=2030-01-01>
        <input name=user oninput="this.setCustomValidity(this.value ? 'Name taken' : '')">
        <input name=locked oninput="this.value = ''">"#;
    let mut agent = Agent::on_page(&form(&format!("toolautosubmit {RESPOND}"), controls));
    let before = agent.run("return [...new FormData(f)]");
    for (name, value, cause) in [
        ("size", "L", "disabled"),
        ("day", "2029-12-31", "day: must be at least 2030-01-01"),
        ("user", "sam", "user: Name taken"),
        ("locked", "x", "put back the value of locked"),
    ] {
        let mut arguments = json!({"text": "new", "box": true, "radio": "1", "size": "M"});
        arguments[name] = value.into();
        let outcome = agent.call("t", arguments);
        assert_eq!(outcome["status"], "rejected", "{outcome}");
        assert!(
            outcome["error"].as_str().unwrap().contains(cause),
            "{outcome}"
        );
        assert_eq!(agent.run("return [...new FormData(f)]"), before, "{name}");
    }
}

#[test]
fn a_waiting_form_reports_a_value_that_the_page_put_back() {
    let site = Site::page(&form(
        "",
        r#"<input name=locked oninput="this.value = ''"><button></button>"#,
    ));
    let outcome = call(&site.url("/"), "t", &json!({"locked": "x"}), &[]);
    assert_eq!(outcome["status"], "awaiting_user");
    assert!(outcome.to_string().contains("locked"), "{outcome}");
}

#[test]
fn the_reply_to_a_script_tool_has_the_form_that_it_changed() {
    let mut agent = Agent::on_page(&form("", "<input id=a name=before>"));
    let outcome = agent.call("run", json!({"code": "a.name = 'renamed'"}));
    assert!(
        outcome["toolsChanged"].to_string().contains("renamed"),
        "{outcome}"
    );
}
