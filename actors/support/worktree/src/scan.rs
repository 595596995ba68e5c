//! Keeps the picture of a worktree current.
//!
//! A file is read only if its stamp matches neither git's index nor our own cache. The index's assume-unchanged and
//! skip-worktree bits are never taken as proof that a file is unchanged.

use std::{
    collections::HashMap,
    fs::{self, Metadata},
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use gix::{
    bstr::ByteSlice,
    index::{
        Entry,
        entry::{Flags, Mode},
    },
};
use gm_messages::{
    Error, Millis, Result,
    tree::{Content, FileKind, Freshness, Oid, Picture, differences, is_harness, is_record},
};
use gm_storage::{cache, stamp::Stamp};
use gm_watch::{Changes, Watcher};
use rayon::prelude::*;

use crate::{
    Git,
    git::{self, Excludes, failed},
    hashing::{self, Filters},
};

/// Past this many paths, a scan is quicker than an update, and empties the picture's list of them.
const MOST_TOUCHED: usize = 20_000;

type Hashes = HashMap<String, (Stamp, Content)>;

pub struct Scanner {
    git: Arc<Git>,
    watcher: Option<Watcher>,
    cache: Option<PathBuf>,
    /// Files whose stamp is not the index's.
    hashes: Hashes,
    /// With the stamps of the exclude file and the config, which decide what is in it.
    picture: Option<(Arc<Picture>, [Option<Stamp>; 2])>,
    /// The index that the picture was made with, if there is a watcher to keep that picture current.
    index: Option<gix::worktree::Index>,
    scans: u64,
    submodules: HashMap<String, Scanner>,
}

/// A file whose content has to be found out.
struct Unread {
    path: PathBuf,
    metadata: Metadata,
    ignored: bool,
}

#[derive(Default)]
struct Found {
    /// The places in the index of files that are as it says.
    known: Vec<usize>,
    unread: Vec<Unread>,
    /// Files and directories that are not in the index.
    untracked: Vec<(PathBuf, Metadata)>,
    other_repositories: Vec<String>,
    ignored: Vec<String>,
}

/// What one pass over the worktree goes by.
struct Pass<'a> {
    root: &'a Path,
    watcher: Option<&'a Watcher>,
    repo: &'a gix::Repository,
    index: &'a gix::index::State,
    started: Millis,
}

impl Scanner {
    pub fn new(git: Arc<Git>, cache: Option<PathBuf>, watch: bool) -> Self {
        let watcher = watch.then(|| Watcher::new(&git.root)).flatten();
        Self {
            git,
            watcher,
            cache,
            hashes: Hashes::new(),
            picture: None,
            index: None,
            scans: 0,
            submodules: HashMap::new(),
        }
    }

    pub fn is_watching(&self) -> bool {
        self.watcher.is_some()
    }

    pub fn picture(&mut self, freshness: Freshness) -> Result<Arc<Picture>> {
        let repo = self.git.repo()?;
        let stamps = ["info/exclude", "config"].map(|name| Stamp::at(&repo.common_dir().join(name)));
        let changes = self.watcher.as_ref().map_or(Changes::Unknown, Watcher::changes);
        // Taken, so that a failure below leaves no picture that has missed these changes.
        let last = self.picture.take();
        if let (None, Some(cache)) = (&last, &self.cache) {
            self.hashes = cache::load(cache);
        }
        let (index, last_index) = (repo.index_or_empty().map_err(failed)?, self.index.take());
        let updated = match (last.zip(last_index), changes) {
            (Some(((picture, known), last_index)), Changes::Only(mut paths))
                if known == stamps && freshness == Freshness::Watched =>
            {
                let restaged = if std::ptr::eq(&**last_index, &**index) {
                    Some(Vec::new())
                } else {
                    restaged(&last_index, &index)
                };
                paths.extend(restaged.iter().flatten().map(|path| self.git.root.join(path)));
                let is_quicker = restaged.is_some() && picture.touched.len() + paths.len() < MOST_TOUCHED;
                is_quicker.then(|| self.update(&repo, &index, picture, paths)).transpose()?.flatten()
            }
            _ => None,
        };
        let mut picture = updated.map_or_else(|| self.scan(&repo, &index), Ok)?;
        self.index = self.is_watching().then_some(index);
        self.look_into_submodules(&mut picture)?;
        self.picture = Some((picture.clone(), stamps));
        Ok(picture)
    }

