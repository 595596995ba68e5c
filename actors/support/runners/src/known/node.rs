//! `node --test`, by its JUnit report.

use std::io;

use crate::{
    Runner, Source, junit,
    launch::Launch,
    report::{Event, Report},
};

pub const RUNNER: Runner = Runner {
    name: "node",
    recognise: |words| (["node", "tsx"].contains(&words[0]) && words.contains(&"--test")).then_some(1),
    exercises: super::SCRIPT,
    source: Source::Shim(&["node"], run),
};

fn run(launch: &mut Launch) -> io::Result<Option<Report>> {
    let in_options = |name: &str| {
        std::env::var("NODE_OPTIONS").unwrap_or_default().split([' ', '=']).filter(|it| *it == name).count()
    };
    let [reporters, destinations] =
        ["--test-reporter", "--test-reporter-destination"].map(|name| launch.count(name) + in_options(name));
    launch.remove(&["--watch"]);
    // Node before 18.17 has no such reporter. Reporters and destinations are paired in order.
    let probe = ["--input-type=module", "-e", "import { junit } from 'node:test/reporters'"];
    if !std::process::Command::new(&launch.program).args(probe).env_remove("NODE_OPTIONS").output()?.status.success() {
        return launch.run().map(|()| None);
    }
    let file = launch.file("xml");
    let mut options = Vec::from_iter((reporters == 0).then(|| "--test-reporter=spec".to_owned()));
    let to_console = (destinations == 0).then(|| "--test-reporter-destination=stdout".to_owned());
    let ours = ["--test-reporter=junit".to_owned(), format!("--test-reporter-destination={file}")];
    if reporters == 0 || in_options("--test-reporter") > 0 {
        options.extend(to_console.into_iter().chain(ours));
    } else {
        options.extend(ours.into_iter().chain(to_console));
    }
    options.extend(launch.plan.pattern_within_files().map(|it| format!("--test-name-pattern=^{it}$")));
    launch.prepend(options);
    launch.run()?;
    let mut report = junit::read(file.as_ref(), junit::titles);
    // Node reports a file as a test of its own if that fails outside its tests, has none, or exits early.
    for (event, id) in report.iter_mut().flat_map(|it| &mut it.events) {
        if std::path::Path::new(id).is_file() && *event == Event::Failed {
            *event = Event::Broken;
        }
    }
    report.iter_mut().for_each(|it| it.events.retain(|(event, id)| *event != Event::Passed || !is_idle(id)));
    Ok(report)
}

/// Whether this is a file that was meant to report tests. One that does not use `node:test` is itself a test.
fn is_idle(id: &str) -> bool {
    std::path::Path::new(id).is_file() && std::fs::read_to_string(id).is_ok_and(|source| source.contains("node:test"))
}
