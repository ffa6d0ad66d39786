//! Remote MCP servers, whose tools our agent gets beside a page's.

mod config;
mod connection;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;
use trimtab_agent::gate::Permit;
use trimtab_agent::session::{Remote, RemoteTool};
use trimtab_agent::text::for_terminal;
use trimtab_profile::Profile;
use trimtab_protocol::Definition;
use trimtab_webmcp::Outcome;

use self::config::Address;
pub use self::config::ConfigError;
use self::connection::Connection;

/// How long a server gets to start and list its tools. `npx` may have to fetch it first.
const START_UP: Duration = Duration::from_secs(30);
/// How long a server that failed is left alone, so that it does not hold up every step.
const REST: Duration = Duration::from_secs(120);

/// The servers that the user configured. Each is started when its tools are first wanted.
pub struct Servers(Vec<Server>);

struct Server {
    name: String,
    address: Address,
    state: Mutex<State>,
}

enum State {
    Unused,
    Connected(Arc<Connection>),
    Failed { at: Instant, cause: String },
}

impl Servers {
    /// Those of the profile's file, if there is one.
    pub fn of(profile: &Profile) -> Result<Option<Arc<Self>>, ConfigError> {
        let file = profile.mcp_servers_file().filter(|file| file.exists());
        file.as_deref().map(Self::read).transpose()
    }

    /// Those of a file of `mcpServers` JSON.
    pub fn read(file: &Path) -> Result<Arc<Self>, ConfigError> {
        let server = |(name, address)| Server {
            name,
            address,
            state: Mutex::new(State::Unused),
        };
        let servers = config::read(file)?.into_iter().map(server);
        Ok(Arc::new(Self(servers.collect())))
    }
}

#[async_trait]
impl Remote for Servers {
    /// A server that fails is left out, with a warning.
    async fn tools(&self) -> Vec<RemoteTool> {
        let lists = join_all(self.0.iter().map(Server::ready)).await;
        let mut tools = Vec::new();
        for (server, list) in self.0.iter().zip(lists) {
            let definitions = list.into_iter().flat_map(|(_, definitions)| definitions);
            tools.extend(definitions.map(|definition| RemoteTool {
                server: server.name.clone(),
                definition,
            }));
        }
        tools
    }

    async fn call(
        &self,
        _: Permit,
        server: &str,
        tool: &str,
        arguments: Value,
        cancel: &CancellationToken,
    ) -> Outcome {
        let Some(server) = self.0.iter().find(|it| it.name == server) else {
            return Outcome::rejected(format!("there is no MCP server {server:?}"));
        };
        match cancel.run_until_cancelled(server.ready()).await {
            Some(Ok((connection, _))) => connection.call(tool, arguments, cancel).await,
            Some(Err(cause)) => Outcome::rejected(cause),
            None => Outcome::rejected("the call was cancelled before it was sent"),
        }
    }
}

impl Server {
    /// A live connection and its tools. A server that has died is started again.
    async fn ready(&self) -> Result<(Arc<Connection>, Vec<Definition>), String> {
        let mut state = self.state.lock().await;
        let live = match &*state {
            State::Failed { at, cause } if at.elapsed() < REST => return Err(cause.clone()),
            State::Connected(connection) if !connection.is_closed() => Some(connection.clone()),
            _ => None,
        };
        let ready = timeout(START_UP, async {
            let connection = match live {
                Some(connection) => connection,
                None => Arc::new(Connection::open(&self.address).await?),
            };
            let tools = connection.tools().await?;
            Ok((connection, tools))
        });
        let late = |_| Err(format!("it did not answer in {} s", START_UP.as_secs()));
        match ready.await.unwrap_or_else(late) {
            Ok((connection, tools)) => {
                *state = State::Connected(connection.clone());
                Ok((connection, tools))
            }
            Err(cause) => {
                let cause = format!("the MCP server {:?} is unavailable: {cause}", self.name);
                tracing::warn!("{}", for_terminal(&cause));
                *state = State::Failed {
                    at: Instant::now(),
                    cause: cause.clone(),
                };
                Err(cause)
            }
        }
    }
}
