//! Which walk HEAD is in.

use gm_messages::{Result, tree::Head, walk::Walk};
use gm_worktree::Git;

/// The walk that can move here, or else the last one that ended here. `walks` is oldest first.
pub fn find(git: &Git, head: &Head, walks: &[Walk]) -> Result<Option<usize>> {
    let newest_first = || walks.iter().enumerate().rev();
    let live = || newest_first().filter(|(_, walk)| walk.outcome.is_live());
    let on_this_branch = |walk: &Walk| head.branch.is_some() && walk.branch == head.branch;
    if let Some((at, _)) = live().find(|(_, walk)| on_this_branch(walk)) {
        return Ok(Some(at));
    }
    for (at, walk) in live() {
        if is_carried(git, head, walk)? {
            return Ok(Some(at));
        }
    }
    let ended_here = |walk: &Walk| !walk.outcome.is_live() && (on_this_branch(walk) || walk.head == head.commit);
    Ok(newest_first().find(|(_, walk)| ended_here(walk)).map(|(at, _)| at))
}

/// A walk comes along to a branch that was created from it, or into which its commits were merged.
fn is_carried(git: &Git, head: &Head, walk: &Walk) -> Result<bool> {
    let tip = walk.branch.as_deref().map(|branch| git.branch_tip(branch)).transpose()?.flatten().or(walk.head);
    let was_there_before = head.branch.as_ref().is_some_and(|branch| walk.other_branches.contains(branch));
    Ok((!was_there_before || tip != walk.base) && git.contains(head.commit, tip)?)
}
