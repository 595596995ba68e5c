//! Gradle, by its test tasks' reports.

use std::io;

use crate::{Runner, Source, junit, launch::Launch, report::Report};

pub const RUNNER: Runner =
    Runner { name: "gradle", recognise, exercises: super::JVM, source: Source::Shim(&["gradle"], run) };

/// Gradle writes no report for a task that it takes to be up to date.
const ALWAYS: &str = "outputs.upToDateWhen { false }; outputs.cacheIf { false }";

fn recognise(words: &[&str]) -> Option<usize> {
    let tests = |pair: &[&str]| {
        let task = pair[1].rsplit(':').next().unwrap_or(pair[1]);
        let is_test_task = task.starts_with("test") || (task.ends_with("Test") && !task.starts_with("clean"));
        pair[0] != "-x" && (is_test_task || ["check", "build"].contains(&task)) && !task.ends_with("Classes")
    };
    (["gradle", "gradlew"].contains(&words[0])
        && words.windows(2).any(tests)
        && !words.windows(2).any(|it| it == ["-x", "test"]))
    .then_some(1)
}

fn run(launch: &mut Launch) -> io::Result<Option<Report>> {
    let mut settings = vec![ALWAYS.to_owned()];
    settings.extend(launch.plan.goes_on().then(|| "ignoreFailures = true; failFast = false".to_owned()));
    for name in launch.plan.names().unwrap_or_default() {
        let name = name.replace('\\', "\\\\").replace('\'', "\\'");
        settings.push(format!("filter.failOnNoMatchingTests = false; filter.includeTestsMatching('*.{name}*')"));
    }
    let script = launch.file("gradle");
    let each = format!("tasks.withType(Test).configureEach {{ {} }}", settings.join("; "));
    std::fs::write(&script, format!("allprojects {{ afterEvaluate {{ {each} }} }}\n"))?;
    launch.prepend(["--init-script".to_owned(), script]);
    let started = std::time::SystemTime::now();
    launch.run()?;
    let is_cut_short = launch.plan.goes_on() && launch.exit_code != 0;
    Ok(junit::read_builds(".".as_ref(), started)
        .map(|it| Report { is_cut_short: it.is_cut_short || is_cut_short, ..it }))
}
