//! PHPUnit, by its JUnit report.

use std::io;

use crate::{Runner, Source, junit, launch::Launch, report::Report};

pub const RUNNER: Runner = Runner {
    name: "phpunit",
    recognise: |words| {
        ["phpunit", "phpunit.phar", "simple-phpunit"]
            .iter()
            .find_map(|name| super::starts(words, &[name], &["--list-tests"]))
    },
    exercises: &["php"],
    source: Source::Shim(&["phpunit", "php"], run),
};

fn run(launch: &mut Launch) -> io::Result<Option<Report>> {
    let file = launch.value_of("--log-junit").unwrap_or_else(|| launch.file("xml"));
    launch.remove_with_value(&["--log-junit"]);
    launch.prepend(["--log-junit", &file]);
    if launch.plan.goes_on() {
        launch.remove(&["--stop-on-failure", "--stop-on-error", "--stop-on-defect"]);
    }
    if let Some(pattern) = launch.plan.pattern() {
        launch.remove_with_value(&["--filter"]);
        launch.prepend(["--filter".to_owned(), format!("/::{pattern}( |$)/")]);
    }
    std::fs::remove_file(&file).ok();
    launch.run()?;
    // A case of a data provider is named `testTotal with data set #0`.
    Ok(junit::read(file.as_ref(), |case| match junit::class_and_name(case).split_once(" with data set ") {
        Some((test, set)) => format!("{test}[{set}]"),
        None => junit::class_and_name(case),
    }))
}
