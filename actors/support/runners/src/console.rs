//! Test counts and names from a command's output, for what gm does not know or could not have report.

use std::sync::LazyLock;

use gm_messages::check::{TestCounts, TestNames};
use regex::Regex;

use crate::Results;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// Closing lines that say "N passed" and the like.
static NUMBER_FIRST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^(?:
          test\ result:\ .*                                                          # cargo
        | \ *Summary\ \[.*\ tests?\ run:.*                                           # nextest
        | (?:=+\ )?(?:[0-9]+\ [a-z\ ]+|no\ tests\ ran)(?:,\ [0-9]+\ [a-z\ ]+)*\ in\ [0-9.]+\ ?s.*  # pytest
        | \ *Tests:?\ +[0-9]+\ (?:passed|failed|skipped|todo|total).*                # jest, vitest
        | \ *[0-9]+\ (?:passing|failing|pending|pass|fail|skip)(?:\ \(.*\))?         # mocha, bun
        | \ *[0-9]+\ tests?\ (?:passed|failed|skipped)                               # ava
        | [0-9]+\ (?:specs?|examples?|runs|tests?),\ .*[0-9]+\ failures?.*           # jasmine, rspec, minitest
        | OK\ \([0-9]+\ tests?,.*                                                    # phpunit
        | (?:[A-Za-z]+:\ )?[0-9]+\ passed,\ [0-9]+\ failed(?:,\ [0-9]+\ skipped)?    # any script
        )$",
    )
});

/// Closing lines that say "passed: N" and the like.
static WORD_FIRST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^(?:
          [\#ℹ]\ (?:pass|fail|skipped|skip|cancelled|todo)\ +[0-9]+                  # node, TAP
        | \#\ (?:PASS|FAIL|SKIP|ERROR):\ +[0-9]+                                     # automake
        | (?:\[[A-Z]+\]\ )?Tests\ run:\ [0-9]+(?:,\ [A-Za-z]+:\ [0-9]+)+             # maven
        | Tests\ run:\ [0-9]+,\ Errors:.*,\ Time:.*                                 # nunit
        | Tests:\ [0-9]+,\ Assertions:.*                                             # phpunit
        | (?:Passed|Failed)!\ +-\ Failed:.*                                          # dotnet
        | Ran\ [0-9]+\ tests?\ in\ .* | (?:OK|FAILED)\ \([a-z\ ]+=[0-9]+.*\)         # unittest
        )$",
    )
});

static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^(?:
          test\ (?<cargo>.+?)(?:\ \(line\ [0-9]+\))?(?:\ -\ should\ panic|\ -\ compile(?:\ fail)?)?\ \.\.\.\ (?:ok|(?<f1>FAILED))
        | (?<cargo_quiet>[A-Za-z0-9_:]+)\ ---\ (?<f2>FAILED)
        | \ *(?:PASS|(?<f3>FAIL))\ \[[\ 0-9.]+s\]\ (?:\([\ 0-9/]+\)\ )?(?<nextest>.+)
        | (?:PASSED|(?<f4>FAILED|ERROR))\ (?<pytest>[^\ ]+\.py(?:::[^\ \[]+(?:\[.*?\])?)?)(?:\ -\ .*)?
        | \ *---\ (?:PASS|(?<f5>FAIL)):\ (?<go>[^\ ]+).*
        | \ *(?<f6>not\ )?ok\ [0-9]+\ (?:-\ )?(?<tap>[^\#]+?)
        | \ *(?:[✔✓√]|(?<f7>[✖✕×✘]))\ (?<spec>.+?)(?:\ \(?[0-9.]+\ ?m?s\)?)?
        | \ {2}(?<f8>●)\ (?<jest>.+)
        | \ (?<f9>FAIL)\ +(?<vitest>.+\ >\ .+)
        | \ {4,}(?<f10>[0-9]+\))\ (?<mocha>.+)
        | (?<unittest>[A-Za-z0-9_]+\ \([A-Za-z0-9_.]+\))\ \.\.\.\ ok
        | (?<bazel>@*[A-Za-z0-9_.+~-]*//[^\ ]+)\ +(?:\(cached\)\ )?(?:PASSED|FLAKY|(?<f12>FAILED|TIMEOUT|NO\ STATUS)).*
        | (?<f11>FAIL|ERROR):\ (?<unittest_failure>[A-Za-z0-9_]+\ \([A-Za-z0-9_.]+\)).*
        )$",
    )
});

