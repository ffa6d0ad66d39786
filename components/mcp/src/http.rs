//! Streamable HTTP, behind a bearer token and checks of `Host` and `Origin`.
//!
//! Up to 2025-11-25 a session tells one client from another. The later protocol has no sessions,
//! so there a client is known by the last part of its URL: `/mcp/NAME`.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use parking_lot::Mutex;
use rmcp::model::{ErrorCode, ProtocolVersion};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::server::{Client, Server};
use crate::{MAX_MESSAGE_BYTES, Options};

/// How long a silent client is remembered beyond the idle timeout, so that it can be told what
/// became of its browser.
const REMEMBERED: Duration = Duration::from_secs(3600);

pub struct HttpOptions {
    pub token: String,
    /// The names by which clients may reach the server, beside `localhost` and its addresses.
    pub hosts: Vec<String>,
    pub idle_timeout: Duration,
}

/// A server that listens already.
pub struct Http {
    listener: std::net::TcpListener,
    address: SocketAddr,
}

impl Http {
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        Ok(Self { listener, address })
    }

    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    /// Serves until `stop`. Needs a current-thread runtime.
    pub async fn serve(
        self,
        options: Options,
        http: HttpOptions,
        stop: CancellationToken,
    ) -> io::Result<()> {
        let remembered = http.idle_timeout + REMEMBERED;
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(remembered);
        let clients = Clients {
            options,
            sessions: Arc::new(sessions),
            named: Mutex::default(),
            remembered,
            stop: stop.clone(),
        };
        let guard = Arc::new(Guard {
            http,
            loopback: self.address.ip().is_loopback(),
        });
        let router = Router::new()
            .route("/", any(unnamed))
            .route("/mcp", any(unnamed))
            .route("/mcp/", any(unnamed))
            .route("/mcp/{name}", any(named))
            .with_state(Arc::new(clients))
            .layer(middleware::from_fn_with_state(guard, admit));
        let listener = TcpListener::from_std(self.listener)?;
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let serving = axum::serve(listener, router).into_future();
        stop.run_until_cancelled(serving).await.unwrap_or(Ok(()))
    }
}

struct Clients {
    options: Options,
    sessions: Arc<LocalSessionManager>,
    /// With the time of each one's last request.
    named: Mutex<HashMap<String, (Arc<Client>, Instant)>>,
    remembered: Duration,
    stop: CancellationToken,
}

impl Clients {
    fn named(&self, name: String) -> Arc<Client> {
        let mut named = self.named.lock();
        named.retain(|_, (client, seen)| seen.elapsed() < self.remembered || client.is_busy());
        let (client, seen) = named
            .entry(name)
            .or_insert_with(|| (Client::new(self.options.clone()), Instant::now()));
        *seen = Instant::now();
        client.clone()
    }

    async fn handle(
        &self,
        request: Request,
        versions: &'static [ProtocolVersion],
        client: impl Fn() -> Arc<Client> + Send + Sync + 'static,
    ) -> Response {
        let config = StreamableHttpServerConfig::default()
            // `Guard` checks these: rmcp's list cannot say "any address, but no other name".
            .disable_allowed_hosts()
            .with_max_request_body_bytes(MAX_MESSAGE_BYTES)
            .with_cancellation_token(self.stop.clone());
        let server = move || {
            let client = client();
            Ok(Server { client, versions })
        };
        let service = StreamableHttpService::new(server, self.sessions.clone(), config);
        service.handle(request).await.map(Body::new)
    }
}

async fn named(
    State(clients): State<Arc<Clients>>,
    Path(name): Path<String>,
    request: Request,
) -> Response {
    let client = clients.named(name);
    let versions = ProtocolVersion::KNOWN_VERSIONS;
    let client = move || client.clone();
    clients.handle(request, versions, client).await
}

/// Each session is a client. Clients without one would share tabs, grants and cookies, so only the
/// versions with sessions are offered here, and SDKs fall back on those.
async fn unnamed(State(clients): State<Arc<Clients>>, request: Request) -> Response {
    let version = header(request.headers(), "mcp-protocol-version").unwrap_or_default();
    let sessionless = version >= ProtocolVersion::V_2026_07_28.as_str();
    let with_sessions = ProtocolVersion::known_up_to(&ProtocolVersion::V_2025_11_25);
    if sessionless && request.method() == Method::POST {
        let version = version.to_owned();
        return ask_for_a_name(request, version, with_sessions).await;
    }
    let options = clients.options.clone();
    let client = move || Client::new(options.clone());
    clients.handle(request, with_sessions, client).await
}

/// The protocol's own error for a version, with a message that says how to use that version.
async fn ask_for_a_name(
    request: Request,
    requested: String,
    supported: &[ProtocolVersion],
) -> Response {
    let body = axum::body::to_bytes(request.into_body(), MAX_MESSAGE_BYTES).await;
    let request: Value = serde_json::from_slice(&body.unwrap_or_default()).unwrap_or_default();
    let error = json!({
        "code": ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
        "message": "This protocol version has no sessions, so connect to /mcp/NAME, with a random \
                    NAME that no other client uses",
        "data": {"requested": requested, "supported": supported},
    });
    let response = json!({"jsonrpc": "2.0", "id": request["id"], "error": error});
    (StatusCode::BAD_REQUEST, Json(response)).into_response()
}

struct Guard {
    http: HttpOptions,
    loopback: bool,
}

impl Guard {
    /// Why a request is one that a web page may have made, by DNS rebinding or across origins.
    fn forbids(&self, headers: &HeaderMap) -> Option<&'static str> {
        let host = header(headers, HOST.as_str()).unwrap_or_default();
        if !host.parse().is_ok_and(|host| self.is_ours(&host)) {
            return Some("This Host is not allowed; name it with --allow-host.\n");
        }
        let is_own = |origin: &str| {
            let authority = origin.split_once("://").map(|(_, authority)| authority);
            authority.is_some_and(|authority| authority.eq_ignore_ascii_case(host))
        };
        let mut origins = headers.get_all(ORIGIN).iter();
        let foreign = origins.any(|origin| !origin.to_str().is_ok_and(is_own));
        foreign.then_some("Web pages may not use this server.\n")
    }

    /// Only a name can be rebound, so beyond loopback any address will do.
    fn is_ours(&self, authority: &Authority) -> bool {
        let host = authority.host();
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        let mut names = self
            .http
            .hosts
            .iter()
            .map(String::as_str)
            .chain(["localhost"]);
        address.is_ok_and(|address| address.is_loopback() || !self.loopback)
            || names.any(|name| name.eq_ignore_ascii_case(host))
    }

    fn has_token(&self, headers: &HeaderMap) -> bool {
        let credentials = header(headers, AUTHORIZATION.as_str()).and_then(|it| it.split_once(' '));
        credentials.is_some_and(|(scheme, token)| {
            let matches = token.trim().as_bytes().ct_eq(self.http.token.as_bytes());
            scheme.eq_ignore_ascii_case("bearer") && matches.into()
        })
    }
}

async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    if let Some(reason) = guard.forbids(request.headers()) {
        return (StatusCode::FORBIDDEN, reason).into_response();
    }
    if !guard.has_token(request.headers()) {
        let reason = "Send the server's token as `Authorization: Bearer TOKEN`.\n";
        let challenge = [(WWW_AUTHENTICATE, "Bearer")];
        return (StatusCode::UNAUTHORIZED, challenge, reason).into_response();
    }
    next.run(request).await
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
