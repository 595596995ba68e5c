use gm_messages::gate::{Basis, Finding};

use super::split_context_swept::current_review;
use crate::{gate::Gate, paths};

pub const GATE: Gate = Gate {
    name: "lean-verifier-independent",
    basis: Basis::Attested,
    rationale: "Refuses when the walk changed source and only its author vouches for it: the project had no check when the \
                walk began, and no other session has reviewed the diff.",
    remedy: "Have an agent that did not write the code read it and choose test cases; it records `review {summary}` under a \
             `session_id` of its own.",
    predicate: |subject| {
        let changes_source = subject.diff.changes.iter().any(|change| paths::is_source(&change.path));
        let is_vouched_for =
            !subject.pinned.rules.checks.is_empty() || current_review(subject)?.is_some_and(|it| it.independent);
        let finding = || Finding::fail("whatever verifies this change was written by its author");
        Ok(Vec::from_iter((changes_source && !is_vouched_for).then(finding)))
    },
};
