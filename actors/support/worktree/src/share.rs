//! Telling a walk's edits from the user's, in a file that both changed.

use std::{
    path::Path,
    time::{Duration, UNIX_EPOCH},
};

use gm_messages::{
    Result,
    tree::{Change, Content, Diff, Origin},
};

use gm_storage::stamp::Stamp;

use crate::Git;

/// What a walk still has to commit at one path.
#[derive(Debug, PartialEq)]
pub enum Uncommitted {
    Nothing,
    /// The file as it is in the worktree.
    Whole,
    /// This content, which leaves out the edits that the user had made before.
    Part(Content),
    /// The walk edited lines that the user had changed and not committed.
    Entangled,
}

pub fn uncommitted(git: &Git, origin: &Origin, diff: &Diff, path: &str) -> Result<Uncommitted> {
    let (committed, now) = (diff.head_files.get(path).copied(), diff.picture.files.get(path).copied());
    let users = origin.user_files.get(path).copied();
    if committed == now || users == Some(now) {
        return Ok(Uncommitted::Nothing);
    }
    // Once HEAD has moved on at this path, the user's edits may be in it.
    let Some(users) = users.filter(|users| *users != committed) else { return Ok(Uncommitted::Whole) };
    if now.is_some() && git.keep_file(path)? != now.map(|now| now.id) {
        return Ok(Uncommitted::Entangled);
    }
    Ok(match merge(git, users, committed, now)? {
        Some(merged) if merged == committed => Uncommitted::Nothing,
        Some(merged) if merged == now => Uncommitted::Whole,
        Some(Some(merged)) => Uncommitted::Part(merged),
        _ => Uncommitted::Entangled,
    })
}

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
