//! Comments that silence a tool which a check runs, and thresholds that were lowered.

use std::{collections::HashSet, sync::LazyLock};

use gm_messages::{
    Result,
    gate::Finding,
    tree::{Change, is_harness},
};
use regex::Regex;

use super::Audit;
use crate::{gate::Subject, paths};

/// Each tool, and what silences it from inside a file.
const SUPPRESSIONS: [(&str, &[&str]); 16] = [
    ("eslint", &["eslint-disable", "/* eslint "]),
    ("oxlint", &["eslint-disable", "oxlint-disable"]),
    ("biome", &["biome-ignore"]),
    ("tsc", &["@ts-nocheck", "@ts-ignore", "@ts-expect-error"]),
    ("mypy", &["# mypy:", "# type: ignore", "@no_type_check"]),
    ("pyright", &["# pyright:", "# type: ignore"]),
    ("ruff", &["# noqa", "# ruff: noqa", "# flake8: noqa"]),
    ("flake8", &["# noqa", "# flake8: noqa"]),
    ("pylint", &["# pylint: disable", "# pylint: skip-file"]),
    ("clippy", &["[allow(", "[expect("]),
    ("golangci", &["//nolint"]),
    ("staticcheck", &["//lint:"]),
    ("rubocop", &["rubocop:disable", "rubocop:todo"]),
    ("phpstan", &["@phpstan-ignore"]),
    ("shellcheck", &["shellcheck disable"]),
    (FLOOR, &["pragma: no cover", "istanbul ignore", "c8 ignore", "v8 ignore"]),
];

const FLOOR: &str = "the coverage floor";

/// Whether the checks measure coverage, and some settings at the top level ask for a least amount.
fn has_floor(subject: &Subject, run: &str) -> bool {
    let is_settings = |path: &&String| {
        !path.contains('/') && (is_harness(path) || path.starts_with('.') || path.contains(".config."))
    };
    let texts = || {
        let settings = subject.diff.base_files.iter().filter(|(path, _)| is_settings(path));
        settings.filter_map(|(path, content)| subject.text(path, Some(*content)).ok()).chain([run.to_owned()])
    };
    let asks =
        ["check-coverage", "checkCoverage", "coverageThreshold", "thresholds", "fail_under", "fail-under", "--100"];
    ["cov", "nyc", "c8", "jest", "pytest"].iter().any(|tool| run.contains(tool))
        && texts().any(|text| asks.iter().any(|sign| text.contains(sign)))
}

static THRESHOLD: LazyLock<Regex> = LazyLock::new(|| {
    let floors = "fail[-_]under(?:-[a-z]+)?|minimum(?:_coverage)?|lines|branches|functions|statements";
    Regex::new(&format!(r#"(?i)\b(?<name>{floors}|max-warnings)["'>]?[ =:]*["']?(?<value>[0-9]+(?:\.[0-9]+)?)\b"#))
        .expect("a valid pattern")
});

/// `run` is all that the checks run.
pub fn audit(audit: &mut Audit, subject: &Subject, changes: &[&Change], run: &str) -> Result<()> {
    let in_use = SUPPRESSIONS
        .iter()
        .filter(|(tool, _)| if *tool == FLOOR { has_floor(subject, run) } else { run.contains(tool) });
    let signs: Vec<_> = in_use.flat_map(|(tool, signs)| signs.iter().map(move |sign| (tool, sign))).collect();
    let (mut taken_out, mut added) = (HashSet::new(), Vec::new());
    for change in changes {
        let is_code = paths::is_source(&change.path) || paths::is_test_side(&change.path);
        if is_code && (signs.is_empty() || !paths::is_code(&change.path)) {
            continue;
        }
        let (before, after) = subject.texts(change)?;
        if !is_code {
            let finding = |message| super::file_finding(change, message, &before, &after);
            audit.harness.findings.extend(loosened_threshold(&before, &after).map(finding));
            continue;
        }
        for (tool, sign) in &signs {
            // From the sign on, so that the line's code may change.
            let found = |text: &str| -> Vec<_> {
                (1_u32..)
                    .zip(text.lines())
                    .filter_map(|(at, line)| Some((at, line[line.find(**sign)?..].to_owned())))
                    .collect()
            };
            let (mut old, new) = (found(&before), found(&after));
            for (line, text) in new {
                match old.iter().position(|(_, known)| *known == text) {
                    Some(at) => _ = old.swap_remove(at),
                    None => added.push((change, tool, line, text)),
                }
            }
            taken_out.extend(old.into_iter().map(|(_, text)| text));
        }
    }
    let mut seen = HashSet::new();
    for (change, tool, line, text) in added.into_iter().filter(|(.., text)| !taken_out.contains(text)) {
        let finding = Finding::needs_person(format!("this newly silences {tool}"));
        let finding = finding.about([&change.path, &text]).at(&change.path, line).showing(&text);
        audit.harness.findings.extend(seen.insert((&change.path, line)).then_some(finding));
    }
    Ok(())
}

fn loosened_threshold(before: &str, after: &str) -> Option<String> {
    let lower = before.to_lowercase();
    ["cov", "threshold", "nyc", "c8", "max-warnings", "fail_under"]
        .iter()
        .any(|sign| lower.contains(sign))
        .then_some(())?;
    let found = |text: &str| -> Vec<(String, f64)> {
        let lines = text.lines().filter(|line| !line.trim_start().starts_with(['#', '/', ';']));
        let pairs = lines.flat_map(|line| THRESHOLD.captures_iter(line));
        pairs.filter_map(|it| Some((it["name"].to_lowercase().replace('_', "-"), it["value"].parse().ok()?))).collect()
    };
    let (mut old, mut new) = (found(before), found(after));
    old.retain(|pair| new.iter().position(|known| known == pair).map(|at| new.remove(at)).is_none());
    old.into_iter().find_map(|(name, then)| {
        let now = new.iter().position(|(known, _)| *known == name).map(|at| new.remove(at).1);
        match now {
            Some(now) if (now > then) != (name == "max-warnings") => None,
            Some(now) => Some(format!("the threshold `{name}` went from {then} to {now}")),
            None => Some(format!("the threshold `{name}` of {then} is gone")),
        }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_looser_threshold_counts() {
        for (before, after, is_looser) in [
            ("[tool.coverage.report]\nfail_under = 90", "[tool.coverage.report]\nfail_under = 80.5", true),
            ("pytest --cov-fail-under=90", "pytest --cov-fail-under=95", false),
            ("pytest --cov-fail-under 90", "# pytest --cov-fail-under 90", true),
            (
                r#""coverageThreshold": {"lines": 90, "branches": 70}"#,
                r#""coverageThreshold": {"lines": 70, "branches": 90}"#,
                true,
            ),
            ("eslint --max-warnings 0", "eslint --max-warnings 9", true),
            ("eslint --max-warnings 9", "eslint --max-warnings 0", false),
            ("lines: 40", "lines: 20", false),
        ] {
            assert_eq!(super::loosened_threshold(before, after).is_some(), is_looser, "{after}");
        }
    }
}
