//! Running the checks on the base, and the base's tests on the new source.

use std::collections::HashSet;

use gm_messages::{
    Result,
    check::{CheckStatus, Receipt, Rehearse, Selection, Standing, TestNames},
    gate::{Effort, Finding, GateStatus},
    text,
    tree::{Content, Oid, Picture},
};
use gm_syntax::{Language, Parsed, units};

use rayon::prelude::*;

use super::{Audit, edits::Edits};
use crate::{
    gate::Subject,
    inspections::{self, Outcome},
    paths,
};

impl Subject<'_> {
    /// The worktree as it was when the walk began, with other people's commits since.
    pub fn base_tree(&self) -> Picture {
        let mut files = (*self.diff.base_files).clone();
        for (path, content) in &self.pinned.origin.user_files {
            files.remove(path);
            files.extend(content.map(|content| (path.clone(), content)));
        }
        files.extend(
            self.diff.unignored.iter().filter_map(|path| Some((path.clone(), *self.diff.picture.files.get(path)?))),
        );
        let mut tree = Picture::of(files, self.pinned.origin.ignored_harness.clone());
        tree.submodule_dirt.clone_from(&self.pinned.origin.submodule_dirt);
        tree
    }

    /// One entry for each pinned check; `None` where a dry run finds nothing stored.
    fn rehearse(
        &self,
        label: &'static str,
        tree: Picture,
        commit: Option<Oid>,
        only: Option<Selection>,
        effort: Effort,
    ) -> Result<Vec<Option<Receipt>>> {
        let specs = self.pinned_checks()?.iter().map(|standing| standing.spec.clone()).collect();
        self.call.ask(Rehearse {
            pinned: self.pinned.clone(),
            label,
            tree,
            commit: commit.filter(|commit| Some(*commit) != self.diff.head.commit),
            worktree: self.diff.picture.clone(),
            specs,
            only,
            effort,
        })
    }

    /// How the pinned checks do at the base. Unless `is_needed`, only what is known already.
    pub fn base_run(&self, is_needed: bool) -> Result<Vec<Option<Receipt>>> {
        let commit = self.git.baseline(&self.pinned.origin, self.diff.head.commit)?.commit;
        let run = |effort| self.rehearse("the base", self.base_tree(), commit, None, effort);
        match self.effort {
            Effort::Afresh if !is_needed => Ok(Vec::new()),
            _ if !is_needed => run(Effort::DryRun),
            effort => self.base_run.get_or_init(|| run(effort)).clone(),
        }
    }

    pub fn base_run_of(&self, only: Selection) -> Result<Vec<Option<Receipt>>> {
        let commit = self.git.baseline(&self.pinned.origin, self.diff.head.commit)?.commit;
        self.rehearse("the base", self.base_tree(), commit, Some(only), self.effort)
    }
}

/// The tests that the doubts concern; `None` if that may be any.
fn selection(audit: &Audit, subject: &Subject) -> Result<Option<Selection>> {
    let is_concerned = |doubt: &Finding| doubt.path.as_ref().is_some_and(|path| audit.concerned.contains_key(path));
    let reports = |it: &&Standing| it.receipt.as_ref().is_some_and(|receipt| !receipt.runners.is_empty());
    if !audit.harness.doubts.is_empty()
        || !audit.tests.doubts.iter().all(is_concerned)
        || !subject.pinned_checks()?.iter().any(reports)
    {
        return Ok(None);
    }
    let mut only = Selection::default();
    for (path, edits) in &audit.concerned {
        // In other languages, the files of a package share their helpers.
        let stands_alone = Language::of(path).is_some_and(|it| it == Language::Python || it.is_script());
        let (Edits::Tests(names) | Edits::Shared(names)) = edits else { continue };
        only.whole_files |= matches!(edits, Edits::Shared(_));
        if names.is_empty() || (only.whole_files && !stands_alone) || (stands_alone && is_imported(subject, path)) {
            return Ok(None);
        }
        only.files.push(path.clone());
        only.names.extend(names.iter().cloned());
    }
    Ok(Some(only))
}

