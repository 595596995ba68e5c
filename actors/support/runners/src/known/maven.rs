//! Maven, by Surefire's and Failsafe's reports.

use std::io;

use crate::{Runner, Source, junit, launch::Launch, report::Report};

pub const RUNNER: Runner =
    Runner { name: "maven", recognise, exercises: super::JVM, source: Source::Shim(&["mvn"], run) };

fn recognise(words: &[&str]) -> Option<usize> {
    let reaches_tests = |word: &&str| ["test", "verify", "package", "install", "integration-test"].contains(word);
    let skips = |word: &&str| word.starts_with("-DskipTests") || word.starts_with("-Dmaven.test.skip");
    (["mvn", "mvnw"].contains(&words[0]) && words.iter().any(reaches_tests) && !words.iter().any(skips)).then_some(1)
}

fn run(launch: &mut Launch) -> io::Result<Option<Report>> {
    launch.append(launch.plan.goes_on().then_some("-Dmaven.test.failure.ignore=true"));
    if let Some(names) = launch.plan.names() {
        let methods = names.iter().map(|name| format!("*#{name}*")).collect::<Vec<_>>().join(",");
        let none_is_fine = ["-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"].map(str::to_owned);
        launch.append([format!("-Dtest={methods}")].into_iter().chain(none_is_fine));
    }
    let started = std::time::SystemTime::now();
    launch.run()?;
    // With failures ignored, a build that still fails has lost its later modules.
    let is_cut_short = launch.plan.goes_on() && launch.exit_code != 0;
    Ok(junit::read_builds(".".as_ref(), started)
        .map(|it| Report { is_cut_short: it.is_cut_short || is_cut_short, ..it }))
}
