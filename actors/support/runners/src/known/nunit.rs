//! NUnit's own console.

use crate::{Runner, Source};

pub const RUNNER: Runner = Runner {
    name: "nunit",
    recognise: |words| (words[0].starts_with("nunit") && words[0].contains("console")).then_some(1),
    exercises: super::DOTNET,
    source: Source::Console,
};