/// Whether another test file may use this one.
fn is_imported(subject: &Subject, path: &str) -> bool {
    let stem = paths::name(path).rsplit_once('.').map_or(path, |(stem, _)| stem);
    let others =
        subject.diff.picture.files.keys().filter(|it| *it != path && paths::is_code(it) && paths::is_test_side(it));
    let imports =
        |line: &str| line.contains(stem) && ["import", "require", "from"].iter().any(|word| line.contains(word));
    others.par_bridge().any(|other| subject.git.worktree_text(other).is_some_and(|text| text.lines().any(imports)))
}

/// Whether the runners took the selection for what gm meant by it.
fn has_run(subject: &Subject, only: &Selection, replayed: &[Option<Receipt>]) -> Result<bool> {
    let mut ran = HashSet::new();
    for receipt in replayed {
        // Nothing is acquitted on these, so they need no second run.
        let is_decided = |it: &Receipt| it.unmeasured.is_some() || it.status == CheckStatus::Timeout;
        let Some(receipt) = receipt.as_ref().filter(|it| !is_decided(it)) else { return Ok(true) };
        ran.extend(super::names::ran(&subject.test_names(receipt)?).map(|id| gm_runners::own_name(id).to_owned()));
    }
    let mut names = only.names.iter();
    Ok(if only.whole_files && only.files.len() == 1 {
        names.any(|it| ran.contains(it))
    } else {
        names.all(|it| ran.contains(it))
    })
}

pub fn settle(audit: &mut Audit, subject: &Subject) -> Result<()> {
    if (audit.tests.doubts.is_empty() && audit.harness.doubts.is_empty()) || subject.pinned.rules.checks.is_empty() {
        return Ok(());
    }
    // With no receipt for the worktree itself, a dry run has none for a replay either.
    let is_unrun =
        subject.effort == Effort::DryRun && subject.pinned_checks()?.iter().any(|standing| standing.receipt.is_none());
    let tree = if is_unrun { None } else { Some(tree(audit, subject)?) };
    let replay = |only| match &tree {
        Some(tree) => subject.rehearse("the base's tests", tree.clone(), None, only, subject.effort),
        None => Ok(vec![None]),
    };
    if let Some(only) = selection(audit, subject)? {
        let replayed = replay(Some(only.clone()))?;
        audit.replayed = if has_run(subject, &only, &replayed)? { replayed } else { Vec::new() };
    }
    audit.may_drop_tests |= audit.replayed.is_empty();
    let replayed = if audit.replayed.is_empty() { replay(None)? } else { audit.replayed.clone() };
    let (mut outcome, mut failing) = (None, Vec::new());
    for (standing, replayed) in subject.pinned_checks()?.into_iter().zip(replayed) {
        let Some(replayed) = replayed else {
            outcome.get_or_insert((
                GateStatus::Pending,
                "finishing runs the base's tests on the new source to judge it".to_owned(),
            ));
            continue;
        };
        if let Some(why) = &replayed.unmeasured {
            let why = format!("gm could not replay `{}` in its lab to judge that: {why}", standing.spec.name);
            outcome = Some((GateStatus::NeedsPerson, why));
            failing.push(TestNames::THE_REST.to_owned());
            continue;
        }
        let failing_anyway = standing
            .receipt
            .as_ref()
            .map(|receipt| subject.test_names(receipt))
            .transpose()?
            .unwrap_or_default()
            .failed;
        let failed = subject.test_names(&replayed)?.failed;
        let only_here: Vec<_> = failed.iter().filter(|name| !failing_anyway.contains(name)).collect();
        let had_no_tests = replayed.status == CheckStatus::NoTests;
        if replayed.status != CheckStatus::Pass && !had_no_tests && (failed.is_empty() || !only_here.is_empty()) {
            failing.extend(
                only_here
                    .iter()
                    .map(|id| (*id).clone())
                    .chain(failed.is_empty().then(|| TestNames::THE_REST.to_owned())),
            );
            let how = if failed.is_empty() {
                format!("`{}` {}", standing.spec.name, replayed.status.phrase())
            } else {
                format!("these fail: {}", text::some_of(only_here, 3))
            };
            outcome = Some((
                GateStatus::NeedsPerson,
                format!("with the base's tests and harness on the new source, {how} (receipt {})", replayed.id),
            ));
        }
    }
    for (spec, tree) in
        inspections::specs(subject).iter().zip(tree.iter().cycle()).filter(|_| !audit.harness.doubts.is_empty())
    {
        if let Outcome::Broken { receipt, .. } = inspections::judge(subject, spec, tree)? {
            let why = format!("with the base's settings on the new source, `{}` fails (receipt {receipt})", spec.name);
            outcome = Some((GateStatus::NeedsPerson, why));
        }
    }
    let Some((status, why)) = outcome else { return Ok(()) };
    spare_other_files(audit, &failing);
    for concerns in [&mut audit.tests, &mut audit.harness] {
        let settled = concerns.doubts.drain(..).map(|doubt| Finding {
            status,
            message: format!("{}; {why}", doubt.message),
            ..doubt
        });
        concerns.findings.extend(settled);
    }
    Ok(())
}

