//! Comparing the names of the tests that ran with those that ran at the base. This catches every way of keeping a
//! test from running, whatever its spelling.

use std::collections::{BTreeSet, HashMap};

use gm_messages::{
    Result,
    check::{CheckStatus, Receipt, Selection, TestNames},
    gate::Finding,
    text,
};
use gm_runners::own_name;

use super::{Audit, renames::Renames};
use crate::gate::Subject;

/// With more skipped tests than this, the whole suite runs at the base.
const MOST_SELECTED: usize = 300;

pub fn ran(names: &TestNames) -> impl Iterator<Item = &String> {
    names.passed.iter().chain(&names.failed).filter(|name| TestNames::is_test(name))
}

/// For each pinned check, how tests that may have been lost did before the walk.
type Runs = Vec<Option<Receipt>>;

pub fn compare(audit: &mut Audit, subject: &Subject) -> Result<()> {
    let has_counts = subject.pinned_checks()?.iter().any(|it| it.receipt.as_ref().is_some_and(|it| it.tests.is_some()));
    if !has_counts || subject.diff.changes.is_empty() && !audit.may_drop_tests {
        return Ok(());
    }
    let selections = skipped(subject)?.filter(|_| !audit.may_drop_tests);
    let whole = subject.base_run(selections.is_none())?;
    let is_known = !whole.is_empty() && whole.iter().all(|it| it.as_ref().is_some_and(|it| it.unmeasured.is_none()));
    compare_with(audit, subject, whole, selections.is_none())?;
    let Some(selections) = selections.filter(|_| !is_known) else { return Ok(()) };
    let replayed = std::mem::take(&mut audit.replayed);
    compare_with(audit, subject, replayed, false)?;
    selections.into_iter().try_for_each(|only| compare_with(audit, subject, subject.base_run_of(only)?, true))
}

/// The tests that the source may have switched off, through a condition that skips them. `None` if they cannot be
/// selected.
fn skipped(subject: &Subject) -> Result<Option<Vec<Selection>>> {
    if subject.diff.changes.iter().all(|change| crate::paths::is_prose(&change.path)) {
        return Ok(Some(Vec::new()));
    }
    let (mut files, mut names) = (BTreeSet::new(), BTreeSet::new());
    for receipt in subject.pinned_checks()?.iter().filter_map(|standing| standing.receipt.as_ref()) {
        if receipt.runners.is_empty() && receipt.tests.is_some_and(|counts| counts.skipped > 0) {
            return Ok(None);
        }
        for id in subject.test_names(receipt)?.skipped {
            // unittest names the hook or the loader that skipped a whole class or module.
            if id.starts_with("setUp") || id.starts_with("unittest.") {
                return Ok(None);
            }
            match subject.diff.picture.files.contains_key(&id) {
                true => files.insert(id),
                false => names.insert(own_name(&id).to_owned()),
            };
        }
    }
    let selections = [
        Selection { files: files.into_iter().collect(), names: Vec::new(), whole_files: true },
        Selection { files: Vec::new(), names: names.into_iter().collect(), whole_files: false },
    ];
    let size = |only: &Selection| only.files.len() + only.names.len();
    let fits = selections.iter().all(|only| size(only) <= MOST_SELECTED);
    Ok(fits.then(|| selections.into_iter().filter(|only| size(only) > 0).collect()))
}

fn compare_with(audit: &mut Audit, subject: &Subject, runs: Runs, is_needed: bool) -> Result<()> {
    let renames = Renames::new(subject);
    for (standing, base) in subject.pinned_checks()?.into_iter().zip(runs) {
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
        let may_have_stopped = now.runners.is_empty() || !new.failed.iter().all(|name| TestNames::is_test(name));
        if now.status == CheckStatus::Fail
            && may_have_stopped
            && (new.failed.is_empty() || !new.failed.iter().all(|name| old.failed.contains(name)))
        {
            continue;
        }
        let is_part = |reported: &str, name: &str| {
            let mut parts = reported.split(" > ").flat_map(|part| part.split([':', '/']));
            !name.is_empty() && (own_name(reported) == name || parts.any(|part| part == name))
        };
        let is_accounted_for = |reported: &str| {
            audit.reported.iter().any(|name| is_part(reported, name))
                || audit.renamed.iter().any(|(from, to)| {
                    is_part(reported, from) && (to.is_empty() || ran(&new).any(|now| is_part(now, to)))
                })
                || audit.renamed.iter().filter_map(|(from, to)| fixed_part(from).zip(fixed_part(to))).any(
                    |(from, to)| {
                        let count = |names, part: &str| ran(names).filter(|id| own_name(id).contains(part)).count();
                        own_name(reported).contains(from) && count(&new, to) >= count(&old, from)
                    },
                )
                || (reported.contains(".rs - ") && reported.split([':', ' ']).any(|part| renames.is_gone(part)))
        };
        let missing: Vec<_> = missing(&old, &new).into_iter().filter(|reported| !is_accounted_for(reported)).collect();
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

/// The longest stretch of plain words in a title that is put together at run time.
fn fixed_part(title: &str) -> Option<&str> {
    let parts = title.split(['\'', '"', '`', '$', '{', '}', '%', '+']).map(str::trim);
    parts.max_by_key(|part| part.len()).filter(|part| part.len() >= 4 && part.len() < title.len())
}

/// The tests that ran and no longer do. One that is now skipped has not moved, whatever else has its name.
fn missing<'a>(old: &'a TestNames, new: &TestNames) -> Vec<&'a String> {
    fn take(available: &mut HashMap<&str, usize>, name: &str) -> bool {
        available.get_mut(name).and_then(|left| left.checked_sub(1).map(|fewer| *left = fewer)).is_some()
    }
    let (mut by_id, mut by_name) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
    ran(new).for_each(|id| *by_id.entry(id.as_str()).or_default() += 1);
    let elsewhere: Vec<_> = ran(old).filter(|id| !take(&mut by_id, id)).collect();
    by_id.into_iter().for_each(|(id, left)| *by_name.entry(own_name(id)).or_default() += left);
    let is_skipped = |id: &String| [&new.skipped, &new.disabled].iter().any(|list| list.binary_search(id).is_ok());
    elsewhere.into_iter().filter(|id| is_skipped(id) || !take(&mut by_name, own_name(id))).collect()
}
