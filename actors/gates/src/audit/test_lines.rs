//! Tests in languages that gm does not parse, and the data and golden files of any test.

use std::collections::HashSet;

use gm_messages::{Result, tree::Change};
use gm_syntax::words;

use super::{Audit, file_finding};
use crate::{gate::Subject, paths, reading::Reading};

/// What is left of a line when layout and quotes are taken away; empty for a comment.
fn gist(line: &str, is_code: bool) -> String {
    let is_comment = is_code && ["#", "//", "/*", "* ", "-- "].iter().any(|start| line.trim_start().starts_with(start));
    let kept = |letter: &char| !(letter.is_whitespace() || is_code && "\"';,".contains(*letter));
    line.chars().filter(|letter| !is_comment && kept(letter)).collect()
}

pub fn audit(audit: &mut Audit, subject: &Subject, changes: &[(&Change, &Reading)]) -> Result<()> {
    let is_ours = |(change, reading): &&(&Change, &Reading)| {
        paths::is_test_side(&change.path) && (reading.by_line || paths::is_test_data(&change.path))
            || paths::is_borrowed(&change.path) && paths::is_code(&change.path) && paths::is_test_by_name(&change.path)
    };
    let changes: Vec<_> = changes.iter().filter(is_ours).map(|(change, _)| *change).collect();
    audit.restore.extend(changes.iter().map(|change| (change.path.clone(), change.before)));
    let moved: HashSet<_> =
        changes.iter().filter(|change| change.before.is_none()).filter_map(|change| Some(change.after?.id)).collect();
    for change in &changes {
        let Some(old) = change.before.filter(|old| change.after.is_none_or(|new| new.id != old.id)) else { continue };
        let (before, after) = subject.texts(change)?;
        // Text that is empty or has lost bytes may be that of a file too large to read, or of a binary one.
        if !before.is_empty()
            && !before.contains('\u{fffd}')
            && before.replace("\r\n", "\n") == after.replace("\r\n", "\n")
        {
            continue;
        }
        audit.may_drop_tests = true;
        if paths::is_borrowed(&change.path) {
            audit.tests.doubts.push(file_finding(
                change,
                "this vendored or generated test was changed",
                &before,
                &after,
            ));
            continue;
        }
        if change.after.is_none() && moved.contains(&old.id) {
            audit.tests.doubts.push(file_finding(change, "this file was moved", "", ""));
            continue;
        }
        let is_code = !paths::is_test_data(&change.path);
        let gists = |text: &str| {
            text.lines().map(|line| gist(line, is_code)).filter(|gist| !gist.is_empty()).collect::<Vec<_>>()
        };
        let (old_lines, new_lines) = (gists(&before), gists(&after));
        if change.after.is_some() && old_lines.concat() == new_lines.concat() {
            audit.tests.doubts.push(file_finding(
                change,
                "this file's layout or punctuation was changed",
                &before,
                &after,
            ));
            continue;
        }
        let mut kept: HashSet<_> = new_lines.iter().cloned().collect();
        for other in
            changes.iter().filter(|other| is_code && other.path != change.path && !paths::is_test_data(&other.path))
        {
            kept.extend(gists(&subject.text(&other.path, other.after)?));
        }
        let skipping = ["skip", "skipped", "xit", "xdescribe", "pending", "ignore", "disabled"];
        let skips = |text: &str| {
            text.lines()
                .filter(|line| {
                    !gist(line, true).is_empty()
                        && (line.contains("exit 0") || words(line).iter().any(|word| skipping.contains(&word.as_str())))
                })
                .count()
        };
        let (list, message) = match () {
            () if !old_lines.iter().all(|line| kept.contains(line)) && is_code => {
                (&mut audit.tests.findings, "lines of this test were changed or removed (a line-level reading)")
            }
            () if !old_lines.iter().all(|line| kept.contains(line)) => {
                (&mut audit.tests.findings, "data that tests read or compare with was changed or removed")
            }
            () if is_code && skips(&after) > skips(&before) => {
                (&mut audit.tests.findings, "a new line may skip a test (a line-level reading)")
            }
            () if is_code => (&mut audit.tests.doubts, "lines were added to this test (a line-level reading)"),
            () => (&mut audit.tests.doubts, "data that tests read or compare with was added to"),
        };
        let shown = if before.contains('\0') { ("", "") } else { (before.as_str(), after.as_str()) };
        list.push(file_finding(change, message, shown.0, shown.1).about([change.path.clone(), new_lines.concat()]));
    }
    Ok(())
}
