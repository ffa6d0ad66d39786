//! The processes that a test's browser has started.

use std::fs;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};

fn all() -> impl Iterator<Item = u32> {
    let entries = fs::read_dir("/proc").unwrap().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// Every process that descends from `ancestor`, its children first.
pub fn descendants(ancestor: u32) -> Vec<u32> {
    let with_parent = |pid: u32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        Some((pid, parent.trim().parse::<u32>().ok()?))
    };
    let all: Vec<_> = all().filter_map(with_parent).collect();
    let mut family = vec![ancestor];
    let mut visited = 0;
    while let Some(&next) = family.get(visited) {
        let children = all.iter().filter(|(_, parent)| *parent == next);
        family.extend(children.map(|(pid, _)| pid));
        visited += 1;
    }
    family.split_off(1)
}

/// Those that have `home` for their home folder, whoever their parent now is.
pub fn at_home(home: &Path) -> Vec<u32> {
    let mark = format!("HOME={}\0", home.display());
    let is_there = |pid: &u32| {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        String::from_utf8_lossy(&environment).contains(&mark)
    };
    all().filter(is_there).collect()
}

/// The content processes of `browser` that have a page, which the spare has not.
pub fn pages(browser: u32) -> Vec<u32> {
    let runs_script = |pid: &u32| {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter();
        let name = |thread: fs::DirEntry| fs::read_to_string(thread.path().join("comm")).ok();
        let mut names = threads.flatten().flatten().filter_map(name);
        names.any(|name| name.starts_with("Script"))
    };
    descendants(browser)
        .into_iter()
        .filter(runs_script)
        .collect()
}

#[track_caller]
pub fn kill_pages(browser: u32) {
    let pages = pages(browser);
    assert!(!pages.is_empty());
    pages.into_iter().for_each(kill);
}

/// Kills a process that the test's own browser started.
pub fn kill(pid: u32) {
    let _ = kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL);
}

/// A process that has ended has no program, even before it is reaped.
pub fn is_alive(pid: u32) -> bool {
    fs::read_link(format!("/proc/{pid}/exe")).is_ok()
}

/// How many files and sockets it has open.
pub fn descriptors(pid: u32) -> usize {
    fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count()
}
