//! What a server asks of Linux's scheduler and glibc's allocator. Elsewhere these do nothing.
#![allow(unsafe_code, reason = "no safe crate has these calls; each takes plain numbers, or a struct of them")]

/// Changes how this thread is scheduled. A kernel that refuses leaves it as it was.
#[cfg(target_os = "linux")]
fn reschedule(change: impl FnOnce(&mut libc::sched_attr)) {
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size_of_val(&attributes), 0) == 0 {
            change(&mut attributes);
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
}

/// This thread runs only when nothing else wants to, for good. Threads that it starts inherit that.
pub(crate) fn yield_to_everything() {
    #[cfg(target_os = "linux")]
    reschedule(|it| (it.sched_policy, it.sched_nice, it.sched_flags) = (libc::SCHED_IDLE as u32, 19, 0));
}

/// From Linux 6.12, a thread that asks for short turns gets a busy core at once, though no larger share of it.
/// A verb passes through several threads, and would otherwise wait out a test's turn at each.
pub fn prefer_short_turns() {
    #[cfg(target_os = "linux")]
    reschedule(|it| (it.sched_runtime, it.sched_flags) = (300_000, libc::SCHED_FLAG_RESET_ON_FORK as u64));
}

/// By default glibc keeps each thread's freed copies of a large tree's picture, and a server grows by gigabytes.
pub fn keep_heap_small() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 256 << 10);
        libc::mallopt(libc::M_ARENA_MAX, std::thread::available_parallelism().map_or(2, |it| it.get().max(2)) as i32);
    }
}

pub(crate) fn give_heap_back() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
