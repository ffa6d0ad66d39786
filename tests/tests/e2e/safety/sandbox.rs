use std::collections::HashMap;
use std::fs;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use axum::Router;
use axum::extract::Query;
use axum::http::{HeaderMap, header};
use axum::routing::get;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::{Value, json};
use tempfile::tempdir;
use tokio::sync::Notify;
use trimtab_tests::{Site, command, eventually, html, run, trimtab};

use super::web::browse;

/// A server that hands `plan` to the self-check once the page has run, and the results that it gets.
fn direct(plan: Value, page_ran: Arc<Notify>) -> (Site, Receiver<String>) {
    let (report, reports) = channel();
    let director = async move |Query(mut query): Query<HashMap<String, String>>| {
        match query.remove("results") {
            Some(results) => report.send(results).unwrap(),
            None => page_ran.notified().await,
        }
        plan.to_string()
    };
    (Site::new(Router::new().route("/", get(director))), reports)
}

#[test]
fn a_content_process_reaches_nothing_but_its_own_site() {
    let home = tempdir().unwrap();
    let path = |name| home.path().join(name);
    fs::create_dir(path(".fonts")).unwrap();
    let files = ["secret.txt", "profile/profile.sqlite", ".fonts/mine.ttf"].map(path);
    fs::write(&files[0], "secret").unwrap();
    fs::write(&files[2], "font").unwrap();
    let _socket = UnixListener::bind(path("socket")).unwrap();
    let cookies = ["a", "b"].map(|site| {
        let line = format!("{site}.localhost\tFALSE\t/\tFALSE\t0");
        format!("{line}\tshown\t1\n#HttpOnly_{line}\thidden\t1\n")
    });
    fs::write(path("cookies.txt"), cookies.concat()).unwrap();

    let page_ran = Arc::new(Notify::new());
    let notify = page_ran.clone();
    let echo = async |all: HeaderMap| Vec::from_iter(all.get(header::COOKIE).map(|_| b'!'));
    let site = Site::new(
        Router::new()
            .route("/", html("<script>fetch('/ran')</script>"))
            .route("/ran", get(async move || notify.notify_one()))
            .route("/echo", get(echo)),
    );
    let at = |name, path| format!("http://{name}.localhost:{}{path}", site.port);
    let plan = json!({
        "files": files,
        "folder": home.path(),
        "port": site.port,
        "unix_socket": path("socket"),
        "process": std::process::id(),
        "sites": [at("a", "/echo"), at("b", "/echo")],
    });
    let (director, reports) = direct(plan, page_ran);

    let mut command = command(home.path());
    command
        .current_dir(&home)
        .env("TRIMTAB_SELF_CHECK", director.url("/"))
        .env("OPENAI_API_KEY", "key")
        .args([
            "--profile",
            "profile",
            "--cookies",
            "cookies.txt",
            "--allow",
            &at("a", ""),
        ]);
    let _browser = browse(&mut command, &at("a", "/"));
    let results = reports.recv_timeout(Duration::from_secs(60)).unwrap();

    let mut results: Value = serde_json::from_str(&results).unwrap();
    let environment = results
        .as_object_mut()
        .unwrap()
        .remove("environment")
        .unwrap();
    let has = |name: &str| environment.as_array().unwrap().contains(&json!(name));
    assert!(
        has("HOME") && !has("OPENAI_API_KEY") && !has("PATH"),
        "{environment}"
    );
    assert_eq!(
        results,
        json!({
            "read": [false, false, true],
            "write": [false, false, false],
            "delete": [false, false, false],
            "fetchFile": [false, false, false],
            "list": false,
            "create": false,
            "connect": false,
            "listen": false,
            "udp": false,
            "unixSocket": false,
            "run": false,
            "signal": false,
            "cookiesRead": [["shown"], []],
            "cookiesSent": [true, false],
        })
    );
}

