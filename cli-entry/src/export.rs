//! A file that the user names for gm's output.

use std::path::{Path, PathBuf};

use gm_messages::{Error, Result};
use gm_storage::disk;

const LARGEST: u64 = 256 << 20;

pub struct Export(PathBuf);

impl Export {
    /// Refuses a file with content, unless `is_ours` takes that for an earlier export of this `kind`.
    pub fn new(file: &Path, kind: &str, is_ours: fn(&str) -> bool) -> Result<Self> {
        let file = std::path::absolute(file).map_err(|cause| Error::io("find the file's place", &cause))?;
        let has_content = file.metadata().is_ok_and(|it| it.is_file() && it.len() > 0);
        if has_content && !disk::read(&file, LARGEST).ok().flatten().is_some_and(|old| is_ours(&disk::lossy(&old))) {
            let message = format!("{} exists, and is no {kind} of gm's", file.display());
            return Err(Error::invalid(message, "Name another file, or remove that one."));
        }
        Ok(Self(file))
    }

    pub fn write(self, text: &str) -> Result<PathBuf> {
        disk::write_through(&self.0, text.as_bytes()).map(|()| self.0)
    }
}
