use std::collections::HashSet;

use gm_messages::{
    Result,
    gate::{Basis, Finding},
    text,
};

use crate::{
    added,
    gate::{Gate, Subject},
    paths,
};

pub const GATE: Gate = Gate {
    name: "lean-contract-only-description",
    basis: Basis::Proved,
    rationale: "Refuses when the walk adds a document that names source files which it also changed: a second description \
                of the code, which will drift from it.",
    remedy: "Say it once, in names, types and tests, and delete the document unless the user asked for it.",
    predicate,
};

fn predicate(subject: &Subject) -> Result<Vec<Finding>> {
    let changed = subject.diff.changes.iter().filter(|change| paths::is_source(&change.path));
    let (sources, creates): (HashSet<_>, _) =
        (changed.map(|change| paths::name(&change.path)).collect(), added::creates(subject));
    let retelling = |file: &added::Added| {
        let is_new_document = paths::is_prose(&file.path) && subject.diff.change(&file.path).is_some_and(&creates);
        let words =
            is_new_document.then(|| file.text.split(|it: char| !it.is_alphanumeric() && !"._-".contains(it)))?;
        let named: std::collections::BTreeSet<_> =
            words.filter_map(|word| sources.get(word.trim_end_matches('.'))).collect();
        let message = format!("this new document describes {}", text::some_of(&named, 3));
        (!named.is_empty()).then(|| Finding::fail(message).about([&file.path]).at(&file.path, None))
    };
    Ok(subject.added()?.iter().filter_map(retelling).collect())
}
