//! Web sites on loopback.

use std::fmt;
use std::net::TcpListener;
use std::sync::LazyLock;

use axum::Router;
use axum::response::Html;
use axum::routing::{MethodRouter, any};
use axum::serve::ListenerExt;
use tokio::net::TcpSocket;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// A server on a port of its own, so each one is another origin. It stops when dropped.
pub struct Site {
    pub port: u16,
    task: JoinHandle<()>,
}

impl Site {
    pub fn new(router: Router) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let task = RUNTIME.spawn(async move {
            let listener = tokio::net::TcpListener::from_std(listener)
                .unwrap()
                .tap_io(|stream| stream.set_nodelay(true).unwrap());
            axum::serve(listener, router).await.unwrap();
        });
        Self { port, task }
    }

    /// A site with one page, at `/`.
    pub fn page(body: &str) -> Self {
        Self::pages([("/", body)])
    }

    /// A site of `(path, body)` pages.
    pub fn pages<'a>(pages: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let add = |router: Router, (path, body)| router.route(path, html(body));
        Self::new(pages.into_iter().fold(Router::new(), add))
    }

    pub fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn url(&self, path: &str) -> String {
        self.origin() + path
    }

    /// The same server as another site, whose pages get another process.
    pub fn cross_site_url(&self, path: &str) -> String {
        format!("http://localhost:{}{path}", self.port)
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// An address that refuses connections. No other test's server can take it until this is dropped.
pub struct ClosedPort(TcpSocket);

impl Default for ClosedPort {
    fn default() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        Self(socket)
    }
}

impl fmt::Display for ClosedPort {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.local_addr().unwrap().fmt(out)
    }
}

/// A route that answers any method with an HTML document.
pub fn html(body: &str) -> MethodRouter {
    let page = Html(format!("<!doctype html>{body}"));
    any(move || async move { page })
}
