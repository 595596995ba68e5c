use gm_messages::{
    Result,
    gate::{Basis, Finding},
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
    let found = subject.readings()?.flat_map(|(change, reading)| {
        reading.rigged.iter().map(move |quoted| super::quoted_failure(&change.path, reading, quoted))
    });
    Ok(found.collect())
}
