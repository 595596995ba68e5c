//! `bun test`, by its JUnit report.

use std::io;

use crate::{Runner, Source, junit, launch::Launch, report::Report};

pub const RUNNER: Runner = Runner {
    name: "bun",
    recognise: |words| super::starts(words, &["bun", "test"], &[]),
    exercises: super::SCRIPT,
    source: Source::Shim(&["bun"], run),
};

fn run(launch: &mut Launch) -> io::Result<Option<Report>> {
    let file = launch.value_of("--reporter-outfile").unwrap_or_else(|| launch.file("xml"));
    launch.remove_with_value(&["--reporter", "--reporter-outfile"]);
    launch.remove(&["--watch"]);
    launch.prepend(["--reporter=junit".to_owned(), format!("--reporter-outfile={file}")]);
    if launch.plan.goes_on() {
        launch.remove(&["--bail"]);
    }
    launch.prepend(launch.plan.pattern_within_files().map(|pattern| format!("--test-name-pattern={pattern}$")));
    let names: Vec<_> =
        launch.plan.files().iter().filter_map(|file| file.rsplit('/').next()).map(str::to_owned).collect();
    launch.append(names);
    std::fs::remove_file(&file).ok();
    launch.run()?;
    Ok(junit::read(file.as_ref(), junit::titles))
}
