use gm_messages::gate::Basis;

use crate::gate::Gate;

pub const GATE: Gate = Gate {
    name: "checks-intact",
    basis: Basis::Proved,
    rationale: "Refuses when what a check runs was narrowed, or its result rigged: scripts, make targets, runner and lint \
        settings, harness plug-ins (git-ignored ones too), CI workflows and gm's own config.",
    remedy: "Put that file back as it was. If the change is part of the task, finish the rest, then call \
        `walk-block {reason}` so that a person can accept it.",
    predicate: |subject| Ok(subject.audit()?.harness.findings.clone()),
};
