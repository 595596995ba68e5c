//! The id that git would give a file of the worktree.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::ffi::OsStringExt,
    path::Path,
};

use gix::{ObjectId, filter::plumbing::pipeline::convert::ToGitOutcome, hash::Kind, objs};
use gm_messages::{Error, Result, tree::Oid};
use gm_storage::disk;

use crate::{Git, git::failed};

/// Larger files are hashed as a stream, and never read whole.
const LARGEST_IN_MEMORY: u64 = 16 << 20;

/// The id of the bytes on disk; `None` if the file has gone.
pub fn raw(hash: Kind, path: &Path, is_link: bool) -> Result<Option<ObjectId>> {
    let attempt = || {
        if is_link {
            return Ok(of_bytes(hash, &fs::read_link(path)?.into_os_string().into_vec()));
        }
        let mut file = File::open(path)?;
        match file.metadata()?.len() {
            ..=LARGEST_IN_MEMORY => Ok(of_bytes(hash, &fs::read(path)?)),
            size => {
                let (mut progress, stop) = (gix::progress::Discard, Default::default());
                let id = objs::compute_stream_hash(hash, objs::Kind::Blob, &mut file, size, &mut progress, &stop);
                io::Result::Ok(id.map_err(failed))
            }
        }
    };
    match attempt() {
        Ok(id) => id.map(Some),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        // Git could not add it either; its name stands in for content that nobody here can read.
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
            of_bytes(hash, path.as_os_str().as_encoded_bytes()).map(Some)
        }
        Err(cause) => Err(Error::io(format_args!("read {}", path.display()), &cause)),
    }
}

pub fn of_bytes(hash: Kind, bytes: &[u8]) -> Result<ObjectId> {
    objs::compute_hash(hash, objs::Kind::Blob, bytes).map_err(failed)
}

/// Whether git would give these very bytes that id.
pub fn is_blob(id: Oid, bytes: &[u8]) -> bool {
    of_bytes(id.0.kind(), bytes).is_ok_and(|found| found == id.0)
}

/// Line-ending conversion and clean filters, which make a file's stored bytes differ from those on disk.
pub struct Filters<'a> {
    pipeline: gix::filter::Pipeline<'a>,
    index: gix::worktree::IndexPersistedOrInMemory,
}

impl<'a> Filters<'a> {
    pub fn new(repo: &'a gix::Repository) -> Result<Self> {
        let (pipeline, index) = repo.filter_pipeline(None).map_err(failed)?;
        Ok(Self { pipeline, index })
    }

    /// The bytes that git would store, if they are not those on disk.
    pub fn convert(&mut self, root: &Path, path: &Path) -> Option<Vec<u8>> {
        match self.pipeline.convert_to_git(File::open(root.join(path)).ok()?, path, &self.index).ok()? {
            ToGitOutcome::Unchanged(_) => None,
            ToGitOutcome::Buffer(bytes) => Some(bytes.to_vec()),
            ToGitOutcome::Process(mut filter) => {
                let mut bytes = Vec::new();
                filter.read_to_end(&mut bytes).ok().map(|_| bytes)
            }
        }
    }
}

impl Git {
    /// Keeps the present content of the files at `paths`, so that it can be read later. Those above `largest` are
    /// passed over.
    pub fn keep_files<'a>(&self, paths: impl IntoIterator<Item = &'a str>, largest: u64) -> Result<Vec<Oid>> {
        let repo = self.repo()?;
        let mut filters = Filters::new(&repo)?;
        let mut ids = Vec::new();
        for path in paths.into_iter().map(Path::new) {
            let bytes = if let Ok(target) = fs::read_link(self.root.join(path)) {
                target.into_os_string().into_encoded_bytes()
            } else if let Ok(Some(bytes)) = disk::read(&self.root.join(path), largest) {
                filters.convert(&self.root, path).unwrap_or(bytes)
            } else {
                continue;
            };
            ids.push(crate::private::write(&repo, &bytes)?);
        }
        Ok(ids)
    }

    pub(crate) fn keep_file(&self, path: &str) -> Result<Option<Oid>> {
        Ok(self.keep_files([path], LARGEST_IN_MEMORY)?.pop())
    }

    /// As [`Self::worktree_text`], with whether those are the very bytes of `content`.
    pub fn checked_text(&self, path: &str, content: gm_messages::tree::Content) -> (String, bool) {
        let file = self.root.join(path);
        match disk::read(&file, LARGEST_IN_MEMORY).ok().flatten().filter(|_| !file.is_symlink()) {
            Some(bytes) => (disk::lossy(&bytes), is_blob(content.id, &bytes)),
            None => (self.worktree_text(path).unwrap_or_default(), false),
        }
    }

    /// The text of a regular file of the worktree, or the target of a link; `None` for anything else, or above 16 MB.
    pub fn worktree_text(&self, path: &str) -> Option<String> {
        let file = self.root.join(path);
        let target = fs::read_link(&file).ok().map(|target| target.to_string_lossy().into_owned());
        target.or_else(|| Some(disk::lossy(&disk::read(&file, LARGEST_IN_MEMORY).ok()??)))
    }
}
