//! pytest, through the plug-in in `hooks/sitecustomize.py`.

use crate::{Runner, Source};

pub const RUNNER: Runner = Runner {
    name: "pytest",
    recognise: |words| {
        ["pytest", "py.test"].iter().find_map(|name| super::starts(words, &[name], &["--collect-only", "--co"]))
    },
    settings: &["conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml"],
    exercises: super::PYTHON,
    source: Source::Hook,
};