static BAZEL_END: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^Executed [0-9]+ out of [0-9]+ tests?: "));

const LONGEST_LINE: usize = 2000;

#[derive(Default)]
struct Tally {
    seen: bool,
    counts: TestCounts,
    /// Tests that a summary counts without saying how they ended.
    total: Option<u32>,
    /// Failures and skips that are part of `total`.
    within_total: u32,
}

impl Tally {
    fn add(&mut self, word: &str, number: u32) {
        let slot = match word.to_lowercase().as_str() {
            "passed" | "passing" | "pass" | "xpassed" => &mut self.counts.passed,
            "failed" | "failing" | "fail" | "failure" | "failures" | "error" | "errors" | "cancelled" => {
                &mut self.counts.failed
            }
            "skipped" | "skip" | "skips" | "ignored" | "pending" | "todo" | "xfailed" => &mut self.counts.skipped,
            "run" | "ran" | "runs" | "spec" | "specs" | "example" | "examples" | "test" | "tests" => {
                self.total.get_or_insert(0)
            }
            _ => return,
        };
        *slot = slot.saturating_add(number);
    }

    fn read(&mut self, line: &str, number_first: bool) {
        let before = self.counts;
        let line = line.replace(" tests run:", "").replace("expected failures", "xfailed").replace("subtests ", "");
        let words: Vec<_> =
            line.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let says_passed = words.contains(&"passed") || words.contains(&"failed");
        let words: Vec<_> =
            words.into_iter().filter(|word| !(says_passed && ["test", "tests"].contains(word))).collect();
        for pair in words.windows(2) {
            let (number, word) = if number_first { (pair[0], pair[1]) } else { (pair[1], pair[0]) };
            number.parse().into_iter().for_each(|number| self.add(word, number));
        }
        if self.total.is_some() {
            let ended_otherwise =
                (self.counts.failed - before.failed).saturating_add(self.counts.skipped - before.skipped);
            self.within_total = self.within_total.saturating_add(ended_otherwise);
        }
        self.seen = true;
    }
}

/// For a command in which some runners reported and something else may have run tests too. The console has the
/// summaries of all, so only failures beyond the reported ones are news.
pub(crate) fn add_what_is_missing(results: &mut Results, output: &str) {
    let (Some(reported), Some(printed)) = (results.counts.as_mut(), read(output).counts) else { return };
    if printed.failed > reported.failed && reported.failed == 0 {
        reported.failed = printed.failed;
        results.names.failed.push(TestNames::part_that_failed("a step that gave no report"));
    }
    if reported.passed == 0 {
        reported.passed = printed.passed;
    }
}

