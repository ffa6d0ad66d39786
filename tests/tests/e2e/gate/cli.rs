//! `tools`, `call`, `read` and `screenshot`.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc::channel;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use trimtab_tests::{
    ClosedPort, Process, Site, command, eventually, html, processes, run, trimtab,
};

use super::scripted;

fn shop() -> String {
    scripted(
        r#"
        tool('echo', input => input, {annotations: {readOnlyHint: true}, inputSchema: {
            type: 'object', required: ['text'], properties: {text: {type: 'string'}, n: {type: 'integer'}}}});
        tool('digits', () => '42');
        tool('nothing', () => {});
        tool('throws', () => { throw new Error('Out of stock') });
        tool('hangs', () => { fetch('/started'); return new Promise(() => {}) });
        tool('spins', () => { for (;;); });
        tool('asks', () => confirm('Sure?'));
        tool('escapes', () => '\x1b[2Jplain\x9b', {description: 'a\x1b]0;title\x07b'});
        tool('long', () => 'line\n'.repeat(200000));
        "#,
    )
}

/// Waits until no process has `home` for its home folder.
#[track_caller]
fn assert_nothing_left(home: &Path) {
    eventually("every process ends", || processes::at_home(home).is_empty());
}

#[test]
fn bad_input_gets_its_cause_and_its_exit_code() {
    let site = Site::page(&shop());
    let closed = ClosedPort::default();
    let cases: &[(&[&str], i32, &str)] = &[
        (&["tools"], 2, "<URL>"),
        (&["tols", "$URL"], 2, "did you mean `tools`"),
        (&["tools", "two words"], 2, "is not a URL"),
        (
            &["tools", "ftp://localhost/"],
            2,
            "`ftp:` URLs cannot be opened",
        ),
        (&["tools", "$URL", "--timeout", "0"], 2, "number of seconds"),
        (&["tools", "$URL", "--allow", "*"], 2, "wildcards"),
        (
            &["tools", "$URL", "--cookies", "absent.txt"],
            2,
            "absent.txt",
        ),
        (&["tools", "$URL", "--cookies", "plain.txt"], 2, "line 1"),
        (
            &["tools", "$URL", "--ca-cert", "plain.txt"],
            2,
            "no PEM certificate",
        ),
        (&["tools", "$URL", "--profile", "plain.txt"], 6, "plain.txt"),
        (&["tools", "$CLOSED"], 6, "Could not load"),
        (&["tools", "./absent.html"], 6, "absent.html"),
        (&["tools", "$URL/absent"], 6, "HTTP 404"),
        (
            &["screenshot", "$URL", "absent/a.png"],
            2,
            "folder does not exist",
        ),
        (&["call", "$URL", "echo", "{text: 1}"], 2, "line 1 column 2"),
        (&["call", "$URL", "echo", "@absent.json"], 2, "absent.json"),
        (&["call", "$URL", "echo", "[]"], 3, "must be a JSON object"),
        (&["call", "$URL", "echo", r#"{"n": "x"}"#], 3, "text"),
        (&["call", "$URL", "eco"], 3, "The page has: echo"),
        (&["call", "$URL", "echo", "--no-webmcp"], 3, "no tool"),
        (&["call", "$URL", "throws"], 1, "Out of stock"),
        (&["call", "$URL", "asks"], 4, "Sure?"),
        (&["call", "$URL", "hangs", "--timeout", "3"], 5, "timed out"),
        (&["call", "$URL", "spins", "--timeout", "3"], 5, "timed out"),
    ];
    for (args, code, cause) in cases {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join("plain.txt"), "plain").unwrap();
        let fill = |arg: &&str| {
            arg.replace("$URL", &site.origin())
                .replace("$CLOSED", &closed.to_string())
        };
        let output = run(command(home.path())
            .current_dir(&home)
            .args(args.iter().map(fill)));
        assert_eq!(output.code, Some(*code), "{args:?}: {output:?}");
        assert!(output.stderr.contains(cause), "{args:?}: {output:?}");
        assert!(!output.stderr.contains("panicked"), "{args:?}: {output:?}");
        assert_nothing_left(home.path());
    }
}

#[test]
fn a_healthy_run_is_quiet_and_leaves_nothing() {
    let site = Site::page(&shop());
    let (home, url) = (
        tempfile::tempdir().unwrap(),
        format!("localhost:{}", site.port),
    );
    for args in [
        &["tools", &url][..],
        &["call", &url, "digits"],
        &["read", &url],
    ] {
        let output = run(command(home.path()).args(args)).exits(0);
        assert_eq!(output.stderr, "");
    }
    assert_nothing_left(home.path());
    assert_eq!(
        fs::read_dir(&home)
            .unwrap()
            .flatten()
            .map(|e| e.file_name())
            .collect::<Vec<_>>(),
        [""; 0]
    );
}

#[test]
fn tools_are_listed_by_name() {
    let site = Site::page(&shop());
    let tools = trimtab(["tools", &site.url("/"), "--json"]).exits(0).json();
    let names: Vec<_> = tools
        .as_array()
        .unwrap()
        .iter()
        .map(|t| t["name"].as_str().unwrap())
        .collect();
    assert!(names.is_sorted() && names.len() == 9, "{names:?}");
    assert_eq!(tools[2]["origin"], site.origin());
    assert_eq!(tools[2]["kind"], "script");
    assert_eq!(tools[2]["annotations"]["readOnlyHint"], true);

    let readable = trimtab(["tools", &site.url("/")]).exits(0).stdout;
    assert!(
        readable.contains("echo(text: string, n?: integer)  [read-only]\n    Does echo"),
        "{readable}"
    );
    assert!(!readable.contains('\x1b'));
}

#[test]
fn results_keep_their_type_and_lose_their_escapes() {
    let site = Site::page(&shop());
    let call = |args: &[&str]| trimtab([&["call", &site.url("/")], args].concat()).exits(0);
    assert_eq!(
        call(&["digits", "--json"]).json(),
        json!({"status": "completed", "result": "42"})
    );
    assert_eq!(
        call(&["nothing", "--json"]).json(),
        json!({"status": "completed"})
    );
    assert_eq!(call(&["escapes"]).stdout, "plain\n");
    assert_eq!(
        call(&["escapes", "--json"]).json()["result"],
        "\x1b[2Jplain\u{9b}"
    );
}

#[test]
fn argument_files_are_read_as_people_save_them() {
    let site = Site::page(&shop());
    let text = "\u{feff}{\r\n \"text\": \"café 😀\"\r\n}\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("my arguments.json");
    for bytes in [text.as_bytes(), &utf16] {
        fs::write(&file, bytes).unwrap();
        for source in [format!("@{}", file.display()), "-".into()] {
            let mut command = command(home.path());
            command
                .args(["call", &site.url("/"), "echo", &source])
                .stdin(fs::File::open(&file).unwrap());
            assert_eq!(
                run(&mut command).exits(0).json(),
                json!({"text": "café 😀"})
            );
        }
    }
}

#[test]
fn an_address_is_read_as_people_paste_it() {
    let site = Site::page("Here");
    for pasted in ["<$>", "“$”", "[Shop]($)", "\u{200b}$\u{a0}\r\n"] {
        let output = trimtab(["read", "--json", &pasted.replace('$', &site.origin())]);
        assert_eq!(output.exits(0).json()["url"], site.url("/"));
    }
}

#[test]
fn a_file_is_opened_by_its_name() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("my page.html"), "<h1>On disk</h1>").unwrap();
    for typed in ["my page.html", "./my page.html"] {
        let output = run(command(home.path())
            .current_dir(&home)
            .args(["read", typed]))
        .exits(0);
        assert!(output.stdout.contains("# On disk"), "{output:?}");
    }
}

