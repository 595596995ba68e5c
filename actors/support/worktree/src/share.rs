//! Telling a walk's edits from the user's, in a file that both changed.

use std::{
    path::Path,
    time::{Duration, UNIX_EPOCH},
};

use gix::bstr::ByteSlice;
use gm_messages::{
    Result,
    tree::{Change, Content, Origin},
};

use gm_storage::stamp::Stamp;

use crate::Git;

/// Whether a file was there, and ignored, when the work began. Runners read ignored harness files, so those are judged.
pub fn was_ignored(root: &Path, origin: &Origin, path: &str) -> bool {
    let in_ignored_folder = || path.match_indices('/').any(|(at, _)| origin.ignored.contains(&path[..at]));
    let is_listed = origin.ignored.contains(path) && !origin.ignored_harness.contains_key(path);
    is_listed || (in_ignored_folder() && is_older_than(&root.join(path), origin))
}

/// Whether a file was made and last written before the work began. One that was unpacked has an old time, but is new.
pub fn is_older_than(file: &Path, origin: &Origin) -> bool {
    let Ok(metadata) = file.symlink_metadata() else { return false };
    // File times lag the clock by a tick.
    let start = UNIX_EPOCH + Duration::from_millis(origin.at.saturating_sub(20));
    let was_made_before = metadata.created().map_or(Stamp::of(&metadata).settled_by(origin.at), |made| made < start);
    was_made_before && metadata.modified().is_ok_and(|written| written < start)
}

/// What the walk did at `path`, given what the base and the worktree hold there.
pub fn change(origin: &Origin, path: &str, base: Option<Content>, now: Option<Content>) -> Option<Change> {
    let before = origin.user_files.get(path).copied().unwrap_or(base);
    // A user's file that is back at the base was stashed or reverted, which is no work of the walk's.
    (now != before && now != base).then(|| Change { path: path.to_owned(), before, after: now })
}

/// A three-way merge of stored content; `None` on a conflict.
pub fn merge(
    git: &Git,
    ancestor: Option<Content>,
    ours: Option<Content>,
    theirs: Option<Content>,
) -> Result<Option<Option<Content>>> {
    if ours == ancestor || ours == theirs {
        return Ok(Some(theirs));
    }
    let (Some(ancestor), Some(ours), Some(theirs)) = (ancestor, ours, theirs) else { return Ok(None) };
    let (Some(a), Some(b), Some(c)) = (git.blob(ancestor)?, git.blob(ours)?, git.blob(theirs)?) else {
        return Ok(None);
    };
    let Ok(merged) = diffy::merge_bytes(&a, &b, &c) else { return Ok(None) };
    let kind = if theirs.kind == ancestor.kind { ours.kind } else { theirs.kind };
    Ok(Some(Some(Content { id: git.keep_blob(&merged)?, kind })))
}

/// Whether `candidate` has all that `version` changed in `base`. Line endings are no difference.
pub fn holds(base: &[u8], candidate: &[u8], version: &[u8]) -> bool {
    let [base, candidate, version] = [base, candidate, version].map(|bytes| bytes.replace("\r\n", "\n"));
    candidate == version || diffy::merge_bytes(&base, &candidate, &version).is_ok_and(|merged| merged == candidate)
}
