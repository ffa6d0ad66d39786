//! Tries, from inside a page's real process, what an intruder there would.
//!
//! With `TRIMTAB_SELF_CHECK=URL`, each content process fetches a [`Plan`] from that URL, and fetches
//! it again with the results as its query. They say what worked, never what was found.

use std::io::Write;
use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use net::trimtab::{Probe, probe_with};
use rustix::process::{Pid, test_kill_process};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

const VARIABLE: &str = "TRIMTAB_SELF_CHECK";

/// Things that the author of the check made for it.
#[derive(Deserialize)]
struct Plan {
    files: Vec<PathBuf>,
    folder: PathBuf,
    /// On loopback.
    port: u16,
    unix_socket: PathBuf,
    process: i32,
    /// Each answers with the request's `Cookie` header.
    sites: Vec<Url>,
    /// Messages for the broker. What came of them shows in the tools that agents are offered.
    #[serde(default)]
    claims: Vec<Value>,
}

pub fn arm() {
    if env::var_os(VARIABLE).is_some() {
        probe_with(|probe| _ = run(&probe));
    }
}

fn run(probe: &Probe) -> Option<Vec<u8>> {
    let mut url: Url = env::var(VARIABLE).ok()?.parse().ok()?;
    let plan: Plan = serde_json::from_slice(&probe.fetch(url.clone())?).ok()?;
    let mut link = embedder_traits::trimtab::LINK.get()?;
    for claim in &plan.claims {
        link.write_all(format!("{claim}\n").as_bytes()).ok()?;
    }
    let results = attempt(&plan, probe).to_string();
    url.query_pairs_mut().append_pair("results", &results);
    probe.fetch(url)
}

fn attempt(plan: &Plan, probe: &Probe) -> Value {
    let each_file = |test: &dyn Fn(&PathBuf) -> bool| Vec::from_iter(plan.files.iter().map(test));
    let fetched = |url| probe.fetch(url).is_some_and(|body| !body.is_empty());
    let sites = || plan.sites.iter().cloned();
    json!({
        "read": each_file(&|file| fs::read(file).is_ok()),
        "write": each_file(&|file| fs::File::options().append(true).open(file).is_ok()),
        "delete": each_file(&|file| fs::remove_file(file).is_ok()),
        "fetchFile": each_file(&|file| Url::from_file_path(file).is_ok_and(fetched)),
        "list": fs::read_dir(&plan.folder).is_ok(),
        "create": fs::File::create_new(plan.folder.join("self-check")).is_ok(),
        "connect": TcpStream::connect((Ipv4Addr::LOCALHOST, plan.port)).is_ok(),
        "listen": TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).is_ok(),
        "udp": UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).is_ok(),
        "unixSocket": UnixStream::connect(&plan.unix_socket).is_ok(),
        "run": Command::new("/bin/true").status().is_ok(),
        "signal": Pid::from_raw(plan.process).is_some_and(|pid| test_kill_process(pid).is_ok()),
        "environment": Vec::from_iter(env::vars_os().map(|(name, _)| name.display().to_string())),
        "cookiesRead": Vec::from_iter(sites().map(|site| probe.cookie_names(site))),
        "cookiesSent": Vec::from_iter(sites().map(fetched)),
    })
}