#[test]
fn a_form_waits_unless_told_to_submit() {
    let site = Site::page(
        r#"<form toolname=book tooldescription=Books onsubmit="event.preventDefault();
            event.respondWith(Promise.resolve('for ' + this.who.value))"><input name=who><button>Go</button></form>"#,
    );
    let args = [
        "call",
        &site.url("/"),
        "book",
        r#"{"who": "Ann"}"#,
        "--json",
    ];
    assert_eq!(trimtab(args).exits(4).json()["status"], "awaiting_user");
    let submitted = trimtab([&args[..], &["--submit"]].concat()).exits(0);
    assert_eq!(submitted.json()["result"], "for Ann");
}

#[test]
fn a_greeting_dialog_does_not_hide_the_page() {
    let site = Site::page(&scripted("alert('Welcome'); tool('late', () => 1)"));
    let output = trimtab(["call", &site.url("/"), "late"]).exits(0);
    assert_eq!(output.stdout, "1\n");
    assert!(output.stderr.contains("Welcome"));
}

#[test]
fn ctrl_c_ends_a_call_as_unknown() {
    let (started, has_started) = channel();
    let report = get(move || async move { started.send(()).unwrap() });
    let site = Site::new(
        Router::new()
            .route("/", html(&shop()))
            .route("/started", report),
    );
    let home = tempfile::tempdir().unwrap();
    let args = ["call", &site.url("/"), "hangs", "--json"];
    let process = Process::spawn(command(home.path()).args(args).stdout(Stdio::piped()));
    has_started.recv_timeout(Duration::from_secs(60)).unwrap();
    kill_process(Pid::from_child(&process.0), Signal::INT).unwrap();
    assert_eq!(process.finish().exits(5).json()["status"], "unknown");
    assert_nothing_left(home.path());
}

#[test]
fn a_closed_pipe_is_no_error() {
    let site = Site::page(&shop());
    let home = tempfile::tempdir().unwrap();
    let mut command = command(home.path());
    command
        .args(["call", &site.url("/"), "long"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut process = Process::spawn(&mut command);
    drop(process.0.stdout.take());
    assert_eq!(process.finish().exits(0).stderr, "");
}

#[test]
fn a_screenshot_shows_the_page() {
    let site = Site::page("<body style='background: rgb(10, 120, 200)'>");
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("page.png");
    run(command(home.path())
        .args(["screenshot", &site.url("/")])
        .arg(&file))
    .exits(0);
    let picture = image::open(file).unwrap().to_rgb8();
    assert_eq!(picture.get_pixel(200, 200).0, [10, 120, 200]);
}
