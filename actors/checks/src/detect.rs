//! The checks that a project's manifests imply.

use std::path::Path;

use gm_messages::{check::CheckSpec, tree::Files};
use gm_runners::resolve::manifests::Makefile;
use gm_storage::disk;
use gm_syntax::paths;
use serde_json::Value;

/// Folders whose manifests are not the project's own.
const NOT_THE_PROJECT: [&str; 16] = [
    "example",
    "examples",
    "samples",
    "vendor",
    "third_party",
    "node_modules",
    "fixtures",
    "testdata",
    "test",
    "tests",
    "docs",
    "doc",
    "fuzz",
    "templates",
    "benchmarks",
    "benches",
];
const DEEPEST_MANIFEST: usize = 2;

struct Place<'a> {
    root: &'a Path,
    files: &'a Files,
    /// Empty, or ending in `/`.
    dir: &'a str,
}

struct Ecosystem {
    name: &'static str,
    manifests: &'static [&'static str],
    command: fn(&Place) -> Option<String>,
}

const ECOSYSTEMS: [Ecosystem; 9] = [
    Ecosystem {
        name: "cargo",
        manifests: &["Cargo.toml"],
        command: |_| Some("cargo test --workspace --no-fail-fast".into()),
    },
    Ecosystem { name: "npm", manifests: &["package.json"], command: node },
    Ecosystem {
        name: "pytest",
        manifests: &[
            "pyproject.toml",
            "setup.py",
            "setup.cfg",
            "pytest.ini",
            "tox.ini",
            "requirements.txt",
            "manage.py",
        ],
        command: python,
    },
    Ecosystem { name: "ruby", manifests: &["Gemfile", "Rakefile", ".rspec"], command: ruby },
    Ecosystem {
        name: "phpunit",
        manifests: &["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"],
        command: |place| {
            Some(if place.has("vendor/bin/phpunit") { "php vendor/bin/phpunit" } else { "phpunit" }.into())
        },
    },
    Ecosystem {
        name: "ctest",
        manifests: &["CMakeLists.txt"],
        // How to configure a build is the user's choice.
        command: |place| {
            let run = "cmake --build build && ctest --test-dir build --output-on-failure";
            place.has("build/CTestTestfile.cmake").then(|| run.into())
        },
    },
    Ecosystem { name: "go", manifests: &["go.mod"], command: |_| Some("go test ./...".into()) },
    Ecosystem {
        name: "maven",
        manifests: &["pom.xml"],
        command: |place| Some(format!("{} -B test", if place.has("mvnw") { "sh ./mvnw" } else { "mvn" })),
    },
    Ecosystem {
        name: "gradle",
        manifests: &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
        // Without cleanTest, Gradle skips tests that it thinks are up to date, and reports none.
        command: |place| {
            Some(format!(
                "{} --console=plain cleanTest test",
                if place.has("gradlew") { "sh ./gradlew" } else { "gradle" }
            ))
        },
    },
];

pub fn checks(root: &Path, files: &Files) -> Vec<CheckSpec> {
    let mut manifests: Vec<_> = shallow(files)
        .map(|path| path.split_at(path.rfind('/').map_or(0, |slash| slash + 1)))
        .filter(|(_, name)| ECOSYSTEMS.iter().any(|ecosystem| ecosystem.manifests.contains(name)))
        .filter(|(dir, _)| !is_foreign(dir))
        .collect();
    manifests.sort_by_key(|(dir, _)| dir.len());
    let mut found = Vec::new();
    for ecosystem in &ECOSYSTEMS {
        let mut covered: Vec<&str> = Vec::new();
        for (dir, _) in manifests.iter().filter(|(_, name)| ecosystem.manifests.contains(name)) {
            let is_covered = covered.iter().any(|above| {
                dir == above
                    || (dir.starts_with(above)
                        && reaches_below(ecosystem, &Place { root, files, dir: above }, &dir[above.len()..]))
            });
            if let Some(run) = (!is_covered).then(|| (ecosystem.command)(&Place { root, files, dir })).flatten() {
                covered.push(dir);
                found.push(spec(ecosystem.name, dir, run));
            }
        }
    }
    let top = Place { root, files, dir: "" };
    let make = make(&top);
    let is_python = |spec: &CheckSpec| spec.name.starts_with("pytest");
    let at_the_top = |path: &str| is_python_test(path) && !path.trim_start_matches("tests/").contains('/');
    if !found.iter().any(is_python)
        && make.is_none()
        && (found.is_empty() || shallow(files).any(|path| at_the_top(path)))
    {
        found.extend(python(&top).map(|run| spec("pytest", "", run)));
    }
    // A target that calls pytest knows the paths and flags that the project needs.
    if make.as_ref().is_some_and(|(_, recipe)| recipe.contains("pytest")) && !top.has(".venv") {
        found.retain(|spec| spec.name != "pytest");
    }
    if found.iter().all(|spec| spec.dir.is_some()) {
        found.extend(make.map(|(run, _)| spec("make", "", run)));
    }
    let solutions: Vec<_> = shallow(files)
        .filter(|path| !path.contains('/') && [".sln", ".slnx"].iter().any(|end| path.ends_with(end)))
        .collect();
    if let [_only] = solutions[..] {
        found.push(spec("dotnet", "", "dotnet test".into()));
    }
    crate::orchestrators::take_over(root, files, found)
}

