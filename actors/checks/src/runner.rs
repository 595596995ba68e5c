//! Recognising a test runner in a command, through package scripts and make targets.

use std::{path::Path, sync::LazyLock};

use regex::Regex;

use crate::detect;

/// The runners whose summary gm can read, and so insists on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runner {
    Go,
    /// Maven and Gradle, which write JUnit reports.
    Jvm,
    Other,
}

const DEEPEST_SCRIPT: usize = 4;

pub fn of(command: &str, dir: &Path) -> Option<Runner> {
    static KNOWN: LazyLock<Regex> = LazyLock::new(|| {
        let words = r"(?x) (?:^|[\s/;&|(@]) (?:
            (?<go> go\ +test ) | (?<jvm> (?:mvnw?|gradlew?)\ [^;&|\n]*?\b(?:test|verify) )
            | cargo\ +(?:\+[a-z0-9.-]+\ +)?(?:test|nextest\ +run) | pytest | py\.test | -m\ +unittest | manage\.py\ +test
            | node\ (?:[^;&|\n]*\ )?--test | jest | vitest | _?mocha | ava | jasmine | bun\ +test | ctest | rspec
            | bazel(?:isk)?\ +test
        ) (?:$|[\s;&|)])";
        Regex::new(words).expect("a valid pattern")
    });
    let script = expand(command, dir, DEEPEST_SCRIPT);
    // These send the summary elsewhere, or ask for a form that has none.
    let mutes =
        ["--no-run", " json", "=json", "-json", "xunit", "=junit", " junit", "> /dev/null", ">/dev/null", "install "];
    let found = script
        .lines()
        .filter(|line| !mutes.iter().any(|flag| line.contains(flag)))
        .find_map(|line| KNOWN.captures(line))?;
    Some(
        [("go", Runner::Go), ("jvm", Runner::Jvm)]
            .into_iter()
            .find(|(group, _)| found.name(group).is_some())
            .map_or(Runner::Other, |known| known.1),
    )
}

/// The command, followed by the scripts and recipes that it calls.
fn expand(command: &str, dir: &Path, depth: usize) -> String {
    let mut script = command.to_owned();
    for part in command.split(['&', ';', '|', '\n']).filter(|_| depth > 0) {
        let words: Vec<_> = part
            .split_whitespace()
            .map(|word| word.trim_start_matches('@'))
            .filter(|word| !word.starts_with('-'))
            .collect();
        let called = match words.as_slice() {
            ["npm" | "pnpm" | "yarn", "run", name, ..] | ["npm" | "pnpm" | "yarn", name, ..] => {
                detect::package_json(dir)["scripts"][*name].as_str().map(str::to_owned)
            }
            ["make", target, ..] => detect::recipe(&detect::makefile(dir), target),
            _ => None,
        };
        script.extend(called.map(|called| format!("\n{}", expand(&called, dir, depth - 1))));
    }
    script
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runners_are_found_through_scripts_and_targets() {
        let dir = tempfile::tempdir().unwrap();
        let scripts =
            r#"{"scripts": {"test": "npm run unit", "unit": "c8 mocha -R dot", "lint": "eslint jest.config.js"}}"#;
        std::fs::write(dir.path().join("package.json"), scripts).unwrap();
        std::fs::write(dir.path().join("Makefile"), "test:\n\t@go test ./...\nown:\n\t./run-tests\n").unwrap();
        let runner = |command| of(command, dir.path());
        assert_eq!(runner("npm test"), Some(Runner::Other));
        assert_eq!(runner("make -s test"), Some(Runner::Go));
        assert_eq!(runner("sh ./mvnw -B test"), Some(Runner::Jvm));
        assert_eq!(runner(".venv/bin/python -m pytest -q"), Some(Runner::Other));
        for command in ["npm run lint", "make own", "cargo clippy --tests", "cargo test --no-run", "mvn compile"] {
            assert_eq!(runner(command), None, "{command}");
        }
    }
}
