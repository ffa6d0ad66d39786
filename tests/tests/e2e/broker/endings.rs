//! However the browser ends, it leaves no process and no file.

use std::fs;
use std::net::TcpListener;
use std::process::Stdio;
use std::sync::mpsc::channel;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use rustix::process::{Pid, Signal, kill_process};
use trimtab_tests::{Process, Site, command, eventually, html, processes, run};

use super::tool;

#[track_caller]
fn assert_nothing_left(home: &std::path::Path) {
    eventually("every process ends", || processes::at_home(home).is_empty());
    // The janitor has no environment to be known by while it becomes `rm`.
    eventually("every file goes", || {
        fs::read_dir(home).unwrap().count() == 0
    });
}

#[test]
fn a_signal_while_a_page_spins() {
    let (started, has_started) = channel();
    let spins = "() => { localStorage.a = 1; const request = new XMLHttpRequest();
        request.open('GET', '/started', false); request.send(); for (;;); }";
    let site = Site::new(Router::new().route("/", html(&tool("spin", spins))).route(
        "/started",
        get(move || async move { started.send(()).unwrap() }),
    ));
    for signal in [Signal::KILL, Signal::TERM, Signal::HUP, Signal::INT] {
        let home = tempfile::tempdir().unwrap();
        let browser = Process::spawn(command(home.path()).args(["call", &site.url("/"), "spin"]));
        has_started.recv_timeout(Duration::from_secs(60)).unwrap();
        kill_process(Pid::from_child(&browser.0), signal).unwrap();
        assert_ne!(browser.finish().code, Some(0));
        assert_nothing_left(home.path());
    }
}

#[test]
fn a_kill_while_the_first_content_process_starts() {
    let site = Site::page("");
    for _ in 0..10 {
        let home = tempfile::tempdir().unwrap();
        let mut command = command(home.path());
        command.args(["call", &site.url("/"), "absent"]);
        let mut browser = Process::spawn(&mut command);
        while processes::descendants(browser.0.id()).is_empty() {
            assert!(browser.0.try_wait().unwrap().is_none());
        }
        drop(browser);
        assert_nothing_left(home.path());
    }
}

#[test]
fn ctrl_c_while_a_page_loads() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, home) = (silent.local_addr().unwrap(), tempfile::tempdir().unwrap());
    let browser = Process::spawn(command(home.path()).args(["tools", &url.to_string()]));
    let _connection = silent.accept().unwrap();
    kill_process(Pid::from_child(&browser.0), Signal::INT).unwrap();
    browser.finish().exits(130);
    assert_nothing_left(home.path());
}

#[test]
fn a_full_disk_under_the_output_is_named() {
    let (site, home) = (Site::page("Hello"), tempfile::tempdir().unwrap());
    let url = site.url("/");
    let saved = run(command(home.path()).args(["screenshot", &url, "/dev/full"]));
    let full = fs::File::create("/dev/full").unwrap();
    let mut read = command(home.path());
    read.args(["read", &url])
        .stdout(full)
        .stderr(Stdio::piped());
    for output in [saved, Process::spawn(&mut read).finish()] {
        assert!(output.exits(1).stderr.contains("No space left"));
    }
    assert_nothing_left(home.path());
}

#[test]
fn a_missing_temporary_folder_is_named_and_a_long_one_does_no_harm() {
    let (site, home) = (Site::page("Hello"), tempfile::tempdir().unwrap());
    let read = |folder| {
        run(command(home.path())
            .args(["read", &site.url("/")])
            .env("TMPDIR", folder))
    };
    let refused = read(home.path().join("absent")).exits(6);
    assert!(refused.stderr.contains("set TMPDIR"), "{refused:?}");
    let long = home.path().join("long".repeat(30));
    fs::create_dir(&long).unwrap();
    read(long).exits(0);
}
