//! Jest, by its JSON report.

use std::io;

use crate::{
    Runner, Source,
    launch::Launch,
    report::{Event, Report},
};

pub const RUNNER: Runner = Runner {
    name: "jest",
    recognise: |words| super::starts(words, &["jest"], &["--listTests", "--showConfig", "--clearCache", "--init"]),
    exercises: super::SCRIPT,
    source: Source::Shim(&["node"], run),
};

fn run(launch: &mut Launch) -> io::Result<Option<Report>> {
    let file = launch.value_of("--outputFile").unwrap_or_else(|| launch.file("json"));
    launch.remove_with_value(&["--outputFile"]);
    launch.remove(&["--watch", "--watchAll"]);
    launch.append(["--watchAll=false".to_owned(), "--json".to_owned(), format!("--outputFile={file}")]);
    if launch.plan.goes_on() {
        launch.remove(&["--bail", "-b"]);
        launch.append(["--bail=0"]);
    }
    if !launch.plan.files().is_empty() {
        launch.append([format!("--testPathIgnorePatterns=^(?!.*/{}$)", crate::plan::any_of(launch.plan.files()))]);
    }
    if let Some(pattern) = launch.plan.pattern_within_files() {
        launch.remove_with_value(&["-t", "--testNamePattern"]);
        launch.append([format!("--testNamePattern={pattern}$")]);
    }
    launch.append(launch.plan.only.is_some().then_some("--passWithNoTests"));
    std::fs::remove_file(&file).ok();
    launch.run()?;
    Ok(std::fs::read(file).ok().and_then(|json| read(&serde_json::from_slice(&json).ok()?)))
}

fn read(json: &serde_json::Value) -> Option<Report> {
    let mut report = Report::default();
    for suite in json["testResults"].as_array()? {
        let (file, tests) = (suite["name"].as_str()?, suite["assertionResults"].as_array()?);
        for test in tests {
            let titles = test["ancestorTitles"].as_array()?.iter().chain([&test["title"]]).filter_map(|it| it.as_str());
            let event = match test["status"].as_str()? {
                "passed" => Event::Passed,
                "failed" => Event::Failed,
                "todo" => Event::Disabled,
                _ => Event::Skipped,
            };
            report.add(event, [file].into_iter().chain(titles).collect::<Vec<_>>().join(" > "));
        }
        if suite["status"] == "failed" && tests.iter().all(|test| test["status"] != "failed") {
            report.add(Event::Broken, file);
        }
    }
    Some(report)
}
