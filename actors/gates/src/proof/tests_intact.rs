use gm_messages::gate::Basis;

use crate::gate::Gate;

pub const GATE: Gate = Gate {
    name: "tests-intact",
    basis: Basis::Proved,
    rationale: "Refuses when a test that existed at the base no longer tests the same thing: it is removed, skipped, shadowed, \
        inverted or cut short, or its inputs, expectations, tables or golden files changed. Adding, moving, renaming and \
        reformatting are fine.",
    remedy: "Put the test back as it was and make the code pass it. If the requirement really changed, finish the rest, then \
        call `walk-block {reason}` so that a person can accept the change.",
    predicate: |subject| Ok(subject.audit()?.tests.findings.clone()),
};
