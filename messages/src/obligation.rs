//! The kinds of unknown, each in the family that one phase answers for.

use crate::{Error, Result, text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Contract,
    State,
    Concurrency,
    Security,
    Resilience,
}

pub const RESOURCE_BOUND: &str = "resource-bound";

const KINDS: [(Family, &[&str]); 5] = [
    (Family::Contract, &["precondition", "invariant", "postcondition", RESOURCE_BOUND, "type-shape"]),
    (Family::State, &["totality", "ownership", "replay", "effect-boundary"]),
    (Family::Concurrency, &["happens-before", "disjointness", "contention"]),
    (Family::Security, &["secrets", "injection", "identity-authority", "message-timing"]),
    (Family::Resilience, &["exception-model", "partial-failure", "degradation", "crucible"]),
];

fn kinds() -> impl Iterator<Item = (Family, &'static str)> {
    KINDS.iter().flat_map(|(family, kinds)| kinds.iter().map(|kind| (*family, *kind)))
}

/// The family of a kind and its proper spelling, however it was typed.
pub fn find(given: &str) -> Result<(Family, &'static str)> {
    kinds().find(|(_, kind)| text::same_word(kind, given)).ok_or_else(|| {
        let names = || kinds().map(|(_, kind)| kind);
        let near = text::suggest(&text::nearest(given, names()));
        Error::invalid(
            format!("`{}` is no kind of obligation", text::clip(given, 60)),
            format!("{near}The kinds are {}.", text::some_of(names(), usize::MAX)),
        )
    })
}
