//! Enough of a file's metadata to know that it has not changed.

use std::{fs::Metadata, os::unix::fs::MetadataExt};

use gm_messages::Millis;
use serde::{Deserialize, Serialize};

/// Holds the change time too, which a program cannot set back as it can the modification time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub modified: (i64, u32),
    pub changed: (i64, u32),
    pub size: u64,
    pub inode: u64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            modified: (metadata.mtime(), metadata.mtime_nsec() as u32),
            changed: (metadata.ctime(), metadata.ctime_nsec() as u32),
            size: metadata.len(),
            inode: metadata.ino(),
        }
    }

    pub fn at(path: &std::path::Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::of)
    }

    /// Whether a write after `moment` must give another stamp. File times tick slowly, so a file written just
    /// before may be written again within the same tick.
    pub fn settled_by(&self, moment: Millis) -> bool {
        let (seconds, nanos) = self.changed;
        let tick = if nanos == 0 { 2000 } else { 20 };
        seconds * 1000 + i64::from(nanos / 1_000_000) + tick < moment as i64
    }
}
