use std::collections::HashSet;

use gm_messages::{
    Result,
    gate::{Basis, Finding},
};

use crate::gate::{Gate, Subject};

pub const GATE: Gate = Gate {
    name: "no-admit-deferral-markers",
    basis: Basis::Proved,
    rationale: "Refuses when new source holds a to-do marker or a placeholder body, or any file the marker of a merge conflict. \
        One that only moved is not new.",
    remedy: "Do that work now and remove the marker. Work that is outside the task belongs in a row, not in the code.",
    predicate,
};

fn predicate(subject: &Subject) -> Result<Vec<Finding>> {
    let moved: HashSet<_> = subject.readings()?.flat_map(|(_, reading)| &reading.taken_out).collect();
    let is_written = crate::added::creates(subject);
    let mut findings = crate::conflicts::in_committed_records(subject)?;
    for (change, reading) in subject.readings()? {
        let conflict = reading.conflict.as_ref().filter(|_| change.before.is_some() || is_written(change));
        findings.extend(conflict.map(|conflict| crate::conflicts::finding(&change.path, conflict)));
        let new = reading.markers.iter().filter(|(_, line)| !moved.contains(line));
        findings.extend(new.map(|quoted| super::quoted_failure(&change.path, reading, quoted)));
    }
    Ok(findings)
}
