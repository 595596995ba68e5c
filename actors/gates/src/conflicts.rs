//! The markers of a merge conflict, left in a file.

use gm_actor::{Call, Handle};
use gm_messages::{
    Result,
    gate::{FindConflictMarkers, Finding, GateStatus},
    text,
};
use gm_syntax::Remark;

use crate::{GatesActor, paths, reading::Quoted};

/// The length of the marker that starts this line, if it is made of `sign`.
fn marker(line: &str, sign: char) -> Option<usize> {
    let rest = line.trim_start_matches(sign);
    Some(line.len() - rest.len()).filter(|length| *length >= 7 && (rest.is_empty() || rest.starts_with(' ')))
}

/// The first marker that `after` has and `before` does not. Git can be told to make them longer than seven signs, but
/// so are banners, so a longer one counts only with its other half.
pub fn new_marker(before: &str, after: &str) -> Option<Quoted> {
    if !after.contains("<<<<<<<") && !after.contains(">>>>>>>") {
        return None;
    }
    let has_line = |sign, length| after.lines().any(|line| marker(line, sign) == Some(length));
    let is_marker = |line: &str| match marker(line, '<').or(marker(line, '>')) {
        Some(7) => true,
        Some(length) => ['<', '=', '>'].into_iter().all(|sign| has_line(sign, length)),
        None => false,
    };
    let mut old: Vec<_> = before.lines().filter(|line| line.starts_with(['<', '>'])).collect();
    let mut is_old = |line: &str| old.iter().position(|it| *it == line).map(|at| old.swap_remove(at)).is_some();
    let (line, found) = (1..).zip(after.lines()).find(|(_, line)| is_marker(line) && !is_old(line))?;
    Some((Remark { line, what: "the marker of a merge conflict".to_owned() }, text::clip(found, 200)))
}

/// Documents and test data can have one on purpose, which only a person can tell.
pub fn finding(path: &str, (remark, line): &Quoted) -> Finding {
    let is_data = paths::is_prose(path) || (paths::is_test_side(path) && paths::is_test_data(path));
    let status = if is_data { GateStatus::NeedsPerson } else { GateStatus::Fail };
    Finding::new(status, remark.what.clone()).about([path, line]).at(path, remark.line).showing(line)
}

impl Handle<FindConflictMarkers> for GatesActor {
    fn handle(&self, FindConflictMarkers(changes): FindConflictMarkers, _: &Call) -> Result<Vec<Finding>> {
        let moved: std::collections::HashSet<_> = changes.iter().filter_map(|change| Some(change.before?.id)).collect();
        let mut findings = Vec::new();
        for change in changes.iter().filter(|change| change.after.is_some_and(|after| !moved.contains(&after.id))) {
            let after = self.git.text(change.after)?;
            if new_marker("", &after).is_some() {
                let found = new_marker(&self.git.text(change.before)?, &after);
                findings.extend(found.map(|found| finding(&change.path, &found)));
            }
        }
        Ok(findings)
    }
}
