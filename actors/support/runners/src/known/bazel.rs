//! Bazel. Its tests are its targets.

use crate::{Runner, Source};

pub const RUNNER: Runner = Runner {
    name: "bazel",
    recognise: |words| ["bazel", "bazelisk"].iter().find_map(|name| super::starts(words, &[name, "test"], &[])),
    exercises: &[],
    source: Source::Console,
};
