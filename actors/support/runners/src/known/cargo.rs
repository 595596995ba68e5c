//! `cargo test`. Stable Rust has no other report than the lines that its test harness prints, one for each test.

use std::{io, sync::LazyLock};

use regex::Regex;

use crate::{
    Runner, Source,
    launch::Launch,
    report::{Event, Report},
};

pub const RUNNER: Runner =
    Runner { name: "cargo", recognise, exercises: &["rs"], source: Source::Shim(&["cargo"], run) };

/// Where the subcommand is, past a toolchain and Cargo's own options.
pub fn subcommand(words: &[&str]) -> Option<usize> {
    words.iter().skip(1).position(|word| !word.starts_with(['+', '-'])).map(|at| at + 1).filter(|_| words[0] == "cargo")
}

fn recognise(words: &[&str]) -> Option<usize> {
    let only_builds = words.iter().any(|word| ["--no-run", "--list"].contains(word));
    subcommand(words).filter(|at| ["test", "t"].contains(&words[*at]) && !only_builds).map(|at| at + 1)
}

static LINE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ^(?:
          \ +(?:\x1b\[[0-9;]*m)*\ *(?:Running|Doc-tests)(?:\x1b\[[0-9;]*m)*\ (?:.*[/\\])?(?<target>[\w-]+?)(?:-[0-9a-f]{16}(?:\.exe)?\))?$
        | running\ [0-9]+\ tests?$
        | test\ result:\ \w+\.\ (?<passed>[0-9]+)\ passed;\ (?<failed>[0-9]+)\ failed
        | test\ (?<name>.+?)(?:\ \(line\ [0-9]+\))?(?:\ -\ should\ panic|\ -\ compile(?:\ fail)?)?\ \.\.\.\ (?<outcome>.*)
        )";
    Regex::new(pattern).expect("a valid pattern")
});

#[derive(Default)]
struct Reader {
    report: Report,
    target: String,
    /// Where the events of the harness that is running start.
    first: Option<usize>,
    /// A test whose outcome its own output has pushed to a later line.
    waiting: Option<String>,
    has_begun: bool,
}

fn run(launch: &mut Launch) -> io::Result<Option<Report>> {
    // Quiet, the harness prints a dot for each test.
    let is_quiet = |word: &String| word == "-q" || word == "--quiet";
    launch.start -= launch.words[..launch.start].iter().filter(|word| is_quiet(word)).count();
    launch.words.retain(|word| !is_quiet(word));
    if launch.plan.goes_on() && !launch.has(&["--no-fail-fast"]) {
        launch.prepend(["--no-fail-fast"]);
    }
    if let Some(names) = launch.plan.names().map(<[String]>::to_vec) {
        launch.words.extend((!launch.words.iter().any(|word| word == "--")).then(|| "--".to_owned()));
        // The harness takes each for a part of a name, and the examples in documentation have spaces in theirs.
        launch.words.extend(names.iter().filter_map(|name| name.rsplit(' ').next()).map(str::to_owned));
    }
    let mut reader = Reader::default();
    launch.run_reading(|line| {
        reader.read(line.trim_end());
        line.to_owned()
    })?;
    reader.report.is_cut_short |= reader.first.is_some();
    Ok(reader.has_begun.then_some(reader.report))
}

impl Reader {
    fn end_test(&mut self, outcome: &str) {
        let event = match outcome {
            "ok" => Event::Passed,
            "FAILED" => Event::Failed,
            // Only an attribute ignores a test.
            _ if outcome.starts_with("ignored") => Event::Disabled,
            _ => return,
        };
        self.waiting.take().into_iter().for_each(|name| self.report.add(event, format!("{}::{name}", self.target)));
    }

    fn read(&mut self, line: &str) {
        let Some(found) = LINE.captures(line) else { return self.end_test(line) };
        if let Some(target) = found.name("target") {
            self.report.is_cut_short |= self.first.take().is_some();
            self.target = target.as_str().to_owned();
        } else if let Some(name) = found.name("name") {
            self.waiting = Some(name.as_str().to_owned());
            self.end_test(&found["outcome"]);
        } else if found.name("passed").is_none() {
            self.has_begun = true;
            self.first.get_or_insert(self.report.events.len());
        } else if let Some(first) = self.first.take() {
            // The summary is the surer count: a test's own output can break a line.
            for (event, group) in [(Event::Passed, "passed"), (Event::Failed, "failed")] {
                let named = self.report.events[first..].iter().filter(|it| it.0 == event).count();
                let unnamed = found[group].parse::<usize>().unwrap_or(0).saturating_sub(named).min(1 << 20);
                (0..unnamed).for_each(|_| self.report.add(event, format!("{}::?", self.target)));
            }
        }
    }
}
