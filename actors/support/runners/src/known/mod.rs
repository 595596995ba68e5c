//! One file for each runner.

mod ava;
mod bazel;
mod bun;
mod cargo;
mod ctest;
mod django;
mod dotnet;
mod go;
mod gradle;
mod jasmine;
mod jest;
mod maven;
mod minitest;
mod mocha;
mod nextest;
mod node;
mod nunit;
mod phpunit;
mod pytest;
mod rspec;
mod unittest;
mod vitest;

use crate::Runner;

pub static RUNNERS: [Runner; 22] = [
    ava::RUNNER,
    bazel::RUNNER,
    bun::RUNNER,
    cargo::RUNNER,
    ctest::RUNNER,
    django::RUNNER,
    dotnet::RUNNER,
    go::RUNNER,
    gradle::RUNNER,
    jasmine::RUNNER,
    jest::RUNNER,
    maven::RUNNER,
    minitest::RUNNER,
    mocha::RUNNER,
    nextest::RUNNER,
    node::RUNNER,
    nunit::RUNNER,
    phpunit::RUNNER,
    pytest::RUNNER,
    rspec::RUNNER,
    unittest::RUNNER,
    vitest::RUNNER,
];

const PYTHON: &[&str] = &["py", "pyx"];
const SCRIPT: &[&str] = &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "vue", "svelte"];
const JVM: &[&str] = &["java", "kt", "scala", "groovy"];
const DOTNET: &[&str] = &["cs", "fs", "vb"];

/// For a command that starts with these words and has none of the options that only list or build.
fn starts(words: &[&str], start: &[&str], unless: &[&str]) -> Option<usize> {
    let has = |option: &&str| words.iter().any(|word| word.split('=').next() == Some(option));
    (words.starts_with(start) && !unless.iter().any(has)).then_some(start.len())
}

/// The events that a hook of ours wrote for a launch.
fn events_in(file: &str) -> Option<crate::report::Report> {
    use crate::report::{Event, Report};
    let lines = std::fs::read_to_string(file).ok()?;
    let mut events: Vec<(Event, String)> = lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let is_cut_short = events.pop_if(|(event, _)| *event == Event::End).is_none();
    Some(Report { events, is_cut_short })
}
