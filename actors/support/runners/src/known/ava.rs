//! AVA, by its TAP output.

use std::io;

use crate::{
    Runner, Source,
    launch::Launch,
    report::{Event, Report},
};

pub const RUNNER: Runner = Runner {
    name: "ava",
    recognise: |words| super::starts(words, &["ava"], &["debug", "reset-cache"]),
    exercises: super::SCRIPT,
    source: Source::Shim(&["node"], run),
};

fn run(launch: &mut Launch) -> io::Result<Option<Report>> {
    launch.remove(&["--watch", "-w", "--tap", "-t", "--verbose", "-v"]);
    launch.append(["--tap"]);
    if launch.plan.goes_on() {
        launch.remove(&["--fail-fast"]);
        launch.append(["--no-fail-fast"]);
    }
    if launch.plan.pattern_within_files().is_some() {
        let names = launch.plan.names().unwrap_or_default().iter().map(|name| format!("--match=*{name}"));
        launch.append(names.collect::<Vec<_>>());
    }
    let mut report = Report { is_cut_short: true, ..Report::default() };
    launch.run_reading(|line| {
        read(line.trim_end(), &mut report);
        line.to_owned()
    })?;
    Ok(Some(report))
}

fn read(line: &str, report: &mut Report) -> Option<()> {
    report.is_cut_short &= !line.starts_with("1..");
    let (has_passed, rest) =
        line.strip_prefix("ok ").map(|it| (true, it)).or(line.strip_prefix("not ok ").map(|it| (false, it)))?;
    let (_, title) = rest.split_once(" - ")?;
    let (title, directive) =
        title.rsplit_once(" # ").filter(|(_, it)| ["SKIP", "TODO"].contains(it)).unwrap_or((title, ""));
    let event = match (directive, has_passed) {
        ("TODO", _) => Event::Disabled,
        ("SKIP", _) => Event::Skipped,
        (_, true) => Event::Passed,
        (_, false) if title.starts_with("Couldn’t find any matching tests") => return None,
        (_, false) => Event::Failed,
    };
    // AVA puts the file before a title only when there are several files.
    report.add(event, format!("ava > {}", title.rsplit(" › ").next()?));
    Some(())
}
