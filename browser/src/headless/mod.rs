//! The engine with no window, for as long as one command's job takes.

use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::task::{Wake, Waker};
use std::thread::{self, Thread};

use dpi::PhysicalSize;
use trimtab_cli::{EngineOptions, Failure, Job};

use crate::engine::software::Surface;
use crate::engine::{Engine, Screen};

const VIEWPORT: PhysicalSize<u32> = PhysicalSize::new(1280, 800);

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

pub fn run(options: EngineOptions, job: Job) -> u8 {
    serve(&options, job)
        .unwrap_or_else(|error| Failure::unavailable(format!("{error:#}")).report(false))
}

fn serve(options: &EngineOptions, job: Job) -> anyhow::Result<u8> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let screen = Screen {
        context: Rc::new(Surface::new(VIEWPORT)),
        scale: 1.0,
        watched: false,
    };
    let engine = Engine::start(options, screen, waker.clone(), runtime.handle().clone())?;

    let (finished, code) = mpsc::channel();
    let browser = engine.browser.clone();
    thread::Builder::new()
        .name("job".into())
        .stack_size(16 << 20)
        .spawn(move || {
            let work = std::panic::AssertUnwindSafe(|| runtime.block_on(job(browser)));
            let _ = finished.send(std::panic::catch_unwind(work).unwrap_or(101));
            waker.wake();
        })?;
    loop {
        // Nobody is here to answer a page, and dropping its requests refuses them.
        drop(engine.spin());
        if let Ok(code) = code.try_recv() {
            engine.finish();
            return Ok(code);
        }
        engine.paint();
        thread::park();
    }
}
