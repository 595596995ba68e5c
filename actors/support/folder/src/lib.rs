//! The files of one folder, parsed, and kept current at the cost of what changed.

use std::{
    collections::HashMap,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use gm_actor::Lifetime;
use gm_messages::{Error, Result};
use gm_storage::{Project, cache, disk, stamp::Stamp};
use gm_watch::{Changes, Watcher};
use rayon::prelude::*;
use serde::{Serialize, de::DeserializeOwned};

/// Parsing fewer files than this is quicker than writing the cache, or starting threads.
const FEW: usize = 24;

/// Where the files are, and how one is read.
#[derive(Clone)]
pub struct Shape<T> {
    /// From the project's top level.
    pub dir: &'static str,
    /// Names the cache of what was parsed.
    pub cache: &'static str,
    pub is_its_file: fn(&str) -> bool,
    pub largest: u64,
    /// Is given the path and the text.
    pub parse: fn(&str, &str) -> Result<T>,
}

pub enum Reading<T> {
    Read(T),
    /// Nothing but white space, as a power cut may leave. Replacing it loses nothing.
    Blank,
    Broken(Error),
}

pub struct File<T> {
    /// `None` if the file was too fresh for its stamp to be trusted.
    stamp: Option<Stamp>,
    pub reading: Reading<T>,
}

impl<T> File<T> {
    pub fn value(&self) -> Option<&T> {
        if let Reading::Read(value) = &self.reading { Some(value) } else { None }
    }
}

pub struct Folder<T> {
    pub shape: Shape<T>,
    lifetime: Lifetime,
    watcher: Option<Watcher>,
    /// The directory that was scanned, and its inode.
    scanned: Option<(PathBuf, u64)>,
    pub files: HashMap<String, File<T>>,
}

/// A file that changed, and what it held before.
pub type Changed<T> = (String, Option<File<T>>);

impl<T: Send + Sync + Serialize + DeserializeOwned> Folder<T> {
    pub fn new(shape: Shape<T>, lifetime: Lifetime) -> Self {
        Self { shape, lifetime, watcher: None, scanned: None, files: HashMap::new() }
    }

    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.shape.dir)
    }

    pub fn refresh(&mut self, project: &Project) -> Result<Vec<Changed<T>>> {
        let dir = project.resolve(self.shape.dir)?;
        let is_its_file = self.shape.is_its_file;
        let identity = dir.metadata().ok().map(|metadata| (dir.clone(), metadata.ino()));
        let changed = match self.watcher.as_ref().map(Watcher::changes) {
            Some(Changes::Only(paths)) if identity == self.scanned && !paths.contains(&dir) => {
                let names = paths.iter().filter_map(|path| path.file_name()?.to_str()).filter(|name| is_its_file(name));
                names.map(|name| self.replace(name.to_owned(), self.read(project, &dir, name))).collect()
            }
            _ => {
                self.scanned = None;
                self.scan(project, &dir)?
            }
        };
        self.scanned = identity;
        Ok(changed)
    }

    fn scan(&mut self, project: &Project, dir: &Path) -> Result<Vec<Changed<T>>> {
        if self.watcher.is_none() && self.lifetime == Lifetime::Server {
            self.watcher = Watcher::new(dir);
        }
        self.watcher.as_ref().inspect(|watcher| watcher.watch(dir));
        let entries = match fs::read_dir(dir) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => None,
            other => Some(other.map_err(|cause| Error::io(format_args!("list {}", self.shape.dir), &cause))?),
        };
        let stamped = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok().filter(|name| (self.shape.is_its_file)(name))?;
            Some((name, Stamp::of(&entry.metadata().ok()?)))
        };
        let present: HashMap<_, _> = entries.into_iter().flatten().flatten().filter_map(stamped).collect();
        let gone: Vec<_> = self.files.keys().filter(|name| !present.contains_key(*name)).cloned().collect();
        let mut changed: Vec<_> = gone.into_iter().map(|name| self.replace(name, None)).collect();
        let cache_file = project.cache(self.shape.cache);
        if self.files.is_empty() && present.len() > FEW {
            let cached: Vec<(String, Stamp, T)> = cache::load(&cache_file);
            for (name, stamp, value) in cached.into_iter().filter(|(name, stamp, _)| present.get(name) == Some(stamp)) {
                changed.push(self.replace(name, Some(File { stamp: Some(stamp), reading: Reading::Read(value) })));
            }
        }
        let is_known =
            |name: &String, stamp: &Stamp| self.files.get(name).is_some_and(|file| file.stamp == Some(*stamp));
        let unread: Vec<_> =
            present.iter().filter(|(name, stamp)| !is_known(name, stamp)).map(|(name, _)| name).collect();
        let read = |name: &&String| self.read(project, dir, name);
        let files: Vec<_> =
            if unread.len() > FEW { unread.par_iter().map(read).collect() } else { unread.iter().map(read).collect() };
        let worth_keeping =
            files.iter().flatten().filter(|file| file.stamp.is_some() && file.value().is_some()).count() > FEW;
        changed.extend(unread.into_iter().zip(files).map(|(name, file)| self.replace(name.clone(), file)));
        if worth_keeping {
            let values: Vec<_> =
                self.files.iter().filter_map(|(name, file)| Some((name, file.stamp?, file.value()?))).collect();
            cache::save_within(gm_config::settings::Settings::cache_budget(project), &cache_file, &values);
        }
        Ok(changed)
    }

    fn replace(&mut self, name: String, file: Option<File<T>>) -> Changed<T> {
        let old = match file {
            Some(file) => self.files.insert(name.clone(), file),
            None => self.files.remove(&name),
        };
        (name, old)
    }

    fn read(&self, project: &Project, dir: &Path, name: &str) -> Option<File<T>> {
        let (path, started) = (self.path(name), gm_storage::now());
        let metadata = fs::symlink_metadata(dir.join(name)).ok()?;
        let file = if metadata.is_symlink() { project.resolve(&path) } else { Ok(dir.join(name)) };
        let reading = match file.and_then(|file| disk::read_text(&file, self.shape.largest)).transpose()? {
            Ok(source) if source.trim_matches(|letter: char| letter.is_whitespace() || letter == '\0').is_empty() => {
                Reading::Blank
            }
            source => match source.and_then(|source| (self.shape.parse)(&path, &source)) {
                Ok(value) => Reading::Read(value),
                Err(error) => Reading::Broken(error),
            },
        };
        let stamp = Some(Stamp::of(&metadata)).filter(|stamp| stamp.settled_by(started) && !metadata.is_symlink());
        Some(File { stamp, reading })
    }
}
