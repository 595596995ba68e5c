//! unittest, whose text runner `hooks/sitecustomize.py` watches.

use crate::{Runner, Source};

pub const RUNNER: Runner = Runner {
    name: "unittest",
    recognise: |words| super::starts(words, &["unittest"], &[]),
    exercises: super::PYTHON,
    source: Source::Hook,
};
