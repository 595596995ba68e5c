//! pytest, through the plug-in in `hooks/sitecustomize.py`.

use crate::{Runner, Source};

pub const RUNNER: Runner = Runner {
    name: "pytest",
    recognise: |words| {
        ["pytest", "py.test"].iter().find_map(|name| super::starts(words, &[name], &["--collect-only", "--co"]))
    },
    exercises: super::PYTHON,
    source: Source::Hook,
};
