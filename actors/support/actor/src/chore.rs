//! Work that an actor does in the background, one run at a time.

use std::{panic::AssertUnwindSafe, sync::Arc};

use parking_lot::Mutex;

type Work = Box<dyn FnOnce() + Send>;

/// While a run is under way, this holds the one that is to follow it, if any.
#[derive(Default)]
pub struct Chore(Arc<Mutex<Option<Option<Work>>>>);

impl Chore {
    /// Runs `work` now, or after the present run in place of whatever else was waiting.
    pub fn start(&self, work: impl FnOnce() + Send + 'static) {
        if self.0.lock().replace(Some(Box::new(work))).is_some() {
            return;
        }
        let state = self.0.clone();
        let next = move || {
            let mut state = state.lock();
            state.take().flatten().inspect(|_| *state = Some(None))
        };
        std::thread::spawn(move || {
            std::iter::from_fn(next).for_each(|work| _ = std::panic::catch_unwind(AssertUnwindSafe(work)))
        });
    }

    pub fn is_running(&self) -> bool {
        self.0.lock().is_some()
    }
}
