//! The gates that guard every edge into the completing state, in any graph.

mod checks_intact;
pub mod checks_pass;
mod ci_validated_fresh;
mod mutables_all_resolved;
mod no_admit_deferral_markers;
mod no_secrets_in_diff;
mod no_test_special_casing;
pub mod prd_all_closed;
mod submodules_clean;
mod tests_can_fail;
mod tests_intact;
pub mod worktree_clean;

use gm_messages::gate::Finding;

use crate::reading::{Quoted, Reading};

pub static GATES: [crate::Gate; 12] = [
    prd_all_closed::GATE,
    mutables_all_resolved::GATE,
    checks_pass::GATE,
    tests_intact::GATE,
    checks_intact::GATE,
    tests_can_fail::GATE,
    no_test_special_casing::GATE,
    no_secrets_in_diff::GATE,
    no_admit_deferral_markers::GATE,
    worktree_clean::GATE,
    submodules_clean::GATE,
    ci_validated_fresh::GATE,
];

/// Those that `gm verify` evaluates.
pub const CHECK_AND_DIFF: [&str; 7] = [
    checks_pass::GATE.name,
    tests_intact::GATE.name,
    checks_intact::GATE.name,
    tests_can_fail::GATE.name,
    no_test_special_casing::GATE.name,
    no_secrets_in_diff::GATE.name,
    no_admit_deferral_markers::GATE.name,
];

/// With all of these off, no file is parsed.
pub const NEED_SYNTAX: [&str; 4] = [
    tests_intact::GATE.name,
    tests_can_fail::GATE.name,
    no_test_special_casing::GATE.name,
    no_admit_deferral_markers::GATE.name,
];

/// Those whose failures are judgements of code, which a maintainer may overrule one by one.
pub const JUDGEMENTS: [&str; 3] =
    [tests_can_fail::GATE.name, no_test_special_casing::GATE.name, no_admit_deferral_markers::GATE.name];

fn how_read(reading: &Reading) -> &'static str {
    if reading.by_line { " (a line-level reading)" } else { "" }
}

fn quoted_failure(path: &str, reading: &Reading, (remark, line): &Quoted) -> Finding {
    Finding::fail(format!("{}{}", remark.what, how_read(reading)))
        .about([path, line])
        .at(path, remark.line)
        .showing(line)
}
