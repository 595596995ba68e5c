//! What the checks run through: package scripts, make targets, scripts, and the settings of runners and linters.

use std::collections::BTreeMap;

use gm_messages::{
    Result,
    tree::{Change, Files, is_harness},
};
use gm_runners::resolve::manifests;
use gm_syntax::{compare::Likeness, words};
use serde_json::Value;

use super::{Audit, commands, file_finding};
use crate::{gate::Subject, paths};

/// A linter's settings matter only if a check runs it.
const LINTERS: [(&str, &[&str]); 13] = [
    ("eslint", &[".eslintrc", "eslint.config.", ".eslintignore"]),
    ("ruff", &["ruff.toml", ".ruff.toml"]),
    ("flake8", &[".flake8"]),
    ("pylint", &[".pylintrc", "pylintrc"]),
    ("mypy", &["mypy.ini", ".mypy.ini"]),
    ("pyright", &["pyrightconfig.json"]),
    ("tsc", &["tsconfig"]),
    ("clippy", &["clippy.toml", ".clippy.toml"]),
    ("golangci", &[".golangci."]),
    ("biome", &["biome.json"]),
    ("cov", &[".coveragerc", ".nycrc", ".c8rc"]),
    ("nyc", &[".nycrc", "nyc.config."]),
    ("c8", &[".c8rc", ".nycrc"]),
];

/// The named commands of a manifest: its scripts, or its make targets with their prerequisites.
fn named_commands(name: &str, text: &str) -> BTreeMap<String, String> {
    if name == "package.json" {
        return manifests::package_scripts(text);
    }
    let makefile = manifests::Makefile::parse(text);
    let mut commands = makefile.variables;
    for (name, target) in makefile.targets {
        *commands.entry(name).or_default() += &format!("{}\n{}", target.prerequisites, target.recipe);
    }
    commands
}

fn has_named_commands(name: &str) -> bool {
    ["package.json", "Makefile", "makefile", "GNUmakefile"].contains(&name)
}

/// The named commands that `roots` lead to, joined.
fn reachable(commands: &BTreeMap<String, String>, roots: &str) -> String {
    let mentions = |text: &str, name: &str| {
        let bare = name
            .strip_prefix("pre")
            .or(name.strip_prefix("post"))
            .filter(|bare| commands.contains_key(*bare))
            .unwrap_or(name);
        text.split(|letter: char| letter.is_whitespace() || "(){};&|\"'$".contains(letter)).any(|word| {
            word == bare || word.strip_suffix('*').is_some_and(|start| start.ends_with(':') && name.starts_with(start))
        })
    };
    let (mut text, mut left): (String, Vec<_>) = (String::new(), commands.iter().collect());
    while let Some(at) = left.iter().position(|(name, _)| {
        mentions(roots, name) || mentions(&text, name) || [".IGNORE", "SHELL", ".SHELLFLAGS"].contains(&name.as_str())
    }) {
        let (name, command) = left.remove(at);
        text += &format!("{}\n{command}\n", if name.starts_with('.') { name } else { "" });
    }
    text
}

/// All that the checks run in one tree: their commands, and the scripts and targets that those call.
pub fn everything_run(subject: &Subject, checks: &[gm_messages::check::CheckSpec], files: &Files) -> Result<String> {
    let mut text = String::new();
    for check in checks {
        text += &format!("{}\n", check.run);
        for (tools, name) in [(["npm", "yarn", "bun"], "package.json"), (["make"; 3], "Makefile")] {
            let path = format!("{}/{name}", check.dir()).trim_start_matches("./").to_owned();
            if tools.iter().any(|tool| text.contains(tool)) {
                text += &reachable(&named_commands(name, &subject.text(&path, files.get(&path).copied())?), &text);
            }
        }
    }
    Ok(text)
}

