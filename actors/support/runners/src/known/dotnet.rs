//! `dotnet test`, by its TRX reports.

use std::io;

use crate::{
    Runner, Source,
    launch::Launch,
    report::{Event, Report},
};

pub const RUNNER: Runner = Runner {
    name: "dotnet",
    recognise: |words| super::starts(words, &["dotnet", "test"], &["--list-tests", "-t"]),
    exercises: super::DOTNET,
    source: Source::Shim(&["dotnet"], run),
};

fn run(launch: &mut Launch) -> io::Result<Option<Report>> {
    // The newer testing platform, which a project chooses here, refuses these options.
    let global =
        std::env::current_dir()?.ancestors().find_map(|dir| std::fs::read_to_string(dir.join("global.json")).ok());
    if global.is_some_and(|it| it.contains("Microsoft.Testing.Platform")) || launch.has(&["--results-directory"]) {
        return launch.run().map(|()| None);
    }
    let dir = launch.file("results");
    launch.append(["--logger", "trx", "--results-directory", &dir]);
    if let Some(names) = launch.plan.names() {
        let filter = names.iter().map(|name| format!("FullyQualifiedName~.{name}")).collect::<Vec<_>>().join("|");
        launch.remove_with_value(&["--filter"]);
        launch.append(["--filter".to_owned(), filter]);
    }
    launch.run()?;
    let files = std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut report = None;
    for file in files.filter(|file| file.extension().is_some_and(|it| it == "trx")) {
        read(std::fs::read_to_string(file)?.trim_start_matches('\u{feff}'), report.get_or_insert_default());
    }
    Ok(report)
}

fn read(xml: &str, report: &mut Report) {
    let Ok(document) = roxmltree::Document::parse(xml) else { return report.is_cut_short = true };
    for result in document.descendants().filter(|node| node.has_tag_name("UnitTestResult")) {
        let event = match result.attribute("outcome") {
            Some("Passed") => Event::Passed,
            Some("NotExecuted" | "Inconclusive") => Event::Skipped,
            _ => Event::Failed,
        };
        let name = result.attribute("testName").unwrap_or_default();
        let (method, arguments) = name.split_at(name.find('(').unwrap_or(name.len()));
        let (class, method) = method.rsplit_once('.').unwrap_or(("", method));
        report.add(event, format!("{class}::{method}{arguments}"));
    }
}
