//! cargo-nextest, by its JSON events.

use std::io;

use crate::{
    Runner, Source,
    launch::Launch,
    report::{Event, Report},
};

pub const RUNNER: Runner = Runner {
    name: "nextest",
    recognise: |words| {
        super::cargo::subcommand(words)
            .filter(|at| matches!(words[*at..], ["nextest", "run" | "r", ..]) && !words.contains(&"--no-run"))
            .map(|at| at + 2)
    },
    exercises: &["rs"],
    source: Source::Shim(&["cargo"], run),
};

fn run(launch: &mut Launch) -> io::Result<Option<Report>> {
    launch.variables.push(("NEXTEST_EXPERIMENTAL_LIBTEST_JSON", "1".into()));
    let wants_json = launch.has(&["--message-format"]);
    launch.prepend((!wants_json).then_some("--message-format=libtest-json"));
    if launch.plan.goes_on() {
        launch.remove(&["--fail-fast", "--no-fail-fast"]);
        launch.remove_with_value(&["--max-fail"]);
        launch.prepend(["--no-fail-fast"]);
    }
    launch.prepend(launch.plan.pattern().map(|pattern| format!("-Etest(/(^|::){pattern}$/)")));
    let (mut report, mut has_begun) = (Report::default(), false);
    launch.run_reading(|line| {
        if let Some(start) = line.trim_start().strip_prefix("Starting ") {
            // It has no event for a test that it leaves out: "Starting 1 test across 2 binaries (1 test skipped)".
            let skipped = start.split_once('(').and_then(|(_, rest)| rest.split(' ').next()?.parse::<u16>().ok());
            (0..skipped.unwrap_or(0)).for_each(|_| report.add(Event::Disabled, "?"));
            has_begun = true;
        }
        let Ok(json @ serde_json::Value::Object(_)) = serde_json::from_str(line) else { return line.to_owned() };
        let event = match json["event"].as_str().filter(|_| json["type"] == "test") {
            Some("ok") => Some(Event::Passed),
            Some("failed") => Some(Event::Failed),
            _ => None,
        };
        // A retried test has the number of its attempt after its name.
        let id = json["name"].as_str().and_then(|name| name.split('#').next()).unwrap_or_default().replace('$', "::");
        event.into_iter().for_each(|event| report.add(event, id.clone()));
        if wants_json { line.to_owned() } else { String::new() }
    })?;
    Ok((has_begun || !report.events.is_empty()).then_some(report))
}
