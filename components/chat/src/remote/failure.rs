//! What a failed request means, and what a person can do about it.

use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;
use url::Url;

use crate::error::with_causes;
use crate::keys::{Key, Place};
use crate::{Choice, Error};

const MAX_DETAIL_BYTES: usize = 500;
/// How OpenAI, Anthropic, Gemini, llama-server, vLLM and LM Studio word an overflow.
const OVERFLOW: [&str; 6] = [
    "context length",
    "context window",
    "context size",
    "prompt is too long",
    "input token count",
    "maximum context",
];

pub(super) struct Failure {
    kind: Kind,
    /// The server's or the network's own words, with the key taken out.
    detail: String,
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Status(StatusCode),
    Unreachable,
    TimedOut,
    /// The answer began and broke off.
    Interrupted,
    Malformed,
}

impl Failure {
    pub fn read(error: &genai::Error, key: Option<&Key>) -> Self {
        use genai::Error as E;
        use genai::webc::Error as Web;
        let (kind, mut detail) = match error {
            E::WebStream { error, cause, .. } => match (error.downcast_ref(), error.downcast_ref())
            {
                (Some(inner), _) => return Self::read(inner, key),
                (_, Some(inner)) => of_network(inner),
                _ => (Kind::Interrupted, cause.clone()),
            },
            E::HttpError { status, body, .. }
            | E::WebModelCall {
                webc_error: Web::ResponseFailedStatus { status, body, .. },
                ..
            } => (Kind::Status(*status), message_in(body)),
            E::WebModelCall {
                webc_error: Web::Reqwest(inner),
                ..
            } => of_network(inner),
            E::ChatResponse { body, .. } => (Kind::Interrupted, message_in(&body.to_string())),
            E::ChatResponseGeneration { response_body, .. } => {
                (Kind::Malformed, message_in(&response_body.to_string()))
            }
            other => (Kind::Malformed, other.to_string()),
        };
        if let Some(key) = key {
            detail = detail.replace(key.expose(), "[key]");
        }
        detail = detail.split_whitespace().collect::<Vec<_>>().join(" ");
        detail.truncate(detail.floor_char_boundary(MAX_DETAIL_BYTES));
        Self {
            kind,
            detail,
            retry_after: error.headers().and_then(retry_after),
        }
    }

    /// Whether the same request may succeed a little later.
    pub fn may_pass(&self) -> bool {
        !self.is_overflow()
            && match self.kind {
                Kind::Status(status) => matches!(status.as_u16(), 408 | 409 | 429 | 500..),
                Kind::Interrupted => true,
                Kind::Unreachable | Kind::TimedOut | Kind::Malformed => false,
            }
    }

    /// Whether the server refused the request for asking to stream.
    pub fn blames_streaming(&self) -> bool {
        let mut words = self.detail.split(|c: char| !c.is_alphabetic());
        matches!(self.kind, Kind::Status(status) if matches!(status.as_u16(), 400 | 422 | 501))
            && words.any(|word| word.to_lowercase().starts_with("stream"))
    }

    fn is_overflow(&self) -> bool {
        let detail = self.detail.to_lowercase();
        self.kind == Kind::Status(StatusCode::PAYLOAD_TOO_LARGE)
            || OVERFLOW.iter().any(|phrase| detail.contains(phrase))
    }

    pub fn explain(&self, choice: &Choice, endpoint: &Url, key: Option<&Place>) -> Error {
        let (detail, server) = (&self.detail, endpoint.origin().ascii_serialization());
        if self.is_overflow() {
            return Error::ContextFull(format!("{server} says: {detail}"));
        }
        let status = match self.kind {
            Kind::Status(status) => status,
            Kind::Unreachable => {
                return Error::Unavailable(format!(
                    "cannot reach the model at {server}; check the address and that its server is running ({detail})"
                ));
            }
            Kind::TimedOut => {
                return Error::Unavailable(format!("the model at {server} did not answer in time"));
            }
            Kind::Interrupted => {
                return Error::Unavailable(format!("the answer from {server} broke off: {detail}"));
            }
            Kind::Malformed => {
                return Error::Unavailable(format!(
                    "{server} did not answer as the {} API does; check the base URL ({detail})",
                    choice.provider.prefix()
                ));
            }
        };
        let said = format!("(HTTP {}: {detail})", status.as_u16());
        match (status.as_u16(), key) {
            (300..=399, _) => Error::Unavailable(format!(
                "{server} redirects elsewhere; give the final address as the base URL {said}"
            )),
            (401 | 403, Some(place)) => {
                Error::Key(format!("{server} refused the key from {place} {said}"))
            }
            (401 | 403, None) => Error::Key(format!(
                "{server} wants an API key: set {} {said}",
                choice.key_variable()
            )),
            (404, _) => Error::Unavailable(format!(
                "{server} has no model {:?} at {}; check the name and the base URL, which often ends in /v1 {said}",
                choice.name,
                endpoint.path()
            )),
            (429, _) => {
                let when = self.retry_after.map_or("later".into(), |wait| {
                    format!("in {} s", wait.as_secs_f64().ceil())
                });
                Error::Unavailable(format!(
                    "{server} is limiting requests or the quota is spent; try again {when} {said}"
                ))
            }
            (408 | 409 | 500.., _) => {
                Error::Unavailable(format!("{server} is failing; try again later {said}"))
            }
            _ => Error::Refused(format!("{server} refused the request {said}")),
        }
    }
}

fn of_network(error: &reqwest::Error) -> (Kind, String) {
    let kind = if error.is_connect() {
        Kind::Unreachable
    } else if error.is_timeout() {
        Kind::TimedOut
    } else if error.is_builder() {
        Kind::Malformed
    } else {
        Kind::Interrupted
    };
    // The error's own text holds the URL, whose query may hold a secret.
    (
        kind,
        std::error::Error::source(error)
            .map(with_causes)
            .unwrap_or_default(),
    )
}

/// The message in an error's body, wherever the provider puts it.
fn message_in(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let places = [
        "/error/message",
        "/0/error/message",
        "/error",
        "/message",
        "/detail",
    ];
    places
        .iter()
        .find_map(|place| json.pointer(place)?.as_str())
        .unwrap_or(body)
        .into()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let number = |name, per_second: f64| {
        Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? / per_second).ok()
    };
    number("retry-after-ms", 1000.0)
        .or_else(|| number("retry-after", 1.0))
        .or_else(|| {
            let date = httpdate::parse_http_date(header("retry-after")?).ok()?;
            Some(date.duration_since(SystemTime::now()).unwrap_or_default())
        })
}