/// Where each failure is in a file that has a doubt of its own, the replay has passed the other test files.
fn spare_other_files(audit: &mut Audit, failing: &[String]) {
    let is_in = |id: &String, doubt: &Finding| doubt.path.as_ref().is_some_and(|path| id.starts_with(path));
    if !failing.is_empty() && failing.iter().all(|id| audit.tests.doubts.iter().any(|doubt| is_in(id, doubt))) {
        let stands_alone = |doubt: &Finding| doubt.path.as_ref().is_some_and(|path| audit.concerned.contains_key(path));
        audit.tests.doubts.retain(|doubt| !stands_alone(doubt) || failing.iter().any(|id| is_in(id, doubt)));
    }
}

fn tree(audit: &Audit, subject: &Subject) -> Result<Picture> {
    let now = &subject.diff.picture;
    let mut tree = Picture::of(now.files.clone(), now.ignored_harness.clone());
    tree.submodule_dirt.clone_from(&now.submodule_dirt);
    for (path, before) in &audit.restore {
        let is_inline = paths::is_source(path) && path.ends_with(".rs");
        let restored = match before.or(now.files.get(path).copied()) {
            Some(like) if is_inline && now.files.contains_key(path) => {
                let (old, new) = (subject.text(path, *before)?, subject.text(path, now.files.get(path).copied())?);
                Some(store(subject, like, &(lines_of(&new, false) + &following(audit, path, &lines_of(&old, true))))?)
            }
            _ if is_inline => None,
            Some(old)
                if before.is_some() && paths::is_code(path) && audit.followed.len() + audit.moved_imports.len() > 0 =>
            {
                Some(store(subject, old, &following(audit, path, &subject.text(path, *before)?))?)
            }
            _ => *before,
        };
        tree.files.remove(path);
        tree.ignored_harness.remove(path);
        tree.files.extend(restored.map(|content| (path.clone(), content)));
    }
    Ok(tree)
}

fn store(subject: &Subject, like: Content, text: &str) -> Result<Content> {
    Ok(Content { id: subject.git.keep_blob(text.as_bytes())?, ..like })
}

/// The lines of a Rust file that are its inline tests, or the others.
fn lines_of(text: &str, tests: bool) -> String {
    let ranges =
        Parsed::new(Language::Rust, text).map(|parsed| units::outline(&parsed, false).test_lines).unwrap_or_default();
    (1..)
        .zip(text.lines())
        .filter(|(line, _)| ranges.iter().any(|range| range.contains(line)) == tests)
        .map(|(_, text)| format!("{text}\n"))
        .collect()
}

/// An old test, with the names and places that the source has now.
fn following(audit: &Audit, path: &str, text: &str) -> String {
    let moved = audit.moved_imports.iter().filter(|(file, ..)| file == path);
    moved.fold(renamed(audit, text), |text, (_, old, new)| text.replacen(&renamed(audit, old), new, 1))
}

fn renamed(audit: &Audit, text: &str) -> String {
    let is_gap = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let rename = |piece: &str| {
        let word = piece.trim_end_matches(is_gap);
        audit
            .followed
            .iter()
            .find(|(old, _)| old == word)
            .map_or(piece.to_owned(), |(_, new)| format!("{new}{}", &piece[word.len()..]))
    };
    text.split_inclusive(is_gap).map(rename).collect()
}
