use gm_messages::gate::Basis;

use crate::{
    gate::Gate,
    proof::{prd_all_closed, worktree_clean},
};

pub const GATE: Gate = Gate {
    name: "lean-contract-recorded",
    basis: Basis::Proved,
    rationale: "Refuses when a row is open, or the walk's changes are not committed (unless `finish` is `worktree`).",
    remedy: "Close each row with `prd-resolve {id, witness_evidence}`, then commit with `git_finalize {message}`.",
    predicate: |subject| {
        let mut findings = (prd_all_closed::GATE.predicate)(subject)?;
        findings.extend((worktree_clean::GATE.predicate)(subject)?);
        // A person is asked once, at the end, by the proof gates.
        findings.retain(|finding| finding.status != gm_messages::gate::GateStatus::NeedsPerson);
        Ok(findings)
    },
};
