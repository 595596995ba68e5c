//! After git has committed: undoing what a hook swept in, and bringing the user's index along.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use gm_actor::Call;
use gm_messages::{
    Result,
    tree::{Content, FileKind},
};
use gm_worktree::{IndexEntry, share};

use crate::{
    GitActor,
    guard::Holdings,
    index::{Difference, IndexCopy},
};

const MOST_KEPT: usize = 2000;
const LARGEST_KEPT: u64 = 1 << 20;

/// The files whose content is not to be committed, each with that content if gm could keep it.
pub type LeftOut = HashMap<PathBuf, Option<Content>>;

impl GitActor {
    /// Only hooks can add to a commit, so without any nothing is looked at.
    pub(super) fn left_out_of(&self, draft: &IndexCopy, call: &Call) -> Result<LeftOut> {
        let hooks = self.run("rev-parse", call).args(["--git-path", "hooks"]).output()?;
        let hooks = self.project.root.join(hooks.trim_end_matches('\n'));
        if !["pre-commit", "prepare-commit-msg", "post-commit"].iter().any(|name| hooks.join(name).is_file()) {
            return Ok(LeftOut::new());
        }
        let list = self.run("ls-files", call).index(Some(draft));
        let paths = list.args(["-z", "--modified", "--others", "--exclude-standard"]).fields()?;
        let keep = |(at, path): (usize, PathBuf)| {
            let name = path.to_str().filter(|_| at < MOST_KEPT);
            let id = name.and_then(|name| self.git.keep_files([name], LARGEST_KEPT).ok()?.pop());
            (path, id.map(|id| Content { id, kind: FileKind::File }))
        };
        Ok(paths.into_iter().enumerate().map(keep).collect())
    }

    /// A hook that formats a file and adds it takes the user's edits along. Returns what the commit ends up with.
    pub(super) fn take_back_what_hooks_swept(
        &self,
        before: &str,
        planned: &[Difference],
        left_out: &LeftOut,
        call: &Call,
    ) -> Result<Vec<Difference>> {
        let made = || self.run("diff-tree", call).differences(&["--ignore-submodules=none", before, "HEAD"]);
        let (committed, mut corrections) = (made()?, Vec::new());
        let planned: HashMap<_, _> = planned.iter().map(|it| (&it.path, it.after)).collect();
        for change in &committed {
            let meant = planned.get(&change.path).copied().unwrap_or(change.before);
            let Some(on_disk) = left_out.get(&change.path).filter(|_| change.after != meant) else { continue };
            // The hook's own changes stay, where they can be told from what was left out.
            let on_disk = on_disk.zip(meant).map(|(it, meant)| Content { kind: meant.kind, ..it });
            let merged = on_disk.map(|it| share::merge(&self.git, Some(it), change.after, meant)).transpose()?;
            let right = merged.flatten().unwrap_or(meant);
            right.map_or(Ok(()), |right| self.git.share_blob(right.id))?;
            corrections.extend((right != change.after).then_some((change.path.as_path(), right)));
        }
        if corrections.is_empty() {
            return Ok(committed);
        }
        let draft = IndexCopy::of(&self.project.git_dir)?;
        let git = |name| self.run_with(&["core.hooksPath=/dev/null"], name, call).index(Some(&draft));
        git("read-tree").args(["--reset", "HEAD"]).output()?;
        self.set_entries(Some(&draft), corrections, call)?;
        git("commit").args(["--amend", "--no-edit", "--allow-empty", "--cleanup=verbatim"]).said()?;
        made()
    }

    /// Below the `whole` places the index becomes the commit, as after `git commit`. Elsewhere, what the user had
    /// staged stays staged on top of it.
    pub(super) fn update_index(
        &self,
        made: &[Difference],
        holdings: &Holdings,
        whole: &[String],
        call: &Call,
    ) -> Result<()> {
        let is_whole = |path: &Path| whole.iter().any(|place| path.starts_with(place));
        let (taken, kept): (Vec<_>, Vec<_>) = holdings.staged.iter().partition(|it| is_whole(&it.path));
        let kept: HashMap<_, _> = kept.into_iter().map(|it| (&it.path, it.after)).collect();
        let mut entries: BTreeMap<_, _> = taken.into_iter().map(|it| (it.path.as_path(), it.before)).collect();
        for change in made {
            let merge = |staged: &Option<Content>| share::merge(&self.git, change.before, change.after, *staged);
            let merged = kept.get(&change.path).map(merge).transpose()?.flatten();
            merged.flatten().map_or(Ok(()), |merged| self.git.share_blob(merged.id))?;
            entries.insert(&change.path, merged.unwrap_or(change.after));
        }
        if entries.is_empty() {
            return Ok(());
        }
        self.set_entries(None, entries.clone(), call)?;
        self.run("update-index", call).args(["-q", "--unmerged", "--ignore-submodules", "--refresh"]).attempt()?;
        let flagged = |has_flag: fn(&IndexEntry) -> bool| {
            let paths = holdings.index.iter().filter(|it| has_flag(it)).map(|it| it.path.as_path());
            paths.filter(|path| entries.get(path).is_some_and(Option::is_some)).collect()
        };
        self.flag_entries(None, "--assume-unchanged", flagged(|it| it.assume_unchanged), call)?;
        self.flag_entries(None, "--skip-worktree", flagged(|it| it.skip_worktree), call)
    }
}
