//! Vitest, through the reporter in `hooks/vitest.mjs`.

use std::io;

use crate::{Runner, Source, launch::Launch, report::Report};

pub const RUNNER: Runner = Runner {
    name: "vitest",
    recognise: |words| super::starts(words, &["vitest"], &["list", "bench", "init"]),
    exercises: super::SCRIPT,
    source: Source::Shim(&["node"], run),
};

fn run(launch: &mut Launch) -> io::Result<Option<Report>> {
    let file = launch.file("lines");
    launch.variables.push(("GM_EVENTS", file.clone().into()));
    launch.remove(&["--watch", "-w", "watch", "dev"]);
    launch.append((!launch.has(&["--reporter"])).then_some("--reporter=default"));
    launch.append((!launch.has(&["--run"])).then_some("--run"));
    launch.append([format!("--reporter={}", launch.dir.join("vitest.mjs").display())]);
    if launch.plan.goes_on() {
        launch.remove_with_value(&["--bail"]);
        launch.append(["--bail=0"]);
    }
    if let Some(pattern) = launch.plan.pattern_within_files() {
        launch.remove_with_value(&["-t", "--testNamePattern"]);
        launch.append([format!("--testNamePattern={pattern}$")]);
    }
    // Vitest takes these for parts of a path from its own root, which may be a package's.
    let names: Vec<_> =
        launch.plan.files().iter().filter_map(|file| file.rsplit('/').next()).map(str::to_owned).collect();
    launch.append(names);
    launch.run()?;
    Ok(super::events_in(&file))
}
