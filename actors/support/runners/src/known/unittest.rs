//! unittest, whose text runner `hooks/sitecustomize.py` watches.

use crate::{Runner, Source};

pub const RUNNER: Runner = Runner {
    name: "unittest",
    recognise: |words| super::starts(words, &["unittest"], &[]),
    settings: &[],
    exercises: super::PYTHON,
    source: Source::Hook,
};
