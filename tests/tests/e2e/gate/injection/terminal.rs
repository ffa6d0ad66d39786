//! A person at a terminal, who answers the gate's prompts.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::process::{Command, Stdio};
use std::ptr::{null, null_mut};

use trimtab_tests::{Output, Process};

/// Gives the answers in turn, and then declines. The answer `wait` calls `meanwhile` with the
/// prompt still open. Every answer must be asked for.
pub fn run(mut command: Command, answers: &[String], meanwhile: impl Fn() + Sync) -> Output {
    let (mut keyboard, terminal) = open();
    command
        .stdin(terminal.try_clone().unwrap())
        .stderr(terminal)
        .stdout(Stdio::piped());
    let process = Process::spawn(&mut command);
    drop(command);
    std::thread::scope(|scope| {
        let person = scope.spawn(|| {
            let (mut screen, mut answers) = (Vec::new(), answers.iter().map(String::as_str));
            let mut byte = [0];
            while keyboard.read_exact(&mut byte).is_ok() {
                screen.extend(byte);
                if screen.ends_with(b"[n]: ") {
                    let mut answer = answers.next();
                    if answer == Some("wait") {
                        meanwhile();
                        answer = answers.next();
                    }
                    writeln!(keyboard, "{}", answer.unwrap_or("n")).unwrap();
                }
            }
            let screen = String::from_utf8_lossy(&screen).into_owned();
            assert_eq!(answers.next(), None, "too few prompts: {screen}");
            screen
        });
        let output = process.finish();
        let stderr = person.join().unwrap();
        Output { stderr, ..output }
    })
}

/// The two ends of a pseudo-terminal.
fn open() -> (File, File) {
    let (mut outer, mut inner) = (0, 0);
    // SAFETY: `openpty` writes two new descriptors, which nothing else owns.
    let ends = unsafe {
        assert_eq!(
            libc::openpty(&mut outer, &mut inner, null_mut(), null(), null()),
            0
        );
        (File::from_raw_fd(outer), File::from_raw_fd(inner))
    };
    // Unlike the originals, clones are not inherited by other tests' children.
    (ends.0.try_clone().unwrap(), ends.1.try_clone().unwrap())
}
