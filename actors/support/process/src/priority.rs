//! Keeping background work out of the way, and counting what it costs.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// Runs `work` on a thread of its own, since a thread cannot take its priority back. Threads that it starts inherit it.
pub fn at_low_priority<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let lowered = || {
        // Elsewhere this would lower the whole process.
        #[cfg(target_os = "linux")]
        rustix::process::setpriority_process(Some(rustix::thread::gettid()), 19).ok();
        work()
    };
    std::thread::scope(|scope| scope.spawn(lowered).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The CPU time that this thread has used.
pub fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
