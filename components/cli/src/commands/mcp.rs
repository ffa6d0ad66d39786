//! `trimtab mcp`

use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;
use tokio_util::sync::CancellationToken;
use trimtab_agent::gate::Caller;
use trimtab_mcp::{
    Destination, Host, Http, HttpOptions, Lab, Options, Stdio, TOKEN_VARIABLE, Target, Terms,
};
use trimtab_profile::{Error, Profile};

use crate::launch::Context;
use crate::shared::file_argument;
use crate::{Failure, Launch, Shared, input, launch, output};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Use a browser with no window, on a throwaway profile unless given --profile
    #[arg(long)]
    headless: bool,

    /// Serve streamable HTTP on PORT (loopback) or HOST:PORT, instead of stdio. With --headless,
    /// each client gets a throwaway browser of its own
    #[arg(long, value_name = "ADDRESS", value_parser = listening_address)]
    #[arg(num_args = 0..=1, default_missing_value = "8931")]
    http: Option<SocketAddr>,

    /// List the page's tools as MCP tools too
    #[arg(long)]
    mirror: bool,

    /// Answer `running` when a call has taken this long
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = input::seconds)]
    running_after: Duration,

    /// Read the bearer token from this file [default: $TRIMTAB_MCP_TOKEN, else a new one, printed]
    #[arg(long, value_name = "FILE", requires = "http")]
    token_file: Option<PathBuf>,

    /// A host name by which clients reach the server; repeatable
    #[arg(long, value_name = "NAME", requires = "http", value_parser = host_name)]
    allow_host: Vec<String>,

    /// The most clients that may have a headless browser at once
    #[arg(long, value_name = "N", default_value = "32", requires_all = ["http", "headless"])]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    max_clients: u16,

    /// Close a client's headless browser when it has made no call for this long
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = input::seconds)]
    #[arg(requires_all = ["http", "headless"])]
    idle_timeout: Duration,

    /// Be the browser of the `trimtab mcp` that started this process
    #[arg(long, hide = true, requires = "headless", conflicts_with = "http")]
    link: bool,

    /// Refuse pages every loopback and private address
    #[arg(long, hide = true, requires = "headless", conflicts_with_all = ["http", "profile"])]
    public_only: bool,
}

pub fn launch(args: Args, shared: Shared) -> Result<Launch, Failure> {
    if let Some(address) = args.http {
        return serve_http(address, &args, &shared);
    }
    let stdio = Stdio::take().map_err(Failure::failed)?;
    let destination = if args.headless {
        match shared.profile.as_deref().map(Profile::open) {
            None => return own(Profile::throwaway(), stdio, args, shared),
            Some(Err(Error::InUse(folder))) if !args.link => Destination::Headless {
                folder,
                arguments: child_arguments(&shared)?,
            },
            Some(profile) => return own(profile?, stdio, args, shared),
        }
    } else {
        window(&shared)?
    };
    let options = args.options(elsewhere(destination, &shared));
    launch::without_engine(async |stop| exit_code(stdio.serve(options, stop).await))
}

impl Args {
    fn options(&self, target: Target) -> Options {
        Options {
            target,
            mirror: self.mirror,
            patience: self.running_after,
        }
    }
}

/// Runs the browser in this process.
fn own(profile: Profile, stdio: Stdio, args: Args, shared: Shared) -> Result<Launch, Failure> {
    let public_only = args.public_only;
    let mut launch = launch::headless_on(profile, shared, async move |context: Context| {
        let caller = match context.profile.is_throwaway() {
            true => Caller::ThrowawayClient,
            false => Caller::Client,
        };
        let mut host = Host {
            options: context.session_options(caller),
            browser: context.browser,
            window: None,
        };
        host.options.public_only = public_only;
        let others = trimtab_mcp::serve_socket(host.clone());
        tokio::spawn(async move {
            let Err(error) = others.await;
            tracing::warn!("other clients cannot attach to this browser: {error}");
        });
        exit_code(serve_own(host, stdio, &args, context.cancel).await)
    })?;
    if let Launch::Headless { engine, .. } = &mut launch {
        engine.public_only = public_only;
    }
    Ok(launch)
}

async fn serve_own(
    host: Host,
    stdio: Stdio,
    args: &Args,
    stop: CancellationToken,
) -> io::Result<()> {
    if args.link {
        let served = stop.run_until_cancelled(trimtab_mcp::serve_link(host, stdio));
        return served.await.unwrap_or(Ok(()));
    }
    let options = args.options(Target::Here(Box::new(host)));
    stdio.serve(options, stop).await
}

