//! A live connection to one remote server.

use std::io::{Read, Seek};
use std::sync::Arc;

use axum::http::{HeaderName, HeaderValue};
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientCapabilities, ClientConfig, ClientRequest,
    ErrorCode, Implementation, ProtocolVersion, ServerResult, Tool,
};
use rmcp::service::{
    ClientInitializeError, NotificationContext, PeerRequestOptions, RunningService,
};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientHandler, ClientLifecycleMode, ClientServiceExt, RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use trimtab_agent::text::shorten;
use trimtab_protocol::{Annotations, Definition};
use trimtab_webmcp::Outcome;

use super::config::Address;

/// All that a server's process inherits. The rest of the environment may hold the models' keys.
const INHERITED: &str = "HOME LOGNAME PATH SHELL TERM USER LANG LC_ALL TZ TMPDIR XDG_RUNTIME_DIR \
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS";

pub(super) struct Connection(RunningService<RoleClient, Handler>);

#[derive(Default)]
struct Handler {
    /// Replaced when the server says that its tools have changed.
    tools: Mutex<Arc<tokio::sync::OnceCell<Vec<Definition>>>>,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let us = Implementation::new("trimtab", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), us)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        *self.tools.lock() = Arc::default();
    }
}

enum Failure {
    /// The server answered the handshake with an error.
    Refused(String),
    Other(String),
}

impl From<ClientInitializeError> for Failure {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::JsonRpcError(error) => Self::Refused(error.message.into()),
            error if error.is_authorization_required() => {
                Self::Other(r#"it wants credentials; give them in "headers""#.into())
            }
            // These errors quote the URL, which may hold a key.
            ClientInitializeError::TransportError { .. } => {
                Self::Other("it cannot be reached, or does not speak MCP".into())
            }
            _ => Self::Other("it ended the handshake".into()),
        }
    }
}

fn other(cause: impl ToString) -> Failure {
    Failure::Other(cause.to_string())
}

impl Connection {
    /// Tries the handshake that nearly all servers know, and then the newer protocol's.
    pub async fn open(address: &Address) -> Result<Self, String> {
        let mut opened = Self::open_with(address, ClientLifecycleMode::Initialize).await;
        if let Err(Failure::Refused(_)) = opened {
            let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
            let lifecycle = ClientLifecycleMode::Discover { preferred_versions };
            opened = Self::open_with(address, lifecycle).await.or(opened);
        }
        opened.map_err(|(Failure::Refused(cause) | Failure::Other(cause))| cause)
    }

    async fn open_with(address: &Address, lifecycle: ClientLifecycleMode) -> Result<Self, Failure> {
        match address {
            Address::Stdio {
                command,
                args,
                env,
                cwd,
            } => {
                let is_inherited = |name: &_| INHERITED.split(' ').any(|it| name == it);
                let inherited = std::env::vars_os().filter(|(name, _)| is_inherited(name));
                let mut process = tokio::process::Command::new(command);
                process.args(args).env_clear().envs(inherited);
                process.envs(env.iter().cloned());
                process.current_dir(cwd.as_deref().unwrap_or("."));
                Self::start(process, lifecycle).await
            }
            Address::Http { url, headers } => {
                let header = |(name, value): &(String, String)| {
                    let header = HeaderName::try_from(name).ok();
                    let header = header.zip(HeaderValue::try_from(value.trim()).ok());
                    header.ok_or_else(|| other(format!("its header {name:?} is not valid")))
                };
                let headers = headers.iter().map(header).collect::<Result<_, _>>()?;
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                let transport =
                    StreamableHttpClientTransport::from_config(config.custom_headers(headers));
                let service = Handler::default().serve_with_lifecycle(transport, lifecycle);
                Ok(Self(service.await?))
            }
        }
    }

    /// What the process prints is shown only if it fails to start.
    async fn start(
        process: tokio::process::Command,
        lifecycle: ClientLifecycleMode,
    ) -> Result<Self, Failure> {
        let program = process.as_std().get_program().display().to_string();
        let mut log = tempfile::tempfile().map_err(other)?;
        let (transport, _) = TokioChildProcess::builder(process)
            .stderr(log.try_clone().map_err(other)?)
            .max_line_length(crate::MAX_MESSAGE_BYTES)
            .spawn()
            .map_err(|error| other(format!("cannot run {program}: {error}")))?;
        let service = Handler::default().serve_with_lifecycle(transport, lifecycle);
        service.await.map(Self).map_err(|error| match error.into() {
            Failure::Other(cause) => {
                let mut said = String::new();
                let _ = log.rewind().and_then(|()| log.read_to_string(&mut said));
                other(format!("{cause}. {}", shorten(said.trim(), 500)))
            }
            refused => refused,
        })
    }

    pub fn is_closed(&self) -> bool {
        self.0.is_transport_closed()
    }

    pub async fn tools(&self) -> Result<Vec<Definition>, String> {
        let list = async || match self.0.list_all_tools().await {
            Ok(tools) => Ok(tools.into_iter().map(definition).collect()),
            Err(error) => Err(format!("it did not list its tools: {}", cause(error))),
        };
        let tools = self.0.service().tools.lock().clone();
        tools.get_or_try_init(list).await.cloned()
    }

    pub async fn call(&self, tool: &str, arguments: Value, cancel: &CancellationToken) -> Outcome {
        let mut params = CallToolRequestParams::new(tool.to_owned());
        params.arguments = arguments.as_object().cloned();
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let options = PeerRequestOptions::no_options();
        let mut handle = match self.0.send_cancellable_request(request, options).await {
            Ok(handle) => handle,
            Err(error) => return Outcome::rejected(cause(error)),
        };
        match cancel.run_until_cancelled(&mut handle.rx).await {
            Some(response) => outcome(response.unwrap_or(Err(ServiceError::TransportClosed))),
            None => {
                tokio::spawn(handle.cancel(None));
                Outcome::unknown("the call was cancelled before the server answered")
            }
        }
    }
}

fn outcome(response: Result<ServerResult, ServiceError>) -> Outcome {
    match response {
        Ok(ServerResult::CallToolResult(mut result)) => {
            result.result_type = None;
            Outcome::returned(json!(result))
        }
        Ok(_) => Outcome::unknown("the server wants input that Trimtab cannot give"),
        Err(ServiceError::McpError(error)) if error.code == ErrorCode::INVALID_PARAMS => {
            Outcome::rejected(error.message)
        }
        Err(ServiceError::McpError(error)) => Outcome::failed(error.message),
        Err(error) => Outcome::unknown(cause(error)),
    }
}

fn cause(error: ServiceError) -> String {
    match error {
        ServiceError::McpError(error) => error.message.into(),
        _ => "the connection to the server was lost".into(),
    }
}

/// A hint counts only if the server gives it: MCP's defaults would make every tool consequential.
fn definition(tool: Tool) -> Definition {
    let hints = tool.annotations.unwrap_or_default();
    let read_only_hint = hints.read_only_hint == Some(true);
    Definition {
        name: tool.name.into(),
        title: tool.title.or(hints.title).unwrap_or_default(),
        description: tool.description.unwrap_or_default().into(),
        input_schema: Some(json!(tool.input_schema).to_string()),
        output_schema: tool.output_schema.map(|schema| json!(schema).to_string()),
        annotations: Some(Annotations {
            read_only_hint,
            consequential_hint: !read_only_hint && hints.destructive_hint == Some(true),
            untrusted_content_hint: hints.open_world_hint == Some(true),
            debugging: false,
        }),
    }
}
