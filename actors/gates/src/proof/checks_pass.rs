use gm_messages::{
    Result,
    check::{CheckSpec, CheckStatus, Receipt, Role, Standing, TestNames},
    gate::{Basis, Counted, Effort, Finding, GateStatus},
    row::RowState,
    text,
};
use gm_runners::resolve::{self, Kind, Step};
use gm_storage::records;

use crate::{
    gate::{Gate, Subject},
    paths::is_prose,
};

pub const GATE: Gate = Gate {
    name: "checks-pass",
    basis: Basis::Proved,
    rationale: "Refuses when a check, or a row's `verify`, has no passing receipt for the files as they are. \
        A code change needs a check that runs tests.",
    remedy: "Fix what each finding names, then `check`.",
    predicate,
};

pub fn verify_commands(plan: &[Counted]) -> Vec<CheckSpec> {
    let rows = plan.iter().map(|counted| &counted.tracked.row).filter(|row| row.state == RowState::Closed);
    rows.filter_map(|row| Some(CheckSpec::verify(&row.id, row.verify.as_ref()?))).collect()
}

fn predicate(subject: &Subject) -> Result<Vec<Finding>> {
    let standings = subject.standings()?;
    let code: Vec<_> = subject.diff.changes.iter().map(|change| &change.path).filter(|path| !is_prose(path)).collect();
    let mut findings = Vec::new();
    for standing in standings {
        let name = &standing.spec.name;
        match &standing.receipt {
            None => findings.push(Finding::new(
                GateStatus::Pending,
                format!("`{name}` has not run on the files as they are; finishing runs it"),
            )),
            Some(receipt) if receipt.status == CheckStatus::Pass => {
                // On a fresh checkout the first run is the one that everyone else gets.
                if !receipt.flaky.is_empty() && subject.effort == Effort::Afresh {
                    let message = format!(
                        "`{name}` passed only on a second run; these failed first: {}",
                        text::some_of(&receipt.flaky, 5)
                    );
                    findings.push(Finding::needs_person(message).about([name].into_iter().chain(&receipt.flaky)));
                } else if !receipt.flaky.is_empty() {
                    subject.notice(format!(
                        "Flaky in `{name}`, passing only on a retry: {}.",
                        text::some_of(&receipt.flaky, 5)
                    ));
                }
            }
            // That a project has no tests yet is judged below, once.
            Some(receipt)
                if receipt.status == CheckStatus::NoTests
                    && standing.spec.detected
                    && !has_had_tests(subject, standing)? => {}
            Some(receipt) => match failing_at_the_base(subject, standing, receipt)? {
                Some(old_failures) => findings.extend(old_failures),
                None => findings.extend(failure(subject, standing, receipt, standings)?),
            },
        }
    }
    let diff = subject.diff;
    let uncommitted = |path: &&String| !is_prose(path) && diff.head_files.get(*path) != diff.picture.files.get(*path);
    let users: Vec<_> = subject.pinned.origin.user_files.keys().filter(uncommitted).collect();
    if !users.is_empty() && !standings.is_empty() {
        subject.notice(format!(
            "The checks ran with uncommitted files of the user's, which a clone would lack: {}.",
            text::some_of(users, 5)
        ));
    }
    crate::gaps::notice(subject, standings)?;
    if findings.is_empty() && !standings.iter().any(|standing| runs_tests(subject, standing)) {
        if code.is_empty() {
            subject.notice("No tests ran: the project has none, and the walk changed no code.");
        } else {
            let message = format!(
                "no check runs tests, and the walk changed code ({}); add tests, and if gm does not detect them, a check in \
                 .gm/gm.config.json whose output ends in a summary such as `3 passed, 0 failed`",
                text::some_of(&code, 3)
            );
            findings.push(Finding::needs_person(message).about(["no tests", subject.diff.picture.digest()]));
        }
    }
    // They can be slow, and say little about code whose tests still fail.
    if findings.iter().all(|finding| finding.status != GateStatus::Fail) {
        findings.extend(crate::inspections::findings(subject)?);
    }
    Ok(findings)
}