    fn scan(&mut self, repo: &gix::Repository, index: &gix::index::State) -> Result<Arc<Picture>> {
        let pass =
            Pass { root: &self.git.root, watcher: self.watcher.as_ref(), repo, index, started: gm_storage::now() };
        let mut found = Tracked::new(&pass).visit(Path::new(""))?;
        pass.sort_untracked(&mut found)?;
        let mut picture = Picture::default();
        self.scans += 1;
        picture.scan = self.scans;
        // The index is in order of path, so this spares sorting the paths.
        found.known.sort_unstable();
        let known = found.known.iter().map(|at| &index.entries()[*at]);
        picture.files =
            known.filter_map(|entry| Some((entry.path(index).to_str_lossy().into_owned(), recorded(entry)?))).collect();
        picture.other_repositories.extend(found.other_repositories);
        picture.ignored = found.ignored;
        let earlier = std::mem::take(&mut self.hashes);
        pass.read(found.unread, &earlier, &mut self.hashes, &mut picture)?;
        pass.add_absent(&mut picture)?;
        if let Some(cache) = self.cache.as_ref().filter(|_| earlier != self.hashes) {
            cache::save(cache, &self.hashes);
        }
        self.submodules.retain(|path, _| picture.files.contains_key(path));
        for (path, _) in picture.files.iter().filter(|(_, content)| content.kind == FileKind::Submodule) {
            let git = Git::new(&self.git.root.join(path));
            self.submodules.entry(path.clone()).or_insert_with(|| Self::new(Arc::new(git), None, false));
        }
        Ok(Arc::new(picture))
    }

    /// Applies a few changed paths; `None` if they call for a whole scan.
    fn update(
        &mut self,
        repo: &gix::Repository,
        index: &gix::index::State,
        mut picture: Arc<Picture>,
        paths: Vec<PathBuf>,
    ) -> Result<Option<Arc<Picture>>> {
        let root = &self.git.root;
        // Nothing inside another repository is watched, and a folder may also turn into one.
        let is_gone = |path: &String| !root.join(path).join(".git").exists();
        if picture.other_repositories.iter().any(is_gone)
            || paths.iter().any(|path| path.ends_with(".git") && path.parent() != Some(root))
        {
            return Ok(None);
        }
        let paths = paths.iter().filter_map(|path| path.strip_prefix(root).ok());
        let paths: Vec<_> = paths.filter(|path| !is_skipped(path, true) || !is_skipped(path, false)).collect();
        if paths.is_empty() {
            return Ok(Some(picture));
        }
        let pass = Pass { root, watcher: self.watcher.as_ref(), repo, index, started: gm_storage::now() };
        let mut found = Found::default();
        let edited = Picture::edit(&mut picture);
        for path in paths {
            let name = path.to_string_lossy();
            let inside = format!("{name}/");
            let had_files = [&edited.files, &edited.ignored_harness]
                .iter()
                .any(|files| files.range(inside.clone()..).next().is_some_and(|(file, _)| file.starts_with(&inside)));
            let entry = pass.entry(path);
            let metadata = fs::symlink_metadata(root.join(path)).ok();
            let rules = path.ends_with(".gitignore") || path.ends_with(".gitattributes");
            let special =
                entry.is_some_and(|entry| entry.mode == Mode::COMMIT || entry.flags.contains(Flags::SKIP_WORKTREE));
            let tracked_dir = metadata.as_ref().is_some_and(Metadata::is_dir)
                && index.prefixed_entries(inside.as_str().into()).is_some();
            if name.is_empty() || had_files || rules || special || tracked_dir {
                return Ok(None);
            }
            edited.touched.extend(edited.files.remove_entry(&*name).map(|(path, _)| path));
            edited.ignored_harness.remove(&*name);
            match metadata.filter(|metadata| !is_skipped(path, metadata.is_dir())) {
                Some(metadata) if entry.is_some() && !metadata.is_dir() => {
                    found.unread.push(Unread { path: path.to_owned(), metadata, ignored: false });
                }
                Some(metadata) => found.untracked.push((path.to_owned(), metadata)),
                None => {}
            }
        }
        pass.sort_untracked(&mut found)?;
        edited.other_repositories.extend(found.other_repositories);
        found.ignored.retain(|path| !edited.ignored.contains(path));
        edited.ignored.append(&mut found.ignored);
        edited.touched.extend(found.unread.iter().map(|file| file.path.to_string_lossy().into_owned()));
        pass.read(found.unread, &Hashes::new(), &mut self.hashes, edited)?;
        Ok(Some(picture))
    }

