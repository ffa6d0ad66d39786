//! The handle through which everything else uses the browser.
//!
//! It is a lock around the [`Broker`](trimtab_webmcp::Broker), plus those who wait on it. It has no
//! task of its own: work happens on whichever thread brings a message or awaits an answer. Methods
//! that are not `async` need no runtime, and never wait for a page.

mod calls;
mod diagnosis;
mod error;
mod leaving;
mod listing;
mod navigation;
mod outbox;
mod page;
mod requests;
mod state;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod view;

use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use trimtab_protocol::{Envelope, ToBrowser};
use trimtab_webmcp::LinkId;
pub use trimtab_webmcp::{Disabled, Document, Load, Records};

pub use self::calls::CallOptions;
pub use self::diagnosis::{Cause, Hindrance};
pub use self::error::Error;
pub use self::navigation::{Destination, LoadOptions};
use self::outbox::Outbox;
pub use self::requests::Redirect;
use self::state::State;
pub use self::view::{ConsoleLine, Tab};
use crate::engine::{self, Command, Engine};

#[derive(Clone)]
pub struct Browser(Arc<Shared>);

struct Shared {
    engine: Box<dyn Engine>,
    state: Mutex<State>,
    /// Rung after every change of `state`.
    changed: Notify,
}

/// Something that happened in a tab.
#[derive(Clone, Debug)]
pub enum Event {
    /// Registrations, calls (pages' own too), notices and navigations.
    Webmcp(trimtab_webmcp::Event),
    /// Tabs, titles, dialogs, crashes and the console.
    Engine(engine::Event),
}

impl Browser {
    pub fn new(engine: Box<dyn Engine>) -> Self {
        Self(Arc::new(Shared {
            engine,
            state: Mutex::default(),
            changed: Notify::new(),
        }))
    }

    /// Connects a script thread. `send` gets JSON envelopes one at a time, in order, with no lock
    /// held, so it may block and may call back.
    pub fn link(&self, send: Box<dyn Fn(String) + Send + Sync>) -> Link {
        let outbox = Outbox::new(move |envelope| {
            send(serde_json::to_string(&envelope).expect("messages have only string keys"));
        });
        Link {
            browser: self.clone(),
            id: self.0.state.lock().add_link(outbox),
            records: None,
        }
    }

    /// Takes news from the engine.
    pub fn notify(&self, event: engine::Event) {
        self.update(|state| state.notify(event));
    }

    /// Calls `listener` with every event, in order, until the subscription is dropped. It runs on
    /// the thread that brought the event, so it must not block. It may use the browser.
    pub fn subscribe(&self, listener: impl Fn(Event) + Send + Sync + 'static) -> Subscription {
        let outbox = Outbox::new(listener);
        self.0.state.lock().subscribers.push(outbox.clone());
        Subscription {
            browser: self.clone(),
            outbox,
        }
    }

    /// The addresses that `host` has now. The name goes out to DNS.
    pub async fn look_up(&self, host: &str) -> Vec<IpAddr> {
        let (host, (reply, found)) = (host.to_owned(), oneshot::channel());
        self.command(Command::LookUp { host, reply });
        found.await.unwrap_or_default()
    }

    /// Waits for the titles and history that pages have reported, which come by a slower way than
    /// the results of the calls that changed them.
    pub(crate) async fn catch_up(&self) {
        let (done, caught_up) = oneshot::channel();
        self.command(Command::CatchUp(done));
        let _ = caught_up.await;
    }

    fn command(&self, command: Command) {
        self.0.engine.send(command);
    }

    fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.0.state.lock())
    }

    /// Changes the state, then delivers what follows from that with the lock released.
    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.0.state.lock();
        let value = change(&mut state);
        let deliveries = state.take_deliveries();
        drop(state);
        deliveries.flush(&*self.0.engine);
        self.0.changed.notify_waiters();
        value
    }

    /// Waits until `look` finds something.
    async fn until<T>(&self, mut look: impl FnMut(&State) -> Option<T>) -> T {
        loop {
            let changed = self.0.changed.notified();
            if let Some(found) = self.read(&mut look) {
                return found;
            }
            changed.await;
        }
    }
}

/// The browser's end of a script thread's connection. Dropping it says that the thread is gone.
pub struct Link {
    browser: Browser,
    id: LinkId,
    records: Option<Box<dyn Records>>,
}

impl Link {
    /// From now on the link is believed only as far as `records` bear it out.
    pub fn held_to(mut self, records: impl Records + 'static) -> Self {
        self.records = Some(Box::new(records));
        self
    }

    /// Takes one JSON envelope. Nonsense is dropped.
    pub fn receive(&self, json: &str) {
        match serde_json::from_str::<Envelope<ToBrowser>>(json) {
            Ok(envelope) => self.browser.update(|state| {
                let vetted = match &self.records {
                    Some(records) => state.broker.vet(self.id, &**records, envelope),
                    None => Some(envelope),
                };
                match vetted {
                    Some(envelope) => state.broker.receive(self.id, envelope),
                    None => tracing::debug!("dropped a claim that the engine does not bear out"),
                }
            }),
            // The error's text could quote the page.
            Err(error) => tracing::warn!(kind = ?error.classify(), "dropped an unreadable message"),
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let outbox = self.browser.update(|state| state.remove_link(self.id));
        drop(outbox);
    }
}

/// Keeps a listener subscribed.
#[must_use = "dropping a subscription ends it"]
pub struct Subscription {
    browser: Browser,
    outbox: Arc<Outbox<Event>>,
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let subscribers = &mut self.browser.0.state.lock().subscribers;
        subscribers.retain(|other| !Arc::ptr_eq(other, &self.outbox));
    }
}
