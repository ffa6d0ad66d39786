//! `kill -9` at random moments. The process that is killed is this test binary, running `writer`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::json;
use trimtab_profile::{Profile, SavedTab};

use crate::{ORIGIN, call, calls};

const ROUNDS: u32 = 200;
/// The rounds that share a profile. Some kills then fall while one is first made.
const ROUNDS_A_PROFILE: u32 = 10;

/// Writes until it is killed, saying on standard error which writes have returned.
#[test]
#[ignore = "started by the test below"]
fn writer() {
    let Some(folder) = std::env::var_os("WRITER_FOLDER") else {
        return;
    };
    let round = std::env::var("WRITER_ROUND").unwrap();
    let say = |line: String| std::io::stderr().write_all(line.as_bytes()).unwrap();
    say("opening\n".into());
    let profile = Profile::open(folder).unwrap();
    for n in 0..1000 {
        let name = format!("{round}-{n}");
        let ticket = profile.audit().begin(call(&name, &json!({}))).unwrap();
        say(format!("began {name}\n"));
        profile.audit().registered(ORIGIN, &name);
        profile.approve(ORIGIN, &name, "f").unwrap();
        say(format!("approved {name}\n"));
        let tab = SavedTab {
            url: name.clone(),
            ..SavedTab::default()
        };
        profile.set_open_tabs(&vec![tab; 5]).unwrap();
        profile.audit().finish(ticket, "completed");
        say(format!("finished {name}\n"));
    }
}

#[test]
fn every_acknowledged_write_survives() {
    let mut random = StdRng::seed_from_u64(9);
    let parent = tempfile::tempdir().unwrap();
    let mut acknowledged = 0;
    for round in 0..ROUNDS {
        let folder = parent.path().join((round / ROUNDS_A_PROFILE).to_string());
        let mut writer = Command::new(std::env::current_exe().unwrap())
            .args(["kill::writer", "--exact", "--ignored", "--nocapture"])
            .env("WRITER_FOLDER", &folder)
            .env("WRITER_ROUND", round.to_string())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let said = BufReader::new(writer.stderr.take().unwrap());
        let mut said = said.lines().map(Result::unwrap);
        // A quarter of the kills come while it opens, the rest after some writes.
        let lead = 1 + random.random_range(0..120_usize).saturating_sub(30);
        let mut lines: Vec<_> = said.by_ref().take(lead).collect();
        std::thread::sleep(Duration::from_micros(random.random_range(0..4000)));
        writer.kill().unwrap();
        writer.wait().unwrap();
        lines.extend(said);

        let profile = Profile::open(&folder).unwrap();
        assert!(profile.kept_aside().is_empty(), "round {round}");
        let records = profile.audit().records().unwrap();
        let calls: std::collections::HashMap<_, _> = calls(&records).into_iter().collect();
        for line in &lines[1..] {
            let kept = match line.split_once(' ') {
                Some(("began", name)) => calls.contains_key(name),
                Some(("approved", name)) => profile.is_approved(ORIGIN, name, "f").unwrap(),
                Some(("finished", name)) => calls[name].outcome.is_some(),
                _ => false,
            };
            assert!(kept, "round {round}: {line}");
            acknowledged += 1;
        }
        let tabs = profile.open_tabs().unwrap();
        assert!(tabs.is_empty() || tabs == vec![tabs[0].clone(); 5]);
    }
    assert!(acknowledged > ROUNDS);
}