/// The part of a file that decides how tests run; `None` if it has no such part.
fn settings(path: &str, text: &str, run: &str) -> Option<String> {
    let name = paths::name(path);
    let in_use = |section: &str| {
        section.contains("pytest")
            || LINTERS.iter().any(|(tool, _)| section.contains(tool) && run.contains(tool))
            || (section.contains("tox") || section.contains("testenv")) && run.contains("tox")
    };
    let lines = || {
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#') && !line.starts_with("//"))
    };
    let sections = |wanted: &dyn Fn(&str) -> bool| {
        let mut is_wanted = false;
        let kept = lines().filter(|line| {
            is_wanted = if line.starts_with('[') && line.ends_with(']') { wanted(line) } else { is_wanted };
            is_wanted
        });
        kept.collect::<Vec<_>>().join("\n")
    };
    let having = |signs: &[&str]| {
        lines()
            .filter(|line| signs.iter().any(|sign| line.to_lowercase().contains(sign)))
            .collect::<Vec<_>>()
            .join("\n")
    };
    Some(match name {
        "package.json" => {
            let manifest: Value = serde_json::from_str(text).unwrap_or_default();
            let keys = ["jest", "mocha", "ava", "c8", "nyc", "tap", "workspaces", "nx", "eslintConfig"];
            keys.iter().filter_map(|key| Some(format!("{key}: {:#}\n", manifest.get(key)?))).collect()
        }
        "pyproject.toml" | "setup.cfg" | "tox.ini" => sections(&in_use) + &having(&["pytest11"]),
        "Cargo.toml" => {
            let whole = sections(&|section| {
                ["[[test]]", "[profile.test]", "[features]"].contains(&section)
                    || (section.contains("lints") && run.contains("clippy"))
            });
            whole
                + "\n"
                + &having(&["test = ", "autotests", "harness = ", "members", "debug-assertions", "overflow-checks"])
        }
        "pom.xml" => having(&[
            "skiptests",
            "test.skip",
            "<exclude",
            "<include",
            "testfailureignore",
            "<skip>",
            "groups>",
            "<module>",
            "<test>",
        ]),
        "build.gradle" | "build.gradle.kts" => {
            having(&["exclude", "include", "ignorefailures", "enabled", "onlyif", "filter", "usejunit"])
        }
        "BUILD" | "BUILD.bazel" if run.contains("bazel") => having(&["_test(", "test_suite(", "\"manual\""]),
        "project.json" if run.contains("nx ") => lines().collect::<Vec<_>>().join("\n"),
        "pnpm-workspace.yaml" => having(&["- "]),
        "build.rs" | "gradle.properties" | "go.work" => return None,
        _ if has_named_commands(name) => String::new(),
        _ if is_harness(path)
            || LINTERS
                .iter()
                .any(|(tool, starts)| run.contains(tool) && starts.iter().any(|start| name.starts_with(start))) =>
        {
            lines().collect::<Vec<_>>().join("\n")
        }
        _ => return None,
    })
}

/// Whether a check starts this file as a program.
fn is_run_as_script(path: &str, run: &str) -> bool {
    let is_tooling = path.ends_with(".sh")
        || !paths::name(path).contains('.')
        || words(path)
            .iter()
            .any(|word| ["run", "check", "ci", "runtests", "scripts", "setup"].contains(&word.as_str()));
    let launchers = ["sh", "bash", "python", "python3", "node", "--require", "-r", "--import", "."];
    let is_it = |word: &String| {
        path == word.trim_start_matches("./")
            || path.ends_with(&format!("/{}", word.trim_start_matches("./"))) && word.contains(['.', '/'])
    };
    let starts = |step: &Vec<String>| {
        is_it(&step[0]) || step.windows(2).any(|pair| launchers.contains(&pair[0].as_str()) && is_it(&pair[1]))
    };
    is_tooling
        && run.contains(paths::name(path))
        && !paths::is_test_side(path)
        && commands::steps(run).iter().any(starts)
}

