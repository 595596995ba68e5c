//! `gm doctor --fix`. What is derived is made again; anything else that is damaged is moved, never deleted.

use std::{
    fs,
    path::{Path, PathBuf},
};

use gm_actor::Call;
use gm_messages::{
    Code, Error, Result,
    health::{InspectIndex, UnreadableMemories, UnreadableRows},
    insight::BuildIndex,
    row::List,
    text,
};
use gm_storage::Project;

/// Returns what it did.
pub fn everything(project: &Project, call: &Call) -> Result<Vec<String>> {
    let aside = project.state("set-aside").join(format!("{}-{}", gm_storage::now(), gm_storage::random_suffix()));
    let mut done = Vec::new();
    if let Some(place) = project.store.mend(|file| set_aside(file, &aside.join("store.redb")))? {
        let walks = project.store.get(&gm_storage::records::recent_walks())?.unwrap_or_default().len();
        done.push(format!(
            "Moved the damaged store to {}; its copy had {}.",
            place.display(),
            text::count(walks, "walk")
        ));
    }
    // The small caches are read in a way that forgives damage, but cannot notice all of it.
    let caches = project.cache("").read_dir().into_iter().flatten().flatten();
    caches.filter(|it| it.path().is_file()).for_each(|it| _ = fs::remove_file(it.path()));

    let before = row_files(project);
    let (rows, memories) = (call.ask(UnreadableRows)?, call.ask(UnreadableMemories)?);
    let moved = rows.len();
    // A memory in another worktree is that one's to mend.
    for (path, _) in
        rows.into_iter().chain(memories).filter(|(path, _)| project.root.join(path).symlink_metadata().is_ok())
    {
        let place = set_aside(&project.root.join(&path), &aside.join(&path))?;
        done.push(format!("Moved {path}, which cannot be read, to {}.", place.display()));
    }
    call.ask(UnreadableRows)?;
    let restored = (row_files(project) + moved).saturating_sub(before);
    done.extend((restored > 0).then(|| format!("Restored {} from the journal.", text::count(restored, "row file"))));

    if call.ask(InspectIndex { reads_all: true }).is_err_and(|error| error.code == Code::IndexFailed) {
        call.ask(BuildIndex { rebuild: true, embeddings: false })?;
        done.push("Built the search index again.".to_owned());
    }
    Ok(done)
}

fn row_files(project: &Project) -> usize {
    let entries =
        [List::Rows, List::Unknowns].into_iter().filter_map(|list| project.root.join(list.dir()).read_dir().ok());
    entries.flatten().flatten().filter(|entry| entry.metadata().is_ok_and(|metadata| metadata.len() > 0)).count()
}

fn set_aside(file: &Path, place: &Path) -> Result<PathBuf> {
    // A worktree and its git directory may be on different disks.
    let copy =
        |_| fs::copy(file, place).and_then(|_| fs::File::open(place)?.sync_all()).and_then(|()| fs::remove_file(file));
    let moved = place.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(file, place).or_else(copy));
    moved.map(|()| place.to_owned()).map_err(|cause| Error::io(format_args!("move {}", file.display()), &cause))
}