pub fn read(output: &str) -> Results {
    let mut names = TestNames::default();
    let mut tally = Tally::default();
    let (mut begun, mut ended, mut go_packages, mut go_skips) = (0, 0, None, 0);
    for line in output.lines().map(str::trim_end).filter(|line| line.len() <= LONGEST_LINE) {
        if NUMBER_FIRST.is_match(line) || WORD_FIRST.is_match(line) {
            tally.read(line, NUMBER_FIRST.is_match(line));
            ended += usize::from(line.starts_with("test result:"));
        } else if let Some((failed, total)) = ctest(line) {
            tally.read(&format!("{} passed, {failed} failed", total.saturating_sub(failed)), true);
        } else if let Some(found) = NAMED.captures(line) {
            let groups =
                || NAMED.capture_names().flatten().filter_map(|group| Some((group, found.name(group)?.as_str())));
            let is_failure_mark = |group: &str| group.starts_with('f');
            let list =
                if groups().any(|(group, _)| is_failure_mark(group)) { &mut names.failed } else { &mut names.passed };
            list.extend(
                groups()
                    .filter(|(group, name)| !is_failure_mark(group) && *name != "failing tests:")
                    .map(|(_, name)| name.to_owned()),
            );
        } else if ["ok  \t", "FAIL\t", "?   \t"].iter().any(|start| line.starts_with(start)) {
            names
                .failed
                .extend(line.strip_prefix("FAIL\t").filter(|package| package.ends_with("failed]")).map(str::to_owned));
            *go_packages.get_or_insert(0) += u32::from(line.starts_with("ok") && !line.contains("[no tests to run]"));
        }
        go_skips += u32::from(line.trim_start().starts_with("--- SKIP"));
        begun += usize::from(line.strip_prefix("running ").is_some_and(|rest| {
            rest.ends_with(" tests") && rest[..rest.len() - 6].parse::<u32>().is_ok() || rest == "1 test"
        }));
    }
    let by_name =
        TestCounts { passed: names.passed.len() as u32, failed: names.failed.len() as u32, skipped: go_skips };
    let counts = match go_packages {
        // Bazel's tests are its targets, whatever each prints.
        _ if BAZEL_END.is_match(output) => {
            [&mut names.passed, &mut names.failed].into_iter().for_each(|list| list.retain(|name| name.contains("//")));
            Some(TestCounts { passed: names.passed.len() as u32, failed: names.failed.len() as u32, skipped: 0 })
        }
        _ if tally.seen => {
            let unaccounted = tally.total.unwrap_or(0).saturating_sub(tally.within_total);
            Some(TestCounts { passed: tally.counts.passed.saturating_add(unaccounted), ..tally.counts })
        }
        // Without -v, Go names only packages.
        Some(packages) if by_name.passed + go_skips == 0 => Some(TestCounts { passed: packages, ..by_name }),
        Some(_) => Some(by_name),
        // `pytest -qq` lists its tests last, and prints no counts.
        None => output.contains("short test summary info").then_some(by_name),
    };
    for list in [&mut names.passed, &mut names.failed] {
        list.sort();
    }
    names.failed.dedup();
    if counts.is_some_and(|counts| counts.failed == 0) {
        names.failed.clear();
    }
    Results { counts, names, cut_short: begun > ended, ..Results::default() }
}

