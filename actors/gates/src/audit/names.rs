//! Comparing the names of the tests that ran with those that ran at the base. This catches every way of keeping a
//! test from running, whatever its spelling.

use std::collections::HashMap;

use gm_messages::{
    Result,
    check::{CheckStatus, TestNames},
    gate::Finding,
    text,
};

use super::{Audit, renames::Renames};
use crate::gate::Subject;

/// A test's own name, without its file, class or parameters, which a move or a new case may change.
fn own_name(reported: &str) -> &str {
    let name = reported.rsplit(" > ").next().unwrap_or(reported);
    let name = if name.contains("::") || name.contains(".rs - ") {
        name.split('[').next().unwrap_or(name).rsplit([':', ' ']).next().unwrap_or(name)
    } else {
        name
    };
    match name.split_once(" (").filter(|(first, rest)| !first.contains(' ') && !rest.contains(' ')) {
        Some((method, _class)) => method,
        None if name.contains(' ') || name.contains('/') => name,
        None => name.split(['(', '[']).next().unwrap_or(name).rsplit('.').next().unwrap_or(name),
    }
}

fn ran(names: &TestNames) -> impl Iterator<Item = &String> {
    // A file, a package or a hook that failed is named too, and is no test.
    let is_test = |name: &&String| {
        !(name.starts_with('/')
            || name.ends_with(".py")
            || name.ends_with("failed]")
            || name.contains("\" hook")
            || name.ends_with("failed to run"))
    };
    names.passed.iter().chain(&names.failed).filter(is_test)
}

pub fn compare(audit: &mut Audit, subject: &Subject) -> Result<()> {
    let checks = subject.pinned_checks()?;
    let counts = || checks.iter().filter_map(|standing| standing.receipt.as_ref()?.tests);
    // Source can switch a test off too, through a condition that skips it.
    let skips_some = counts().any(|counts| counts.skipped > 0)
        && subject.diff.changes.iter().any(|change| !crate::paths::is_prose(&change.path));
    if counts().next().is_none() || subject.diff.changes.is_empty() && !audit.may_drop_tests {
        return Ok(());
    }
    let renames = Renames::new(subject);
    let is_needed = audit.may_drop_tests || skips_some;
    for (standing, base) in checks.iter().zip(subject.base_run(is_needed)?) {
        let (Some(now), Some(base)) = (&standing.receipt, base) else { continue };
        let (Some(counts), name) = (now.tests, &standing.spec.name) else { continue };
        if let Some(why) = &base.unmeasured {
            let message =
                format!("gm could not run `{name}` at the base, to see that no test is lost or skipped: {why}");
            let finding = Finding::needs_person(message).about([name, &subject.diff.digest()]);
            audit.tests.findings.extend(is_needed.then_some(finding));
            continue;
        }
        let Some(base_counts) = base.tests else {
            subject.notice(format!(
                "`{name}` {} at the base, so the names of its tests were not compared.",
                base.status.phrase()
            ));
            continue;
        };
        let (old, new) = (subject.test_names(&base)?, subject.test_names(now)?);
        // A run that stops at a new failure leaves tests out, and that failure is reported already.
        if now.status == CheckStatus::Fail
            && (new.failed.is_empty() || !new.failed.iter().all(|name| old.failed.contains(name)))
        {
            continue;
        }
        let mut available = HashMap::<_, usize>::new();
        ran(&new).for_each(|name| *available.entry(own_name(name)).or_default() += 1);
        let is_part = |reported: &str, name: &str| {
            !name.is_empty() && (own_name(reported) == name || reported.split([':', '/']).any(|part| part == name))
        };
        let is_accounted_for = |reported: &str| {
            audit.reported.iter().any(|name| is_part(reported, name))
                || audit.renamed.iter().any(|(from, to)| {
                    is_part(reported, from) && (to.is_empty() || ran(&new).any(|now| is_part(now, to)))
                })
                || (reported.contains(".rs - ") && reported.split([':', ' ']).any(|part| renames.is_gone(part)))
        };
        let mut still_runs = |reported: &str| {
            available
                .get_mut(own_name(reported))
                .and_then(|left| left.checked_sub(1).map(|fewer| *left = fewer))
                .is_some()
        };
        let missing: Vec<_> =
            ran(&old).filter(|reported| !still_runs(reported) && !is_accounted_for(reported)).collect();
        let fewer = (base_counts.passed + base_counts.failed).saturating_sub(counts.passed + counts.failed);
        let (message, about) =
            match (old.passed.is_empty() && base_counts.passed > 0) || (new.passed.is_empty() && counts.passed > 0) {
                true if fewer > 0 && audit.reported.is_empty() => (
                    format!(
                        "`{name}` runs {} fewer than at the base, and does not name them",
                        text::count(fewer as usize, "test")
                    ),
                    fewer.to_string(),
                ),
                false if !missing.is_empty() => (
                    format!("`{name}` ran these at the base, and no longer does: {}", text::some_of(&missing, 8)),
                    text::some_of(&missing, usize::MAX),
                ),
                _ => continue,
            };
        audit.tests.findings.push(Finding::needs_person(message).about([name, &about]));
    }
    Ok(())
}
