//! Mocha, whose runner `hooks/mocha.cjs` watches.

use std::io;

use crate::{Runner, Source, launch::Launch, report::Report};

pub const RUNNER: Runner = Runner {
    name: "mocha",
    recognise: |words| {
        ["mocha", "_mocha"].iter().find_map(|name| super::starts(words, &[name], &["init", "--dry-run"]))
    },
    exercises: super::SCRIPT,
    source: Source::Shim(&["node"], run),
};

fn run(launch: &mut Launch) -> io::Result<Option<Report>> {
    // A launcher such as nyc is given its bare name.
    let (file, named) = (launch.file("lines"), &launch.words[launch.script]);
    let script = if named.contains('/') { std::path::absolute(named).ok() } else { which::which(named).ok() };
    let Some(script) = script.filter(|script| script.is_file()) else { return launch.run().map(|()| None) };
    launch.variables.extend([("GM_EVENTS", file.clone().into()), ("GM_MOCHA", script.into())]);
    launch.remove(&["--watch", "-w"]);
    launch.append([format!("--require={}", launch.dir.join("mocha.cjs").display())]);
    launch.run()?;
    Ok(super::events_in(&file))
}
