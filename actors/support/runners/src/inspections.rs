//! Finding the commands by which a project lints, checks types and builds.

use std::{collections::BTreeSet, path::Path};

use crate::resolve::{
    self, Kind, Read,
    manifests::{Makefile, package_scripts},
};

const SCRIPTS: [&str; 7] = ["lint", "typecheck", "type-check", "check-types", "check:types", "test:types", "build"];
/// A tool's command, and the files that configure it, with what they must contain.
const CONFIGURED: [(&str, &[(&str, &str)]); 3] = [
    ("ruff check .", &[("ruff.toml", ""), (".ruff.toml", ""), ("pyproject.toml", "[tool.ruff")]),
    ("mypy .", &[("mypy.ini", ""), (".mypy.ini", ""), ("pyproject.toml", "[tool.mypy"), ("setup.cfg", "[mypy]")]),
    ("flake8", &[(".flake8", ""), ("setup.cfg", "[flake8]"), ("tox.ini", "[flake8]")]),
];

pub struct Project<'a> {
    /// Where its tools are installed.
    pub dir: &'a Path,
    pub read: Read<'a>,
    /// The text of its CI workflows.
    pub workflows: &'a str,
    /// The commands that run already.
    pub checks: Vec<&'a str>,
}

impl Project<'_> {
    /// Those that are installed. Its own scripts come first, and then each tool that none of them runs.
    pub fn inspections(&self) -> Vec<String> {
        let steps = |command: &str| resolve::steps(command, self.read);
        let mut has_run: Vec<_> = self.checks.iter().flat_map(|check| steps(check)).collect();
        let mut found = Vec::new();
        for (command, is_script) in self.scripts().map(|it| (it, true)).chain(self.tools().map(|it| (it, false))) {
            let own: Vec<_> = steps(&command).into_iter().filter(|step| !matches!(step.kind, Kind::Chore)).collect();
            let is_new = |step: &resolve::Step| {
                !has_run.iter().any(|known| match (known.kind, step.kind) {
                    (Kind::Inspects(one), Kind::Inspects(other)) if !is_script => one == other,
                    _ => known.words == step.words,
                })
            };
            // A package's build may use any bundler. Elsewhere an unknown program may as well deploy.
            let is_safe = |step: &resolve::Step| match step.kind {
                Kind::Inspects(_) => true,
                Kind::Tests(_) => false,
                _ => is_script,
            };
            if own.iter().all(is_safe) && own.iter().any(is_new) {
                has_run.extend(own);
                found.push(command);
            }
        }
        found
    }

    fn scripts(&self) -> impl Iterator<Item = String> {
        let manifest = (self.read)("package.json").unwrap_or_default();
        let is_installed =
            self.dir.ancestors().any(|dir| dir.join("node_modules").exists()) || !manifest.contains("ependencies\"");
        let managers = self.checks.iter().filter_map(|check| check.split(' ').next());
        let manager = managers.into_iter().find(|name| ["pnpm", "yarn"].contains(name)).unwrap_or("npm");
        let scripts = package_scripts(&manifest);
        SCRIPTS
            .iter()
            .filter(move |name| is_installed && scripts.contains_key(**name))
            .map(move |name| format!("{manager} run {name}"))
    }

    fn tools(&self) -> impl Iterator<Item = String> {
        let targets = Makefile::read(self.read).unwrap_or_default().targets;
        let targets =
            SCRIPTS.iter().filter(move |name| targets.contains_key(**name)).map(|name| format!("make {name}"));
        let lines =
            self.workflows.lines().map(|line| line.trim_start_matches([' ', '-']).trim_start_matches("run:").trim());
        let is_plain = |line: &&str| !line.contains(['$', '|', '>', '&', ';', '\\', '#', '`']) && !line.contains(": ");
        let in_ci: BTreeSet<_> =
            lines.filter(is_plain).map(|line| line.trim_start_matches("uv run ").trim_start_matches("npx ")).collect();
        let is_set_up = |files: &[(&str, &str)]| {
            files.iter().any(|(name, sign)| (self.read)(name).is_some_and(|it| it.contains(sign)))
        };
        let configured = CONFIGURED.iter().filter(move |(_, files)| is_set_up(files)).map(|(command, _)| *command);
        let has_arguments = |line: &&str| line.contains(' ') || *line == "mypy";
        targets.chain(
            in_ci.into_iter().filter(has_arguments).chain(configured).filter_map(|command| self.installed(command)),
        )
    }

    /// The command, by the project's own copy of its tool if there is one.
    fn installed(&self, command: &str) -> Option<String> {
        let words = shlex::split(command)?;
        (resolve::launched(&words) == Some(0) && matches!(resolve::kind_of(&words), Kind::Inspects(_))).then_some(())?;
        let own = [".venv/bin", "venv/bin", "node_modules/.bin"]
            .into_iter()
            .find(|bin| self.dir.join(bin).join(&words[0]).exists());
        // From outside the project's environment, a type checker would not see its dependencies.
        let needs_own = ["mypy", "pyright", "pylint"].contains(&words[0].as_str());
        if own.is_none() && needs_own && [".venv", "venv"].iter().any(|name| self.dir.join(name).exists()) {
            return None;
        }
        own.map(|bin| format!("{bin}/{command}")).or_else(|| which::which(&words[0]).ok().map(|_| command.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_tool_runs_once_and_nothing_else_does() {
        let read = |name: &str| {
            Some(String::from(match name {
                "package.json" => {
                    r#"{"scripts": {"test": "npm run lint && jest", "lint": "eslint .", "build": "rollup -c"}}"#
                }
                "Makefile" => "lint:\n\tcargo clippy\nbuild:\n\tdocker push shop\n",
                _ => return None,
            }))
        };
        let workflows =
            "steps:\n  - run: cargo clippy --tests\n  - run: |\n      cargo fmt --check\n      cargo publish\n";
        let project = super::Project { dir: "/".as_ref(), read: &read, workflows, checks: vec!["npm test"] };
        assert_eq!(project.inspections(), ["npm run build", "make lint", "cargo fmt --check"]);
    }
}
