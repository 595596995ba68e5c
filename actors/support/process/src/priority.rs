//! Keeping background work out of the way, and counting what it costs.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// Work that took this long has probably freed much.
const LONG: Duration = Duration::from_secs(2);

/// Runs `work` on a thread of its own, since a thread cannot take its priority back. Threads that it starts inherit it.
pub fn at_low_priority<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let lowered = || {
        crate::tuning::yield_to_everything();
        work()
    };
    let started = std::time::Instant::now();
    let outcome = std::thread::scope(|scope| scope.spawn(lowered).join());
    if started.elapsed() > LONG {
        crate::tuning::give_heap_back();
    }
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The CPU time that this thread has used.
pub fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
