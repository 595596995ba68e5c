//! A private view of the file system, in which chosen folders can be changed without changing the real ones.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod system;

use std::path::PathBuf;

pub use system::{View, mount_points};

pub struct Mount {
    pub from: PathBuf,
    pub at: PathBuf,
}

#[derive(Default)]
pub struct Plan {
    /// An empty folder, which takes what is written. It is removed if gm dies.
    pub scratch: PathBuf,
    /// Each shows a real folder, with no mount point below it, and sends changes to `scratch`.
    pub overlays: Vec<Mount>,
    /// Made after those, in order. Each shows one place of the view at another.
    pub binds: Vec<Mount>,
}
