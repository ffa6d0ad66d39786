//! The Debian and Ubuntu packages that the project needs.

use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::shell::{Run, has_program};

pub const TO_BUILD: &[&str] = &[
    "build-essential",
    "clang-19",
    "cmake",
    "libclang-19-dev",
    "libfontconfig-dev",
    "libfreetype-dev",
    "lld-19",
    "llvm-19",
    "m4",
    "pkg-config",
    "python3",
];

/// What the browser loads as it runs, which no look at the binary reveals.
pub const TO_RUN: &[&str] = &[
    "ca-certificates",
    "fonts-dejavu-core",
    "libegl-mesa0",
    "libegl1",
    "libgl1",
    "libgl1-mesa-dri",
    "libgles2",
    "libwayland-client0",
    "libwayland-egl1",
    "libx11-xcb1",
    "libxcursor1",
    "libxi6",
    "libxkbcommon-x11-0",
];

pub const TO_TEST: &[&str] = &["npm", "openssl", "python3-venv", "xdotool", "xvfb"];

/// Installs those that are missing, where there is APT. A program of the same name from another
/// source will do.
pub fn ensure(packages: &[&str]) -> Result<()> {
    let mut missing = Vec::from_iter(packages.iter().copied().filter(|name| !has_program(name)));
    if !has_program("apt-get") {
        eprintln!(
            "note: this needs your system's equivalents of: {}",
            missing.join(" ")
        );
        return Ok(());
    }
    let format = "${db:Status-Status} ${Package}\n";
    let all = Command::new("dpkg-query")
        .args(["--show", "--showformat", format])
        .text()?;
    missing.retain(|name| !all.contains(&format!("\ninstalled {name}\n")));
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.join(" ");
    eprintln!("Installing {names}");
    // One unreachable source fails an update, though the packages may well be in another.
    let _ = apt().arg("update").run();
    let installed = apt()
        .args(["install", "--yes", "--no-install-recommends"])
        .args(missing)
        .run();
    installed.with_context(|| format!("install these as root, then run this again: {names}"))
}

fn apt() -> Command {
    let mut apt = Command::new(if rustix::process::geteuid().is_root() {
        "env"
    } else {
        "sudo"
    });
    apt.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet"]);
    // Standard output is for the browser, or for its path.
    apt.stdin(Stdio::null()).stdout(std::io::stderr());
    apt
}
