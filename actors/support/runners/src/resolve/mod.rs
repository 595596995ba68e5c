//! From a command to its steps, through package scripts, make targets, tox and shell scripts.

mod launchers;
pub mod manifests;
mod shell;

pub use self::launchers::{kind_of, launched, program_name};
use crate::{Found, Runner};

const DEEPEST: usize = 6;
const MOST_STEPS: usize = 500;

#[derive(Clone, Copy)]
pub enum Kind {
    Tests(Found),
    /// Lints, checks types or builds, with this tool.
    Inspects(&'static str),
    /// Runs other tasks, and may serve their output from a cache.
    Orchestrator,
    /// Prints, copies, installs and the like.
    Chore,
    /// A program that may do anything.
    Unknown,
}

#[derive(Clone)]
pub struct Step {
    pub words: Vec<String>,
    pub kind: Kind,
    /// Where it starts in the command, if it is written there.
    pub offset: Option<usize>,
}

impl Step {
    pub fn runner(&self) -> Option<&'static Runner> {
        if let Kind::Tests(found) = self.kind { Some(found.runner) } else { None }
    }
}

/// Reads a file by its path from where the command runs.
pub type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

pub fn steps(command: &str, read: Read) -> Vec<Step> {
    let mut steps = Vec::new();
    expand(command, "", 0, read, &mut steps);
    steps
}

fn expand(script: &str, dir: &str, depth: usize, read: Read, steps: &mut Vec<Step>) {
    let mut dir = dir.to_owned();
    for (offset, words) in shell::commands(script) {
        if let [program, to] = &words[..]
            && program == "cd"
        {
            dir = format!("{dir}{to}/");
        }
        let read_here = |path: &str| read(&format!("{dir}{path}"));
        let found = Runner::find(&words);
        let may_expand = found.is_none() && depth < DEEPEST && steps.len() < MOST_STEPS;
        match may_expand.then(|| called(&words, &read_here)).flatten() {
            Some((below, script)) => expand(&script, &format!("{dir}{below}"), depth + 1, read, steps),
            None => {
                let kind = found.map_or_else(|| kind_of(&words), Kind::Tests);
                steps.push(Step { words, kind, offset: (depth == 0).then_some(offset) });
            }
        }
    }
}

/// The script that a command stands for, and the folder that it runs in.
fn called(words: &[String], read: Read) -> Option<(String, String)> {
    let at = launched(words)?;
    let arguments: Vec<_> = words[at + 1..].iter().map(String::as_str).collect();
    let here = |script: String| (String::new(), script);
    match program_name(&words[at]) {
        manager @ ("npm" | "pnpm" | "yarn" | "bun") => manifests::package_script(manager, &arguments, read),
        "run-s" | "run-p" | "npm-run-all" => manifests::matching_scripts(&arguments, read).map(here),
        "make" | "gmake" => manifests::make(&arguments, read),
        "tox" => manifests::tox(read).map(here),
        "sh" | "bash" => arguments
            .iter()
            .position(|it| it.ends_with('c'))
            .and_then(|at| arguments.get(at + 1))
            .map(|it| here((*it).to_owned())),
        name => {
            let script = read(&words[at]).filter(|_| words[at].contains('/') || at > 0)?;
            let first = script.lines().next().unwrap_or_default();
            (name.ends_with(".sh") || (first.starts_with("#!") && first.contains("sh"))).then(|| here(script))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(command: &str) -> Vec<&'static str> {
        let read = |path: &str| {
            Some(String::from(match path {
                "package.json" => {
                    r#"{"scripts": {"pretest": "tsc", "test": "npm run unit -- -b", "unit": "cross-env A=1 c8 -r lcov mocha -R dot",
                    "all": "run-s test:*", "test:a": "jest", "test:b": "node --import tsx --test", "none": "echo later"}}"#
                }
                "web/package.json" => r#"{"scripts": {"test": "vitest"}}"#,
                "Makefile" => {
                    "GO ?= go\nall: lint test\nlint:\n\t$(GO) vet ./...\ntest: \\\n  lint\n\t@-$(GO) test ./...\nown:\n\t./run-tests\n"
                }
                "tox.ini" => {
                    "[tox]\nenvlist = py\n[testenv]\ndeps = x\ncommands =\n    coverage run -m pytest {posargs}\n"
                }
                "ci.sh" => "set -e\nif true; then cd web && yarn test; fi\n",
                _ => return None,
            }))
        };
        let name = |step: Step| match step.kind {
            Kind::Tests(found) => Some(found.runner.name),
            Kind::Inspects(tool) => Some(tool),
            Kind::Orchestrator => Some("orchestrator"),
            Kind::Unknown => Some("?"),
            Kind::Chore => None,
        };
        steps(command, &read).into_iter().filter_map(name).collect()
    }

    #[test]
    fn commands_resolve_to_their_steps() {
        let cases: [(&str, &[&str]); 16] = [
            ("npm test", &["tsc", "mocha"]),
            ("pnpm all", &["jest", "node"]),
            ("npm --prefix web test", &["vitest"]),
            ("npm run none", &[]),
            ("pnpm -r test", &["?"]),
            ("make -s test", &["vet", "go"]),
            ("make", &["vet", "go"]),
            ("make own", &["?"]),
            ("tox -e py", &["pytest"]),
            ("sh ci.sh", &["vitest"]),
            ("sh ./mvnw -B test | tee log", &["maven"]),
            ("A=1 uv run --locked .venv/bin/python -W error -m pytest -q && mypy .", &["pytest", "mypy"]),
            ("bundle exec rspec; bash -c 'cargo +nightly nextest run'", &["rspec", "nextest"]),
            ("cargo clippy --tests && cargo test --no-run", &["clippy", "build"]),
            ("npx --no -- turbo run test", &["orchestrator"]),
            ("python manage.py test", &["django"]),
        ];
        cases.iter().for_each(|(command, expected)| assert_eq!(kinds(command), *expected, "{command}"));
    }

    #[test]
    fn no_command_makes_it_panic() {
        let samples =
            ["npm --prefix web run 'test' -- a && (cd x; make -C y -j2 all) | sh -c \"tox\"", "uv run python -m é"];
        for command in gm_testkit::mutants(&samples, 1000) {
            let offsets = steps(&command, &|_| Some(command.clone())).into_iter().filter_map(|step| step.offset);
            offsets.for_each(|offset| assert!(command.is_char_boundary(offset), "{command:?}"));
        }
    }
}
