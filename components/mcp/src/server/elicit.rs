//! The gate's questions, put to the client's user by elicitation.
//!
//! Up to 2025-11-25 the server sends a request of its own. From 2026-07-28 it answers with
//! `input_required`, and the client repeats its request with the user's answer.

use rmcp::model::{
    ElicitRequest, InputRequest, InputRequiredResult, InputResponses, ServerRequest,
};
use rmcp::service::PeerRequestOptions;
use serde_json::{Value, json};
use trimtab_agent::gate::{Choice, Question};

use super::Context;
use super::job::Pending;

/// Our key in `inputRequests`.
const KEY: &str = "approval";

/// A capability that names neither mode means forms.
pub(super) fn is_supported(context: &Context) -> bool {
    let elicitation = context.client_capabilities().and_then(|it| it.elicitation);
    elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

pub(super) fn needs_round_trip(context: &Context) -> bool {
    let version = context.protocol_version();
    version.is_some_and(|version| !version.has_initialize())
}

/// Sends the question, and takes its answer in the background. The sending must happen in the
/// request's own task: that is how rmcp picks the HTTP stream for it.
pub(super) async fn ask(mut pending: Pending, context: &Context) {
    let request = ServerRequest::ElicitRequest(request(&pending.question));
    let options = PeerRequestOptions::no_options();
    let sent = context.peer.send_cancellable_request(request, options);
    let Ok(mut handle) = sent.await else {
        return;
    };
    tokio::spawn(async move {
        tokio::select! {
            response = &mut handle.rx => {
                if let Ok(Ok(response)) = response {
                    answer(pending, &json!(response));
                }
            }
            () = pending.choice.closed() => {
                let _ = handle.cancel(Some("the call has ended".into())).await;
            }
        }
    });
}

pub(super) fn input_required(question: &Question, state: String) -> InputRequiredResult {
    let requests = [(KEY.into(), InputRequest::Elicitation(request(question)))];
    InputRequiredResult::new(Some(requests.into()), Some(state))
}

pub(super) fn resume(pending: Pending, responses: Option<InputResponses>) {
    if let Some(response) = responses.unwrap_or_default().get(KEY) {
        answer(pending, response);
    }
}

fn request(question: &Question) -> ElicitRequest {
    let offers = question.offers.iter();
    let (choices, labels): (Vec<_>, Vec<_>) = offers.map(|it| (it.choice, &it.label)).unzip();
    let params = json!({
        "mode": "form",
        "message": question.to_string(),
        "requestedSchema": {
            "type": "object",
            "properties": {
                "choice": {"type": "string", "title": "Answer", "enum": choices, "enumNames": labels},
            },
        },
    });
    ElicitRequest::new(serde_json::from_value(params).expect("the form is well made"))
}

fn answer(pending: Pending, response: &Value) {
    let _ = pending.choice.send(choice(&pending.question, response));
}

/// A bare "accept" is the narrowest yes. Anything that was not offered is a no.
fn choice(question: &Question, response: &Value) -> Choice {
    let named = &response["content"]["choice"];
    let mut offered = question.offers.iter().map(|offer| offer.choice);
    let chosen = offered.find(|choice| named.is_null() || named == choice.as_str());
    let accepted = chosen.filter(|_| response["action"] == "accept");
    accepted.unwrap_or(Choice::Deny)
}

#[cfg(test)]
mod tests {
    use trimtab_agent::gate::Offer;

    use super::*;

    fn question() -> Question {
        let offer = |choice: Choice| Offer {
            choice,
            label: choice.as_str().to_uppercase(),
        };
        Question {
            title: "Let it?".into(),
            origin: "https://shop.example".into(),
            description: None,
            details: Vec::new(),
            reasons: Vec::new(),
            offers: [Choice::Once, Choice::Turn, Choice::Deny].map(offer).into(),
        }
    }

    #[test]
    fn the_form_lists_the_offers() {
        let request = json!(request(&question()));
        let field = &request["params"]["requestedSchema"]["properties"]["choice"];
        assert_eq!(field["enum"], json!(["once", "turn", "deny"]));
        assert_eq!(field["enumNames"], json!(["ONCE", "TURN", "DENY"]));
    }

    #[test]
    fn only_an_accepted_offer_is_a_yes() {
        let check = |action, named: Value, expected| {
            let response = json!({"action": action, "content": {"choice": named}});
            assert_eq!(choice(&question(), &response), expected, "{response}");
        };
        check("accept", json!(null), Choice::Once);
        check("accept", json!("turn"), Choice::Turn);
        check("accept", json!("deny"), Choice::Deny);
        check("accept", json!("always"), Choice::Deny);
        check("accept", json!(true), Choice::Deny);
        check("decline", json!("once"), Choice::Deny);
        check("cancel", json!(null), Choice::Deny);
    }
}
