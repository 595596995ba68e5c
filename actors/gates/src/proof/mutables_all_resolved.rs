use gm_messages::{gate::Basis, row::List};

use super::prd_all_closed::unfinished;
use crate::gate::Gate;

pub const GATE: Gate = Gate {
    name: "mutables-all-resolved",
    basis: Basis::Proved,
    rationale: "Refuses when an unknown is open: work that rests on an unanswered question is a guess.",
    remedy: "Answer each with `unknown-resolve {id, witness_evidence}`, citing a `path:line` or a passing receipt.",
    predicate: |subject| Ok(subject.list(List::Unknowns).filter_map(unfinished).collect()),
};
