use std::collections::HashSet;

use gm_messages::{
    Result,
    gate::{Basis, FindSecrets, Finding, GateStatus},
    tree::{Change, Oid},
};
use gm_secrets::Secret;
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
        let ((message, is_merge), place) = (git.describe(commit)?, format!(" in the commit {}", commit.short()));
        findings.extend(new_secrets("", "", &message).iter().map(|secret| Finding {
            path: None,
            line: None,
            ..finding("", secret, &format!("{place}'s message"))
        }));
        let changes = if is_merge { Vec::new() } else { git.changed_by(commit)? };
        let renamed: HashSet<_> = changes.iter().filter_map(|change| Some(change.before?.id)).collect();
        for change in changes
            .iter()
            .filter(|change| change.after.is_some_and(|after| !renamed.contains(&after.id)) && !is_read_already(change))
        {
            let found = new_secrets(&change.path, &git.text(change.before)?, &git.text(change.after)?);
            findings.extend(found.iter().map(|secret| finding(&change.path, secret, &place)));
        }
    }
    Ok(findings)
}

impl gm_actor::Handle<FindSecrets> for GatesActor {
    fn handle(&self, request: FindSecrets, _: &gm_actor::Call) -> Result<Vec<Finding>> {
        let mut findings = in_commits(&self.git, &request.commits, &|_| false)?;
        let renamed: HashSet<_> = request.changes.iter().filter_map(|change| Some(change.before?.id)).collect();
        for change in
            request.changes.iter().filter(|change| change.after.is_some_and(|after| !renamed.contains(&after.id)))
        {
            let found = new_secrets(&change.path, &self.git.text(change.before)?, &self.git.text(change.after)?);
            findings.extend(found.iter().map(|secret| finding(&change.path, secret, "")));
        }
        findings.extend(new_secrets("", "", &request.message).iter().map(|secret| Finding {
            path: None,
            line: None,
            ..finding("", secret, " in the message")
        }));
        Ok(findings)
    }
}
