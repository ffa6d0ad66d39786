//! The pages that are measured, served on loopback.

use std::net::TcpListener;
use std::path::PathBuf;
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

/// Serves what `page` gives for each path until the process ends, and returns the site's URL.
pub fn serve(page: impl Fn(&str) -> Option<Vec<u8>> + Send + 'static) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    // Without it, 40 ms stalls swamp every result.
    rustix::net::sockopt::set_tcp_nodelay(&listener, true)?;
    let url = format!("http://{}/", listener.local_addr()?);
    let server = Server::from_listener(listener, None).map_err(|error| anyhow!(error))?;
    thread::spawn(move || {
        for request in server.incoming_requests() {
            let path = request.url()[1..].split('?').next().unwrap_or_default();
            let kind = mime_guess::from_path(path)
                .first_raw()
                .unwrap_or("text/html; charset=utf-8");
            let response = match page(path) {
                Some(body) => Response::from_data(body),
                None => Response::from_data([]).with_status_code(404),
            };
            let kind = Header::from_bytes("Content-Type", kind).expect("an ASCII header");
            let _ = request.respond(
                response
                    .with_header(kind)
                    .with_chunked_threshold(usize::MAX),
            );
        }
    });
    Ok(url)
}

/// A page, and a call on it whose answer is known.
pub struct Task {
    /// Ready for one more parameter.
    url: String,
    pub tool: String,
    /// Fixed arguments and text of the answer, for a site that is not ours.
    given: Option<(Value, String)>,
}

impl Task {
    pub fn serve(site: &[String], query: Option<&str>) -> Result<Self> {
        let [folder, tool, arguments, answer] = site else {
            let url = serve(|path| path.is_empty().then(|| include_bytes!("grid.html").into()))?;
            return Ok(Self {
                url: url + "?",
                tool: "add".into(),
                given: None,
            });
        };
        let arguments = serde_json::from_str(arguments).context("the site's arguments")?;
        let folder = PathBuf::from(folder);
        let file = move |path: &str| {
            fs::read(folder.join(if path.is_empty() { "index.html" } else { path }))
        };
        let url = serve(move |path| file(path).ok())?;
        Ok(Self {
            url: query.map_or(format!("{url}?"), |query| format!("{url}?{query}&")),
            tool: tool.clone(),
            given: Some((arguments, answer.clone())),
        })
    }

    pub fn is_ours(&self) -> bool {
        self.given.is_none()
    }

    /// Another URL for each visit, so that none is taken for a reload.
    pub fn url(&self, visit: usize) -> String {
        format!("{}visit={visit}", self.url)
    }

    /// Makes a call through `call` and checks its answer, which on our page depends on both numbers.
    pub fn call(
        &self,
        visit: usize,
        number: usize,
        call: impl FnOnce(&str, &Value) -> Result<String>,
    ) -> Result<()> {
        let (arguments, expected) = self.given.clone().unwrap_or_else(|| {
            (
                json!({"a": number, "b": 7}),
                format!("sum={};visit={visit};", number + 7),
            )
        });
        let answer = call(&self.tool, &arguments)?;
        ensure!(
            answer.contains(&expected),
            "expected {expected:?}, got {answer}"
        );
        Ok(())
    }
}
