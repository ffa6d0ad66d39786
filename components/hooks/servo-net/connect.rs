//! Finding and reaching a host, and saying in a sentence why that failed.

use std::error::Error;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use http::Uri;
use hyper_util::rt::TokioIo;
use net_traits::NetworkError;
use rustls_pki_types::CertificateDer;
use servo_config::pref;
use tokio::net::{TcpStream, lookup_host};

use super::{settings, tls};
use crate::async_runtime::spawn_task;
use crate::connector::ConnectionError;
use crate::hosts::replace_host;

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// `localhost` and every name under it are this machine, whatever DNS says (RFC 6761).
fn is_localhost(host: &str) -> bool {
    host.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

/// HSTS does not apply to these hosts, so reaching them need not load its lists.
pub(crate) fn is_address_or_local(host: &str) -> bool {
    address(host).is_some() || is_localhost(host)
}

/// A proxy has a loopback of its own, and resolves names where the filter cannot see.
pub(crate) fn may_proxy(target: &Uri) -> bool {
    let host = replace_host(target.host().unwrap_or_default());
    let loopback = is_localhost(&host) || address(&host).is_some_and(|ip| ip.is_loopback());
    !loopback && settings().address_filter.is_none()
}

async fn resolve(host: &str, port: u16) -> io::Result<Vec<IpAddr>> {
    let name = replace_host(host);
    if let Some(address) = address(&name) {
        return Ok(vec![address]);
    }
    if is_localhost(&name) {
        return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
    }
    match lookup_host((&*name, port)).await {
        Ok(found) => Ok(found.map(|address| address.ip()).collect()),
        Err(_) => Err(io::Error::other(format!(
            "The host {host} could not be found. Check its spelling, and your connection."
        ))),
    }
}

/// Tells `found` where a request to `host` would go: nowhere, if the name is not known.
pub fn look_up(host: String, found: impl FnOnce(Vec<IpAddr>) + Send + 'static) {
    spawn_task(async move { found(resolve(&host, 0).await.unwrap_or_default()) });
}

/// Connects to the very address that the filter passed, so DNS cannot change its mind in between.
pub(crate) async fn connect(host: &str, port: u16) -> io::Result<TcpStream> {
    let mut addresses = resolve(host, port).await?;
    if let Some(filter) = &settings().address_filter {
        addresses.retain(|address| filter(host, port, *address));
    }
    let patience = Duration::from_secs(pref!(network_connection_timeout));
    let mut first_error = None;
    for &address in &addresses {
        let attempt = TcpStream::connect(SocketAddr::new(address, port));
        let error = match tokio::time::timeout(patience / addresses.len() as u32, attempt).await {
            Ok(Ok(stream)) => return stream.set_nodelay(true).map(|()| stream),
            Ok(Err(error)) => error,
            Err(elapsed) => elapsed.into(),
        };
        first_error.get_or_insert(error);
    }
    Err(io::Error::other(
        match first_error.map(|error| error.kind()) {
            Some(io::ErrorKind::ConnectionRefused) => {
                format!("{host}:{port} refused the connection. Is the server running?")
            }
            Some(kind) => format!("{host}:{port} could not be reached: {kind}."),
            None => format!(
                "{host}:{port} is a loopback or private address, which this browser's pages may not \
             reach unless it is named with --allow."
            ),
        },
    ))
}

pub(crate) async fn connect_directly(target: Uri) -> Result<TokioIo<TcpStream>, ConnectionError> {
    let usual_port = if target.scheme_str() == Some("https") {
        443
    } else {
        80
    };
    let port = target.port_u16().unwrap_or(usual_port);
    match connect(target.host().unwrap_or_default(), port).await {
        Ok(stream) => Ok(TokioIo::new(stream)),
        Err(error) => Err(ConnectionError::HttpError(error.to_string())),
    }
}

/// The reason that a request got no response, for the error page and for agents.
pub(crate) fn explain(
    host: &str,
    error: &(dyn Error + 'static),
    certificate: Option<CertificateDer>,
) -> NetworkError {
    let cause = root_cause(error);
    NetworkError::ResourceLoadError(match (cause.downcast_ref(), cause.downcast_ref()) {
        (Some(ConnectionError::HttpError(sentence)), _) => sentence.clone(),
        (Some(ConnectionError::ProxyError(why)), _) => {
            format!("The proxy set in the environment did not reach {host}: {why}.")
        }
        (_, Some(rustls::Error::InvalidCertificate(fault))) => {
            let certificate = certificate.map(|der| der.to_vec()).unwrap_or_default();
            return NetworkError::SslValidation(tls::describe(host, fault), certificate);
        }
        (_, Some(rustls::Error::InvalidMessage(_))) => {
            format!("{host} does not speak HTTPS on this port. Try http:// instead.")
        }
        (_, Some(_)) => format!("No secure connection could be made to {host}: {cause}."),
        _ => format!("{host} did not send a valid response: {cause}."),
    })
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    // The `source` of an I/O error skips the error that it wraps.
    let wrapped = error.downcast_ref().and_then(io::Error::get_ref);
    let inner = wrapped.map(|inner| inner as &(dyn Error + 'static));
    inner.or(error.source()).map_or(error, root_cause)
}
