//! RSpec, whose reporter `hooks/gm_report.rb` watches.

use crate::{Runner, Source};

pub const RUNNER: Runner = Runner {
    name: "rspec",
    recognise: |words| super::starts(words, &["rspec"], &["--init"]),
    exercises: &["rb"],
    source: Source::Hook,
};