/// One finding for each failing test, if every one of them fails at the base too.
fn failing_at_the_base(subject: &Subject, standing: &Standing, receipt: &Receipt) -> Result<Option<Vec<Finding>>> {
    let failed = subject.test_names(receipt)?.failed;
    let at = subject.pinned_checks()?.iter().position(|pinned| pinned.spec == standing.spec);
    let (Some(at), Some(counts)) =
        (at.filter(|_| receipt.status == CheckStatus::Fail && !failed.is_empty()), receipt.tests)
    else {
        return Ok(None);
    };
    let Some(base) = subject.base_run(true)?.swap_remove(at) else { return Ok(None) };
    if let Some(why) = &base.unmeasured {
        subject
            .notice(format!("gm could not tell whether `{}` failed before the walk too: {why}.", standing.spec.name));
        return Ok(None);
    }
    let failed_then = subject.test_names(&base)?.failed;
    // Names may repeat, so the count must not have grown either.
    if !failed.iter().all(|name| failed_then.contains(name))
        || base.tests.is_none_or(|then| counts.failed > then.failed)
    {
        return Ok(None);
    }
    let finding = |(at, test): (usize, &String)| {
        // Nobody knows what this hides, so accepting it holds only for these very files.
        if test == TestNames::THE_REST {
            let message = format!(
                "`{}` also fails or stops apart from its named tests, as it did before the walk, so gm cannot tell what did not run",
                standing.spec.name
            );
            return Finding::needs_person(message)
                .about([&standing.spec.name, subject.diff.picture.digest()])
                .showing(&receipt.excerpt);
        }
        let mut finding = Finding::needs_person(format!(
            "{test} fails, as it did before the walk{}",
            if TestNames::is_test(test) { "" } else { ", so the tests in it may not run at all" }
        ))
        .about([&standing.spec.name, test]);
        if at == 0 {
            finding.message += &format!(
                ". `{}`: {counts} (receipt {}). If the task is to make it pass, fix the code; if it has nothing to do with the task, a person can accept it, for this and later walks, for as long as it fails at their base",
                standing.spec.name, receipt.id
            );
        }
        Finding { lasting: true, ..finding.showing(if at == 0 { receipt.excerpt.as_str() } else { "" }) }
    };
    Ok(Some(failed.iter().enumerate().map(finding).collect()))
}

fn has_had_tests(subject: &Subject, standing: &Standing) -> Result<bool> {
    let skips_some = standing.receipt.as_ref().and_then(|receipt| receipt.tests).is_some_and(|tests| tests.skipped > 0);
    Ok(skips_some
        || subject.project.here_or_shared(&records::last_named_run(standing.spec.dir(), &standing.spec.run))?.is_some())
}

fn failure(subject: &Subject, standing: &Standing, receipt: &Receipt, all: &[Standing]) -> Result<Option<Finding>> {
    let name = &standing.spec.name;
    let tests = receipt.tests.map(|tests| format!(": {tests}")).unwrap_or_default();
    let message =
        format!("`{name}` {}{tests} (receipt {}). {}", receipt.status.phrase(), receipt.id, receipt.status.remedy());
    let finding = Finding::fail(message).about([name, subject.diff.picture.digest()]).showing(&receipt.excerpt);
    let did_not_finish = matches!(receipt.status, CheckStatus::CouldNotStart | CheckStatus::Timeout);
    if !did_not_finish || standing.role == Role::Verify {
        return Ok(Some(finding));
    }
    for other in all
        .iter()
        .filter(|other| standing.role == Role::Pinned && matches!(other.role, Role::Replacement | Role::Added))
    {
        if runs_all_tests_of(subject, other, standing)? {
            subject.notice(format!(
                "`{}` stood in for `{}`, and ran all the same tests.",
                other.spec.run, standing.spec.run
            ));
            return Ok(None);
        }
    }
    let status = if receipt.status == CheckStatus::CouldNotStart { GateStatus::NeedsPerson } else { GateStatus::Fail };
    Ok(Some(Finding { status, ..finding }))
}

fn runs_all_tests_of(subject: &Subject, new: &Standing, old: &Standing) -> Result<bool> {
    let last_run = subject.project.here_or_shared(&records::last_named_run(old.spec.dir(), &old.spec.run))?;
    let passing = new.receipt.as_ref().filter(|receipt| receipt.status == CheckStatus::Pass);
    let (Some(passing), Some(known)) = (passing, last_run) else {
        return Ok(false);
    };
    let (ran, needed) = (subject.test_names(passing)?, subject.project.test_names(&known)?);
    Ok(!needed.passed.is_empty()
        && needed.passed.iter().chain(&needed.failed).all(|name| ran.passed.binary_search(name).is_ok()))
}

/// A check from before the walk is taken at its word when it runs a program that gm does not know, and its output has
/// no summary. One that came later may be the agent's, and has to show its tests.
fn runs_tests(subject: &Subject, standing: &Standing) -> bool {
    let Some(receipt) = standing.receipt.as_ref().filter(|receipt| receipt.status == CheckStatus::Pass) else {
        return false;
    };
    let words = format!("{} {}", standing.spec.name, standing.spec.run).to_lowercase();
    let says =
        |wanted: &[&str]| words.split(|letter: char| !letter.is_alphanumeric()).any(|word| wanted.contains(&word));
    let only_inspects = says(&[
        "lint",
        "fmt",
        "format",
        "clippy",
        "eslint",
        "ruff",
        "mypy",
        "tsc",
        "typecheck",
        "prettier",
        "build",
        "vet",
    ]);
    let claims_to_test = standing.role == Role::Pinned && (words.contains("test") || !only_inspects);
    let read = |path: &str| subject.git.worktree_text(&format!("{}/{path}", standing.spec.dir()));
    let may_test = |step: &Step| matches!(step.kind, Kind::Unknown | Kind::Orchestrator);
    let runs_a_program =
        || standing.spec.packages.is_some() || resolve::steps(&standing.spec.run, &read).iter().any(may_test);
    receipt.tests.map_or_else(|| claims_to_test && runs_a_program(), |tests| tests.passed > 0)
}
