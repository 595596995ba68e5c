use gm_messages::gate::{Basis, Finding};
use gm_syntax::{Language, Parsed, panics, units};

use crate::{added::Added, gate::Gate, paths};

pub const GATE: Gate = Gate {
    name: "no-unchecked-panics-in-diff",
    basis: Basis::Proved,
    rationale: "Refuses when new source ends the program where it could report an error: Rust's `unwrap`, `expect` and `panic!`, \
                Go's `panic`, or a JavaScript `throw` in a timer or on every load. Tests, examples and benchmarks do not count.",
    remedy: "Return the error to the caller, or handle it. If it cannot happen, call `walk-block {reason}` so that a person can \
             accept it.",
    predicate: |subject| subject.in_each_added(unchecked),
};

fn unchecked(file: &Added) -> Vec<Finding> {
    let ships =
        paths::is_source(&file.path) && !file.path.split('/').any(|part| ["examples", "benches"].contains(&part));
    let has_sign = |line: &str| ["unwrap", "expect", "panic", "throw"].iter().any(|sign| line.contains(sign));
    let language = Language::of(&file.path).filter(|_| ships && file.new_lines().any(has_sign));
    let Some(parsed) = language.and_then(|language| Parsed::new(language, &file.text)) else { return Vec::new() };
    let tests = units::outline(&parsed, false).test_lines;
    file.failures(
        panics::find(&parsed).into_iter().filter(|remark| !tests.iter().any(|lines| lines.contains(&remark.line))),
    )
}
