//! Content that gm keeps for itself, such as the user's uncommitted files as they were when a walk began. It is in
//! git's format, but in gm's private folder, since others may be able to read the repository's own objects.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use gix::{Repository, objs::Write, odb::loose};
use gm_messages::{Error, Result, tree::Oid};

use crate::{Git, git::failed, hashing};

const KEPT: Duration = Duration::from_secs(60 * 24 * 3600);

pub fn private_objects(common_dir: &Path) -> PathBuf {
    common_dir.join("gm/objects")
}

fn store(repo: &Repository) -> loose::Store {
    loose::Store::at(private_objects(repo.common_dir()), repo.object_hash())
}

pub(crate) fn read(repo: &Repository, id: Oid) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    Ok(store(repo).try_find(&id.0, &mut bytes).map_err(failed)?.map(|object| object.data.to_vec()))
}

pub(crate) fn write(repo: &Repository, bytes: &[u8]) -> Result<Oid> {
    let (store, id) = (store(repo), hashing::of_bytes(repo.object_hash(), bytes)?);
    if File::open(store.object_path(&id)).and_then(|file| file.set_modified(SystemTime::now())).is_ok() {
        return Ok(Oid(id));
    }
    gm_platform::files::make_private_dir(store.path()).map_err(|cause| Error::io("keep a file's content", &cause))?;
    // Each new object clears the old ones out of its own folder.
    let neighbours = store.object_path(&id).parent().and_then(|dir| dir.read_dir().ok());
    for old in neighbours.into_iter().flatten().flatten() {
        if old.metadata().and_then(|it| it.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT)) {
            fs::remove_file(old.path()).ok();
        }
    }
    store.write_buf(gix::objs::Kind::Blob, bytes).map(Oid).map_err(failed)
}

impl Git {
    /// Afterwards [`Self::blob`] has it, and git does not.
    pub fn keep_blob(&self, bytes: &[u8]) -> Result<Oid> {
        write(&self.repo()?, bytes)
    }

    /// Gives git something that was kept, so that it can be staged.
    pub fn share_blob(&self, id: Oid) -> Result<()> {
        read(&self.repo()?, id)?.map_or(Ok(()), |bytes| self.write_blob(&bytes).map(drop))
    }
}
