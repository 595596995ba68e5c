//! The gates that go by an adviser.

use std::collections::HashSet;

use gm_actor::{Call, Handle};
use gm_messages::{
    Result,
    advice::{Adviser, Consult, NewLines, Severity, WalkLines},
    gate::{Basis, Finding, GateStatus},
    tree::Change,
};

use crate::{
    GatesActor,
    gate::{Gate, Subject},
};

pub const PACKS: Gate = Gate {
    name: "rule-packs-clean",
    basis: Basis::Proved,
    rationale: "Refuses when a line that the walk added breaks a rule of the packs for the project's stack, at \
        `rules.refuse_from` or above. Lesser findings are advisory.",
    remedy: "Do as the finding says; `rules {query: ID}` has an example. If the line is right as it is, call \
        `walk-block {reason}` so that a person can accept it.",
    predicate: |subject| consult(subject, Adviser::Packs, added_lines(subject)?),
};

pub const LAYERS: Gate = Gate {
    name: "layers-kept",
    basis: Basis::Proved,
    rationale: "Refuses when the walk gives a file an import that the project's `layers` forbid. Older ones do not count.",
    remedy: "Turn the dependency round, or move the code to a layer that may use it.",
    predicate: |subject| consult(subject, Adviser::Layers, lines_new_to_their_file(subject)?),
};

pub const STYLE: Gate = Gate {
    name: "style-kept",
    basis: Basis::Proved,
    rationale: "Refuses when a name or an import that the walk added departs from a firm habit of the repository.",
    remedy: "Follow the habit that the finding names. If something else dictates it, call `walk-block {reason}`.",
    predicate: |subject| consult(subject, Adviser::Style, added_lines(subject)?),
};

pub const NAMES: [&str; 3] = [PACKS.name, LAYERS.name, STYLE.name];

fn added_lines(subject: &Subject) -> Result<NewLines> {
    Ok(subject.added()?.iter().map(|file| (file.path.clone(), file.lines.clone())).collect())
}

/// An import that moves to another file may move to another layer.
fn lines_new_to_their_file(subject: &Subject) -> Result<NewLines> {
    let of = |change: &Change| {
        let (before, after) = subject.texts(change)?;
        let old: HashSet<_> = before.lines().map(str::trim).collect();
        let new = (1..).zip(after.lines()).filter(|(_, line)| !old.contains(line.trim()));
        Ok((change.path.clone(), new.map(|(number, _)| number).collect()))
    };
    subject.diff.changes.iter().filter(|change| crate::paths::is_source(&change.path)).map(of).collect()
}

fn consult(subject: &Subject, adviser: Adviser, lines: NewLines) -> Result<Vec<Finding>> {
    let least = match adviser {
        Adviser::Packs => subject.pinned.rules.counsel.settings.refuse_from,
        Adviser::Layers => Severity::High,
        Adviser::Style => Severity::Low,
    };
    let remarks = subject.call.ask(Consult { adviser, pinned: subject.pinned.clone(), lines })?;
    let findings = remarks.into_iter().map(|remark| {
        let status = if remark.severity < least { GateStatus::Advisory } else { GateStatus::Fail };
        Finding::new(status, format!("{}: {}", remark.rule, remark.message))
            .about([&remark.rule, &remark.path, &remark.text])
            .at(remark.path, remark.line)
            .showing(remark.text)
    });
    Ok(findings.collect())
}

impl Handle<WalkLines> for GatesActor {
    fn handle(&self, _: WalkLines, call: &Call) -> Result<NewLines> {
        self.with_walk(call, |subject, _| added_lines(subject))
    }
}