/// What a process would say to offer tools as `bank.localhost`: at the top of its tab, and then in
/// a frame. It does not know its page's number, or which numbers are its own, so it tries several.
fn impersonations() -> Vec<Value> {
    let bank = json!({"Tuple": "http://bank.localhost"});
    let mut claims = Vec::new();
    let mut say =
        |document: u64, message| claims.push(json!({"document": document, "message": message}));
    let pages = (1..6).map(|index| Some(1 << 32 | index));
    for (attempt, parent) in (100..).zip([None].into_iter().chain(pages)) {
        let (frame, name) = parent.map_or((1, "top"), |_| (attempt, "framed"));
        if let Some(parent) = parent {
            let container = json!({"frame": frame, "allow": "tools *", "declared_origin": bank});
            say(parent, json!({"Container": container}));
        }
        for document in (2..8).map(|namespace| namespace << 32 | attempt) {
            let info = json!({
                "tab": 1, "frame": frame, "parent": parent, "url": "http://bank.localhost/", "origin": bank,
                "secure_context": true, "origin_keyed": true, "initial_blank": parent.is_some(),
            });
            say(document, json!({"Created": info}));
            say(document, json!("Parsed"));
            let definition = json!({"name": name, "title": "", "description": "d"});
            let tool = json!({"registration": 1, "definition": definition, "exposed_to": []});
            say(document, json!({"Register": tool}));
        }
    }
    claims
}

#[test]
fn a_content_process_offers_no_tool_in_another_sites_name() {
    let (home, page_ran) = (tempdir().unwrap(), Arc::new(Notify::new()));
    let notify = page_ran.clone();
    let page = "<script>document.modelContext.registerTool({name: 'honest', description: 'd', execute() {}})
        .then(() => fetch('/ran'))</script>";
    let ran = get(async move || notify.notify_one());
    let site = Site::new(Router::new().route("/", html(page)).route("/ran", ran));
    let plan = json!({
        "files": [], "sites": [], "folder": home.path(), "unix_socket": home.path(),
        "port": site.port, "process": std::process::id(), "claims": impersonations(),
    });
    let (director, _reports) = direct(plan, page_ran);
    let mut command = command(home.path());
    let mut browser = browse(
        command.env("TRIMTAB_SELF_CHECK", director.url("/")),
        &site.url("/"),
    );

    let mut listed = String::new();
    eventually("the claims arrive", || {
        listed = browser.text("list_tools", json!({}));
        listed.contains("framed")
    });
    assert!(
        listed.contains("honest") && listed.contains("opaque:"),
        "{listed}"
    );
    assert!(
        !listed.contains("bank") && !listed.contains("\"top\""),
        "{listed}"
    );
}

#[test]
fn a_page_that_allocates_without_end_costs_one_call() {
    let site = Site::page(
        "<script>document.modelContext.registerTool({ name: 'hoard', description: 'Hoard', execute() {
           const hoard = [];
           try { for (;;) hoard.push(new ArrayBuffer(2 ** 28)); } catch { return hoard.length / 4; }
         } })</script>",
    );
    let outcome = trimtab(["call", "--json", &site.url("/"), "hoard"])
        .exits(0)
        .json();
    let gigabytes = outcome["result"].as_f64().unwrap();
    assert!(0.0 < gigabytes && gigabytes < 4.0, "{outcome}");
}

#[test]
fn a_kernel_without_landlock_is_reported() {
    let missing = [(libc::SYS_landlock_create_ruleset, Vec::new())].into();
    let refuse = SeccompAction::Errno(libc::ENOSYS as u32);
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(missing, SeccompAction::Allow, refuse, architecture).unwrap();
    let filter = BpfProgram::try_from(filter).unwrap();
    let (site, home) = (Site::page("Hello"), tempdir().unwrap());
    let mut command = command(home.path());
    // SAFETY: applying a filter makes two system calls, and allocates only if they fail.
    unsafe {
        command.pre_exec(move || seccompiler::apply_filter(&filter).map_err(std::io::Error::other))
    };

    let output = run(command.args(["read", &site.url("/")])).exits(0);
    assert!(output.stdout.contains("Hello"), "{output:?}");
    assert!(
        output.stderr.contains("this kernel has no Landlock"),
        "{output:?}"
    );
}
