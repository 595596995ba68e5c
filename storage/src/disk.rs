//! Whole-file reads and atomic writes.

use std::{
    fs::{self, File, Permissions},
    io::{self, Read, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use gm_messages::{Code, Error, Result};
use tempfile::NamedTempFile;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// On the disk when the write returns.
    Synced,
    /// For a file that can be made again from something durable.
    Rebuildable,
}

/// Replaces a file in one step, keeping its permissions.
pub fn write(path: &Path, bytes: &[u8], durability: Durability) -> Result<()> {
    Draft::new(path, bytes, durability)?.publish()
}

/// A file's next content, on the disk but not yet in its place. Making it is the step that can run out of room.
pub struct Draft {
    file: NamedTempFile,
    path: PathBuf,
    durability: Durability,
}

impl Draft {
    pub fn new(path: &Path, bytes: &[u8], durability: Durability) -> Result<Self> {
        let attempt = || {
            let dir = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
            let create =
                || tempfile::Builder::new().prefix(".tmp-").permissions(Permissions::from_mode(0o666)).tempfile_in(dir);
            let file = create().or_else(|_| fs::create_dir_all(dir).and_then(|()| create()))?;
            if let Ok(old) = fs::metadata(path) {
                file.as_file().set_permissions(old.permissions())?;
            }
            file.as_file().write_all(bytes)?;
            if durability == Durability::Synced {
                file.as_file().sync_all()?;
            }
            Ok(file)
        };
        Ok(Self { file: attempt().map_err(|cause| unwritable(path, &cause))?, path: path.to_owned(), durability })
    }

    pub fn publish(self) -> Result<()> {
        self.file.persist(&self.path).map_err(|refused| unwritable(&self.path, &refused.error))?;
        let dir = self.path.parent().filter(|_| self.durability == Durability::Synced);
        dir.map_or(Ok(()), |dir| File::open(dir)?.sync_all()).map_err(|cause| unwritable(&self.path, &cause))
    }
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    Error::io(format_args!("write {}", path.display()), cause)
}

/// Reads a regular file of at most `limit` bytes; `None` if there is none.
pub fn read(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let failed = |cause| Error::io(format_args!("read {}", path.display()), &cause);
    let metadata = match fs::metadata(path) {
        Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        other => other.map_err(failed)?,
    };
    if !metadata.is_file() {
        let message = format!("{} is not a regular file", path.display());
        return Err(Error::new(Code::InvalidFile, message, "Name a file, not a directory, pipe or device."));
    }
    if metadata.len() > limit {
        let message = format!("{} has {} bytes, and the limit is {limit}", path.display(), metadata.len());
        return Err(Error::new(Code::TooLarge, message, "Make the file smaller, or read it with another tool."));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)).map_err(failed)?;
    Ok(Some(bytes))
}

/// Reads a file that gm parses, and may write back: it must be valid UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(path: &Path, limit: u64) -> Result<Option<String>> {
    read(path, limit)?.map(|bytes| text(&bytes, path.display())).transpose()
}

pub fn text(bytes: &[u8], name: impl std::fmt::Display) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(Error::new(Code::InvalidFile, format!("{name} is not UTF-8 text"), "Save it as UTF-8.")),
    }
}

/// Text for showing or searching, where a stray byte does no harm.
pub fn lossy(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// The line, from 1, of the first marker that a merge left in `text`.
pub fn conflict_marker(text: &str) -> Option<usize> {
    text.lines().position(|line| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>")).map(|at| at + 1)
}
