//! Tells which entries of some directories changed since the last look.
//!
//! Linux queues an inotify event before the call that caused it returns. So reading the queue dry at the moment of a
//! question proves the answer current, with no thread, no marker file and no wait. Where that does not hold (other
//! systems, network file systems, a full queue), the answer is "look at everything".

use std::path::PathBuf;

#[cfg(target_os = "linux")]
mod inotify;
#[cfg(target_os = "linux")]
pub use inotify::Watcher;

#[cfg(not(target_os = "linux"))]
mod unsupported;
#[cfg(not(target_os = "linux"))]
pub use unsupported::Watcher;

pub enum Changes {
    /// These paths, and no others. A directory stands for all that is in it.
    Only(Vec<PathBuf>),
    Unknown,
}
