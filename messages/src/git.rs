//! The bodies and replies of the git verbs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ci::CiReport, is_false};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitStatus {
    /// Only these paths.
    #[serde(default, alias = "files")]
    pub paths: Vec<String>,
    /// How many files to list of each sort; 50 by default.
    pub limit: Option<usize>,
    /// Give the counts only.
    #[serde(default)]
    pub summary: bool,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct StatusList {
    pub branch: Option<String>,
    pub upstream: Option<String>,
    pub ahead: u32,
    pub behind: u32,
    pub clean: bool,
    pub staged: Vec<String>,
    pub modified: Vec<String>,
    pub deleted: Vec<String>,
    pub untracked: Vec<String>,
    pub conflicted: Vec<String>,
    /// How many files differ, listed or not.
    pub total: usize,
    pub truncated: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitDiff {
    /// A commit or `a..b`; or `walk`, for tracked files since the walk's base.
    #[serde(alias = "ref", alias = "rev")]
    pub range: Option<String>,
    /// Compare the index instead of the worktree.
    #[serde(default)]
    pub staged: bool,
    /// Give only the size of each file's change.
    #[serde(default)]
    pub stat: bool,
    /// Only these paths.
    #[serde(default, alias = "files")]
    pub paths: Vec<String>,
    /// How many bytes to return; 60000 by default.
    pub limit: Option<usize>,
    /// Where to start, in bytes.
    #[serde(default)]
    pub offset: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitShow {
    /// The commit; HEAD by default.
    #[serde(alias = "ref", alias = "sha", alias = "commit")]
    pub rev: Option<String>,
    /// Show this file as it was in the commit.
    pub path: Option<String>,
    /// Show the commit's changes to these paths only.
    #[serde(default, alias = "files")]
    pub paths: Vec<String>,
    /// Give only the size of each file's change.
    #[serde(default)]
    pub stat: bool,
    /// Where to start, in bytes.
    #[serde(default)]
    pub offset: usize,
    /// Return it all, not a page of 60000 bytes.
    #[serde(default)]
    pub full: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Patch {
    pub text: String,
    pub total_bytes: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitLog {
    /// A commit or `a..b`; HEAD by default.
    #[serde(alias = "ref", alias = "rev")]
    pub range: Option<String>,
    /// How many; 10 by default.
    #[serde(alias = "max_count")]
    pub limit: Option<usize>,
    /// Only commits that touch these paths.
    #[serde(default, alias = "files")]
    pub paths: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Commit {
    pub sha: String,
    pub author: String,
    pub date: String,
    pub subject: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Commits {
    pub commits: Vec<Commit>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitAdd {
    /// Files or folders.
    #[serde(alias = "files")]
    pub paths: Vec<String>,
}

/// What git said, and where HEAD is now.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Done {
    pub output: String,
    /// What was saved because it would have been lost, and where.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saved: Option<String>,
    pub branch: Option<String>,
    pub sha: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitCommit {
    /// The commit message.
    pub message: String,
    /// Commit these files or folders, whole. Without it, the walk's changes are committed and nothing else.
    #[serde(default, alias = "files")]
    pub paths: Vec<String>,
    /// Commit whatever is staged instead.
    #[serde(default)]
    pub allow_whole_index: bool,
    /// Commit every change in the worktree instead, the user's too.
    #[serde(default)]
    pub add_all: bool,
    /// Replace the last commit, unless it was pushed.
    #[serde(default)]
    pub amend: bool,
    /// Commit even if nothing changed.
    #[serde(default)]
    pub allow_empty: bool,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Committed {
    pub committed: bool,
    pub sha: Option<String>,
    pub sha_full: Option<String>,
    pub summary: String,
    /// What the commit changes, up to 50.
    pub files: Vec<String>,
    pub files_total: usize,
    /// Changed files that were left out, up to 50.
    pub excluded: Vec<String>,
    pub excluded_total: usize,
    /// Those that were left out because they may be someone else's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubtful: Vec<String>,
    /// What was saved because it would have been lost, and where.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saved: Option<String>,
}

impl Committed {
    /// What happened, a line each.
    pub fn steps(&self) -> Vec<String> {
        let list = |paths: &[String], total: usize| match total.saturating_sub(paths.len()) {
            0 => paths.join(", "),
            more => format!("{} and {more} more", paths.join(", ")),
        };
        let mut steps = vec![if self.committed {
            format!("committed {}: {}", self.summary, list(&self.files, self.files_total))
        } else {
            "nothing was left to commit".to_owned()
        }];
        steps.extend(
            (self.excluded_total > 0).then(|| format!("left out: {}", list(&self.excluded, self.excluded_total))),
        );
        steps.extend(self.left_out().into_iter().chain(self.saved.clone()));
        steps
    }

    pub fn left_out(&self) -> Option<String> {
        let names = crate::text::some_of(&self.doubtful, 50);
        (!self.doubtful.is_empty()).then(|| {
            format!("These may be another session's or the user's, as no row cites them: {names}. Commit any that are yours with `git_commit {{message, paths}}`.")
        })
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitPush {
    /// The remote's branch; the current branch's name by default.
    pub branch: Option<String>,
    /// The remote's name; the branch's own, else `origin`.
    pub remote: Option<String>,
    /// The commit to push; HEAD by default.
    #[serde(alias = "source_ref")]
    pub rev: Option<String>,
    /// If the remote has moved on, merge it in and push again.
    #[serde(default, alias = "pull_first")]
    pub recover_remote_moved: bool,
    /// Always refused.
    #[serde(default)]
    pub force: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Pushed {
    pub pushed: bool,
    pub remote: String,
    pub branch: String,
    pub sha: String,
    /// What was saved because it would have been lost, and where.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saved: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitFinalize {
    /// The commit message; the walk's task by default.
    pub message: Option<String>,
    /// Commit these files, whole, instead of the walk's.
    #[serde(default, alias = "files")]
    pub paths: Vec<String>,
    /// If the remote has moved on, merge it in and push again.
    #[serde(default)]
    pub recover_remote_moved: bool,
    /// Wait for CI to end.
    #[serde(default)]
    pub wait: bool,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Finalized {
    pub committed: bool,
    pub pushed: bool,
    pub sha: Option<String>,
    pub branch: Option<String>,
    pub steps: Vec<String>,
    /// What the commit changes, up to 50.
    pub files: Vec<String>,
    pub excluded: Vec<String>,
    /// What was saved because it would have been lost, and where.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saved: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ci: Option<CiReport>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub ci_validated_marker_written: bool,
    pub next_dispatch: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitPull {
    /// The remote's name.
    pub remote: Option<String>,
    /// The remote's branch.
    pub branch: Option<String>,
    /// Refuse unless no merge is needed.
    #[serde(default)]
    pub ff_only: bool,
    /// Rebase instead of merging.
    #[serde(default)]
    pub rebase: bool,
    /// Stash uncommitted edits for the time of the pull.
    #[serde(default)]
    pub autostash: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitBranch {
    /// Make a branch of this name at HEAD, without switching to it.
    #[serde(alias = "name")]
    pub create: Option<String>,
    /// Delete this branch, if it is merged.
    pub delete: Option<String>,
    /// List the remotes' branches too.
    #[serde(default, alias = "remote")]
    pub all: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Branches {
    pub current: Option<String>,
    pub branches: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitCheckout {
    /// The branch or commit; HEAD if only `paths` is given.
    #[serde(rename = "ref", alias = "branch")]
    pub target: Option<String>,
    /// Make the branch first.
    #[serde(default)]
    pub create: bool,
    /// Take only these files from `ref`. Refused if one has uncommitted edits.
    #[serde(default, alias = "files")]
    pub paths: Vec<String>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StashAction {
    #[default]
    Push,
    Pop,
    List,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitStash {
    /// `push` by default.
    pub action: Option<StashAction>,
    /// What to call it.
    pub message: Option<String>,
    /// Only these paths.
    #[serde(default, alias = "files")]
    pub paths: Vec<String>,
    /// True by default.
    pub include_untracked: Option<bool>,
    /// Which one to pop; the latest by default.
    #[serde(rename = "ref")]
    pub entry: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitMerge {
    /// What to merge.
    #[serde(rename = "ref", alias = "branch")]
    pub source: Option<String>,
    /// Refuse unless no merge commit is needed.
    #[serde(default)]
    pub ff_only: bool,
    /// The merge commit's message.
    pub message: Option<String>,
    /// Call off the merge under way. The files as they stand are kept under `refs/gm/saved/`.
    #[serde(default)]
    pub abort: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitRevert {
    /// The commit to undo.
    #[serde(rename = "ref", alias = "rev")]
    pub commit: String,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorktreeAction {
    #[default]
    List,
    Add,
    Remove,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitWorktree {
    /// `list` by default.
    pub action: Option<WorktreeAction>,
    /// Its folder, such as `../task`.
    pub path: Option<String>,
    /// The branch to check out; a new one named after the folder by default.
    #[serde(rename = "ref", alias = "branch")]
    pub target: Option<String>,
    /// Make the branch `ref` first.
    #[serde(default)]
    pub create: bool,
}
