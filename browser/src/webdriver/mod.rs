//! W3C WebDriver. Servo's server speaks HTTP on threads of its own, and sends here whatever only the
//! embedder can do. Commands are carried out one at a time, on the engine's thread.

mod commands;

mod loads;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Context;
use servo::{
    EventLoopWaker, GenericSender, InputEventId, JSValue, LoadStatus, Preferences,
    WebDriverJSResult, WebDriverLoadStatus, WebViewId,
};
use tokio::sync::{Notify, oneshot};
use trimtab_protocol::TabId;

use self::loads::Loads;
use crate::engine::{Engine, News};

#[derive(Default)]
pub struct Driver {
    selected: Cell<Option<TabId>>,
    loads: Loads,
    /// Where the running script's result goes. A dialog stops the script, and answers in its place.
    script: RefCell<Option<(TabId, GenericSender<WebDriverJSResult>)>>,
    /// The input event that is on its way, and who waits for it to be handled.
    input: RefCell<Option<(TabId, InputEventId, oneshot::Sender<()>)>>,

    /// What to answer the open `prompt` with.
    prompt_text: Cell<Option<String>>,
}

struct Ring(Arc<Notify>);

impl EventLoopWaker for Ring {
    fn clone_box(&self) -> Box<dyn EventLoopWaker> {
        Box::new(Self(self.0.clone()))
    }

    fn wake(&self) {
        self.0.notify_one();
    }
}

fn tab_of(view: WebViewId) -> TabId {
    TabId(embedder_traits::trimtab::tab_number(view))
}

impl Driver {
    /// Starts the server. Port 0 picks a free one, and prints the address.
    pub fn start(
        engine: &Rc<Engine>,
        port: u16,
        preferences: Preferences,
    ) -> anyhow::Result<Rc<Self>> {
        let (sender, commands) = crossbeam_channel::unbounded();
        let arrived = Arc::new(Notify::new());
        let waker = Box::new(Ring(arrived.clone()));
        let address = webdriver_server::start_server(port, sender, waker, preferences)
            .with_context(|| format!("--webdriver: cannot listen on port {port}"))?;
        if port == 0 {
            println!("http://{address}/");
        }

        let driver = Rc::new(Self::default());
        let (server, its_engine) = (driver.clone(), engine.clone());
        engine.spawn(async move {
            loop {
                arrived.notified().await;
                while let Ok(command) = commands.try_recv() {
                    server.obey(&its_engine, command).await;
                }
            }
        });
        Ok(driver)
    }

    /// Ends whichever waits this news puts an end to.
    pub fn hear(&self, news: &News) {
        match *news {
            News::Load(tab, LoadStatus::Complete) => {
                self.loads.end(tab, WebDriverLoadStatus::Complete)
            }
            News::Navigated(tab) => drop(self.take_script(tab)),
            News::Dialog(tab, Some(_)) => {
                self.prompt_text.take();
                if let Some(script) = self.take_script(tab) {
                    let _ = script.send(Ok(JSValue::Null));
                }
                self.interrupt(tab, WebDriverLoadStatus::Blocked);
            }
            News::Closed(tab) | News::Crashed(tab, _) => {
                self.take_script(tab);
                self.interrupt(tab, WebDriverLoadStatus::NavigationStop);
            }
            News::InputHandled(id, _) => {
                self.input
                    .borrow_mut()
                    .take_if(|(_, awaited, _)| *awaited == id);
            }
            _ => {}
        }
    }

    fn interrupt(&self, tab: TabId, status: WebDriverLoadStatus) {
        self.loads.end(tab, status);
        self.input.borrow_mut().take_if(|(its, ..)| *its == tab);
    }

    /// Once this copy is dropped, the server sees at once if the script's page goes away.
    fn take_script(&self, tab: TabId) -> Option<GenericSender<WebDriverJSResult>> {
        let script = self.script.borrow_mut().take_if(|(its, _)| *its == tab);
        script.map(|(_, result)| result)
    }
}
