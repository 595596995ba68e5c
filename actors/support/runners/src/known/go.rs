//! `go test`, by its JSON events.

use std::{collections::HashMap, io};

use serde::Deserialize;

use crate::{
    Runner, Source,
    launch::Launch,
    report::{Event, Report},
};

pub const RUNNER: Runner = Runner {
    name: "go",
    recognise: |words| super::starts(words, &["go", "test"], &["-c", "-list", "-i"]),
    exercises: &["go"],
    source: Source::Shim(&["go"], run),
};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Line {
    action: String,
    #[serde(default)]
    package: String,
    #[serde(default)]
    test: String,
    #[serde(default)]
    output: String,
}

#[derive(Default)]
struct Package {
    /// What each unfinished test has printed.
    running: HashMap<String, String>,
    tests: usize,
    has_failed: bool,
    says_it_has_none: bool,
}

#[derive(Default)]
struct Reader {
    report: Report,
    packages: HashMap<String, Package>,
}

fn run(launch: &mut Launch) -> io::Result<Option<Report>> {
    let (wants_json, is_verbose) = (launch.has(&["-json"]), launch.has(&["-v"]));
    if launch.plan.goes_on() {
        launch.remove(&["-failfast"]);
    }
    let tests = launch
        .plan
        .names()
        .map(|names| names.iter().filter_map(|it| it.split('/').next()).map(str::to_owned).collect::<Vec<_>>());
    if let Some(tests) = tests {
        launch.remove_with_value(&["-run"]);
        launch.prepend([format!("-run=^{}$", crate::plan::any_of(&tests))]);
    }
    launch.prepend(["-json"]);
    let mut reader = Reader::default();
    launch.run_reading(|line| match serde_json::from_str::<Line>(line) {
        Ok(event) => {
            let (all, failures) = (event.output.clone(), reader.read(event));
            if wants_json {
                line.to_owned()
            } else if is_verbose {
                all
            } else {
                failures
            }
        }
        Err(_) => {
            // Before Go 1.24 a package that does not build is told of only in text.
            let package = line.strip_prefix("FAIL\t").filter(|it| it.trim_end().ends_with("failed]"));
            package.and_then(|it| it.split(' ').next()).into_iter().for_each(|it| reader.report.add(Event::Broken, it));
            line.to_owned()
        }
    })?;
    Ok(Some(reader.report))
}

impl Reader {
    /// Returns what Go would print without `-v`.
    fn read(&mut self, Line { action, package: name, test, output }: Line) -> String {
        let package = self.packages.entry(name.clone()).or_default();
        let id = |test: &str| format!("{name} > {test}");
        match (action.as_str(), test.is_empty()) {
            ("output" | "build-output", true) => {
                package.says_it_has_none |= output.contains("no tests to run");
                return if output == "PASS\n" { String::new() } else { output };
            }
            ("run", false) => _ = package.running.insert(test, String::new()),
            ("output", false) if !output.starts_with("=== ") => match package.running.get_mut(&test) {
                Some(printed) => *printed += &output,
                None => return output,
            },
            ("pass" | "fail" | "skip", false) => {
                let printed = package.running.remove(&test).unwrap_or_default();
                // Older versions give the result of a process that exits to the test that it was in.
                if action == "pass" && !printed.contains("--- PASS") {
                    self.report.is_cut_short = true;
                    return printed;
                }
                let event = [("pass", Event::Passed), ("skip", Event::Skipped)].into_iter().find(|it| it.0 == action);
                (package.tests, package.has_failed) = (package.tests + 1, package.has_failed || event.is_none());
                // A panic ends the package's run, and the tests after it never start.
                self.report.is_cut_short |= event.is_none() && printed.contains("\npanic: ");
                self.report.add(event.map_or(Event::Failed, |it| it.1), id(&test));
                return if event.is_none() { printed } else { String::new() };
            }
            ("pass", true) => {
                // A `TestMain` that never calls `m.Run` passes too.
                let is_unfinished = package.running.keys().any(|test| !test.starts_with("Benchmark"));
                self.report.is_cut_short |= is_unfinished || (package.tests == 0 && !package.says_it_has_none);
            }
            ("fail", true) => {
                let is_explained = package.has_failed || !package.running.is_empty();
                package.running.keys().for_each(|test| self.report.add(Event::Failed, id(test)));
                self.report.is_cut_short |= !package.running.is_empty();
                if !is_explained && !self.report.events.contains(&(Event::Broken, name.clone())) {
                    self.report.add(Event::Broken, name.clone());
                }
                return package.running.drain().map(|(_, printed)| printed).collect();
            }
            _ => {}
        }
        String::new()
    }
}
