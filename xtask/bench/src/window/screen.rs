//! A virtual screen, whose pixels can be read as programs draw them.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::processes::{Family, poll};

const WIDTH: usize = 1280;
const HEIGHT: usize = 800;

/// As Xvfb stores it: blue, green, red.
pub type Color = [u8; 3];
pub const BLACK: Color = [0, 0, 0];

pub struct Screen {
    name: String,
    memory: File,
    /// Where in `memory` the pixels start.
    start: u64,
    _server: Family,
}

impl Screen {
    pub fn start() -> Result<Self> {
        let folder = TempDir::new()?;
        let mut xvfb = Command::new("Xvfb");
        xvfb.args(["-displayfd", "1", "-noreset", "-screen", "0"])
            .arg(format!("{WIDTH}x{HEIGHT}x24"))
            .arg("-fbdir")
            .arg(folder.path())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut server = Family::start(&mut xvfb, folder)?;
        let mut number = String::new();
        BufReader::new(server.child.stdout.take().context("a pipe")?).read_line(&mut number)?;
        let memory = File::open(server.home.path().join("Xvfb_screen0"))?;
        Ok(Self {
            name: format!(":{}", number.trim()),
            start: memory.metadata()?.len() - (WIDTH * HEIGHT * 4) as u64,
            memory,
            _server: server,
        })
    }

    /// Makes `command` open its window here, once the last one has gone.
    pub fn take(&self, command: &mut Command) -> Result<()> {
        command
            .env("DISPLAY", &self.name)
            .env_remove("WAYLAND_DISPLAY")
            .stderr(Stdio::null());
        self.wait_for("an empty screen", (300, 70), |color| color == BLACK)
    }

    pub fn pixels(&self, columns: Range<usize>, rows: Range<usize>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; columns.len() * rows.len() * 4];
        for (row, line) in rows.zip(bytes.chunks_mut(columns.len() * 4)) {
            let offset = (row * WIDTH + columns.start) * 4;
            self.memory
                .read_exact_at(line, self.start + offset as u64)?;
        }
        Ok(bytes)
    }

    pub fn wait_for(
        &self,
        what: &str,
        (x, y): (usize, usize),
        wanted: impl Fn(Color) -> bool,
    ) -> Result<()> {
        poll(what, || {
            let pixel = self.pixels(x..x + 1, y..y + 1).ok()?;
            wanted(*pixel.first_chunk()?).then_some(())
        })
    }

    /// Real input, as `xdotool` takes it.
    pub fn input(&self, words: &str) -> Result<()> {
        let mut xdotool = Command::new("xdotool");
        xdotool.env("DISPLAY", &self.name).args(words.split(' '));
        ensure!(xdotool.status()?.success(), "xdotool {words} failed");
        Ok(())
    }
}
