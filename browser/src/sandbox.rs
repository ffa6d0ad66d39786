//! Confines a content process: it can compute, read fonts and talk to the browser, and no more.
//! docs/security.md says what that guarantees.

mod self_check;
mod syscalls;

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr,
    RulesetCreatedAttr, Scope, path_beneath_rules,
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The most that one content process may allocate, on a machine with at least twice as much.
const MEMORY_LIMIT: u64 = 4 << 30;

/// Fonts, wherever distributions keep them, the time zone, and the process's own statistics.
const READABLE: [&str; 13] = [
    "/dev/urandom",
    "/etc/localtime",
    "/etc/timezone",
    "/gnu/store",
    "/nix/store",
    "/proc/self",
    "/run/host/fonts",
    "/sys/devices/system/cpu",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/share",
    "/usr/share",
    "/var/lib/texmf",
];

/// Call before any thread starts. A process that cannot be confined does not go on.
pub fn confine() {
    let confined = limit_memory()
        .context("memory limit")
        .and_then(|()| limit_files().context("Landlock"))
        .and_then(|()| syscalls::limit().context("seccomp"));
    if let Err(error) = confined {
        eprintln!("trimtab: cannot confine a page's process: {error:#}");
        std::process::exit(1);
    }
    self_check::arm();
}

/// Tells the user if this kernel cannot keep pages from reading files.
pub fn warn_if_weak() {
    let probe = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(ABI::V1));
    if probe.is_err() {
        tracing::warn!(
            "this kernel has no Landlock, so a page that breaks into its process could read your \
             files; use Linux 5.13 or later, with landlock among the `lsm=` boot options"
        );
    }
}

/// `RLIMIT_DATA` counts memory in use, and not the address space that JavaScript only reserves.
fn limit_memory() -> Result<()> {
    // SAFETY: `sysconf` has no preconditions.
    let (pages, page_size) = unsafe {
        (
            libc::sysconf(libc::_SC_PHYS_PAGES),
            libc::sysconf(libc::_SC_PAGESIZE),
        )
    };
    let half_of_memory = u64::try_from(pages * page_size / 2)?;
    let inherited = getrlimit(Resource::Data).current.unwrap_or(u64::MAX);
    let data = MEMORY_LIMIT.min(half_of_memory).min(inherited);
    // A core dump would be a page's memory written to disk.
    for (resource, limit) in [(Resource::Data, data), (Resource::Core, 0)] {
        let (current, maximum) = (Some(limit), Some(limit));
        setrlimit(resource, Rlimit { current, maximum })?;
    }
    // If the machine runs out all the same, the kernel should end a tab and not the browser.
    let _ = std::fs::write("/proc/self/oom_score_adj", "500");
    Ok(())
}

/// Takes away as much as this kernel's Landlock knows of.
fn limit_files() -> Result<()> {
    let abi = ABI::V9;
    let read = AccessFs::ReadFile | AccessFs::ReadDir;
    let browser_socket = env::args_os().next_back();
    Ruleset::default()
        .handle_access(AccessFs::from_all(abi))?
        .handle_access(AccessNet::from_all(abi))?
        .scope(Scope::from_all(abi))?
        .create()?
        .add_rules(path_beneath_rules(READABLE, read))?
        .add_rules(path_beneath_rules(user_fonts(), read))?
        .add_rules(path_beneath_rules(browser_socket, AccessFs::ResolveUnix))?
        .restrict_self()?;
    Ok(())
}

fn user_fonts() -> impl Iterator<Item = PathBuf> {
    let under = |variable, path| Some(PathBuf::from(env::var_os(variable)?).join(path));
    let folders = [
        under("HOME", ".fonts"),
        under("HOME", ".local/share/fonts"),
        under("XDG_DATA_HOME", "fonts"),
    ];
    folders.into_iter().flatten()
}
