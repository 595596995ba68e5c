//! What a walk did to the tests and the harness that were there before it.
//!
//! Syntax finds the additions, and what plainly weakens something. Any other change to the old bytes is a doubt, and is
//! settled by a replay: the base's tests and harness are run on the new source.

mod commands;
mod config;
mod edits;
pub mod gate_scripts;
mod harness;
mod loosening;
mod names;
mod packages;
mod renames;
mod replay;
mod test_lines;
mod tests;
mod workflows;

use std::collections::{BTreeMap, HashSet};

use gm_messages::{
    Result,
    check::Receipt,
    gate::Finding,
    text,
    tree::{Change, Content, differences},
};

use crate::{
    gate::Subject,
    paths,
    reading::{self, Reading},
};

#[derive(Default)]
pub struct Concerns {
    pub findings: Vec<Finding>,
    /// Each becomes a finding unless the replay passes.
    doubts: Vec<Finding>,
}

#[derive(Default)]
pub struct Audit {
    pub tests: Concerns,
    pub harness: Concerns,
    /// The files to put back for a replay, with what to put there.
    restore: BTreeMap<String, Option<Content>>,
    /// The files whose doubts concern only their own tests, and which of those.
    concerned: BTreeMap<String, edits::Edits>,
    /// Imports that follow code which the source moved: the file, and the old and the new text.
    moved_imports: Vec<(String, String, String)>,
    /// What a replay of only some tests gave.
    replayed: Vec<Option<Receipt>>,
    /// Renames of the source that the tests followed.
    followed: Vec<(String, String)>,
    /// Tests that were renamed, and from what to what.
    renamed: Vec<(String, String)>,
    /// Tests that a finding already speaks of.
    reported: HashSet<String>,
    /// New tests that are old ones, moved or edited, by path and line.
    pub successors: HashSet<(String, u32)>,
    /// Something changed that could keep a test from running.
    may_drop_tests: bool,
}

impl Audit {
    pub fn of(subject: &Subject) -> Result<Self> {
        let (origin, diff) = (&subject.pinned.origin, subject.diff);
        let mut audit = Self::default();
        let ignored =
            differences(&origin.ignored_harness, &diff.picture.ignored_harness).filter(|(_, _, now)| now.is_some());
        let ignored: Vec<_> =
            ignored.map(|(path, before, after)| Change { path: path.to_owned(), before, after }).collect();
        audit.look_at(subject, &subject.readings()?.collect::<Vec<_>>(), &ignored)?;
        if !origin.attributed {
            audit.look_at_inherited(subject)?;
        }
        packages::audit(&mut audit, subject)?;
        replay::settle(&mut audit, subject)?;
        names::compare(&mut audit, subject)?;
        Ok(audit)
    }

    fn look_at(&mut self, subject: &Subject, changes: &[(&Change, &Reading)], ignored: &[Change]) -> Result<()> {
        self.may_drop_tests |= changes.iter().any(|(_, reading)| reading.may_exit);
        tests::audit(self, subject, changes)?;
        test_lines::audit(self, subject, changes)?;
        let changes: Vec<_> = changes.iter().map(|(change, _)| *change).chain(ignored).collect();
        harness::audit(self, subject, &changes)?;
        workflows::audit(self, subject, &changes)?;
        config::audit(self, subject, &changes)
    }

    /// Nobody saw who made the changes that were there when the walk began: it may have been the agent.
    fn look_at_inherited(&mut self, subject: &Subject) -> Result<()> {
        let base = &subject.diff.base_files;
        // The walk pinned its graph and hooks as they were at its start, so putting those back undoes nothing.
        let was_pinned = |path: &String| path.starts_with(".gm/") && path != gm_messages::tree::CONFIG_FILE;
        let is_undone = |path: &String| base.get(path) == subject.diff.picture.files.get(path) && !was_pinned(path);
        let matters = |path: &String| {
            base.contains_key(path)
                || paths::is_test_side(path)
                || !paths::is_source(path) && !paths::is_prose(path)
                || path.starts_with(".gm/")
        };
        let inherited = subject.pinned.origin.user_files.iter().filter(|(path, _)| !is_undone(path) && matters(path));
        let changes: Vec<_> = inherited
            .map(|(path, after)| Change { path: path.clone(), before: base.get(path).copied(), after: *after })
            .collect();
        let read = |change: &Change| match paths::is_code(&change.path)
            && (paths::is_test_side(&change.path) || change.path.ends_with(".rs"))
        {
            true => subject.texts(change).map(|(before, after)| reading::read(&change.path, &before, &after, true)),
            false => Ok(Reading::default()),
        };
        let readings = changes.iter().map(read).collect::<Result<Vec<_>>>()?;
        let known = [self.tests.findings.len(), self.harness.findings.len()];
        self.look_at(subject, &changes.iter().zip(&readings).collect::<Vec<_>>(), &[])?;
        for finding in self.tests.findings[known[0]..].iter_mut().chain(&mut self.harness.findings[known[1]..]) {
            finding.message += "; this was changed before the walk began, and gm cannot tell by whom";
        }
        Ok(())
    }
}

/// The lines that differ, for a person to judge.
pub fn before_and_after(before: &str, after: &str) -> String {
    const MOST: usize = 6;
    let hunks = gm_worktree::lines::hunks(before, after);
    let side = |source: &str, sign: char, range: fn(&gm_worktree::lines::Hunk) -> &std::ops::Range<u32>| {
        let lines = (0..)
            .zip(source.lines())
            .filter(|(at, line)| !line.trim().is_empty() && hunks.iter().any(|hunk| range(hunk).contains(at)));
        let mut shown: Vec<_> =
            lines.take(MOST + 1).map(|(_, line)| format!("{sign} {}", text::clip(line.trim(), 140))).collect();
        shown.iter_mut().skip(MOST).for_each(|last| *last = format!("{sign} ..."));
        shown
    };
    [side(before, '-', |hunk| &hunk.before), side(after, '+', |hunk| &hunk.after)].concat().join("\n")
}

/// A finding about one whole file, which a waiver covers for as long as the file's words stay the same.
fn file_finding(change: &Change, message: impl Into<String>, before: &str, after: &str) -> Finding {
    let line = gm_worktree::lines::hunks(before, after)
        .first()
        .map(|hunk| *hunk.place().start())
        .filter(|_| change.after.is_some());
    let words = [change.path.as_str()].into_iter().chain(after.split_whitespace());
    Finding::needs_person(message).about(words).at(&change.path, line).showing(before_and_after(before, after))
}
