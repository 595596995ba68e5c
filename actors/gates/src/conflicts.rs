//! The markers of a merge conflict, left in a file.

use std::collections::{BTreeMap, HashSet};

use gm_actor::{Call, Handle};
use gm_messages::{
    Result,
    gate::{FindConflictMarkers, Finding, GateStatus},
    text,
    tree::is_record,
};
use gm_syntax::Remark;

use crate::{GatesActor, gate::Subject, paths, reading::Quoted};

/// The length of the marker that starts this line, if it is made of `sign`.
fn marker(line: &str, sign: char) -> Option<usize> {
    let rest = line.trim_start_matches(sign);
    Some(line.len() - rest.len()).filter(|length| *length >= 7 && (rest.is_empty() || rest.starts_with(' ')))
}

/// The first marker that `after` has and `before` does not. One that is longer than seven signs, or has been indented,
/// could be a banner, so it counts only with the rest of its conflict.
pub fn new_marker(before: &str, after: &str) -> Option<Quoted> {
    if !after.contains("<<<<<<<") && !after.contains(">>>>>>>") {
        return None;
    }
    let has_line = |sign, length| after.lines().any(|line| marker(line.trim_start(), sign) == Some(length));
    let is_marker = |line: &str| match marker(line.trim_start(), '<').or(marker(line.trim_start(), '>')) {
        Some(7) if line.starts_with(['<', '>']) => true,
        Some(length) => ['<', '=', '>'].into_iter().all(|sign| has_line(sign, length)),
        None => false,
    };
    let mut old: Vec<_> = before.lines().map(str::trim).filter(|line| line.starts_with(['<', '>'])).collect();
    let mut is_old = |line: &str| old.iter().position(|it| *it == line.trim()).map(|at| old.swap_remove(at)).is_some();
    let (line, found) = (1..).zip(after.lines()).find(|(_, line)| is_marker(line) && !is_old(line))?;
    Some((Remark { line, what: "the marker of a merge conflict".to_owned() }, text::clip(found, 200)))
}

/// Documents and test data can have one on purpose, which only a person can tell.
pub fn finding(path: &str, (remark, line): &Quoted) -> Finding {
    let is_data =
        paths::is_prose(path) || (paths::is_test_side(path) && (paths::is_test_data(path) || line.starts_with(' ')));
    let status = if is_data { GateStatus::NeedsPerson } else { GateStatus::Fail };
    Finding::new(status, remark.what.clone()).about([path, line]).at(path, remark.line).showing(line)
}

/// gm indents a marker in the text of a memory, to tell it from a real one.
fn in_file(path: &str, before: &str, after: &str) -> Option<Finding> {
    new_marker(before, after)
        .filter(|(_, line)| !is_record(path) || !line.starts_with(' '))
        .map(|it| finding(path, &it))
}

/// Rows and memories are no part of the diff, and a team's do conflict.
pub fn in_committed_records(subject: &Subject) -> Result<Vec<Finding>> {
    let mut records = BTreeMap::new();
    for commit in &subject.diff.commits {
        let changes = subject.git.changes_from_parents(*commit)?.into_iter().take(1).flatten();
        records.extend(changes.filter(|change| is_record(&change.path)).map(|change| (change.path, change.after)));
    }
    let texts = records.into_iter().map(|(path, content)| Ok(in_file(&path, "", &subject.git.text(content)?)));
    texts.filter_map(Result::transpose).collect()
}

impl Handle<FindConflictMarkers> for GatesActor {
    fn handle(&self, FindConflictMarkers(changes): FindConflictMarkers, _: &Call) -> Result<Vec<Finding>> {
        let moved: HashSet<_> = changes.iter().filter_map(|change| Some(change.before?.id)).collect();
        let mut findings = Vec::new();
        for change in changes.iter().filter(|change| change.after.is_some_and(|after| !moved.contains(&after.id))) {
            let after = self.git.text(change.after)?;
            if new_marker("", &after).is_some() {
                findings.extend(in_file(&change.path, &self.git.text(change.before)?, &after));
            }
        }
        Ok(findings)
    }
}
