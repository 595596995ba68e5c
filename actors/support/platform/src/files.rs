//! Links, permissions and ownership.

use std::{
    ffi::OsStr,
    fs::{self, DirBuilder, Metadata, Permissions},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    },
    path::{Path, PathBuf},
};

/// What stands between the folders of `PATH` and variables like it.
pub const PATH_GAP: &str = ":";

const OWNER_ONLY: u32 = 0o700;

/// Tells the users of one machine apart, in a folder that they share.
pub fn user_id() -> String {
    rustix::process::geteuid().as_raw().to_string()
}

/// Makes a folder that only this user can enter, with its parents, or closes one that is there to others.
pub fn make_private_dir(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.mode() & 0o077 == 0 => Ok(()),
        Ok(_) => fs::set_permissions(path, Permissions::from_mode(OWNER_ONLY)),
        Err(_) => DirBuilder::new().recursive(true).mode(OWNER_ONLY).create(path),
    }
}

/// Whether this is a real folder of this user's, and not something that another user put in its place.
pub fn is_own_dir(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|it| it.is_dir() && it.uid() == rustix::process::geteuid().as_raw())
}

pub fn is_writable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

/// Whether the file has another name, which replacing it would leave with the old content.
pub fn is_hard_linked(metadata: &Metadata) -> bool {
    metadata.is_file() && metadata.nlink() > 1
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// A path as git prints it.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Removes whatever is at `path`, also folders that were made read-only. It follows no link.
pub fn remove_all(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(cause) => Err(cause),
        Ok(metadata) if !metadata.is_dir() => fs::remove_file(path),
        Ok(_) => fs::remove_dir_all(path).or_else(|_| {
            open_to_owner(path)?;
            fs::read_dir(path)?.try_for_each(|entry| remove_all(&entry?.path()))?;
            fs::remove_dir(path)
        }),
    }
}

/// Lets its owner list and change a folder.
pub fn open_to_owner(dir: &Path) -> io::Result<()> {
    let mode = fs::symlink_metadata(dir)?.mode();
    if mode & OWNER_ONLY == OWNER_ONLY {
        return Ok(());
    }
    fs::set_permissions(dir, Permissions::from_mode(mode | OWNER_ONLY))
}