/// The paths where a manifest may be. Deeper folders are jumped over, since they hold most of a large tree.
fn shallow(files: &Files) -> impl Iterator<Item = &String> {
    let mut rest = files.range::<String, _>(..);
    std::iter::from_fn(move || {
        loop {
            let (path, _) = rest.next()?;
            let Some((slash, _)) = path.match_indices('/').nth(DEEPEST_MANIFEST) else { return Some(path) };
            // `0` sorts right after `/`.
            rest = files.range(format!("{}0", &path[..slash])..);
        }
    })
}

/// Whether a tool that runs here also tests the project in the folder `below`.
fn reaches_below(ecosystem: &Ecosystem, place: &Place, below: &str) -> bool {
    match ecosystem.name {
        "go" | "ruby" | "phpunit" => false,
        "cargo" => place.text("Cargo.toml").contains("[workspace"),
        "pytest" => {
            let (settings, top) = (pytest_settings(place), below.split('/').next().unwrap_or(below));
            let paths = settings.split_once("testpaths").map(|(_, rest)| rest.split('=').nth(1).unwrap_or_default());
            paths.is_none_or(|paths| paths.split([' ', '\n', '"', '\'', '/']).any(|word| word == top || word == "."))
        }
        "npm" => place.has("pnpm-workspace.yaml") || !package_json(&place.root.join(place.dir))["workspaces"].is_null(),
        _ => true,
    }
}

pub fn is_python_test(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.ends_with(".py") && (name.starts_with("test_") || name.ends_with("_test.py") || name == "tests.py")
}

pub fn is_foreign(dir: &str) -> bool {
    dir.split('/').any(|part| part.starts_with(['.', '_']) || NOT_THE_PROJECT.contains(&part))
}

pub fn spec(tool: &str, dir: &str, run: String) -> CheckSpec {
    let dir = dir.strip_suffix('/');
    let name = dir.map_or(tool.to_owned(), |dir| format!("{tool}:{dir}"));
    CheckSpec { name, run, dir: dir.map(str::to_owned), detected: true, ..CheckSpec::default() }
}

impl Place<'_> {
    fn has(&self, name: &str) -> bool {
        self.root.join(self.dir).join(name).exists()
    }

    /// The files under one of its folders, by their paths from here.
    fn below(&self, folder: &str) -> impl Iterator<Item = &str> {
        let start = format!("{}{folder}", self.dir);
        let paths = self.files.range(start.clone()..).map(|(path, _)| path);
        paths.take_while(move |path| path.starts_with(&start)).map(|path| &path[self.dir.len()..])
    }

    fn text(&self, name: &str) -> String {
        text(&self.root.join(self.dir).join(name))
    }
}

pub fn text(path: &Path) -> String {
    disk::lossy(&disk::read(path, 8 << 20).ok().flatten().unwrap_or_default())
}

pub fn package_json(dir: &Path) -> Value {
    serde_json::from_str(&text(&dir.join("package.json"))).unwrap_or_default()
}

fn node(place: &Place) -> Option<String> {
    let manifest = package_json(&place.root.join(place.dir));
    manifest["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))?;
    Some(format!("{} test", node_manager(place.root, place.dir)))
}

pub fn node_manager(root: &Path, dir: &str) -> &'static str {
    let manifest = package_json(&root.join(dir));
    let declared = manifest["packageManager"].as_str().unwrap_or_default();
    // A workspace keeps its lock file at the top level.
    let has = |lock: &str| root.join(dir).join(lock).exists() || root.join(lock).exists();
    let uses = |tool: &str, lock: &str| declared.starts_with(tool) || (declared.is_empty() && has(lock));
    let managers = [("pnpm", "pnpm-lock.yaml"), ("pnpm", "pnpm-workspace.yaml"), ("yarn", "yarn.lock")];
    managers.iter().find(|(tool, lock)| uses(tool, lock)).map_or("npm", |(tool, _)| tool)
}

