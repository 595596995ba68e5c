//! Bringing a copy up to date. A file is copied again unless both it and its copy are as they were after the last time.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsString,
    fs::{self, File, Metadata},
    hash::{Hash, Hasher},
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use gm_messages::Millis;
use gm_platform::files;
use gm_storage::stamp::Stamp;
use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use crate::{
    Lab,
    listing::Node,
    mirror::{Mirror, link_target},
};

const LARGEST_RELOCATED: u64 = 16 << 20;
const LARGEST_SETTINGS: u64 = 256 << 10;
/// The copies have other inodes and change times than git's index has on record.
const GIT_SETTINGS: &str = "\n[core]\n\tcheckStat = minimal\n\ttrustctime = false\n\tfsmonitor = false\n";

pub struct Syncer<'a> {
    lab: &'a Lab<'a>,
    /// A hash for each file that was copied, of its stamp and its copy's; in order.
    earlier: Vec<u64>,
    started: Millis,
    is_reused: bool,
}

/// Whether tools write the project's absolute path into a file of this name, even among installed packages.
fn holds_paths(path: &Path) -> bool {
    const NAMES: [&str; 7] = [".git", "commondir", "gitdir", "config", "pyvenv.cfg", "direct_url.json", "Makefile"];
    const ENDS: [&str; 7] = [".pth", ".egg-link", ".cmake", ".make", ".mk", ".ninja", "CMakeCache.txt"];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    NAMES.contains(&&*name)
        || ENDS.iter().any(|end| name.ends_with(end))
        || ["__editable__", "_editable_", ".env"].iter().any(|start| name.starts_with(start))
        || path.parent().is_some_and(|dir| ["bin", ".bin", "Scripts"].iter().any(|it| dir.ends_with(it)))
}

/// The text that a link needs in the lab, so that nothing real can be changed through it.
pub fn relocate_link(mirror: &Mirror, link: &Path, text: &Path) -> PathBuf {
    let named = link_target(link, text);
    if mirror.has(&named) {
        return if text.is_relative() { text.to_owned() } else { mirror.place_of(&named) };
    }
    let Ok(target) = named.canonicalize() else { return mirror.place_of(&named) };
    let can_be_harmed = (target.is_file() || target.is_dir()) && files::is_writable(&target);
    if can_be_harmed || mirror.has(&target) { mirror.place_of(&target) } else { target }
}

fn pair(source: &Stamp, copy: &Metadata) -> u64 {
    let mut hasher = Xxh3::new();
    (source, Stamp::of(copy)).hash(&mut hasher);
    hasher.finish()
}

impl<'a> Syncer<'a> {
    pub fn new(lab: &'a Lab<'a>, earlier: Vec<u64>, started: Millis) -> Self {
        Self { lab, earlier, started, is_reused: lab.slot.is_kept() }
    }

    /// Returns what `earlier` is to be the next time.
    pub fn sync(&self, sources: &BTreeMap<PathBuf, Node>) -> io::Result<Vec<u64>> {
        self.clear_way(Path::new("/"), sources)?;
        let mut pairs = Vec::new();
        for (path, node) in sources {
            let copy = self.lab.mirror.place_of(path);
            pairs.extend(self.node(path, &copy, node, fs::symlink_metadata(&copy).ok())?);
        }
        pairs.sort_unstable();
        Ok(pairs)
    }

    /// Leaves nothing in the folders above the sources but the way to them.
    fn clear_way(&self, dir: &Path, sources: &BTreeMap<PathBuf, Node>) -> io::Result<()> {
        let copy = self.lab.mirror.place_of(dir);
        if !files::is_own_dir(&copy) {
            files::remove_all(&copy)?;
        }
        files::make_private_dir(&copy)?;
        files::open_to_owner(&copy)?;
        let onward = sources.keys().filter_map(|path| path.strip_prefix(dir).ok()?.iter().next());
        let onward: std::collections::BTreeSet<_> = onward.collect();
        for entry in fs::read_dir(&copy)?.flatten().filter(|entry| !onward.contains(&*entry.file_name())) {
            files::remove_all(&entry.path())?;
        }
        let mut dirs = onward.into_iter().map(|name| dir.join(name)).filter(|path| !sources.contains_key(path));
        dirs.try_for_each(|dir| self.clear_way(&dir, sources))
    }

