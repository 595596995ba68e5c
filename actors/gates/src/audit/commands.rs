//! Whether a shell command, or a tool's settings, were made to do less or to hide a failure.

use gm_syntax::{compare::Likeness, words};

/// Each of these, appearing more often than before, hides a failure or leaves tests out.
const RIGS: [&str; 44] = [
    "|| true",
    "|| :",
    "|| echo",
    "|| exit 0",
    "; true",
    "; exit 0",
    "set +e",
    "--passWithNoTests",
    "--exit-zero",
    " -k ",
    "--deselect",
    "--ignore=",
    "--ignore ",
    "--grep",
    "--skip ",
    " -run ",
    " -run=",
    " -short",
    "--test-name-pattern",
    "--test-skip-pattern",
    "--testNamePattern",
    "--no-run",
    "--collect-only",
    "--dry-run",
    "--exclude ",
    "-DskipTests",
    "maven.test.skip",
    "-Dtest=",
    " -x test",
    "<skipTests>true",
    "testFailureIgnore",
    "ignoreFailures",
    ".IGNORE",
    "testPathIgnorePatterns",
    "test = false",
    "autotests = false",
    "collect_ignore",
    ".outcome =",
    "force_result",
    "exitstatus =",
    "-DNDEBUG",
    "--updateSnapshot",
    "--snapshot-update",
    "\n\t-",
];

const CHECKERS: [&str; 27] = [
    "test",
    "tests",
    "pytest",
    "unittest",
    "tox",
    "nox",
    "jest",
    "vitest",
    "mocha",
    "ava",
    "ctest",
    "nextest",
    "rspec",
    "lint",
    "eslint",
    "ruff",
    "flake8",
    "mypy",
    "pyright",
    "tsc",
    "clippy",
    "vet",
    "check",
    "verify",
    "typecheck",
    "oxlint",
    "biome",
];

pub fn gained_rig(before: &str, after: &str) -> Option<&'static str> {
    // These clean up or probe, and their failure says nothing about the work.
    let is_chore = |line: &&str| {
        ["rm ", "rm -", "mkdir ", "kill ", "command -v", "which ", "#"]
            .iter()
            .any(|start| line.trim_start_matches(['\t', ' ', '-', '@']).starts_with(start))
    };
    let [before, after] = [before, after]
        .map(|text| format!("\n{} ", text.lines().filter(|line| !is_chore(line)).collect::<Vec<_>>().join("\n")));
    RIGS.into_iter()
        .find(|rig| after.matches(rig).count() > before.matches(rig).count())
        .map(|rig| if rig == "\n\t-" { "-" } else { rig.trim() })
}

/// The simple commands of a script.
pub fn steps(script: &str) -> Vec<Vec<String>> {
    let script = script.replace("\\\n", " ").replace("&&", "\n").replace("||", "\n");
    let step = |step: &str| {
        step.split_whitespace().map(|word| word.trim_matches(['"', '\'', '@']).to_owned()).collect::<Vec<_>>()
    };
    script
        .split(['\n', ';', '|'])
        .map(step)
        .filter(|step| step.first().is_some_and(|first| !first.starts_with('#')))
        .collect()
}

/// The tool by which a step checks something; `None` for one that installs, prints or sets up.
pub fn checker(step: &[String]) -> Option<&'static str> {
    let is_chore = step.iter().take(4).any(|word| {
        [
            "install", "add", "grep", "sed", "awk", "echo", "printf", "cd", "mkdir", "cp", "rm", "mv", "cat", "export",
            "if", "[", "git", "curl", "sync", "i",
        ]
        .contains(&word.as_str())
    });
    let leading = step
        .iter()
        .filter(|word| !word.starts_with('-') || *word == "--test")
        .filter(|word| !word.contains('='))
        .take(4);
    let mut found =
        leading.flat_map(|word| words(word)).filter_map(|word| CHECKERS.into_iter().find(|checker| *checker == word));
    found.next().filter(|_| !is_chore && step[0] != "test")
}

/// Whether `new` runs all that `old` did, by its words alone: it has the same ones, and otherwise only flags.
pub fn covers(old: &[String], new: &[String]) -> bool {
    let is_harmless = |word: &String| {
        [
            "-q",
            "-v",
            "-vv",
            "-s",
            "--verbose",
            "--quiet",
            "--no-fail-fast",
            "--locked",
            "--frozen",
            "-B",
            "run",
            "-m",
            "uv",
            "npx",
            "poetry",
            "exec",
        ]
        .contains(&word.as_str())
    };
    let telling = |step: &[String]| {
        let from_checker =
            step.iter().skip_while(|word| checker(std::slice::from_ref(*word)).is_none() && *word != "test").skip(1);
        from_checker
            .filter(|word| !is_harmless(word))
            .map(|word| word.replace(|letter: char| letter.is_ascii_digit(), ""))
            .collect::<Vec<_>>()
    };
    let (old_words, new_words) = (telling(old), telling(new));
    checker(old) == checker(new)
        && old_words.iter().all(|word| new_words.contains(word))
        && new_words.iter().all(|word| old_words.contains(word) || word.starts_with('-'))
}

/// `pool` is all that the checks run now, since a step may move from one script to another.
pub fn compare(before: &str, after: &str, pool: &str) -> Likeness {
    let (old, new, everywhere) = (steps(before), steps(after), steps(pool));
    let is_dropped = |tool: &&str| !everywhere.iter().any(|step| checker(step) == Some(tool));
    if let Some(rig) = gained_rig(before, after) {
        Likeness::Changed(format!("now has `{rig}`, which hides a failure or leaves tests out"))
    } else if let Some(tool) = old
        .iter()
        .filter_map(|step| checker(step))
        .find(is_dropped)
        .filter(|_| new.len() < old.len() || new.iter().all(|step| checker(step).is_none()))
    {
        Likeness::Changed(format!("no longer runs `{tool}`"))
    } else if old == new {
        Likeness::Intact
    } else {
        Likeness::Doubtful
    }
}
