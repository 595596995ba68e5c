//! The paths that a verb may write.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use gm_actor::Call;
use gm_messages::{
    Result,
    tree::{Oid, is_submodule},
};

use crate::{GitActor, index::Difference};

/// Each with whether a file may be put there, which takes the place of a whole folder.
#[derive(Default)]
pub struct Reach(BTreeMap<PathBuf, bool>);

impl FromIterator<PathBuf> for Reach {
    fn from_iter<I: IntoIterator<Item = PathBuf>>(paths: I) -> Self {
        Self(paths.into_iter().map(|path| (path, true)).collect())
    }
}

impl Reach {
    pub fn of(differences: impl IntoIterator<Item = Difference>) -> Self {
        let entry = |it: Difference| (it.path, it.after.is_some() && !is_submodule(it.after));
        Self::default().and_all(differences.into_iter().map(entry))
    }

    /// Where a file may be put.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(|(_, is_file)| **is_file).map(|(path, _)| path.as_path())
    }

    /// Whether it writes this file, or something that needs the file out of the way.
    pub fn touches(&self, file: &Path) -> bool {
        file.ancestors().any(|path| self.0.contains_key(path))
            || self.0.range(file.to_owned()..).next().is_some_and(|(next, _)| next.starts_with(file))
    }

    fn and(self, other: Self) -> Self {
        self.and_all(other.0)
    }

    fn and_all(mut self, entries: impl IntoIterator<Item = (PathBuf, bool)>) -> Self {
        entries.into_iter().for_each(|(path, is_file)| *self.0.entry(path).or_default() |= is_file);
        self
    }
}

impl GitActor {
    fn reach_between(&self, from: &str, to: &str, call: &Call) -> Result<Reach> {
        self.run("diff-tree", call).differences(&[from, to]).map(Reach::of)
    }

    pub(crate) fn reach_of_checkout(&self, target: &str, call: &Call) -> Result<Reach> {
        // A name can be a branch, a tag, or a remote's branch that has no local one yet.
        let remotes = self.run("for-each-ref", call).arg("--format=%(objectname)");
        let mut commits: Vec<_> =
            [format!("refs/heads/{target}"), target.to_owned()].iter().flat_map(|it| self.git.resolve(it)).collect();
        if commits.is_empty() {
            commits
                .extend(remotes.arg(format!("refs/remotes/*/{target}")).output()?.lines().flat_map(str::parse::<Oid>));
        }
        commits.dedup();
        let head = self.head_or_empty(call)?;
        commits
            .iter()
            .try_fold(Reach::default(), |all, it| Ok(all.and(self.reach_between(&head, &it.to_string(), call)?)))
    }

    /// Bringing the change from `base` to `theirs` into HEAD. Without a `base`, it is where the two parted.
    pub(crate) fn reach_of_merge(&self, base: Option<&str>, theirs: &str, call: &Call) -> Result<Reach> {
        let head = self.head_or_empty(call)?;
        let parted = || self.git.merge_base(head.parse().ok()?, theirs.parse().ok()?).ok()?.map(|it| it.to_string());
        let from = base.map(str::to_owned).or_else(parted).unwrap_or_else(|| head.clone());
        let reach = self.reach_between(&from, theirs, call)?;
        if from == head {
            return Ok(reach);
        }
        // A merge follows renames, and so can write where neither side has a file. Git 2.38 can say where.
        let trial = self.run("merge-tree", call).arg("--write-tree").args(base.map(|it| format!("--merge-base={it}")));
        match trial.args([&head, theirs]).attempt()?.stdout.lines().next().filter(|it| it.parse::<Oid>().is_ok()) {
            Some(merged) => Ok(reach.and(self.reach_between(&head, merged, call)?)),
            None => Ok(reach),
        }
    }

    /// A rebase passes through `onto` and each of our commits, so it writes files that neither end has.
    pub(crate) fn reach_of_rebase(&self, onto: &str, call: &Call) -> Result<Reach> {
        let head = self.head_or_empty(call)?;
        let commits = self.run("rev-list", call).args(["--ignore-missing", "HEAD", "--not", onto]).output()?;
        let each = self.run("diff-tree", call).stdin(commits).differences(&["--stdin", "--root", "--no-commit-id"])?;
        let ends = self.reach_between(&head, onto, call)?.and(self.reach_of_merge(None, onto, call)?);
        Ok(ends.and(Reach::of(each)))
    }

    pub(crate) fn reach_of_stash(&self, entry: &str, call: &Call) -> Result<Reach> {
        // Git takes a bare number for a place in the list.
        let entry = if entry.parse::<u32>().is_ok() { format!("stash@{{{entry}}}") } else { entry.to_owned() };
        let stash = self.run("rev-parse", call).args(["--quiet", "--verify", &entry]).attempt()?.stdout;
        let Ok(stash) = stash.trim().parse::<Oid>() else { return Ok(Reach::default()) };
        let base = format!("{stash}^1");
        let staged = self.reach_between(&base, &format!("{stash}^2"), call)?;
        let mut reach = self.reach_of_merge(Some(&base), &stash.to_string(), call)?.and(staged);
        if let Ok(untracked) = self.git.resolve(&format!("{stash}^3")) {
            reach = reach.and(self.reach_between(&self.empty_tree(call)?, &untracked.to_string(), call)?);
        }
        Ok(reach)
    }
}
