//! `trimtab audit`, and profiles that cannot be used as they are.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use trimtab_tests::{Mcp, Output, Site, command, run, trimtab};

const PAGE: &str = r#"<script>
  let calls = 0;
  const inputSchema = { type: "object", properties: { password: { type: "string" } } };
  document.modelContext.registerTool({
    name: "sign_in", description: "Signs in", inputSchema, execute: input => [++calls, input],
  });
</script>"#;

fn call(site: &Site, profile: &Path, arguments: &str) -> Output {
    let (url, profile) = (site.url("/?key=hunter2"), profile.to_str().unwrap());
    trimtab(["call", &url, "sign_in", arguments, "--profile", profile])
}

fn audit(profile: &Path, args: &[&str]) -> Output {
    trimtab([&["audit", "--profile", profile.to_str().unwrap()], args].concat())
}

#[test]
fn audit_shows_calls_and_registrations_and_no_value() {
    let (site, profile) = (Site::page(PAGE), tempfile::tempdir().unwrap());
    call(&site, profile.path(), r#"{"password": "hunter2"}"#).exits(0);
    call(&site, profile.path(), r#"{"password": 1}"#).exits(3);

    let log = audit(profile.path(), &["--json"]).exits(0).json();
    let records = log.as_array().unwrap().iter();
    let records: Vec<_> = records.filter(|it| it["tool"] == "sign_in").collect();
    assert_eq!(records[0]["event"], "registered");
    let calls = records.iter().filter(|it| it["event"] == "call");
    let fields = ["caller", "origin", "arguments", "decision", "outcome"];
    let calls: Vec<_> = calls.map(|it| fields.map(|field| &it[field])).collect();
    let expected = json!([
        ["cli", site.origin(), {"password": "string"}, "allowed", "completed"],
        ["cli", site.origin(), {"password": "number"}, "denied", "rejected"],
    ]);
    assert_eq!(json!(calls), expected);

    let text = audit(profile.path(), &["--calls", "--last", "1"]).stdout;
    assert!(
        text.lines().count() == 1 && text.contains("rejected"),
        "{text}"
    );
    assert!(!log.to_string().contains("hunter2"));
}

#[test]
fn audit_of_no_profile_is_empty_unless_one_was_named() {
    assert_eq!(trimtab(["audit", "--json"]).exits(0).json(), json!([]));
    let output = audit(Path::new("/no/such/profile"), &[]).exits(6);
    assert!(output.stderr.contains("/no/such/profile"));
}

#[test]
fn a_damaged_profile_is_kept_aside_and_a_newer_one_refused() {
    let (site, profile) = (Site::page(PAGE), tempfile::tempdir().unwrap());
    let file = profile.path().join("profile.sqlite");
    fs::write(&file, "damage ".repeat(100)).unwrap();
    let output = call(&site, profile.path(), "{}").exits(0);
    assert!(
        output.stderr.contains("profile.sqlite.damaged-"),
        "{output:?}"
    );

    // The last byte of SQLite's `user_version`.
    let mut bytes = fs::read(&file).unwrap();
    bytes[63] = 99;
    fs::write(&file, &bytes).unwrap();
    let output = call(&site, profile.path(), "{}").exits(6);
    assert!(output.stderr.contains("newer version"), "{output:?}");
    assert!(fs::read(&file).unwrap() == bytes);
}

#[test]
fn a_read_only_profile_is_a_clear_error() {
    const NOBODY: u32 = 65534;
    let folder = tempfile::tempdir().unwrap();
    let profile = folder.path().join("profile");
    fs::create_dir(&profile).unwrap();
    fs::write(profile.join("mcp.json"), "").unwrap();
    fs::set_permissions(&profile, fs::Permissions::from_mode(0o555)).unwrap();
    let mut command = command(folder.path());
    // Root can write anywhere. Another user may not reach the binary, except by a descriptor.
    if rustix::process::geteuid().is_root() {
        let binary = fs::File::open(command.get_program()).unwrap();
        command = Command::new("/proc/self/fd/0");
        command.uid(NOBODY).stdin(binary);
    }
    command.args(["mcp", "--headless", "--profile"]);
    let output = run(command.arg(&profile)).exits(6);
    assert!(output.stderr.contains("read-only"), "{output:?}");
    fs::set_permissions(&profile, fs::Permissions::from_mode(0o700)).unwrap();
}

/// A limit on file size stands in for a full disk, which only root could make.
#[test]
fn a_call_that_cannot_be_logged_does_not_run() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    let (site, home) = (Site::page(PAGE), tempfile::tempdir().unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"trap "" XFSZ; exec "$@""#, "sh"]);
    shell.arg(command(home.path()).get_program());
    shell.args(["mcp", "--headless", "--allow", &site.origin(), "--profile"]);
    let mut mcp = Mcp::start(shell.arg(home.path()).stderr(std::process::Stdio::null()));
    let pid = Pid::from_child(&mcp.process.0);
    let limit = |current| {
        let maximum = None;
        prlimit(Some(pid), Resource::Fsize, Rlimit { current, maximum }).unwrap();
    };
    mcp.navigate(&site.url("/"));
    assert_eq!(mcp.call("sign_in", json!({}))["result"][0], 1);

    limit(Some(1));
    let refused = mcp.call("sign_in", json!({}));
    assert_eq!(refused["status"], "rejected");
    assert!(refused["error"].to_string().contains("full"), "{refused}");
    limit(None);
    assert_eq!(mcp.call("sign_in", json!({}))["result"][0], 2);
}
