//! CTest, by its JUnit report.

use std::io;

use crate::{Runner, Source, junit, launch::Launch, report::Report};

pub const RUNNER: Runner = Runner {
    name: "ctest",
    recognise: |words| super::starts(words, &["ctest"], &["-N", "--show-only", "-S", "--build-and-test"]),
    exercises: &["c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx"],
    source: Source::Shim(&["ctest"], run),
};

fn run(launch: &mut Launch) -> io::Result<Option<Report>> {
    let file = launch.file("xml");
    // Where the project asks for the report itself, gm leaves it to the console.
    if !launch.has(&["--output-junit"]) {
        launch.append(["--output-junit", &file]);
    }
    if launch.plan.goes_on() {
        launch.remove(&["--stop-on-failure"]);
    }
    launch.append(launch.plan.pattern().into_iter().flat_map(|pattern| ["-R".to_owned(), pattern]));
    launch.run()?;
    Ok(junit::read(file.as_ref(), |case| format!("ctest > {}", case.attribute("name").unwrap_or_default())))
}
