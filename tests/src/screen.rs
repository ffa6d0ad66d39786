//! A virtual X display, with real input and its pixels.

use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::{Process, command, run};

const WIDTH: usize = 1280;
const HEIGHT: usize = 800;
/// How long anything may take to show. Generous: it catches hangs, and measures nothing.
const DEADLINE: Duration = Duration::from_secs(60);

/// Waits until `holds`. The X server announces neither pixels nor titles, so it looks repeatedly.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < DEADLINE, "never happened: {what}");
        thread::sleep(Duration::from_millis(50));
    }
}

/// A part of the screen, in pixels.
#[derive(Clone, Copy)]
pub struct Area {
    pub left: usize,
    pub top: usize,
    pub right: usize,
    pub bottom: usize,
}

impl Area {
    pub fn rows(self, rows: Range<usize>) -> Self {
        Self {
            top: rows.start,
            bottom: rows.end,
            ..self
        }
    }
}

/// A display exactly as large as the browser's window, so that their coordinates agree.
pub struct Screen {
    name: String,
    _server: Process,
    folder: TempDir,
}

impl Default for Screen {
    fn default() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut server = Process::spawn(
            Command::new("Xvfb")
                .args([
                    "-displayfd",
                    "1",
                    "-noreset",
                    "-nolisten",
                    "tcp",
                    "-screen",
                    "0",
                ])
                .arg(format!("{WIDTH}x{HEIGHT}x24"))
                .arg("-fbdir")
                .arg(folder.path())
                .stdout(Stdio::piped())
                .stderr(Stdio::null()),
        );
        let mut number = String::new();
        BufReader::new(server.0.stdout.as_mut().unwrap())
            .read_line(&mut number)
            .unwrap();
        assert!(!number.is_empty(), "Xvfb did not start");
        Self {
            name: format!(":{}", number.trim()),
            _server: server,
            folder,
        }
    }
}

impl Screen {
    /// The binary on this display, with `home` for its home folder.
    pub fn command(&self, home: &Path) -> Command {
        let mut command = command(home);
        command
            .env("DISPLAY", &self.name)
            .env("XDG_RUNTIME_DIR", home)
            .env("WINIT_X11_SCALE_FACTOR", "1");
        command
    }

    /// Starts the browser and gives its window the keyboard, as a window manager would.
    pub fn start(&self, home: &Path, args: &[&str]) -> Process {
        self.start_command(self.command(home).args(args))
    }

    /// [`Screen::start`], for a [`Screen::command`] that needs more than arguments.
    pub fn start_command(&self, command: &mut Command) -> Process {
        let browser = Process::spawn(command);
        eventually("the window opens", || {
            self.on_window("windowfocus").code == Some(0)
        });
        browser
    }

    fn xdotool(&self, args: &[&str]) -> crate::Output {
        let mut command = Command::new("xdotool");
        command
            .env("DISPLAY", &self.name)
            .env("LC_ALL", "C.UTF-8")
            .args(args);
        run(command.stdin(Stdio::null()))
    }

    fn on_window(&self, verb: &str) -> crate::Output {
        self.xdotool(&["search", "--onlyvisible", "--class", "trimtab", verb])
    }

    /// Presses keys one after another, named as in `ctrl+l Return`.
    pub fn keys(&self, keys: &str) {
        let args: Vec<_> = ["key"].into_iter().chain(keys.split(' ')).collect();
        self.xdotool(&args).exits(0);
    }

    pub fn type_text(&self, text: &str) {
        self.xdotool(&["type", "--delay", "2", "--", text]).exits(0);
    }

    /// Button 1 is the left, 2 the middle and 3 the right; 4 and 5 turn the wheel.
    pub fn click(&self, (x, y): (usize, usize), button: u8) {
        let (x, y, button) = (x.to_string(), y.to_string(), button.to_string());
        self.xdotool(&["mousemove", &x, &y, "click", &button])
            .exits(0);
    }

    pub fn drag(&self, (x, y): (usize, usize), (to_x, to_y): (usize, usize)) {
        let words = format!("mousemove {x} {y} mousedown 1 mousemove {to_x} {to_y} mouseup 1");
        self.xdotool(&words.split(' ').collect::<Vec<_>>()).exits(0);
    }

    /// Takes the window off the screen, as a window manager does to minimise it.
    pub fn minimise(&self) {
        self.on_window("windowunmap").exits(0);
        eventually("the window goes", || self.title().is_empty());
    }

    /// The title of the tab on show.
    pub fn title(&self) -> String {
        let name = self.on_window("getwindowname").stdout;
        name.trim_end_matches(" - Trimtab\n").into()
    }

    #[track_caller]
    pub fn expect_title(&self, title: &str) {
        eventually(title, || self.title() == title);
    }

    /// The first pixel of `area`, by rows, that starts a run of `run` pixels of about `rgb`.
    pub fn find(&self, rgb: u32, area: Area, run: usize) -> Option<(usize, usize)> {
        let dump = std::fs::read(self.folder.path().join("Xvfb_screen0")).unwrap();
        let rows = dump[dump.len() - WIDTH * HEIGHT * 4..].chunks(WIDTH * 4);
        let bgr = rgb.to_le_bytes();
        let wanted = |pixel: &[u8]| (0..3).all(|i| pixel[i].abs_diff(bgr[i]) < 12);
        rows.enumerate()
            .take(area.bottom)
            .skip(area.top)
            .find_map(|(y, row)| {
                let starts = |x: &usize| row[x * 4..].chunks(4).take(run).all(wanted);
                Some(((area.left..area.right - run).find(starts)?, y))
            })
    }

    /// Waits for [`Screen::find`] to find something.
    #[track_caller]
    pub fn expect_color(&self, rgb: u32, area: Area, run: usize) -> (usize, usize) {
        let mut found = None;
        eventually(&format!("#{rgb:06x} shows"), || {
            found = self.find(rgb, area, run);
            found.is_some()
        });
        found.unwrap()
    }
}
