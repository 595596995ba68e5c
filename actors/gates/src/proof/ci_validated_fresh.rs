use gm_messages::{
    Result,
    ci::{AskForge, GlanceAtForge, RunStatus},
    gate::{Basis, Effort, Finding, GateStatus},
    rules::Finish,
    text,
};

use crate::gate::{Gate, Subject};

pub const GATE: Gate = Gate {
    name: "ci-validated-fresh",
    basis: Basis::Proved,
    rationale: "Refuses when HEAD is pushed, or `finish` is `push`, and the forge has not told gm that every run for that \
        commit finished green. gm asks the forge itself, and reads no marker.",
    remedy: "Push with `git_finalize`, and wait with `ci-status {wait: true}`. Read a failure with `ci-log {failed_only: true}`, \
        fix it, and push again.",
    predicate,
};

fn predicate(subject: &Subject) -> Result<Vec<Finding>> {
    let (diff, rules) = (subject.diff, &subject.pinned.rules);
    let must_push = rules.finish == Finish::Push && !diff.changes.is_empty();
    let own_head = diff.head.commit.filter(|_| !diff.commits.is_empty());
    let pushed = own_head
        .map(|head| subject.git.remote_branches_with(head))
        .transpose()?
        .is_some_and(|branches| !branches.is_empty());
    let Some(commit) = own_head.filter(|_| pushed) else {
        subject.notice("CI did not run: the walk's work is not pushed.");
        return Ok(Vec::from_iter(must_push.then(|| Finding::fail("HEAD is not pushed, and `finish` is `push`"))));
    };
    let changed = diff.changes.iter().map(|change| change.path.clone()).collect();
    let request = AskForge { address: rules.ci.clone(), commit, changed, keep_watching: false };
    let report = match subject.effort {
        Effort::DryRun => subject.call.ask(GlanceAtForge(request))?,
        _ => Some(subject.call.ask(request)?),
    };
    let Some(report) = report else {
        return Ok(vec![Finding::new(GateStatus::Pending, "the forge is slow to answer; finishing waits for it")]);
    };
    let finding = |status, message: String| {
        Finding::new(status, message).about([commit.to_string(), status.to_string(), report.run_status.to_string()])
    };
    let mut findings = Vec::new();
    match report.run_status {
        RunStatus::Success => findings.push(finding(GateStatus::Pass, report.summary.clone())),
        RunStatus::NoApplicableWorkflow => subject.notice(format!("CI did not run: {}.", report.summary)),
        RunStatus::Pending => findings.push(finding(GateStatus::Pending, report.summary.clone())),
        RunStatus::Failure | RunStatus::Unknown => findings.push(finding(GateStatus::Fail, report.summary.clone())),
    }
    if !report.not_run_yet.is_empty() {
        let what = format!(
            "{} would run before or on a merge, and did not run for this commit",
            text::some_of(&report.not_run_yet, 5)
        );
        match must_push {
            true => findings.push(finding(GateStatus::NeedsPerson, format!("{what}; a pull request may start it"))),
            false => subject.notice(format!("Part of CI did not run: {what}.")),
        }
    }
    Ok(findings)
}
