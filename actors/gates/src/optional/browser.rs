use gm_config::settings::globs;
use gm_messages::{
    Result,
    check::{CheckStatus, Role, Standing},
    gate::{Basis, Finding, GateStatus},
};

use crate::{
    gate::{Gate, Subject},
    paths,
};

const REMEDY: &str = "Make the check that is marked `\"browser\": true` in .gm/gm.config.json pass. If there is none, add one \
                      that drives the app in a browser and prints a test summary.";

pub const COVERAGE: Gate = Gate {
    name: "browser-witness-coverage",
    basis: Basis::Proved,
    rationale: "Refuses when the walk changed a file that runs in a browser, and no passing check marked `browser` has it \
                among its inputs.",
    remedy: REMEDY,
    predicate: |subject| {
        let checks = browser_checks(subject)?;
        let unwitnessed = |path: &str| {
            let covers = |check: &&Standing| {
                check.spec.inputs.is_empty() || globs(&check.spec.inputs).is_ok_and(|inputs| inputs.is_match(path))
            };
            Some(lacking(checks.iter().copied().filter(covers).collect())?.about([path]).at(path, None))
        };
        Ok(client_files(subject).filter_map(unwitnessed).collect())
    },
};

pub const APP_LOADS: Gate = Gate {
    name: "app-loads-witnessed",
    basis: Basis::Proved,
    rationale: "Refuses when no check marked `browser` passes. It applies if the project has such a check or \
                `.gm/browser-config.json`, or if the walk changed a file that runs in a browser.",
    remedy: REMEDY,
    predicate: |subject| {
        let (checks, settings) = (browser_checks(subject)?, ".gm/browser-config.json");
        let is_declared = subject.project.root.join(settings).exists()
            || subject.git.content_at(subject.pinned.origin.base, settings)?.is_some();
        let applies = is_declared || !checks.is_empty() || client_files(subject).next().is_some();
        Ok(Vec::from_iter(lacking(checks).filter(|_| applies)))
    },
};

fn browser_checks<'a>(subject: &'a Subject) -> Result<Vec<&'a Standing>> {
    Ok(subject.standings()?.iter().filter(|standing| standing.spec.browser).collect())
}

fn client_files<'a>(subject: &'a Subject) -> impl Iterator<Item = &'a str> {
    let present = subject.diff.changes.iter().filter(|change| change.after.is_some());
    present.map(|change| change.path.as_str()).filter(|path| paths::runs_in_a_browser(path))
}

/// A check that came during the walk may be the agent's own `true`, so it has to show tests.
fn lacking(checks: Vec<&Standing>) -> Option<Finding> {
    let witnesses = |check: &&Standing| {
        let passing = check.receipt.as_ref().filter(|receipt| receipt.status == CheckStatus::Pass);
        passing.is_some_and(|receipt| check.role == Role::Pinned || receipt.tests.is_some_and(|tests| tests.passed > 0))
    };
    match checks.iter().find(|check| check.receipt.is_none()) {
        _ if checks.iter().any(witnesses) => None,
        Some(check) => {
            Some(Finding::new(GateStatus::Pending, format!("`{}` has not run; the move runs it", check.spec.name)))
        }
        None => Some(Finding::fail("no check marked `browser` has passed tests on this")),
    }
}
