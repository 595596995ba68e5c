//! Jasmine.

use crate::{Runner, Source};

pub const RUNNER: Runner = Runner {
    name: "jasmine",
    recognise: |words| super::starts(words, &["jasmine"], &["init"]),
    exercises: super::SCRIPT,
    source: Source::Console,
};
