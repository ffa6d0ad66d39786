use std::collections::HashMap;
use std::fs;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::time::Duration;

use axum::Router;
use axum::extract::Query;
use axum::http::{HeaderMap, header};
use axum::routing::get;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::{Value, json};
use tempfile::tempdir;
use tokio::sync::Notify;
use trimtab_tests::{Site, command, html, run, trimtab};

use super::web::browse;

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
    let (report, reports) = channel();
    let director = async move |Query(mut query): Query<HashMap<String, String>>| {
        match query.remove("results") {
            Some(results) => report.send(results).unwrap(),
            None => page_ran.notified().await,
        }
        plan.to_string()
    };
    let director = Site::new(Router::new().route("/", get(director)));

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
