//! The chrome's writes to the profile, made in order on a thread of their own so that the window
//! never waits for the disk.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use trimtab_profile::{Profile, Result};

type Write = Box<dyn FnOnce(&Profile) -> Result<()> + Send>;

pub struct Records {
    /// For reading.
    pub profile: Profile,
    writes: Sender<Write>,
    failures: Receiver<String>,
}

impl Records {
    pub fn new(profile: Profile, ctx: egui::Context) -> Self {
        let (writes, queue) = channel::<Write>();
        let (report, failures) = channel();
        let writer = profile.clone();
        thread::spawn(move || {
            for error in queue.iter().filter_map(|write| write(&writer).err()) {
                let _ = report.send(format!("Could not save to your profile: {error}"));
                ctx.request_repaint();
            }
        });
        Self {
            profile,
            writes,
            failures,
        }
    }

    pub fn write(&self, write: impl FnOnce(&Profile) -> Result<()> + Send + 'static) {
        let _ = self.writes.send(Box::new(write));
    }

    /// Waits for every write so far.
    pub fn flush(&self) {
        let (done, wait) = channel::<()>();
        self.write(move |_| {
            drop(done);
            Ok(())
        });
        let _ = wait.recv();
    }

    /// A write that failed, to tell the user of.
    pub fn failure(&self) -> Option<String> {
        self.failures.try_iter().last()
    }
}
