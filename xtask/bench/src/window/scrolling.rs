//! Turns the wheel over long lists, and times the frames that reach the screen.

use std::ops::Range;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use tempfile::TempDir;
use trimtab_profile::{Profile, SavedTab};

use super::screen::Screen;
use super::{IN_PAGE, PAGE};
use crate::peer::Programs;
use crate::processes::Family;
use crate::site;
use crate::stats::{Samples, rounded};

/// It takes its colour when it has offered all its tools.
const LONG_PAGE: &str = "<!doctype html><body text=white><script>
  for (let n = 1; n <= 2000; n++) document.write(`<p style='margin-left: 400px'>Paragraph ${n}, which has a line of words in it to draw.`);
  Promise.all(Array.from({length: 10000}, (_, n) => document.modelContext.registerTool(
    {name: `tool_${n}`, description: `Looks up the orders of region ${n} and totals them by month`, execute: () => n}
  ))).then(() => document.body.bgColor = '#123456');
</script>";

/// Rows of the screen that always have some text in them.
const WATCHED: Range<usize> = 380..440;
const SIDEBAR: Range<usize> = 920..1260;
/// Notches, and milliseconds between them: faster than frames come.
const WHEEL: &str = "--repeat 300 --delay 10";
const WHEEL_UP: u8 = 4;
const WHEEL_DOWN: u8 = 5;

pub fn run(programs: &Programs, screen: &Screen) -> Result<()> {
    let home = TempDir::new()?;
    let (folder, url) = (
        home.path().join("profile"),
        site::serve(|_| Some(LONG_PAGE.into()))?,
    );
    save_conversation(&Profile::open(&folder)?, url)?;
    let mut command = Command::new(&programs.trimtab);
    screen.take(command.arg("--profile").arg(folder))?;
    // No question is asked, so nothing needs to answer here.
    command.args([
        "--model",
        "openai:none",
        "--base-url",
        &site::serve(|_| None)?,
    ]);
    let browser = Family::start(&mut command, home)?;
    screen.wait_for("the page's tools", IN_PAGE, |color| color == PAGE)?;
    screen.input("search --onlyvisible --class trimtab windowfocus")?;

    println!(
        "| Scrolling | Frames a second | Between frames (ms) | Longest wait (ms) | CPU a frame (ms) |"
    );
    println!("|---|---|---|---|---|");
    for (name, keys, columns, button) in [
        ("1,000 messages", "ctrl+e", SIDEBAR, WHEEL_UP),
        ("10,000 tools", "ctrl+shift+e", SIDEBAR, WHEEL_DOWN),
        ("A page of 2,000 paragraphs", "ctrl+e", 400..740, WHEEL_DOWN),
    ] {
        screen.input(&format!(
            "key {keys} mousemove {} 600 sleep 1",
            columns.start
        ))?;
        let before = browser.cpu_milliseconds();
        let frames = frames(screen, columns, &format!("click {WHEEL} {button}"))?;
        let cpu = browser.cpu_milliseconds() - before;
        ensure!(frames.len() > 10, "{name} did not scroll");
        let mut waits = Samples::default();
        (frames.windows(2)).for_each(|pair| waits.add((pair[1] - pair[0]).as_secs_f64() * 1e3));
        let seconds = (frames[frames.len() - 1] - frames[0]).as_secs_f64();
        let [rate, longest, cost] = [
            (frames.len() - 1) as f64 / seconds,
            waits.quantile(1.0),
            cpu / frames.len() as f64,
        ]
        .map(rounded);
        println!("| {name} | {rate} | {waits} | {longest} | {cost} |");
    }
    println!();
    Ok(())
}

/// Leaves a tab at `url` for the browser to restore, with 1,000 messages beside it.
fn save_conversation(profile: &Profile, url: String) -> Result<()> {
    let exchange = |n| {
        let text = format!(
            "Cart **{n}** holds two things, both of which can be sent today:\n\n\
             - a `kettle` in brushed steel\n- six cups\n\nSee [the cart](https://shop.example/{n})."
        );
        let question = format!("What is in cart {n}?");
        [json!({"user": question}), json!({"answer": {"text": text}})]
    };
    let list: Vec<_> = (1..=500).flat_map(exchange).collect();
    let id = profile.save_conversation(None, "Carts", &json!({"messages": {"list": list}}))?;
    Ok(profile.set_open_tabs(&[SavedTab {
        url,
        active: true,
        conversation: Some(id),
        ..SavedTab::default()
    }])?)
}

/// When the picture in `columns` changed, while `input` was being given.
fn frames(screen: &Screen, columns: Range<usize>, input: &str) -> Result<Vec<Instant>> {
    let look = || screen.pixels(columns.clone(), WATCHED);
    let (mut frames, mut seen) = (Vec::new(), look()?);
    std::thread::scope(|scope| {
        let hand = scope.spawn(|| screen.input(input));
        while !hand.is_finished() {
            std::thread::sleep(Duration::from_micros(500));
            if look()? != seen {
                frames.push(Instant::now());
                // A frame that was caught half drawn is not to be counted twice.
                std::thread::sleep(Duration::from_millis(2));
                seen = look()?;
            }
        }
        hand.join().expect("it does not panic").map(|()| frames)
    })
}
