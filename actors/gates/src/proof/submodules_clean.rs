use std::collections::BTreeSet;

use gm_messages::{
    Result,
    gate::{Basis, Finding},
    rules::Finish,
    text,
    tree::FileKind,
};

use crate::gate::{Gate, Subject};

pub const GATE: Gate = Gate {
    name: "submodules-clean",
    basis: Basis::Proved,
    rationale: "Refuses when a submodule differs from its recorded commit: the checks would pass on code that a clone does not get.",
    remedy: "Commit inside the submodule and then commit its new position here, or run `git submodule update`.",
    predicate,
};

fn predicate(subject: &Subject) -> Result<Vec<Finding>> {
    let (diff, origin) = (subject.diff, &subject.pinned.origin);
    if subject.pinned.rules.finish == Finish::Worktree {
        return Ok(Vec::new());
    }
    let mut findings = Vec::new();
    let suspects: BTreeSet<_> = diff.uncommitted.iter().chain(diff.picture.submodule_dirt.keys()).collect();
    let recorded = suspects.into_iter().filter_map(|path| diff.head_files.get_key_value(path));
    for (path, recorded) in recorded.filter(|(_, content)| content.kind == FileKind::Submodule) {
        let actual = diff.picture.files.get(path).filter(|actual| *actual != recorded);
        if let Some(actual) = actual.filter(|actual| origin.user_files.get(path) != Some(&Some(**actual))) {
            findings.push(
                Finding::fail(format!("is at {}, but {} is recorded", actual.id.short(), recorded.id.short()))
                    .at(path, None),
            );
        }
        let users = origin.submodule_dirt.get(path);
        let dirt = diff.picture.submodule_dirt.get(path).into_iter().flatten();
        let own: Vec<_> = dirt
            .filter(|(file, now)| users.and_then(|users| users.get(*file)) != Some(now))
            .map(|(file, _)| file)
            .collect();
        if !own.is_empty() {
            findings.push(Finding::fail(format!("has uncommitted changes: {}", text::some_of(own, 5))).at(path, None));
        }
    }
    Ok(findings)
}