    fn look_into_submodules(&mut self, picture: &mut Arc<Picture>) -> Result<()> {
        for (path, scanner) in self.submodules.iter_mut().filter(|(_, scanner)| scanner.git.root.join(".git").exists())
        {
            let Some(head) = scanner.git.head()?.commit else { continue };
            let (committed, inner) = (scanner.git.files(Some(head))?, scanner.picture(Freshness::Scanned)?);
            let own = differences(&committed, &inner.files).map(|(path, _, now)| (path.to_owned(), now));
            let nested = inner.submodule_dirt.iter().flat_map(|(submodule, dirt)| {
                dirt.iter().map(move |(path, content)| (format!("{submodule}/{path}"), *content))
            });
            let dirt =
                Some(own.chain(nested).collect()).filter(|dirt: &std::collections::BTreeMap<_, _>| !dirt.is_empty());
            let content = Content { id: head, kind: FileKind::Submodule };
            if picture.files.get(path) != Some(&content)
                || picture.submodule_dirt.get(path) != dirt.as_ref()
                || !picture.submodules.contains_key(path)
            {
                let picture = Picture::edit(picture);
                picture.submodules.insert(path.clone(), inner.clone());
                picture.files.insert(path.clone(), content);
                picture.touched.push(path.clone());
                picture.submodule_dirt.remove(path);
                picture.submodule_dirt.extend(dirt.map(|dirt| (path.clone(), dirt)));
            }
        }
        Ok(())
    }
}

/// The paths whose entries differ between two indexes; `None` if one is of a kind that calls for a whole scan.
fn restaged(old: &gix::index::State, new: &gix::index::State) -> Option<Vec<PathBuf>> {
    let (mut olds, mut news) = (old.entries().iter().peekable(), new.entries().iter().peekable());
    let mut paths = Vec::new();
    while olds.peek().or(news.peek()).is_some() {
        let order = match (olds.peek(), news.peek()) {
            (Some(a), Some(b)) => a.path(old).cmp(b.path(new)),
            (a, _) => a.is_none().cmp(&a.is_some()),
        };
        let (a, b) = (olds.next_if(|_| order.is_le()), news.next_if(|_| order.is_ge()));
        if a.map(|it| (it.id, it.mode, it.flags)) != b.map(|it| (it.id, it.mode, it.flags)) {
            let is_plain = |entry: &Entry| entry.mode != Mode::COMMIT && !entry.flags.contains(Flags::SKIP_WORKTREE);
            a.into_iter().chain(b).all(is_plain).then_some(())?;
            let path = a.map(|it| it.path(old)).or(b.map(|it| it.path(new)))?;
            // A file that is new to the index may be in an ignored folder, which nothing watches.
            paths.push((PathBuf::from(std::ffi::OsStr::from_bytes(path)), a.is_none()));
        }
    }
    let is_watched = |path: &Path| {
        let dir = path.parent().map(|dir| [dir.as_os_str().as_bytes(), b"/"].concat()).unwrap_or_default();
        dir == b"/" || is_skipped(path, false) || old.prefixed_entries(dir.as_bstr()).is_some()
    };
    paths.into_iter().map(|(path, is_new)| (!is_new || is_watched(&path)).then_some(path)).collect()
}

fn is_skipped(path: &Path, is_dir: bool) -> bool {
    let record = || is_record(&format!("{}{}", path.display(), if is_dir { "/" } else { "" }));
    let bytes = path.as_os_str().as_bytes();
    bytes == b".git" || bytes.ends_with(b"/.git") || (bytes.starts_with(b".gm") && record())
}

