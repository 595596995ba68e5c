//! Cancellation that blocking code can observe.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Code, Error, Result};

#[derive(Clone, Default)]
pub struct Cancel(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    cancelled: bool,
    listeners: Vec<Box<dyn FnOnce() + Send>>,
}

impl Cancel {
    pub fn cancel(&self) {
        let listeners = {
            let mut state = self.0.lock();
            state.cancelled = true;
            std::mem::take(&mut state.listeners)
        };
        listeners.into_iter().for_each(|listener| listener());
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.lock().cancelled
    }

    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() {
            return Err(Error::new(Code::Cancelled, "the call was cancelled", "Call again if you still need it."));
        }
        Ok(())
    }

    /// Runs `listener` on cancellation, or now if that has happened.
    pub fn on_cancel(&self, listener: impl FnOnce() + Send + 'static) {
        let mut state = self.0.lock();
        if state.cancelled {
            drop(state);
            listener();
        } else {
            state.listeners.push(Box::new(listener));
        }
    }
}
