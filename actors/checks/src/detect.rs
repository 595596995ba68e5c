//! The checks that a project's manifests imply.

use std::path::Path;

use gm_messages::{check::CheckSpec, tree::Files};
use gm_storage::disk;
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

const ECOSYSTEMS: [Ecosystem; 6] = [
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
                dir == above || (dir.starts_with(above) && reaches_below(ecosystem, &Place { root, files, dir: above }))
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

/// Whether a tool that runs here also tests the projects in the folders below.
fn reaches_below(ecosystem: &Ecosystem, place: &Place) -> bool {
    match ecosystem.name {
        "go" => false,
        "npm" => place.has("pnpm-workspace.yaml") || !package_json(&place.root.join(place.dir))["workspaces"].is_null(),
        _ => true,
    }
}

pub fn is_python_test(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.ends_with(".py") && (name.starts_with("test_") || name.ends_with("_test.py") || name == "tests.py")
}

fn is_foreign(dir: &str) -> bool {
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

fn python(place: &Place) -> Option<String> {
    let below =
        place.files.range(place.dir.to_owned()..).map(|(path, _)| path).take_while(|path| path.starts_with(place.dir));
    let configured = place.has("pytest.ini") || place.text("pyproject.toml").contains("[tool.pytest");
    let is_own = |path: &&String| {
        !["vendor/", "third_party/", "node_modules/", "fixtures/"].iter().any(|dir| path.contains(dir))
    };
    (configured || below.filter(|path| path.ends_with(".py") && is_python_test(path)).any(|path| is_own(&path)))
        .then_some(())?;
    let python = python_command(place.root, place.dir);
    let is_plain_django = place.has("manage.py") && !configured && !place.has("conftest.py");
    Some(if is_plain_django { format!("{python} manage.py test") } else { format!("{python} -m pytest") })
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
        (Some((_, tool)), None) => format!("{tool} run python"),
        (None, None) => "python3".to_owned(),
    }
}

/// The command, and the recipe that it runs.
fn make(place: &Place) -> Option<(String, String)> {
    let makefile = makefile(place.root);
    let (target, recipe) =
        ["test", "tests", "check"].into_iter().find_map(|target| Some((target, recipe(&makefile, target)?)))?;
    // Make skips a target that is also the name of a file or folder, unless it is declared phony.
    let is_phony = makefile
        .lines()
        .any(|line| line.starts_with(".PHONY") && line.split([' ', ':', '\t']).any(|name| name == target));
    Some((format!("make {}{target}", if place.has(target) && !is_phony { "-B " } else { "" }), recipe))
}

pub fn makefile(dir: &Path) -> String {
    ["GNUmakefile", "makefile", "Makefile"]
        .iter()
        .map(|name| text(&dir.join(name)))
        .find(|text| !text.is_empty())
        .unwrap_or_default()
}

/// The commands of a make target.
pub fn recipe(makefile: &str, target: &str) -> Option<String> {
    let declares = |line: &str| {
        line.split_once(':').is_some_and(|(targets, rest)| {
            !line.starts_with(['\t', '#'])
                && !rest.starts_with('=')
                && targets.split_whitespace().any(|name| name == target)
        })
    };
    let mut lines = makefile.lines().skip_while(|line| !declares(line));
    lines.next()?;
    Some(lines.take_while(|line| line.starts_with('\t') || line.trim().is_empty()).collect::<Vec<_>>().join("\n"))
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
    fn make_is_the_last_resort() {
        let makefile = ("Makefile", "test := 1\nall check: build\n\t./run\n");
        assert_eq!(detected(&[makefile]), ["make: make check"]);
        assert_eq!(detected(&[makefile, ("go.mod", "")]), ["go: go test ./..."]);
    }
}