fn ruby(place: &Place) -> Option<String> {
    let has = |dir: &str, ending: &str| place.below(dir).any(|path| path.ends_with(ending));
    let runner = match () {
        () if has("spec/", "_spec.rb") => "rspec",
        () if has("test/", ".rb") && place.has("Rakefile") => "rake test",
        () => return None,
    };
    Some(format!("{}{runner}", if place.has("Gemfile.lock") { "bundle exec " } else { "" }))
}

/// The text of the file that has pytest's settings, from where they start.
fn pytest_settings(place: &Place) -> String {
    let files = [
        ("pytest.toml", ""),
        ("pytest.ini", ""),
        ("pyproject.toml", "[tool.pytest"),
        ("tox.ini", "[pytest]"),
        ("setup.cfg", "[tool:pytest]"),
    ];
    let from = |(name, start): (&str, &str)| Some(format!("{name}\n{}", place.text(name).split_once(start)?.1));
    files.into_iter().filter(|(name, _)| place.has(name)).find_map(from).unwrap_or_default()
}

fn python(place: &Place) -> Option<String> {
    let is_own =
        |path: &&str| !["vendor/", "third_party/", "node_modules/", "fixtures/"].iter().any(|dir| path.contains(dir));
    let tests: Vec<_> = place.below("").filter(|path| is_python_test(path)).filter(is_own).collect();
    let settings = pytest_settings(place);
    (!settings.is_empty() || !tests.is_empty()).then_some(())?;
    let python = python_command(place.root, place.dir);
    let needs_pytest = !settings.is_empty() || place.has("conftest.py");
    if place.has("manage.py") && !needs_pytest {
        return Some(format!("{python} manage.py test"));
    }
    let has_pytest = match python.strip_suffix("python") {
        Some(folder) if folder.ends_with('/') => place.has(&format!("{folder}pytest")),
        Some(_manager) => true,
        None => which::which("pytest").is_ok(),
    };
    if !needs_pytest && !has_pytest {
        return unittest(place, &tests).or(Some("pytest".into())).map(|runner| format!("{python} -m {runner}"));
    }
    let misses_some = !settings.contains("python_files") && tests.iter().any(|path| paths::name(path) == "tests.py");
    let names = if misses_some { " -o 'python_files=test_*.py *_test.py tests.py'" } else { "" };
    Some(format!("{python} -m pytest{names}"))
}

/// `None` unless unittest would find all of `tests`, and run all that is in them.
fn unittest(place: &Place, tests: &[&str]) -> Option<String> {
    let is_plain = |path: &&str| {
        let text = place.text(path);
        paths::name(path).starts_with("test")
            && text.contains("unittest")
            && !text.contains("pytest")
            && !text.contains("\ndef test")
    };
    tests.iter().all(is_plain).then_some(())?;
    let is_found_from = |top: &str| {
        let is_package =
            |path: &str, slash: usize| slash < top.len() || place.has(&format!("{}/__init__.py", &path[..slash]));
        tests
            .iter()
            .all(|path| path.starts_with(top) && path.match_indices('/').all(|(slash, _)| is_package(path, slash)))
    };
    let top = ["", "tests/", "test/"].into_iter().find(|top| is_found_from(top))?;
    Some(top.strip_suffix('/').map_or("unittest".into(), |top| format!("unittest discover -s {top}")))
}

/// The words that start the Python of the project's own environment, from `dir`.
pub fn python_command(root: &Path, dir: &str) -> String {
    let up = "../".repeat(dir.matches('/').count());
    let venvs =
        [".venv", "venv"].into_iter().flat_map(|name| [format!("{name}/bin/python"), format!("{up}{name}/bin/python")]);
    let managed = [("uv.lock", "uv"), ("poetry.lock", "poetry")].into_iter().find(|(lock, tool)| {
        (root.join(dir).join(lock).exists() || root.join(lock).exists()) && which::which(tool).is_ok()
    });
    match (managed, venvs.into_iter().find(|python| root.join(dir).join(python).exists())) {
        (_, Some(python)) => python,
        (Some((_, tool)), None) if std::env::var_os("VIRTUAL_ENV").is_none() => format!("{tool} run python"),
        _ => "python3".to_owned(),
    }
}

/// The command, and the recipe that it runs.
fn make(place: &Place) -> Option<(String, String)> {
    let makefile = Makefile::read(&|name| Some(place.text(name)).filter(|text| !text.is_empty()))?;
    let target = ["test", "tests", "check"].into_iter().find(|target| makefile.targets.contains_key(*target))?;
    // Make skips a target that is also the name of a file or folder, unless it is declared phony.
    let always = if place.has(target) && !makefile.is_phony(target) { "-B " } else { "" };
    Some((format!("make {always}{target}"), makefile.targets[target].recipe.clone()))
}

