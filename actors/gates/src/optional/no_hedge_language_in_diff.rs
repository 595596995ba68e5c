use gm_messages::gate::{Basis, Finding};
use gm_syntax::Remark;

use crate::{added::Added, gate::Gate};

pub const GATE: Gate = Gate {
    name: "no-hedge-language-in-diff",
    basis: Basis::Proved,
    rationale: "Refuses when new Markdown prose puts work off, as in \"good enough for now\". Code and quotations do not count.",
    remedy: "Do that work or give it a row. State a real limit as a plain fact.",
    predicate: |subject| subject.in_each_added(hedges),
};

const HEDGES: [&str; 9] = [
    "todo later",
    "in a future session",
    "for now we",
    "as a stopgap",
    "good enough for now",
    "left as an exercise",
    "out of scope for this",
    "not yet implemented",
    "we'll come back to",
];

fn hedges(file: &Added) -> Vec<Finding> {
    let remark = |(line, text): (u32, String)| {
        let text = text.to_lowercase().replace('\u{2019}', "'").replace([',', '*'], "") + " ";
        let is_whole = |hedge: &&str| text.split(hedge).skip(1).any(|rest| !rest.starts_with(char::is_alphabetic));
        Some(Remark::new(line, format!("\"{}\" puts work off", HEDGES.into_iter().find(is_whole)?)))
    };
    file.failures(file.sentences().filter_map(remark))
}
