use gm_messages::gate::{Basis, Finding};

use crate::gate::Gate;

pub const GATE: Gate = Gate {
    name: "idempotent-dispatch-replay-safe",
    basis: Basis::Proved,
    rationale: "Refuses when one check had two outcomes on the same files: a test failed, and then passed on its retry.",
    remedy: "Find the state, order or timing that the test depends on, and remove it. Then `check {force: true}` has to pass \
             at the first try.",
    predicate: |subject| {
        let receipts = subject.standings()?.iter().filter_map(|standing| standing.receipt.as_ref());
        let flaky = receipts.flat_map(|receipt| receipt.flaky.iter().map(|test| (test, &receipt.name)));
        Ok(flaky.map(|(test, check)| Finding::fail(format!("{test} both failed and passed in `{check}`"))).collect())
    },
};
