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

/// As [`write`], for a file that the user named. Through a link, or to a device or pipe, it writes in place, since
/// replacing the name would cut it off from what it leads to.
pub fn write_through(path: &Path, bytes: &[u8]) -> Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if !found.is_file() || gm_platform::files::is_hard_linked(&found) => {
            fs::write(path, bytes).map_err(|cause| unwritable(path, &cause))
        }
        _ => write(path, bytes, Durability::Synced),
    }
}

/// `text` with the byte-order mark and encoding that `old` had, which reading it took away.
pub fn encoded_like(old: &[u8], text: &str) -> Vec<u8> {
    let Some((encoding, length)) = encoding_rs::Encoding::for_bom(old) else { return text.into() };
    let (mark, text) = (&old[..length], text.trim_start_matches('\u{feff}'));
    if encoding == encoding_rs::UTF_8 {
        return [mark, text.as_bytes()].concat();
    }
    let unit = if encoding == encoding_rs::UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
    mark.iter().copied().chain(text.encode_utf16().flat_map(unit)).collect()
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
            let file = create().or_else(|_| make_dirs(dir).and_then(|()| create()))?;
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

/// Makes a folder with its parents. What is made in gm's home is private.
pub fn make_dirs(dir: &Path) -> io::Result<()> {
    if crate::project::home().is_some_and(|home| dir.starts_with(home)) && !dir.exists() {
        return gm_platform::files::make_private_dir(dir);
    }
    fs::create_dir_all(dir)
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