fn list(root: &Path, watcher: Option<&Watcher>, dir: &Path) -> Result<Vec<(PathBuf, Metadata)>> {
    use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    let full = root.join(dir);
    watcher.inspect(|watcher| watcher.watch(&full));
    let entries = match fs::read_dir(&full) {
        Err(cause) if matches!(cause.kind(), NotFound | NotADirectory | PermissionDenied) => return Ok(Vec::new()),
        other => other.map_err(|cause| Error::io(format_args!("list {}", full.display()), &cause))?,
    };
    // `join` would allocate twice, and this runs for every file.
    let inside = |name: std::ffi::OsString| {
        let mut path = PathBuf::with_capacity(dir.as_os_str().len() + 1 + name.len());
        path.extend([dir.as_os_str(), &name]);
        path
    };
    let entries = entries.flatten().filter_map(|entry| Some((inside(entry.file_name()), entry.metadata().ok()?)));
    let recordable = |metadata: &Metadata| metadata.is_file() || metadata.is_dir() || metadata.is_symlink();
    Ok(entries.filter(|(path, metadata)| recordable(metadata) && !is_skipped(path, metadata.is_dir())).collect())
}

/// The parallel part of a scan: the directories that hold tracked files.
struct Tracked<'a> {
    root: &'a Path,
    watcher: Option<&'a Watcher>,
    entries: foldhash::HashMap<&'a [u8], (usize, &'a Entry)>,
    dirs: foldhash::HashSet<&'a [u8]>,
    index_written: Millis,
}

impl<'a> Tracked<'a> {
    fn new(pass: &Pass<'a>) -> Self {
        let paths = || pass.index.entries().iter().map(|entry| entry.path(pass.index).as_bytes());
        let entries = paths().zip(pass.index.entries().iter().enumerate()).collect();
        let mut dirs = foldhash::HashSet::default();
        for mut path in paths() {
            while let Some(slash) = path.rfind_byte(b'/').filter(|slash| dirs.insert(&path[..*slash])) {
                path = &path[..slash];
            }
        }
        let written = Stamp::at(&pass.repo.index_path()).map_or((0, 0), |stamp| stamp.modified);
        let index_written = written.0 as u64 * 1000 + u64::from(written.1 / 1_000_000);
        Self { root: pass.root, watcher: pass.watcher, entries, dirs, index_written }
    }

    fn visit(&self, dir: &Path) -> Result<Found> {
        let mut found = Found::default();
        let mut subdirs = Vec::new();
        for (path, metadata) in list(self.root, self.watcher, dir)? {
            let bytes = path.as_os_str().as_bytes();
            match self.entries.get(bytes) {
                Some((at, entry))
                    if entry.mode == Mode::COMMIT && metadata.is_dir() || self.is_unchanged(entry, &metadata) =>
                {
                    found.known.push(*at)
                }
                Some(_) if !metadata.is_dir() => found.unread.push(Unread { path, metadata, ignored: false }),
                _ if metadata.is_dir() && self.dirs.contains(bytes) => subdirs.push(path),
                _ => found.untracked.push((path, metadata)),
            }
        }
        for mut inner in subdirs.par_iter().map(|dir| self.visit(dir)).collect::<Result<Vec<_>>>()? {
            found.known.append(&mut inner.known);
            found.unread.append(&mut inner.unread);
            found.untracked.append(&mut inner.untracked);
        }
        Ok(found)
    }

    fn is_unchanged(&self, entry: &Entry, metadata: &Metadata) -> bool {
        let (stamp, stat) = (Stamp::of(metadata), entry.stat);
        let same = |ours: (i64, u32), theirs: gix::index::entry::stat::Time| ours == (theirs.secs.into(), theirs.nsecs);
        same(stamp.modified, stat.mtime)
            && same(stamp.changed, stat.ctime)
            && (stamp.size as u32, stamp.inode as u32) == (stat.size, stat.ino)
            && stamp.settled_by(self.index_written)
            && recorded(entry).is_some_and(|content| content.kind == kind_of(metadata))
            && !entry.flags.contains(Flags::INTENT_TO_ADD)
    }
}

fn recorded(entry: &Entry) -> Option<Content> {
    git::content(entry.mode.to_tree_entry_mode()?.kind(), entry.id)
}

fn kind_of(metadata: &Metadata) -> FileKind {
    match (metadata.is_symlink(), metadata.mode() & 0o100 != 0) {
        (true, _) => FileKind::Link,
        (false, true) => FileKind::Executable,
        (false, false) => FileKind::File,
    }
}