fn serve_http(address: SocketAddr, args: &Args, shared: &Shared) -> Result<Launch, Failure> {
    let exposed = !address.ip().is_loopback();
    let destination = match (args.headless, &shared.profile) {
        (true, None) => {
            let mut arguments = child_arguments(shared)?;
            arguments.extend(exposed.then(|| "--public-only".into()));
            let most = args.max_clients.into();
            Destination::Lab(Lab::new(arguments, most, args.idle_timeout))
        }
        (true, Some(_)) => {
            return Err(Failure::usage(
                "--headless --http gives each client a throwaway profile, so it takes no \
                 --profile; --cookies signs them all in",
            ));
        }
        // The window's pages share the user's network, which remote clients must not reach.
        (false, _) if exposed => {
            return Err(Failure::usage(
                "the window is served on loopback only; add --headless to listen on other addresses",
            ));
        }
        (false, _) => window(shared)?,
    };
    let given = given_token(args.token_file.as_deref())?;
    let made = given
        .is_none()
        .then(|| uuid::Uuid::new_v4().simple().to_string());
    let server = Http::bind(address)
        .map_err(|error| Failure::unavailable(format!("cannot listen on {address}: {error}")))?;
    let http = HttpOptions {
        token: given.or(made.clone()).unwrap_or_default(),
        hosts: args.allow_host.clone(),
        idle_timeout: args.idle_timeout,
    };
    let options = args.options(elsewhere(destination, shared));
    launch::without_engine(async |stop| {
        announce(&server.url(), made.as_deref(), shared.json)?;
        exit_code(server.serve(options, http, stop).await)
    })
}

/// A token that the user gave is never printed.
fn announce(url: &str, token: Option<&str>, json: bool) -> Result<(), Failure> {
    if json {
        return output::json_line(&json!({ "url": url, "token": token }));
    }
    output::note(&format!("Serving MCP at {url}"));
    if let Some(token) = token {
        output::note(&format!("Authorization: Bearer {token}"));
    }
    Ok(())
}

fn given_token(file: Option<&Path>) -> Result<Option<String>, Failure> {
    let (source, text) = match (file, std::env::var(TOKEN_VARIABLE)) {
        (Some(file), _) => (file.display().to_string(), input::text_file(file)?),
        (None, Ok(text)) if !text.is_empty() => (TOKEN_VARIABLE.into(), text),
        (None, _) => return Ok(None),
    };
    let token = text.trim();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        let message = format!("the token in {source} must be one word of ASCII characters");
        return Err(Failure::usage(message));
    }
    Ok(Some(token.into()))
}

fn exit_code(served: io::Result<()>) -> Result<u8, Failure> {
    served.map(|()| 0).map_err(Failure::failed)
}

fn elsewhere(destination: Destination, shared: &Shared) -> Target {
    let terms = Terms {
        allow: shared.allow.clone(),
        timeout: shared.timeout,
    };
    Target::Elsewhere(destination, terms)
}

fn window(shared: &Shared) -> Result<Destination, Failure> {
    Ok(Destination::Window {
        folder: shared.profile_folder()?,
        arguments: engine_arguments(shared)?,
    })
}

fn child_arguments(shared: &Shared) -> Result<Vec<OsString>, Failure> {
    let mut arguments = Vec::from(["mcp", "--headless", "--link"].map(OsString::from));
    arguments.extend(engine_arguments(shared)?);
    Ok(arguments)
}

/// The options to pass to a browser that we start. Its files are checked now, not at a first call.
fn engine_arguments(shared: &Shared) -> Result<Vec<OsString>, Failure> {
    shared.engine_options(&Profile::throwaway())?;
    let profile = (shared.profile.iter()).map(|folder| file_argument("--profile=", folder));
    let given = profile.chain(shared.network_arguments());
    let no_webmcp = shared.no_webmcp.then(|| "--no-webmcp".into());
    Ok(given.chain(no_webmcp).collect())
}

/// `8931`, `:8931`, `localhost:8931`, `0.0.0.0:8931`, or the URL that a client is given.
fn listening_address(typed: &str) -> Result<SocketAddr, String> {
    let typed = typed.trim().to_ascii_lowercase();
    let address = typed.strip_prefix("http://").unwrap_or(&typed);
    let address = address.split('/').next().unwrap_or_default();
    let port = address.trim_start_matches("localhost:");
    if let Ok(port) = port.trim_start_matches(':').parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = address.to_socket_addrs().map(|mut found| found.next());
    let found = found.ok().flatten();
    found.ok_or_else(|| "expected PORT or HOST:PORT, such as 8931 or 0.0.0.0:8931".into())
}

/// The host of a name that may have been typed with its scheme or port.
fn host_name(typed: &str) -> Result<String, String> {
    let url = trimtab_agent::address::parse(typed).map_err(|error| error.to_string())?;
    Ok(url.host_str().ok_or("expected a host name")?.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_loopback_unless_it_says_otherwise() {
        for typed in ["80", " :80", "LocalHost:80", "http://127.0.0.1:80/mcp"] {
            let address = listening_address(typed).unwrap();
            assert_eq!(address.to_string(), "127.0.0.1:80");
        }
        assert_eq!(listening_address("[::]:1").unwrap().to_string(), "[::]:1");
        assert!(listening_address("99999").is_err());
    }
}
