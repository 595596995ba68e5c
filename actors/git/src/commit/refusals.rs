//! What is not committed or pushed.

use gm_actor::Call;
use gm_messages::{
    Code, Error, Result,
    gate::{Basis, FindConflictMarkers, FindSecrets, Finding, GateReport, GateStatus},
    text,
    tree::Change,
    walk::WalkView,
};

use crate::GitActor;

pub fn unresolved(conflicts: Vec<String>) -> Result<()> {
    if conflicts.is_empty() {
        return Ok(());
    }
    let message = format!("there are conflicts in {}", text::some_of(&conflicts, 10));
    let hint = "Resolve them and `git_add` the files. Then `git_commit` ends a merge or a revert, and `git rebase --continue` a rebase.";
    Err(Error::new(Code::Conflict, message, hint).with("conflicted", true).with("conflicts", conflicts))
}

/// Refuses what the `gate` would, unless the project switched it off or a person accepted the finding.
fn refuse_findings(
    gate: &str,
    walk: Option<&WalkView>,
    find: impl FnOnce() -> Result<Vec<Finding>>,
    refusal: impl FnOnce(&str) -> Error,
) -> Result<()> {
    if walk.is_some_and(|walk| walk.pinned.rules.gates_off.iter().any(|name| name == gate)) {
        return Ok(());
    }
    let mut findings = find()?;
    findings.retain(|finding| !walk.is_some_and(|walk| walk.waivers.iter().any(|waiver| waiver.finding == finding.id)));
    let Some(first) = findings.first() else { return Ok(()) };
    let error = refusal(first.to_string().lines().next().unwrap_or_default());
    let (name, hint) = (gate.to_owned(), error.hint.clone());
    Err(error.with("gates", [GateReport { name, status: GateStatus::Fail, basis: Basis::Proved, findings, hint }]))
}

impl GitActor {
    pub(super) fn refuse_amending(&self, walk: Option<&WalkView>) -> Result<()> {
        let refused = |message| Err(Error::new(Code::WouldLoseWork, message, "Make a new commit."));
        let Some(head) = self.git.head()?.commit else { return Ok(()) };
        if !self.git.remote_branches_with(head)?.is_empty() {
            return refused("the last commit is pushed, so it cannot be amended");
        }
        if walk.is_some_and(|walk| walk.walk.base == Some(head)) {
            return refused("the last commit is from before the walk, so it is not yours to amend");
        }
        Ok(())
    }

    pub(crate) fn refuse_secrets(&self, request: FindSecrets, walk: Option<&WalkView>, call: &Call) -> Result<()> {
        let hint = "Take it out and read it from the environment. If it is no secret, call `walk-block {reason}` so that a person can say so.";
        let refusal =
            |first: &str| Error::new(Code::SecretRefused, format!("this would publish a secret: {first}"), hint);
        refuse_findings("no-secrets-in-diff", walk, || call.ask(request), refusal)
    }

    pub(super) fn refuse_markers(&self, changes: &[Change], walk: Option<&WalkView>, call: &Call) -> Result<()> {
        let hint = "Resolve the conflict and remove its markers. If they belong there, call `walk-block {reason}` so that a person can say so.";
        let refusal = |first: &str| Error::new(Code::Conflict, format!("this would commit {first}"), hint);
        refuse_findings("no-admit-deferral-markers", walk, || call.ask(FindConflictMarkers(changes.to_vec())), refusal)
    }
}