impl Pass<'_> {
    fn entry(&self, path: &Path) -> Option<&Entry> {
        self.index.entry_by_path(path.as_os_str().as_bytes().as_bstr())
    }

    /// Enters untracked directories, and keeps the files that git does not ignore or that a test runner reads.
    fn sort_untracked(&self, found: &mut Found) -> Result<()> {
        if found.untracked.is_empty() {
            return Ok(());
        }
        let mut excludes = Excludes::new(self.repo, self.index)?;
        found.untracked.reverse();
        while let Some((path, metadata)) = found.untracked.pop() {
            let ignored = excludes.has(&path, metadata.is_dir())?;
            if ignored && found.ignored.len() < gm_messages::tree::MOST_IGNORED {
                found.ignored.push(path.to_string_lossy().into_owned());
            }
            if metadata.is_dir() {
                let holds_harness = [".cargo", ".mvn"].iter().any(|name| path.ends_with(name));
                let is_another_repository = self.root.join(&path).join(".git").exists();
                if (!ignored || holds_harness) && !is_another_repository {
                    found.untracked.extend(list(self.root, self.watcher, &path)?);
                } else if !ignored {
                    found.other_repositories.push(path.to_string_lossy().into_owned());
                }
            } else if (!ignored || is_harness(&path.to_string_lossy())) && (metadata.is_file() || metadata.is_symlink())
            {
                found.unread.push(Unread { path, metadata, ignored });
            }
        }
        Ok(())
    }

    fn read(&self, unread: Vec<Unread>, earlier: &Hashes, hashes: &mut Hashes, picture: &mut Picture) -> Result<()> {
        let (root, hash) = (self.root, self.repo.object_hash());
        let cached = |file: &Unread| {
            earlier
                .get(&*file.path.to_string_lossy())
                .filter(|(stamp, _)| *stamp == Stamp::of(&file.metadata))
                .map(|known| known.1)
        };
        let raw_id = |file: &Unread| match cached(file) {
            Some(content) => Ok(Some(content.id.0)),
            None => hashing::raw(hash, &root.join(&file.path), file.metadata.is_symlink()),
        };
        let ids = unread.par_iter().with_min_len(8).map(raw_id).collect::<Result<Vec<_>>>()?;
        let trusts_mode = self.repo.config_snapshot().boolean("core.fileMode").unwrap_or(true);
        let mut filters = None;
        for (file, id) in unread.iter().zip(ids) {
            let Some(mut id) = id else { continue };
            let indexed = self.entry(&file.path).and_then(recorded);
            let mut kind = kind_of(&file.metadata);
            if kind != FileKind::Link && cached(file).is_none() && indexed.is_none_or(|indexed| indexed.id.0 != id) {
                let filters = match &mut filters {
                    Some(filters) => filters,
                    none => none.insert(Filters::new(self.repo)?),
                };
                id = filters.convert(root, &file.path).map_or(Ok(id), |bytes| hashing::of_bytes(hash, &bytes))?;
            }
            if kind != FileKind::Link && !trusts_mode {
                kind = indexed.map_or(FileKind::File, |indexed| indexed.kind);
            }
            let (name, stamp, content) =
                (file.path.to_string_lossy().into_owned(), Stamp::of(&file.metadata), Content { id: Oid(id), kind });
            if stamp.settled_by(self.started) {
                hashes.insert(name.clone(), (stamp, content));
            }
            if file.ignored { &mut picture.ignored_harness } else { &mut picture.files }.insert(name, content);
        }
        Ok(())
    }

    /// What a sparse checkout leaves out has not been deleted.
    fn add_absent(&self, picture: &mut Picture) -> Result<()> {
        if self.repo.config_snapshot().boolean("core.sparseCheckout") != Some(true) {
            return Ok(());
        }
        let mut add = |path: String, _, content: Option<Content>| {
            content.filter(|_| !is_record(&path)).map(|content| picture.files.entry(path).or_insert(content));
        };
        for entry in self.index.entries().iter().filter(|entry| entry.flags.contains(Flags::SKIP_WORKTREE)) {
            let path = entry.path(self.index).to_str_lossy();
            match recorded(entry) {
                None => git::changed_between(self.repo, None, Some(entry.id), &path, &mut add)?,
                content => add(path.into_owned(), None, content),
            }
        }
        Ok(())
    }
}
