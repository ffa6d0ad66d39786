use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use trimtab_tests::{Process, Site, command, trimtab};

const DEADLINE: Duration = Duration::from_secs(120);

/// A session of `trimtab --webdriver 0 --headless`.
pub struct Session {
    port: u16,
    id: String,
    _process: Process,
    _home: TempDir,
}

impl Session {
    pub fn start() -> Self {
        Self::with(&[])
    }

    fn with(args: &[&str]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut command = command(home.path());
        command.args(["--webdriver", "0", "--headless"]).args(args);
        let mut process = Process::spawn(command.stdout(Stdio::piped()));
        let mut url = String::new();
        BufReader::new(process.0.stdout.as_mut().unwrap())
            .read_line(&mut url)
            .unwrap();
        let port = url
            .trim()
            .trim_end_matches('/')
            .rsplit(':')
            .next()
            .unwrap()
            .parse()
            .unwrap();
        let created = request(port, "POST /session", "", &json!({"capabilities": {}}));
        let id = created["sessionId"].as_str().unwrap().into();
        Self {
            port,
            id,
            _process: process,
            _home: home,
        }
    }

    #[track_caller]
    fn send(&self, method: &str, path: &str, body: &Value) -> Value {
        let value = request(
            self.port,
            &format!("{method} /session/{}/{path}", self.id),
            "",
            body,
        );
        assert!(value.get("error").is_none(), "{path}: {value}");
        value
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        self.send("POST", path, &body)
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.send("GET", path, &json!({}))
    }

    #[track_caller]
    pub fn go(&self, url: &str) {
        self.post("url", json!({"url": url}));
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> Value {
        self.post("execute/sync", json!({"script": script, "args": []}))
    }

    #[track_caller]
    fn act(&self, selector: &str, action: &str, body: Value) {
        let found = self.post(
            "element",
            json!({"using": "css selector", "value": selector}),
        );
        let id = found
            .as_object()
            .unwrap()
            .values()
            .next()
            .unwrap()
            .as_str()
            .unwrap();
        self.post(&format!("element/{id}/{action}"), body);
    }
}

fn request(port: u16, line: &str, headers: &str, body: &Value) -> Value {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    let body = body.to_string();
    let length = body.len();
    let request = format!(
        "{line} HTTP/1.0\r\nHost: 127.0.0.1:{port}\r\nContent-Length: {length}\r\n{headers}\r\n{body}"
    );
    stream.write_all(request.as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    let (_, body) = response.split_once("\r\n\r\n").unwrap();
    serde_json::from_str::<Value>(body).unwrap()["value"].take()
}

#[test]
fn a_client_types_clicks_answers_and_moves_through_history() {
    let site = Site::pages([
        (
            "/",
            "<form action=/next><input name=q><button>Go</button></form>",
        ),
        (
            "/next",
            "<title>Next</title><button onclick='self.said = prompt(`Name?`)'>Ask</button>",
        ),
    ]);
    let session = Session::start();
    session.go(&site.url("/"));
    session.act("input", "value", json!({"text": "tea"}));
    session.act("button", "click", json!({}));
    session.go(&site.url("/next?again"));
    session.post("back", json!({}));
    assert_eq!(session.get("url"), site.url("/next?q=tea"));
    session.post("refresh", json!({}));
    assert_eq!(session.get("title"), "Next");

    session.act("button", "click", json!({}));
    assert_eq!(session.get("alert/text"), "Name?");
    session.post("alert/text", json!({"text": "Ada"}));
    session.post("alert/accept", json!({}));
    assert_eq!(session.run("return said"), "Ada");
    assert!(
        session
            .get("screenshot")
            .as_str()
            .unwrap()
            .starts_with("iVBORw0KGgo")
    );

    let opened = session.post("window/new", json!({}));
    assert_eq!(session.get("window/handles")[1], opened["handle"]);
}

#[test]
fn it_listens_on_loopback_alone_and_refuses_web_pages() {
    let session = Session::start();
    let sockets = std::fs::read_to_string("/proc/net/tcp").unwrap();
    let listens = |address: &str| {
        sockets.contains(&format!(" {address}:{:04X} 00000000:0000 0A", session.port))
    };
    assert!(listens("0100007F") && !listens("00000000"));
    let from_page = request(
        session.port,
        "GET /status",
        "Origin: http://localhost:1\r\n",
        &json!({}),
    );
    assert!(
        from_page["message"].as_str().unwrap().contains("Origin"),
        "{from_page}"
    );
}

#[test]
fn a_taken_port_and_a_profile_are_refused() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let output = trimtab(["--webdriver", &port, "--headless"]).exits(6);
    assert!(output.stderr.contains(&port), "{output:?}");
    trimtab(["--webdriver", "0", "--headless", "--profile", "mine"]).exits(2);
}

#[test]
fn no_webmcp_removes_the_whole_api() {
    let site = Site::page("");
    let session = Session::with(&["--no-webmcp"]);
    session.go(&site.url("/"));
    let script = "return [document.modelContext, self.ModelContext, self.Tool, self.ToolCancelEvent, \
        SubmitEvent.prototype.respondWith].filter(Boolean).length";
    assert_eq!(session.run(script), 0);
}
