//! Delivery in order, outside the browser's lock, with no thread of its own.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

pub(super) struct Outbox<T> {
    queue: Mutex<Queue<T>>,
    deliver: Box<dyn Fn(T) + Send + Sync>,
}

struct Queue<T> {
    items: VecDeque<T>,
    flushing: bool,
}

impl<T> Outbox<T> {
    pub fn new(deliver: impl Fn(T) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            queue: Mutex::new(Queue {
                items: VecDeque::new(),
                flushing: false,
            }),
            deliver: Box::new(deliver),
        })
    }

    /// Called under the browser's lock, which is what fixes the order.
    pub fn push(&self, item: T) {
        self.queue.lock().items.push_back(item);
    }

    /// Delivers everything. If a flush is under way, here or on another thread, that one does.
    pub fn flush(&self) {
        let mut queue = self.queue.lock();
        if std::mem::replace(&mut queue.flushing, true) {
            return;
        }
        while let Some(item) = queue.items.pop_front() {
            MutexGuard::unlocked(&mut queue, || (self.deliver)(item));
        }
        queue.flushing = false;
    }
}
