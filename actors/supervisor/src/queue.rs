//! The bound on one actor's messages, and its counts.

use std::sync::{
    Arc,
    atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
};

use gm_messages::health::ActorState;

/// How many messages one actor may have waiting or running. Past that the answer is `busy`.
pub const LONGEST: usize = 256;

#[derive(Default)]
pub struct Queue {
    depth: AtomicUsize,
    messages: AtomicU64,
    refused: AtomicU64,
    restarts: AtomicU64,
}

/// Held by a message until it is answered.
pub struct Place {
    queue: Arc<Queue>,
    /// From 1.
    pub number: u64,
}

impl Queue {
    pub fn enter(self: &Arc<Self>) -> Option<Place> {
        if self.depth.fetch_update(Relaxed, Relaxed, |depth| (depth < LONGEST).then_some(depth + 1)).is_err() {
            self.refused.fetch_add(1, Relaxed);
            return None;
        }
        Some(Place { queue: self.clone(), number: self.messages.fetch_add(1, Relaxed) + 1 })
    }

    pub fn state(&self, name: &str) -> ActorState {
        let [messages, refused, restarts] = [&self.messages, &self.refused, &self.restarts].map(|it| it.load(Relaxed));
        ActorState { name: name.to_owned(), messages, queued: self.depth.load(Relaxed), refused, restarts }
    }
}

impl Place {
    pub fn count_restart(&self) {
        self.queue.restarts.fetch_add(1, Relaxed);
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.queue.depth.fetch_sub(1, Relaxed);
    }
}
