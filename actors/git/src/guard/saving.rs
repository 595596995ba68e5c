//! Saving what a verb took away.
//!
//! Git replaces a file and never writes into it, so a second name for it keeps the old content at no cost. Those
//! names are made before the verb runs, so a kill loses nothing. Afterwards the needless ones are removed.

use std::{
    cell::LazyCell,
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
};

use gm_messages::{
    Error, Result, text,
    tree::{Content, FileKind, Oid},
};
use gm_platform::files;
use gm_storage::{disk, stamp::Stamp};
use gm_worktree::share;

use super::Holdings;
use crate::GitActor;

/// A larger file that was replaced is kept without asking whether its content is somewhere else.
const LARGEST_COMPARED: u64 = 64 << 20;

pub struct Saving<'a> {
    actor: &'a GitActor,
    holdings: &'a Holdings,
    dir: PathBuf,
    /// Each with its stamp, once it had its second name.
    files: Vec<(PathBuf, Stamp)>,
    head: Option<Oid>,
    stash: Option<Oid>,
    /// A commit in which the verb itself keeps things.
    elsewhere: Option<String>,
}

fn stamp(path: &Path) -> Option<Stamp> {
    path.symlink_metadata().ok().filter(|it| !it.is_dir()).as_ref().map(Stamp::of)
}

/// A file's bytes, or a link's text, as git would store them.
fn bytes_at(path: &Path) -> Option<Vec<u8>> {
    let target = fs::read_link(path).ok().map(|target| target.into_os_string().into_encoded_bytes());
    target.or_else(|| disk::read(path, LARGEST_COMPARED).ok()?)
}

fn with_folder(file: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    file.parent().map_or(Ok(()), files::make_private_dir).and_then(|()| write(file))
}

impl<'a> Saving<'a> {
    pub fn start(
        actor: &'a GitActor,
        holdings: &'a Holdings,
        paths: Vec<PathBuf>,
        elsewhere: Option<String>,
    ) -> Result<Self> {
        let dir = actor.project.saved();
        let (head, stash) = (actor.git.head()?.commit, actor.git.resolve("refs/stash").ok());
        let mut saving = Self { actor, holdings, dir, files: Vec::new(), head, stash, elsewhere };
        for path in paths {
            let file = actor.project.root.join(&path);
            let is_behind_link = path.ancestors().skip(1).any(|dir| actor.project.root.join(dir).is_symlink());
            if is_behind_link || !(file.is_symlink() || file.is_file()) {
                continue;
            }
            let second_name = |name: &Path| match fs::read_link(&file) {
                Ok(target) => files::symlink(&target, name),
                Err(_) => fs::hard_link(&file, name).or_else(|_| fs::copy(&file, name).map(drop)),
            };
            if let Err(cause) = with_folder(&saving.dir.join("files").join(&path), second_name) {
                files::remove_all(&saving.dir).ok();
                return Err(Error::io(format_args!("keep a copy of {}", path.display()), &cause));
            }
            saving.files.extend(stamp(&file).map(|stamp| (path, stamp)));
        }
        Ok(saving)
    }

    /// The commits that the verb has made or moved to.
    fn commits(&self) -> Vec<Oid> {
        let git = &self.actor.git;
        let stash = git.resolve("refs/stash").ok().filter(|stash| Some(*stash) != self.stash);
        let stashed = stash.into_iter().flat_map(|it| ["", "^2", "^3"].map(|part| format!("{it}{part}")));
        stashed.chain(["HEAD".to_owned()]).chain(self.elsewhere.clone()).flat_map(|it| git.resolve(&it)).collect()
    }

    /// Says what was saved and where, if anything had to be. What cannot be read is taken to be lost.
    pub fn finish(self) -> Option<String> {
        let (git, root) = (&self.actor.git, &self.actor.project.root);
        let commits = LazyCell::new(|| self.commits());
        let index = LazyCell::new(|| {
            let entries = git.index_entries().unwrap_or_default().into_iter().filter(|it| !it.is_conflicted);
            entries.filter_map(|it| Some((it.path, it.content?))).collect::<HashMap<_, _>>()
        });
        let blob = |content: Content| git.blob(content).ok().flatten();
        let at = |commit: Option<Oid>, path: &Path| git.content_at(commit, path.to_str()?).ok().flatten();
        let survives = |path: &Path, version: &[u8]| {
            let stored = commits.iter().filter_map(|commit| at(Some(*commit), path)).chain(index.get(path).copied());
            let base = at(self.head, path).and_then(blob).unwrap_or_default();
            stored.filter_map(blob).chain(bytes_at(&root.join(path))).any(|it| share::holds(&base, &it, version))
        };
        let mut lost = Vec::new();
        for (path, before) in &self.files {
            let copy = self.dir.join("files").join(path);
            let is_untouched = stamp(&root.join(path)).is_some_and(|now| now == *before);
            if is_untouched || bytes_at(&copy).is_some_and(|version| survives(path, &version)) {
                fs::remove_file(&copy).ok();
                copy.ancestors().skip(1).take_while(|it| it.starts_with(&self.dir)).try_for_each(fs::remove_dir).ok();
            } else {
                lost.push(Path::new("files").join(path));
            }
        }
        for staged in &self.holdings.staged {
            let Some(content) = staged.after.filter(|it| it.kind != FileKind::Submodule) else { continue };
            if index.get(&staged.path).is_some_and(|now| now.id == content.id) {
                continue;
            }
            let Some(version) = blob(content).filter(|version| !survives(&staged.path, version)) else { continue };
            let place = Path::new("staged").join(&staged.path);
            lost.push(match with_folder(&self.dir.join(&place), |file| fs::write(file, version)) {
                Ok(()) => place,
                Err(_) => format!("(no room for the staged {}: `git show {}`)", staged.name(), content.id).into(),
            });
        }
        let names = text::some_of(lost.iter().map(|path| path.display()), 10);
        let dir = self.dir.strip_prefix(root).unwrap_or(&self.dir).display();
        (!lost.is_empty()).then(|| format!("Uncommitted content that this replaced is saved in {dir}/: {names}."))
    }
}
