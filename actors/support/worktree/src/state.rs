//! What git is in the middle of, and what its index holds.

use std::{fmt, path::PathBuf};

use gix::index::entry::Flags;
use gm_messages::{Result, tree::Content};

use crate::{
    Git,
    git::{content, failed},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Merge,
    Rebase,
    CherryPick,
    Revert,
    /// `git am`.
    Patches,
}

impl fmt::Display for Operation {
    /// The git command that continues it.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Merge => "merge",
            Self::Rebase => "rebase",
            Self::CherryPick => "cherry-pick",
            Self::Revert => "revert",
            Self::Patches => "am",
        })
    }
}

pub struct IndexEntry {
    pub path: PathBuf,
    pub content: Option<Content>,
    pub is_conflicted: bool,
    /// With either of these, git does not look at the file.
    pub assume_unchanged: bool,
    pub skip_worktree: bool,
}

impl Git {
    pub fn operation(&self) -> Result<Option<Operation>> {
        let repo = self.repo()?;
        let has = |name: &str| repo.git_dir().join(name).exists();
        // A reftable keeps some of these as refs.
        let has_head = |name: &str| has(name) || (has("reftable") && self.resolve(name).is_ok());
        let steps = std::fs::read_to_string(repo.git_dir().join("sequencer/todo")).unwrap_or_default();
        let signs = [
            (has("rebase-apply/applying"), Operation::Patches),
            (has("rebase-apply") || has("rebase-merge"), Operation::Rebase),
            (has("MERGE_HEAD"), Operation::Merge),
            (has_head("CHERRY_PICK_HEAD") || steps.starts_with("pick"), Operation::CherryPick),
            (has_head("REVERT_HEAD") || steps.starts_with("revert"), Operation::Revert),
        ];
        Ok(signs.into_iter().find(|(is_there, _)| *is_there).map(|(_, operation)| operation))
    }

    /// In order of path.
    pub fn index_entries(&self) -> Result<Vec<IndexEntry>> {
        let repo = self.repo()?;
        if !repo.index_path().exists() {
            return Ok(Vec::new());
        }
        // Read afresh: gix's shared copy goes by the file's time, which two quick writes can share.
        let index = repo.open_index().map_err(failed)?;
        let entry = |entry: &gix::index::Entry| IndexEntry {
            path: gm_platform::files::path_from_bytes(entry.path(&index)),
            content: entry.mode.to_tree_entry_mode().and_then(|mode| content(mode.kind(), entry.id)),
            is_conflicted: entry.stage_raw() != 0,
            assume_unchanged: entry.flags.contains(Flags::ASSUME_VALID),
            skip_worktree: entry.flags.contains(Flags::SKIP_WORKTREE),
        };
        Ok(index.entries().iter().map(entry).collect())
    }

    pub fn ignores_case(&self) -> Result<bool> {
        Ok(self.repo()?.config_snapshot().boolean("core.ignoreCase") == Some(true))
    }
}