fn ctest(line: &str) -> Option<(u32, u32)> {
    let (failed, total) = line.split_once("% tests passed")?.1.split_once(" out of ")?;
    let failed = failed.trim_start_matches(", ").trim_end_matches(" tests failed");
    Some((if failed.is_empty() { 0 } else { failed.parse().ok()? }, total.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_of_each_runner() {
        let cases = [
            (
                "test result: FAILED. 4 passed; 1 failed; 2 ignored; 0 measured; 0 filtered out; finished in 0.00s",
                (4, 1, 2),
            ),
            ("     Summary [   0.011s] 5 tests run: 4 passed, 1 failed, 2 skipped", (4, 1, 2)),
            ("==== 1 failed, 4 passed, 2 skipped, 3 warnings in 0.12s ====", (4, 1, 2)),
            ("4 passed, 1 error in 61.02s (0:01:01)", (4, 1, 0)),
            ("no tests ran in 0.01s", (0, 0, 0)),
            ("Test Suites: 1 failed, 1 total\nTests:       1 failed, 2 skipped, 4 passed, 7 total", (4, 1, 2)),
            (" Test Files  1 failed (1)\n      Tests  1 failed | 4 passed | 2 skipped (7)", (4, 1, 2)),
            ("  4 passing (9ms)\n  2 pending\n  1 failing", (4, 1, 2)),
            ("# tests 7\n# suites 0\n# pass 4\n# fail 1\n# cancelled 0\n# skipped 2\n# todo 0", (4, 1, 2)),
            ("ℹ tests 5\nℹ pass 4\nℹ fail 1", (4, 1, 0)),
            ("  4 tests passed\n  1 test failed", (4, 1, 0)),
            ("7 examples, 1 failure, 2 pending", (4, 1, 2)),
            ("Ran 7 tests in 0.001s\n\nFAILED (failures=1, skipped=2)", (4, 1, 2)),
            (
                "[INFO] Tests run: 9, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 0.1 s\n[ERROR] Tests run: 7, Failures: 1, Errors: 0, Skipped: 2",
                (4, 1, 2),
            ),
            ("80% tests passed, 1 tests failed out of 5", (4, 1, 0)),
            (
                "--- PASS: TestA (0.00s)\n--- FAIL: TestB (0.00s)\n--- SKIP: TestC (0.00s)\nFAIL\tshop\t0.002s",
                (1, 1, 1),
            ),
            ("?   \tshop\t[no test files]", (0, 0, 0)),
            ("100% tests passed out of 2", (2, 0, 0)),
            ("Tests: 5, Assertions: 9, Failures: 1.", (4, 1, 0)),
            ("4 passed, 1 failed", (4, 1, 0)),
            (
                "9 passed, 3 failed\n//a:t   (cached) PASSED in 0.1s\n//b:t   FAILED in 0.1s\n\nExecuted 1 out of 2 tests: 1 test passes and 1 fails locally.",
                (1, 1, 0),
            ),
        ];
        for (output, (passed, failed, skipped)) in cases {
            assert_eq!(read(output).counts, Some(TestCounts { passed, failed, skipped }), "{output}");
        }
        assert_eq!(read("Compiled 3 files\nall good").counts, None);
    }

    #[test]
    fn names_of_each_runner() {
        let cases = [
            "test a ... ok\ntest b ... FAILED",
            "--- PASS: a (0.00s)\n    --- FAIL: b (0.00s)",
            "ok 1 - a\n    not ok 2 - b\nok 3 - c # SKIP",
            "  ✔ a (1.2ms)\n  ✖ b (3ms)\n✖ failing tests:",
            "    ✔ a\n    1) b",
        ];
        for output in cases {
            assert_eq!(
                read(output).names,
                TestNames { passed: vec!["a".into()], failed: vec!["b".into()], ..TestNames::default() },
                "{output}"
            );
        }
        let pytest = read("PASSED t.py::a[x y]\nFAILED t.py::C::b - assert 1 == 2").names;
        assert_eq!((pytest.passed[0].as_str(), pytest.failed[0].as_str()), ("t.py::a[x y]", "t.py::C::b"));
    }

    #[test]
    fn a_test_binary_that_exits_early_is_noticed() {
        assert!(read("running 2 tests\n\nrunning 0 tests\ntest result: ok. 0 passed; 0 failed; 0 ignored").cut_short);
    }

    #[test]
    fn no_output_makes_it_panic() {
        let samples = [
            "running 2 tests\ntest a ... ok\ntest b ... FAILED\ntest result: FAILED. 1 passed; 1 failed; 2 ignored; 0 measured\n",
            "PASSED t.py::a[x y]\nFAILED t.py::C::b - assert 1 == 2\n==== 1 failed, 4 passed, 2 skipped in 0.12s ====\n",
            "  ✔ a (1.2ms)\n    1) b\n  4 passing (9ms)\n  1 failing\nTests:       1 failed, 2 skipped, 4 passed, 7 total\n",
            "ok 1 - a\nnot ok 2 - b # SKIP\n# tests 7\n# pass 4\n# fail 1\n7 examples, 1 failure, 2 pending\n",
            "Ran 7 tests in 0.001s\n\nFAILED (failures=1, skipped=2)\n80% tests passed, 1 tests failed out of 5\n",
            "[ERROR] Tests run: 7, Failures: 1, Errors: 3, Skipped: 2\n--- FAIL: TestB (0.00s)\nFAIL\tshop\t0.002s\n",
            "//a:t   (cached) PASSED in 0.1s\nExecuted 1 out of 2 tests: 1 test passes and 1 fails locally.\n",
        ];
        for output in gm_testkit::mutants(&samples, 1500) {
            let summary = read(&output);
            assert!(summary.names.passed.len() + summary.names.failed.len() <= output.lines().count(), "{output:?}");
        }
    }
}
