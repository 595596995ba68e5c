use std::collections::HashSet;

use gm_messages::{
    Result,
    gate::{Basis, Finding},
};
use gm_syntax::{Language, Parsed, units, vacuity};
use rayon::prelude::*;

use crate::{
    gate::{Gate, Subject},
    paths,
};

pub const GATE: Gate = Gate {
    name: "tests-can-fail",
    basis: Basis::Proved,
    rationale: "Refuses when a new test asserts nothing, or only constants: it would pass on any code.",
    remedy: "Make the test assert something that the project's code computes, or delete it.",
    predicate,
};

fn predicate(subject: &Subject) -> Result<Vec<Finding>> {
    let mut suspects = Vec::new();
    for (change, reading) in subject.readings()? {
        suspects.extend(reading.gained.iter().filter_map(|test| Some((change, reading, test, test.vacuous.as_ref()?))));
    }
    if suspects.is_empty() {
        return Ok(Vec::new());
    }
    let successors = &subject.audit()?.successors;
    suspects.retain(|(change, _, test, _)| !successors.contains(&(change.path.clone(), test.line)));
    let called: HashSet<_> = suspects.iter().flat_map(|(.., vacuous)| &vacuous.calls).map(String::as_str).collect();
    let mut asserting: HashSet<_> =
        subject.readings()?.flat_map(|(_, reading)| &reading.asserting).map(String::as_str).collect();
    let unchanged = asserting_helpers(subject, &(&called - &asserting));
    asserting.extend(unchanged.iter().map(String::as_str));
    suspects.retain(|(.., vacuous)| !vacuous.calls.iter().any(|name| asserting.contains(name.as_str())));
    let findings = suspects.into_iter().map(|(change, reading, test, vacuous)| {
        let message = format!("the new test `{}` {}{}", test.name, vacuous.why, super::how_read(reading));
        Finding::fail(message).about([&test.name, &test.hash.to_string()]).at(&change.path, test.line)
    });
    Ok(findings.collect())
}

/// Those of `wanted` that are helpers which assert, in test code that the walk did not change.
fn asserting_helpers(subject: &Subject, wanted: &HashSet<&str>) -> Vec<String> {
    let Some(sieve) = aho_corasick::AhoCorasick::new(wanted).ok().filter(|_| !wanted.is_empty()) else {
        return Vec::new();
    };
    let may_help = |path: &&String| {
        Language::of(path).is_some()
            && (paths::is_test_side(path) || path.contains("test"))
            && subject.diff.change(path).is_none()
    };
    let files: Vec<_> = subject.diff.picture.files.keys().filter(may_help).collect();
    let helpers_in = |path: &&String| {
        let text = subject.git.worktree_text(path).filter(|text| sieve.is_match(text))?;
        let parsed = Parsed::new(Language::of(path)?, &text)?;
        let units = units::outline(&parsed, true).units;
        Some(vacuity::asserting(&units).into_iter().filter(|name| wanted.contains(name.as_str())).collect::<Vec<_>>())
    };
    files.par_iter().filter_map(helpers_in).flatten().collect()
}
