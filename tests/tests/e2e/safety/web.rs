//! One server that plays several sites, and hears what pages and their requests have to say.

use std::collections::{BTreeMap, HashMap};
use std::process::Command;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, header};
use axum::response::{AppendHeaders, Html, IntoResponse, Redirect, Response};
use axum::routing::any;
use serde_json::json;
use trimtab_tests::{Mcp, Site};

/// Every page starts with these. `at("a", "/path")` is that path on the site `a.localhost`.
const HELPERS: &str = r#"<!doctype html><body><script>
  const at = (site, path) => `${location.protocol}//${site}.localhost:${location.port}${path}`;
  const say = (label, text) => fetch(`/say/${label}?text=${encodeURIComponent(text)}`);
  const get = (url) => fetch(url, { mode: "no-cors", credentials: "include" });
  const names = () => document.cookie.split("; ").map((c) => c.split("=")[0]).sort().join(" ");
  const add = (tag, properties) => new Promise((resolve) => {
    const ends = { onload: () => resolve("loaded"), onerror: () => resolve("refused") };
    document.body.append(Object.assign(document.createElement(tag), ends, properties));
  });
</script>"#;

type Params = Query<HashMap<String, String>>;
type Ear = State<Sender<(String, String)>>;

pub struct Web {
    pub site: Site,
    heard: Receiver<(String, String)>,
}

impl Web {
    /// Serves each `(path, script)` as a page, besides:
    ///
    /// - `/say/LABEL?text=`, which is heard as that text;
    /// - `/cookies/LABEL`, which is heard as the names of the request's cookies;
    /// - `/set?1=COOKIE&2=COOKIE`, which sets them.
    ///
    /// The last two go on to `?next=URL`, if it is given.
    pub fn new(pages: &[(&str, &str)]) -> Self {
        Self::with(Router::new(), pages)
    }

    pub fn with(mut router: Router, pages: &[(&str, &str)]) -> Self {
        for (path, script) in pages {
            let page = Html(format!(
                "{HELPERS}<script>(async () => {{ {script} }})()</script>"
            ));
            router = router.route(path, any(move || async move { page }));
        }
        let (ear, heard) = channel();
        let listening = Router::new()
            .route("/say/{label}", any(say))
            .route("/cookies/{label}", any(cookies))
            .route("/set", any(set));
        let router = router.merge(listening.with_state(ear));
        Self {
            site: Site::new(router),
            heard,
        }
    }

    pub fn at(&self, site: &str, path: &str) -> String {
        format!("http://{site}.localhost:{}{path}", self.site.port)
    }

    /// Waits until each label has been heard, then compares everything that was.
    #[track_caller]
    pub fn expect(&self, expected: &[(&str, &str)]) {
        let mut heard = BTreeMap::new();
        while expected
            .iter()
            .any(|(label, _)| !heard.contains_key(*label))
        {
            match self.heard.recv_timeout(Duration::from_secs(60)) {
                Ok((label, text)) => heard.insert(label, text),
                Err(_) => break,
            };
        }
        let expected = expected
            .iter()
            .map(|&(label, text)| (label.into(), text.into()));
        assert_eq!(heard, BTreeMap::from_iter(expected));
    }
}

async fn say(Path(label): Path<String>, Query(params): Params, State(ear): Ear) {
    let _ = ear.send((label, params["text"].clone()));
}

async fn cookies(Path(label): Path<String>, params: Params, ear: Ear, all: HeaderMap) -> Response {
    let header = all.get(header::COOKIE).map_or("", |v| v.to_str().unwrap());
    let mut names: Vec<_> = header
        .split("; ")
        .flat_map(|c| c.split('=').next())
        .collect();
    names.sort();
    let _ = ear.send((label, names.join(" ")));
    next(&params)
}

async fn set(params: Params) -> impl IntoResponse {
    let cookies = params.iter().filter(|(name, _)| *name != "next");
    let headers = cookies.map(|(_, cookie)| (header::SET_COOKIE, cookie.clone()));
    (AppendHeaders(Vec::from_iter(headers)), next(&params))
}

fn next(params: &Params) -> Response {
    match params.get("next") {
        Some(url) => Redirect::to(url).into_response(),
        None => Html("").into_response(),
    }
}

/// Starts to open `url` in a browser that runs until it is dropped, which kills it.
pub fn browse(command: &mut Command, url: &str) -> Mcp {
    let mut browser = Mcp::start(command.args(["mcp", "--headless"]));
    browser.begin("navigate", json!({ "url": url }));
    browser
}
