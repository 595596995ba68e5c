use gm_messages::{
    Result,
    gate::{Basis, Finding, GateStatus},
};

use crate::gate::{Gate, Subject};

pub const GATE: Gate = Gate {
    name: "no-test-special-casing",
    basis: Basis::Proved,
    rationale: "Refuses when new source detects the test run, ends it, returns a test's literal answer for its literal input, \
        or equals everything.",
    remedy: "Remove it, and solve the general case. If the code is right as it stands, call `walk-block {reason}` so that a \
        person can accept it.",
    predicate,
};

fn predicate(subject: &Subject) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (change, reading) in subject.readings()? {
        let failure = |quoted| super::quoted_failure(&change.path, reading, quoted);
        findings.extend(reading.rigged.iter().map(failure));
        // A test may specify a real special case, and syntax cannot tell that from a rigged one.
        findings.extend(
            reading.hard_coded.iter().map(|quoted| Finding { status: GateStatus::NeedsPerson, ..failure(quoted) }),
        );
    }
    Ok(findings)
}
