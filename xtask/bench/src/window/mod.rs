//! The window, on a virtual screen: how soon it shows beside Chromium's, and how it scrolls.

mod screen;
mod scrolling;

use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use self::screen::{BLACK, Color, Screen};
use crate::peer::{Programs, chromium, chromium_flags};
use crate::processes::Family;
use crate::site;
use crate::stats::Samples;

/// The background of the pages, and a point of the window that they cover.
const PAGE: Color = [0x56, 0x34, 0x12];
const IN_PAGE: (usize, usize) = (300, 400);
const IN_TOOLBAR: (usize, usize) = (300, 70);
const IDLE: Duration = Duration::from_secs(3);

pub fn run(programs: &Programs, runs: u16) -> Result<()> {
    let screen = Screen::start()?;
    let url = site::serve(|_| Some(b"<!doctype html><body bgcolor=#123456>".into()))?;
    let trimtab = |opengl| {
        let mut command = Command::new(&programs.trimtab);
        command.env("TRIMTAB_OPENGL", opengl);
        command
    };
    let mut peer = Command::new(chromium()?);
    peer.args(chromium_flags());
    let mut rows = [
        ("Trimtab", trimtab("0")),
        ("Trimtab, on software OpenGL", trimtab("1")),
        ("Chromium", peer),
    ]
    .map(|(name, mut command)| {
        command.arg(&url);
        (name, command, <[Samples; 3]>::default())
    });
    for run in 0..runs {
        for (_, command, [frame, shown, idle]) in &mut rows {
            screen.take(command)?;
            let browser = shown.time(|| {
                let browser = frame.time(|| {
                    let browser = Family::start(command, TempDir::new()?)?;
                    screen.wait_for("the window", IN_TOOLBAR, |color| color != BLACK)?;
                    Ok(browser)
                })?;
                screen.wait_for("the page", IN_PAGE, |color| color == PAGE)?;
                Ok(browser)
            })?;
            // It takes long, and hardly varies.
            if run == 0 {
                std::thread::sleep(IDLE);
                let before = browser.cpu_milliseconds();
                std::thread::sleep(IDLE);
                idle.add((browser.cpu_milliseconds() - before) / IDLE.as_secs_f64());
            }
        }
    }
    println!(
        "| | First frame (ms) | Page shown (ms) | CPU when idle (ms a second) |\n|---|---|---|---|"
    );
    for (name, _, [frame, shown, idle]) in rows {
        println!("| {name} | {frame} | {shown} | {:.1} |", idle.median());
    }
    println!();
    scrolling::run(programs, &screen)
}