#[cfg(test)]
mod tests {
    use gm_messages::tree::Content;

    use super::*;

    fn detected(files: &[(&str, &str)]) -> Vec<String> {
        let root = tempfile::tempdir().unwrap();
        let content: Content =
            serde_json::from_value(serde_json::json!({"id": "0".repeat(40), "kind": "file"})).unwrap();
        for (path, text) in files {
            disk::write(&root.path().join(path), text.as_bytes(), disk::Durability::Rebuildable).unwrap();
        }
        let files = files.iter().map(|(path, _)| ((*path).to_owned(), content)).collect();
        checks(root.path(), &files).into_iter().map(|spec| format!("{}: {}", spec.name, spec.run)).collect()
    }

    const WITH_TESTS: &str = r#"{"scripts": {"test": "jest"}}"#;

    #[test]
    fn the_lock_file_picks_the_package_manager() {
        assert_eq!(detected(&[("package.json", WITH_TESTS)]), ["npm: npm test"]);
        assert_eq!(detected(&[("package.json", WITH_TESTS), ("pnpm-lock.yaml", "")]), ["npm: pnpm test"]);
        assert_eq!(detected(&[("package.json", WITH_TESTS), ("yarn.lock", "")]), ["npm: yarn test"]);
        assert!(
            detected(&[("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\""}}"#)]).is_empty()
        );
    }

    #[test]
    fn parts_of_a_project_are_found_and_examples_are_not() {
        let files = [
            ("web/package.json", WITH_TESTS),
            ("api/pyproject.toml", ""),
            ("api/tests/test_a.py", ""),
            (".venv/bin/python", ""),
            ("examples/one/Cargo.toml", ""),
            ("_examples/rest/go.mod", ""),
        ];
        assert_eq!(detected(&files), ["npm:web: npm test", "pytest:api: ../.venv/bin/python -m pytest"]);
    }

    #[test]
    fn one_check_hides_no_other_tests() {
        let nested = [("package.json", WITH_TESTS), ("web/package.json", WITH_TESTS), ("test_a.py", "")];
        assert_eq!(detected(&nested), ["npm: npm test", "npm:web: npm test", "pytest: python3 -m pytest"]);
        assert_eq!(detected(&[nested[0], nested[1], ("pnpm-workspace.yaml", "")]).len(), 1);
        assert_eq!(
            detected(&[("setup.py", ""), nested[2], ("Makefile", "test:\n\tPYTHONPATH=src pytest\n")]),
            ["make: make test"]
        );
    }

    #[test]
    fn tests_that_a_default_run_leaves_out_are_found() {
        let (venv, plain) = ((".venv/bin/python", ""), "import unittest\n");
        let cases: [(&[_], &[&str]); 7] = [
            (&[("manage.py", ""), ("setup.cfg", "[tool:pytest]\n")], &["pytest: python3 -m pytest"]),
            (
                &[("pytest.ini", ""), ("tests.py", "")],
                &["pytest: python3 -m pytest -o 'python_files=test_*.py *_test.py tests.py'"],
            ),
            (
                &[("pytest.ini", "[pytest]\ntestpaths = tests"), ("tool/setup.py", ""), ("tool/test_a.py", "")],
                &["pytest: python3 -m pytest", "pytest:tool: python3 -m pytest"],
            ),
            (
                &[venv, ("setup.py", ""), ("tests/test_a.py", plain)],
                &["pytest: .venv/bin/python -m unittest discover -s tests"],
            ),
            (
                &[("Cargo.toml", "[package]"), ("part/Cargo.toml", "[package]")],
                &["cargo: cargo test --workspace --no-fail-fast", "cargo:part: cargo test --workspace --no-fail-fast"],
            ),
            (&[("Gemfile", ""), ("Gemfile.lock", ""), ("spec/a_spec.rb", "")], &["ruby: bundle exec rspec"]),
            (&[("phpunit.xml.dist", ""), ("Shop.sln", "")], &["phpunit: phpunit", "dotnet: dotnet test"]),
        ];
        cases.iter().for_each(|(files, expected)| assert_eq!(detected(files), *expected));
    }

    #[test]
    fn make_is_the_last_resort() {
        let makefile = ("Makefile", "test := 1\nall check: build\n\t./run\n");
        assert_eq!(detected(&[makefile]), ["make: make check"]);
        assert_eq!(detected(&[makefile, ("go.mod", "")]), ["go: go test ./..."]);
    }
}
