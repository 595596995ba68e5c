use gm_messages::{
    Result,
    gate::{Basis, Counted, Finding},
    row::{Evidence, List, RowKind, RowState},
    text,
};
use gm_worktree::lines;

use crate::gate::{Gate, Subject};

pub const GATE: Gate = Gate {
    name: "prd-all-closed",
    basis: Basis::Proved,
    rationale: "Refuses when the walk has no row, a row is open or deferred, or the change that closed a row is gone.",
    remedy: "Do each row and close it with `prd-resolve {id, witness_evidence}`; add one with `prd-add` if there is none.",
    predicate,
};

fn predicate(subject: &Subject) -> Result<Vec<Finding>> {
    if subject.list(List::Rows).next().is_none() {
        return Ok(vec![Finding::fail("the walk has no row")]);
    }
    let mut findings = Vec::new();
    for counted in subject.list(List::Rows) {
        let row = &counted.tracked.row;
        let gone = || {
            Finding::fail(format!(
                "`{}` was closed on a change that is no longer there; close it again on the present one",
                row.id
            ))
        };
        if let Some(finding) = unfinished(counted) {
            findings.push(finding);
        } else if row.kind == RowKind::Change && !still_changed(subject, &counted.tracked.evidence)? {
            findings.push(gone().at(&counted.path, None));
        }
    }
    Ok(findings)
}

pub fn unfinished(counted: &Counted) -> Option<Finding> {
    let row = &counted.tracked.row;
    let finding = match (&counted.broken, row.state) {
        (Some(cause), _) => Finding::fail(format!("{cause}; repair it by hand, or delete it and gm restores it")),
        (None, RowState::Open) => Finding::fail(format!("`{}` is open: {}", row.id, text::clip(&row.subject, 100))),
        (None, RowState::Deferred) => {
            let reason = text::clip(row.defer_reason.as_deref().unwrap_or("no reason given"), 200);
            Finding::needs_person(format!("`{}` is deferred ({reason}): {}", row.id, text::clip(&row.subject, 100)))
        }
        (None, RowState::Closed) => return None,
    };
    Some(finding.at(&counted.path, None))
}

/// The cited change may have been reworked in place, or moved elsewhere, but not undone.
fn still_changed(subject: &Subject, evidence: &[Evidence]) -> Result<bool> {
    for cited in evidence {
        let Evidence::Change { path, replaced, text: line, .. } = cited else {
            if matches!(cited, Evidence::Receipt { .. }) && !subject.diff.changes.is_empty() {
                return Ok(true);
            }
            continue;
        };
        let (own, others): (Vec<_>, Vec<_>) = subject.diff.changes.iter().partition(|change| change.path == *path);
        for change in own.into_iter().chain(others) {
            let after = subject.git.worktree_text(&change.path).unwrap_or_default();
            let hunks = lines::hunks(&subject.git.text(change.before)?, &after);
            let touches = |hunk: &lines::Hunk| hunk.before.start <= replaced.end && replaced.start <= hunk.before.end;
            let after: Vec<_> = after.lines().map(str::trim).collect();
            let added = |hunk: &lines::Hunk| &after[hunk.after.start as usize..hunk.after.end as usize];
            // Lines that were only added may have another row's beside them, so one like the cited must remain.
            let reworked = |hunk: &lines::Hunk| {
                !replaced.is_empty() || added(hunk).iter().any(|added| text::is_alike(added, line))
            };
            let in_place =
                change.path == *path && (line.is_empty() || hunks.iter().any(|hunk| touches(hunk) && reworked(hunk)));
            if in_place
                || (!line.is_empty() && hunks.iter().flat_map(added).any(|added| added.starts_with(line.as_str())))
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
