//! The gates on typed unknowns.

use std::collections::HashSet;

use gm_messages::{
    Result,
    gate::{Basis, Counted, Finding},
    obligation::{self, Family},
    row::{List, RowState},
    text,
};

use crate::gate::{Gate, Subject};

const REMEDY: &str = "Answer the unknown that is waited for, with `unknown-resolve {id, witness_evidence}`.";

pub const ALL_TYPED: Gate = Gate {
    name: "mutables-all-typed",
    basis: Basis::Proved,
    rationale: "Refuses when an open unknown has no `obligation_kind` that gm knows, or when a precondition, invariant, \
                postcondition, resource-bound or type-shape waits for an open unknown.",
    remedy: "Give each a kind with `unknown-add {id, question, obligation_kind, overwrite: true}`, and answer those that \
             others wait for.",
    predicate: |subject| {
        let untyped = open(subject).filter(|unknown| family(unknown).is_none());
        let finding =
            |it: &Counted| Finding::fail(format!("`{}` has no known kind", it.tracked.row.id)).at(&it.path, None);
        Ok(untyped.map(finding).chain(waiting(subject, Family::Contract)?).collect())
    },
};

pub const STATE: Gate = Gate {
    name: "state-obligations-ready",
    rationale: "Refuses when an unknown of the kind totality, ownership, replay or effect-boundary waits for an open one.",
    predicate: |subject| waiting(subject, Family::State),
    remedy: REMEDY,
    basis: Basis::Proved,
};

pub const CONCURRENCY: Gate = Gate {
    name: "conc-obligations-ready",
    rationale: "Refuses when an unknown of the kind happens-before, disjointness or contention waits for an open one.",
    predicate: |subject| waiting(subject, Family::Concurrency),
    ..STATE
};

pub const SECURITY: Gate = Gate {
    name: "sec-obligations-ready",
    rationale: "Refuses when an unknown of the kind secrets, injection, identity-authority or message-timing waits for an open one.",
    predicate: |subject| waiting(subject, Family::Security),
    ..STATE
};

pub const RESILIENCE: Gate = Gate {
    name: "res-obligations-ready",
    rationale: "Refuses when an unknown of the kind exception-model, partial-failure, degradation or crucible waits for an open one.",
    predicate: |subject| waiting(subject, Family::Resilience),
    ..STATE
};

fn open<'a>(subject: &'a Subject) -> impl Iterator<Item = &'a Counted> {
    subject.list(List::Unknowns).filter(|unknown| unknown.tracked.row.state == RowState::Open)
}

fn family(unknown: &Counted) -> Option<Family> {
    Some(obligation::find(unknown.tracked.row.obligation_kind.as_ref()?).ok()?.0)
}

fn waiting(subject: &Subject, wanted: Family) -> Result<Vec<Finding>> {
    let open_ids: HashSet<_> = open(subject).map(|unknown| &unknown.tracked.row.id).collect();
    let finding = |unknown: &Counted| {
        let row = &unknown.tracked.row;
        let awaited = text::some_of(row.depends_on.iter().filter(|id| open_ids.contains(id)), 5);
        (!awaited.is_empty())
            .then(|| Finding::fail(format!("`{}` waits for {awaited}", row.id)).at(&unknown.path, None))
    };
    Ok(open(subject).filter(|unknown| family(unknown) == Some(wanted)).filter_map(finding).collect())
}