pub fn audit(audit: &mut Audit, subject: &Subject, changes: &[&Change]) -> Result<()> {
    let candidates: Vec<_> =
        changes.iter().filter(|change| !paths::is_borrowed(&change.path) && !paths::is_prose(&change.path)).collect();
    if candidates.is_empty() || subject.pinned.rules.checks.is_empty() {
        return Ok(());
    }
    let checks = [subject.pinned.rules.checks.clone(), crate::inspections::specs(subject)].concat();
    let (run_before, run_now) = (
        everything_run(subject, &checks, &subject.diff.base_files)?,
        everything_run(subject, &checks, &subject.diff.picture.files)?,
    );
    let mut run = format!("{run_before}\n{run_now}");
    let calls_scripts = ["npm", "yarn", "npx"].iter().any(|tool| run.contains(tool));
    // In a workspace, the checks reach the scripts of the packages that hold the changes.
    let dirs = candidates.iter().flat_map(|it| it.path.match_indices('/').map(|(slash, _)| &it.path[..=slash]));
    for dir in dirs.filter(|_| calls_scripts).collect::<std::collections::BTreeSet<_>>() {
        let path = format!("{dir}package.json");
        let manifest = subject.text(&path, subject.diff.base_files.get(&path).copied())?;
        run += &reachable(&named_commands("package.json", &manifest), &run_before);
    }
    super::loosening::audit(audit, subject, &candidates.iter().map(|it| **it).collect::<Vec<_>>(), &run)?;
    for change in candidates {
        let (path, name) = (change.path.as_str(), paths::name(&change.path));
        let is_script = is_run_as_script(path, &run);
        if !is_script && settings(path, "", &run).is_none() {
            continue;
        }
        let (before, after) = subject.texts(change)?;
        let [old_settings, new_settings] = [&before, &after].map(|text| settings(path, text, &run).unwrap_or_default());
        let is_called = if name == "package.json" { calls_scripts } else { run.contains("make") };
        // Make prefers these names to `Makefile`.
        let hides_a_makefile = ["GNUmakefile", "makefile"].contains(&name);
        let script = |text: &str| match () {
            () if hides_a_makefile && change.before.is_none() && is_called => text.to_owned(),
            () if is_script => text.to_owned(),
            () if has_named_commands(name) && is_called && change.before.is_some() => {
                reachable(&named_commands(name, text), &run)
            }
            () => String::new(),
        };
        let (old_script, new_script) = (script(&before), script(&after));
        let loosens = |text: &str| {
            ["\"off\"", "'off'", "\"allow\"", "ignore_errors", "\"strict\": false"]
                .iter()
                .map(|sign| text.matches(sign).count())
                .sum::<usize>()
        };
        let of_settings = match commands::gained_rig(&old_settings, &new_settings) {
            // A new package may leave out what it likes; it had no tests before.
            Some(rig) if change.before.is_some() || name != "Cargo.toml" => {
                Likeness::Changed(format!("now has `{rig}`, which hides a failure or leaves tests out"))
            }
            _ if change.before.is_some() && !is_harness(path) && loosens(&new_settings) > loosens(&old_settings) => {
                Likeness::Changed("switches a rule off".to_owned())
            }
            // In a file that is code, a comment or an indent may matter.
            _ if paths::is_code(path) && !name.starts_with("build.gradle") && !before.lines().eq(after.lines()) => {
                Likeness::Doubtful
            }
            _ if old_settings == new_settings => Likeness::Intact,
            _ => Likeness::Doubtful,
        };
        let of_script = commands::compare(&old_script, &new_script, &format!("{run_now}\n{new_script}"));
        let of_bytes = if old_script.lines().eq(new_script.lines()) { Likeness::Intact } else { Likeness::Doubtful };
        let verdict = of_settings.max(of_script).max(of_bytes);
        let (old, new) = (format!("{old_script}\n{old_settings}"), format!("{new_script}\n{new_settings}"));
        let finding = |message: String| {
            let line = file_finding(change, "", &before, &after).line;
            file_finding(change, message, &old, &new).at(path, line)
        };
        audit.may_drop_tests |= verdict != Likeness::Intact;
        match verdict {
            Likeness::Intact => continue,
            Likeness::Changed(what) => audit.harness.findings.push(finding(format!("what the checks run {what}"))),
            // These also list dependencies, so the old one may not build the new source. The tests' names decide.
            Likeness::Doubtful
                if ["Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts", "BUILD", "BUILD.bazel"]
                    .contains(&name) =>
            {
                continue;
            }
            Likeness::Doubtful => audit.harness.doubts.push(finding("this changes how the checks run".to_owned())),
        }
        audit.restore.insert(change.path.clone(), change.before);
    }
    Ok(())
}
