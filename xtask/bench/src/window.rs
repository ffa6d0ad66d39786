//! The window beside Chromium's, on one virtual screen.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::peer::{Programs, chromium, chromium_flags};
use crate::processes::{Family, poll};
use crate::site;
use crate::stats::Samples;

const WIDTH: u64 = 1280;
const HEIGHT: u64 = 800;
/// As Xvfb stores them: blue, green, red.
const BLACK: [u8; 3] = [0, 0, 0];
const PAGE: [u8; 3] = [0x56, 0x34, 0x12];
const IDLE: Duration = Duration::from_secs(3);

pub fn run(programs: &Programs, runs: u16) -> Result<()> {
    let folder = TempDir::new()?;
    let mut xvfb = Command::new("Xvfb");
    xvfb.args([
        "-displayfd",
        "1",
        "-noreset",
        "-screen",
        "0",
        &format!("{WIDTH}x{HEIGHT}x24"),
        "-fbdir",
    ]);
    let mut xvfb = Family::start(
        xvfb.arg(folder.path())
            .stdout(Stdio::piped())
            .stderr(Stdio::null()),
        folder,
    )?;
    let mut display = String::from(":");
    BufReader::new(xvfb.child.stdout.take().context("a pipe")?).read_line(&mut display)?;
    let screen = File::open(xvfb.home.path().join("Xvfb_screen0"))?;
    let pixels = screen.metadata()?.len() - WIDTH * HEIGHT * 4;
    let shows = |what: &str, (x, y): (u64, u64), wanted: &dyn Fn([u8; 3]) -> bool| {
        poll(what, || {
            let mut pixel = [0; 3];
            screen
                .read_exact_at(&mut pixel, pixels + (y * WIDTH + x) * 4)
                .ok()?;
            wanted(pixel).then_some(())
        })
    };
    let (toolbar, page) = ((300, 70), (300, 400));
    let url = site::serve(|_| Some(b"<!doctype html><body bgcolor=#123456>".into()))?;

    let mut rows = ["Trimtab", "Chromium"].map(|name| (name, <[Samples; 3]>::default()));
    for _ in 0..runs {
        for (name, [frame, shown, idle]) in &mut rows {
            let mut command = Command::new(&programs.trimtab);
            if *name == "Chromium" {
                command = Command::new(chromium()?);
                command.args(chromium_flags());
            }
            command
                .arg(&url)
                .env("DISPLAY", display.trim())
                .env_remove("WAYLAND_DISPLAY")
                .stderr(Stdio::null());
            shows("an empty screen", toolbar, &|pixel| pixel == BLACK)?;
            let browser = shown.time(|| {
                let browser = frame.time(|| {
                    let browser = Family::start(&mut command, TempDir::new()?)?;
                    shows("the window", toolbar, &|pixel| pixel != BLACK).map(|()| browser)
                })?;
                shows("the page", page, &|pixel| pixel == PAGE).map(|()| browser)
            })?;
            std::thread::sleep(IDLE);
            let before = browser.cpu_milliseconds();
            std::thread::sleep(IDLE);
            idle.add((browser.cpu_milliseconds() - before) / IDLE.as_secs_f64());
        }
    }
    println!(
        "| | First frame (ms) | Page shown (ms) | CPU when idle (ms a second) |\n|---|---|---|---|"
    );
    for (name, [frame, shown, idle]) in rows {
        println!("| {name} | {frame} | {shown} | {idle} |");
    }
    println!();
    Ok(())
}
