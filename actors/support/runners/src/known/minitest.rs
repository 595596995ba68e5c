//! Minitest, whose reporter `hooks/gm_report.rb` watches. It has no program of its own, so a task stands for it.

use crate::{Runner, Source};

pub const RUNNER: Runner = Runner {
    name: "minitest",
    recognise: |words| ["rake", "rails"].iter().find_map(|name| super::starts(words, &[name, "test"], &[])),
    exercises: &["rb"],
    source: Source::Hook,
};
