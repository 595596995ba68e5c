//! Django runs its tests through unittest, and reports as that does.

use crate::{Runner, Source};

pub const RUNNER: Runner = Runner {
    name: "django",
    recognise: |words| {
        ["manage.py", "django", "django-admin"].iter().find_map(|name| super::starts(words, &[name, "test"], &[]))
    },
    exercises: super::PYTHON,
    source: Source::Hook,
};
