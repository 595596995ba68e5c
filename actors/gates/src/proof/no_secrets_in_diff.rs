use std::collections::{HashMap, HashSet};

use gm_messages::{
    Code, Error, Result,
    gate::{Basis, FindSecrets, Finding, GateStatus},
    tree::{Change, FileKind, Oid},
};
use gm_secrets::Secret;
use gm_storage::disk;
use gm_worktree::Git;

use crate::{
    GatesActor,
    gate::{Gate, Subject},
    paths,
    reading::new_secrets,
};

pub const GATE: Gate = Gate {
    name: "no-secrets-in-diff",
    basis: Basis::Proved,
    rationale: "Refuses when the diff, or any commit of the walk, holds a credential. Key ids count; documented examples do not.",
    remedy: "Read the value from the environment instead. If it is in a commit, take it out of the history too (`git reset \
        --soft` to the base, then commit again), and tell the user to revoke it.",
    predicate,
};

fn finding(path: &str, (secret, id): &(Secret, String), place: &str) -> Finding {
    let is_fixture = paths::is_test_side(path) && secret.kind.contains("private key");
    let status =
        if secret.is_allowed || secret.is_guess || is_fixture { GateStatus::NeedsPerson } else { GateStatus::Fail };
    Finding::new(status, format!("{} ({}){place}", secret.kind, secret.redacted)).about([id]).at(path, secret.line)
}

fn predicate(subject: &Subject) -> Result<Vec<Finding>> {
    let moved: HashSet<_> = subject.readings()?.flat_map(|(_, reading)| &reading.taken_out).collect();
    let mut findings = Vec::new();
    for (change, reading) in subject.readings()? {
        findings.extend(
            reading
                .secrets
                .iter()
                .filter(|(_, id)| !moved.contains(id))
                .map(|secret| finding(&change.path, secret, "")),
        );
    }
    for counted in subject.plan {
        let row = &counted.tracked.row;
        let parts = [&row.subject, &row.other]
            .into_iter()
            .chain(&row.notes)
            .chain([&row.description, &row.verify, &row.witness_evidence].into_iter().flatten());
        let found = parts.flat_map(|part| new_secrets(&counted.path, "", part));
        findings.extend(found.map(|secret| finding(&counted.path, &secret, " in a row").at(&counted.path, None)));
    }
    let is_read_already =
        |change: &Change| subject.diff.change(&change.path).is_some_and(|last| last.after == change.after);
    let is_old = |finding: &Finding| moved.iter().any(|id| Finding::fail("").about([id]).id == finding.id);
    findings.extend(
        in_commits(subject.git, &subject.diff.commits, &is_read_already)?
            .into_iter()
            .filter(|finding| !is_old(finding)),
    );
    let mut seen = HashSet::new();
    findings.retain(|finding| seen.insert((finding.id.clone(), finding.path.clone())));
    Ok(findings)
}

fn in_commits(git: &Git, commits: &[Oid], is_read_already: &dyn Fn(&Change) -> bool) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for &commit in commits {
        let ((message, _), place) = (git.describe(commit)?, format!(" in the commit {}", commit.short()));
        findings.extend(new_secrets("", "", &message).iter().map(|secret| Finding {
            path: None,
            line: None,
            ..finding("", secret, &format!("{place}'s message"))
        }));
        let sides = git.changes_from_parents(commit)?;
        findings.extend(in_changes(git, &sides, is_read_already, &place)?);
    }
    Ok(findings)
}

/// The secrets that are new to every side. A merge has one side for each parent, and brings in what none of them had.
fn in_changes(
    git: &Git,
    sides: &[Vec<Change>],
    is_read_already: &dyn Fn(&Change) -> bool,
    place: &str,
) -> Result<Vec<Finding>> {
    let renamed: HashSet<_> = sides.iter().flatten().filter_map(|change| Some(change.before?.id)).collect();
    let by_path: Vec<HashMap<_, _>> =
        sides.iter().map(|side| side.iter().map(|it| (&it.path, it.before)).collect()).collect();
    let mut findings = Vec::new();
    for change in sides.first().into_iter().flatten().filter(|change| !is_read_already(change)) {
        let Some(befores) = by_path.iter().map(|side| side.get(&change.path)).collect::<Option<Vec<_>>>() else {
            continue;
        };
        let Some(after) = change.after.filter(|it| !renamed.contains(&it.id) && it.kind != FileKind::Submodule) else {
            continue;
        };
        let missing =
            || Error::new(Code::GitFailed, format!("git lacks the content of {}{place}", change.path), "Fetch it.");
        let after = disk::lossy(&git.blob(after)?.ok_or_else(missing)?);
        if !gm_secrets::find(&after).is_empty() {
            let before = befores.into_iter().map(|before| git.text(*before)).collect::<Result<String>>()?;
            findings
                .extend(new_secrets(&change.path, &before, &after).iter().map(|it| finding(&change.path, it, place)));
        }
    }
    Ok(findings)
}

impl gm_actor::Handle<FindSecrets> for GatesActor {
    fn handle(&self, request: FindSecrets, _: &gm_actor::Call) -> Result<Vec<Finding>> {
        let mut findings = in_commits(&self.git, &request.commits, &|_| false)?;
        findings.extend(in_changes(&self.git, &[request.changes], &|_| false, "")?);
        findings.extend(new_secrets("", "", &request.message).iter().map(|secret| Finding {
            path: None,
            line: None,
            ..finding("", secret, " in the message")
        }));
        Ok(findings)
    }
}