    fn node(&self, real: &Path, copy: &Path, node: &Node, present: Option<Metadata>) -> io::Result<Vec<u64>> {
        let is_dir = present.as_ref().is_some_and(Metadata::is_dir);
        match node {
            Node::File(stamp) => return Ok(Vec::from_iter(self.file(real, copy, stamp, present.is_some())?)),
            Node::Link(text) => {
                let text = relocate_link(&self.lab.mirror, real, text);
                if fs::read_link(copy).ok().as_ref() != Some(&text) {
                    files::remove_all(copy)?;
                    files::symlink(&text, copy)?;
                }
            }
            Node::GitObjects => {
                files::remove_all(copy)?;
                fs::create_dir_all(copy.join("info"))?;
                fs::create_dir(copy.join("pack"))?;
                fs::write(copy.join("info/alternates"), [real.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
            }
            Node::CargoTarget if is_dir => {}
            Node::CargoTarget => files::remove_all(copy)?,
            Node::Dir(children) => {
                if !is_dir {
                    files::remove_all(copy)?;
                    fs::create_dir(copy)?;
                }
                return self.dir(real, copy, children);
            }
        }
        Ok(Vec::new())
    }

    fn dir(&self, real: &Path, copy: &Path, children: &BTreeMap<OsString, Node>) -> io::Result<Vec<u64>> {
        self.lab.cancel.check().map_err(|_| io::ErrorKind::Interrupted)?;
        let entries = fs::read_dir(copy).or_else(|_| files::open_to_owner(copy).and_then(|()| fs::read_dir(copy)))?;
        let mut present: HashMap<_, _> = entries.flatten().map(|it| (it.file_name(), it.metadata().ok())).collect();
        let (mut pairs, mut work) = (Vec::new(), Vec::new());
        for (name, node) in children {
            if self.lab.left_out.iter().any(|it| it.ends_with(name) && it.parent() == Some(real)) {
                continue;
            }
            let metadata = present.remove(name).flatten();
            let known = match (node, &metadata) {
                (Node::File(stamp), Some(metadata)) => Some(pair(stamp, metadata)),
                _ => None,
            };
            match known.filter(|known| self.earlier.binary_search(known).is_ok()) {
                Some(known) => pairs.push(known),
                None => work.push((name, node, metadata)),
            }
        }
        let only_descends = |(_, node, metadata): &(_, &Node, Option<Metadata>)| {
            matches!(node, Node::Dir(_)) && metadata.as_ref().is_some_and(Metadata::is_dir)
        };
        if !present.is_empty() || !work.iter().all(only_descends) {
            files::open_to_owner(copy)?;
        }
        present.keys().try_for_each(|name| files::remove_all(&copy.join(name)))?;
        let sync = |(name, node, metadata)| self.node(&real.join(name), &copy.join(name), node, metadata);
        pairs.extend(work.into_par_iter().map(sync).collect::<io::Result<Vec<_>>>()?.into_iter().flatten());
        Ok(pairs)
    }

    fn file(&self, real: &Path, copy: &Path, stamp: &Stamp, is_present: bool) -> io::Result<Option<u64>> {
        if is_present {
            if let Some(known) = fs::symlink_metadata(copy).ok().map(|it| pair(stamp, &it))
                && self.earlier.binary_search(&known).is_ok()
            {
                return Ok(Some(known));
            }
            files::remove_all(copy)?;
        }
        let source = match fs::metadata(real).and_then(|source| self.write(real, copy, &source).map(|()| source)) {
            Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) => {
                return Ok(None);
            }
            source => source?,
        };
        // Build tools go by times. Source that is put back must look newer than what the lab built without it.
        let is_put_back = self.is_reused && self.lab.is_content(real);
        let file = File::open(copy)?;
        file.set_modified(if is_put_back { SystemTime::now() } else { source.modified()? })?;
        stamp.settled_by(self.started).then(|| file.metadata().map(|copy| pair(stamp, &copy))).transpose()
    }

    /// Whether an ignored file may name the project's path, so that a script would follow it out of the lab.
    fn may_hold_paths(&self, real: &Path, size: u64) -> bool {
        let is_installed = real.iter().any(|part| part == "node_modules" || part == "site-packages");
        // A path as short as `/app` turns up in text that is not about it.
        let is_unmistakable = self.lab.project.root.iter().count() > 2;
        let is_likely = (holds_paths(real) && size <= LARGEST_RELOCATED)
            || (is_unmistakable && !is_installed && size <= LARGEST_SETTINGS);
        is_likely && (real.ends_with(".git") || !self.lab.is_content(real))
    }

    fn write(&self, real: &Path, copy: &Path, source: &Metadata) -> io::Result<()> {
        if self.may_hold_paths(real, source.len()) {
            let bytes = fs::read(real)?;
            if !bytes.contains(&0) {
                let is_git_config = real.ends_with("config") && real.with_file_name("HEAD").is_file();
                let settings = if is_git_config { GIT_SETTINGS } else { "" };
                fs::write(copy, [&self.lab.mirror.relocate(&bytes), settings.as_bytes()].concat())?;
                return fs::set_permissions(copy, source.permissions());
            }
        }
        // On a file system that can, this shares the blocks.
        fs::copy(real, copy).map(drop)
    }
}
