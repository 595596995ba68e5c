//! What a worktree and its index hold that HEAD does not, whatever git has been told to overlook.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
};

use gm_actor::Call;
use gm_messages::Result;
use gm_worktree::IndexEntry;

use super::Reach;
use crate::{
    GitActor,
    index::{Difference, IndexCopy},
};

/// These make git compare each file for itself.
const WATCHFUL: [&str; 5] = [
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
];

pub struct Holdings {
    root: PathBuf,
    ignores_case: bool,
    pub index: Vec<IndexEntry>,
    /// From HEAD to the index.
    pub staged: Vec<Difference>,
    /// Tracked files that differ from the index, or are gone.
    pub edited: Vec<PathBuf>,
    /// Those of them that git has been told not to look at.
    pub hidden: Vec<PathBuf>,
}

impl Holdings {
    pub fn of_index(actor: &GitActor, call: &Call) -> Result<Self> {
        Ok(Self {
            root: actor.project.root.clone(),
            ignores_case: actor.git.ignores_case()?,
            index: actor.git.index_entries()?,
            staged: actor.staged(None, call)?,
            edited: Vec::new(),
            hidden: Vec::new(),
        })
    }

    pub fn of_worktree(actor: &GitActor, call: &Call) -> Result<Self> {
        let holdings = Self::of_index(actor, call)?;
        let copy = IndexCopy::of(&actor.project.git_dir)?;
        let flagged = |has_flag: fn(&IndexEntry) -> bool| {
            let paths = holdings.index.iter().filter(|it| has_flag(it)).map(|it| it.path.as_path());
            paths.filter(|path| holdings.root.join(path).symlink_metadata().is_ok()).collect::<Vec<_>>()
        };
        let (assumed, skipped) = (flagged(|it| it.assume_unchanged), flagged(|it| it.skip_worktree));
        let overlooked: HashSet<_> = assumed.iter().chain(&skipped).copied().collect();
        actor.flag_entries(Some(&copy), "--no-assume-unchanged", assumed, call)?;
        actor.flag_entries(Some(&copy), "--no-skip-worktree", skipped, call)?;
        let git = |name| actor.run_with(&WATCHFUL, name, call).index(Some(&copy));
        git("update-index").args(["-q", "--unmerged", "--ignore-submodules", "--really-refresh"]).attempt()?;
        let edited = git("diff-files").differences(&["--ignore-submodules=all"])?;
        let edited = Vec::from_iter(edited.into_iter().map(|it| it.path).collect::<BTreeSet<_>>());
        let hidden = edited.iter().filter(|path| overlooked.contains(path.as_path())).cloned().collect();
        Ok(Self { edited, hidden, ..holdings })
    }

    /// The tracked paths with anything uncommitted.
    pub fn changed(&self) -> impl Iterator<Item = PathBuf> {
        self.staged.iter().map(|it| &it.path).chain(&self.edited).cloned().collect::<BTreeSet<_>>().into_iter()
    }

    pub fn conflicted(&self) -> Vec<String> {
        let paths = self.index.iter().filter(|it| it.is_conflicted).map(|it| it.path.to_string_lossy().into_owned());
        paths.collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn key(&self, path: &Path) -> PathBuf {
        if self.ignores_case { path.to_string_lossy().to_lowercase().into() } else { path.to_owned() }
    }

    /// The untracked files, ignored or not, that stand where `reach` writes: at a path, in a folder that is to become
    /// a file, or as a file that is to become a folder.
    pub fn in_the_way(&self, reach: &Reach) -> Vec<PathBuf> {
        let tracked: HashSet<_> = self.index.iter().map(|it| self.key(&it.path)).collect();
        let mut found = BTreeSet::new();
        for path in reach.files() {
            let is_dir = |path: &Path| self.root.join(path).symlink_metadata().map(|it| it.is_dir()).ok();
            let above: Vec<_> = path.ancestors().skip(1).collect();
            match above.into_iter().rev().find(|dir| is_dir(dir) != Some(true)) {
                Some(dir) => found.extend(is_dir(dir).map(|_| dir.to_owned())),
                None => self.add_files(path, &mut found),
            }
        }
        found.into_iter().filter(|path| !tracked.contains(&self.key(path))).collect()
    }

    fn add_files(&self, path: &Path, found: &mut BTreeSet<PathBuf>) {
        match self.root.join(path).symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => {
                let entries = self.root.join(path).read_dir().into_iter().flatten().flatten();
                entries.for_each(|entry| self.add_files(&path.join(entry.file_name()), found));
            }
            Ok(_) => _ = found.insert(path.to_owned()),
            Err(_) => {}
        }
    }
}
