//! Everything in a folder, ignored files too.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use gm_storage::stamp::Stamp;
use rayon::prelude::*;

use crate::mirror::link_target;

pub enum Node {
    File(Stamp),
    /// With its text.
    Link(PathBuf),
    Dir(BTreeMap<OsString, Node>),
    /// A git directory's objects, which never change and so can be borrowed.
    GitObjects,
    /// Cargo's output. It is huge, so a copied lab builds and keeps its own.
    CargoTarget,
}

/// What a git directory holds that a lab has no use for. git-lfs finds its files beside the borrowed objects.
const NOT_GIT_STATE: [&str; 4] = ["gm", "lfs", "worktrees", "index.lock"];

impl Node {
    /// Stops going deeper once it has seen `most_bytes`. Sockets, devices and what cannot be read are passed over.
    pub fn read(path: &Path, most_bytes: u64) -> Option<Self> {
        Self::with(path, &fs::symlink_metadata(path).ok()?, &AtomicU64::new(0), most_bytes)
    }

    fn with(path: &Path, metadata: &fs::Metadata, seen: &AtomicU64, most_bytes: u64) -> Option<Self> {
        if metadata.is_symlink() {
            return fs::read_link(path).ok().map(Self::Link);
        }
        if !metadata.is_dir() {
            return metadata.is_file().then(|| Self::File(Stamp::of(metadata)));
        }
        let entries = fs::read_dir(path).ok()?.flatten().filter_map(|it| Some((it.file_name(), it.metadata().ok()?)));
        let mut entries: BTreeMap<_, _> = entries.collect();
        let has = |name: &str| entries.contains_key(std::ffi::OsStr::new(name));
        if has("CACHEDIR.TAG") && has(".rustc_info.json") {
            return Some(Self::CargoTarget);
        }
        let is_git_dir = has("HEAD") && (has("objects") || has("commondir"));
        let is_too_large = seen.fetch_add(entries.values().map(fs::Metadata::len).sum(), Relaxed) > most_bytes;
        entries.retain(|name, _| !(is_too_large || is_git_dir && NOT_GIT_STATE.iter().any(|it| name == it)));
        let (dirs, files): (Vec<_>, Vec<_>) = entries.into_iter().partition(|(_, metadata)| metadata.is_dir());
        let read = |(name, metadata): (OsString, fs::Metadata)| {
            if metadata.is_file() {
                return Some((name, Self::File(Stamp::of(&metadata))));
            }
            if is_git_dir && name == "objects" {
                return Some((name, Self::GitObjects));
            }
            Self::with(&path.join(&name), &metadata, seen, most_bytes).map(|node| (name, node))
        };
        let mut children: Vec<_> = dirs.into_par_iter().filter_map(read).collect();
        children.extend(files.into_iter().filter_map(read));
        Some(Self::Dir(children.into_iter().collect()))
    }

    pub fn bytes(&self) -> u64 {
        match self {
            Self::File(stamp) => stamp.size,
            Self::Dir(children) => children.values().map(Self::bytes).sum(),
            _ => 0,
        }
    }

    /// Calls `visit` on this and all below it, but not below a folder for which it answers `false`.
    pub fn visit(&self, path: &mut PathBuf, visit: &mut impl FnMut(&Path, &Self) -> bool) {
        if let (true, Self::Dir(children)) = (visit(path, self), self) {
            for (name, child) in children {
                path.push(name);
                child.visit(path, visit);
                path.pop();
            }
        }
    }
}

/// Where a link leads, if that is a file or folder outside `root` which this user can change.
pub fn writable_target_outside(root: &Path, link: &Path, text: &Path) -> Option<PathBuf> {
    if link_target(link, text).starts_with(root) {
        return None;
    }
    let target = link.canonicalize().ok().filter(|target| !target.starts_with(root))?;
    ((target.is_file() || target.is_dir()) && gm_platform::files::is_writable(&target)).then_some(target)
}

/// Each link below `dir`, with its text. No file is looked at, so this is much quicker than [`Node::read`].
pub fn links(dir: &Path) -> Vec<(PathBuf, PathBuf)> {
    let (mut found, mut dirs) = (Vec::new(), Vec::new());
    let is_git_dir = dir.ends_with(".git");
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        match entry.file_type() {
            Ok(kind) if kind.is_symlink() => found.extend(fs::read_link(entry.path()).map(|it| (entry.path(), it))),
            Ok(kind) if kind.is_dir() && (!is_git_dir || entry.file_name() == "hooks") => dirs.push(entry.path()),
            _ => {}
        }
    }
    found.par_extend(dirs.par_iter().flat_map_iter(|dir| links(dir)));
    found
}
