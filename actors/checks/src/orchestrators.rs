//! Bazel, Nx and Turborepo. A project that has one is tested through it, so that its cache and executors do the work.

use std::path::Path;

use gm_messages::{
    check::{CheckSpec, WorkspaceKind},
    tree::Files,
};

use crate::{
    detect::{self, text},
    packages::text_in,
    workspace::Workspace,
};

/// The rule sets by which Bazel builds what each of the other checks would test.
const BAZEL_RULES: [(&str, &[&str]); 6] = [
    ("cargo", &["rules_rust"]),
    ("go", &["rules_go"]),
    ("pytest", &["rules_python"]),
    ("npm", &["rules_js", "rules_nodejs"]),
    ("maven", &["rules_jvm", "rules_java"]),
    ("gradle", &["rules_jvm", "rules_java", "rules_kotlin"]),
];

/// Puts an orchestrator in the place of those of `found` whose tests it runs.
pub fn take_over(root: &Path, files: &Files, mut found: Vec<CheckSpec>) -> Vec<CheckSpec> {
    let tool_of = |spec: &CheckSpec| spec.name.split(':').next().unwrap_or_default().to_owned();
    if let Some((name, arguments)) = for_node(root, files) {
        // A script at the top level that does not call it has tests of its own.
        let script = detect::package_json(root)["scripts"]["test"].as_str().unwrap_or_default().to_owned();
        let fans_out =
            ["turbo", "nx", "lerna"].iter().any(|tool| script.split([' ', ';', '&']).any(|word| word == *tool));
        let workspace = Workspace::read(WorkspaceKind::Npm, &CheckSpec::default(), files, &|path| text_in(root, path));
        let is_member = |dir: &String| {
            let mut packages = workspace.iter().flat_map(|workspace| &workspace.packages);
            packages.any(|package| package.dir == format!("{dir}/"))
                || files.contains_key(&format!("{dir}/project.json"))
        };
        found.retain(|spec| tool_of(spec) != "npm" || !spec.dir.as_ref().map_or(fans_out, is_member));
        let launcher = match detect::node_manager(root, "") {
            "npm" => "npx --no --",
            "pnpm" => "pnpm exec",
            _ => "yarn run",
        };
        found.push(detect::spec(name, "", format!("{launcher} {name} {arguments}")));
    }
    let markers = ["MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"].into_iter().filter(|name| files.contains_key(*name));
    let Some(module) = markers.map(|name| text(&root.join(name))).reduce(|all, more| all + &more) else { return found };
    let is_build_file = |path: &&String| ["BUILD", "BUILD.bazel"].contains(&path.rsplit('/').next().unwrap_or(path));
    let program = ["bazelisk", "bazel"].into_iter().find(|program| which::which(program).is_ok());
    // Many libraries ship Bazel files for their users, and are themselves tested without it.
    if (program.is_some() || found.is_empty())
        && files.keys().filter(is_build_file).any(|path| text(&root.join(path)).contains("_test("))
    {
        let is_built_by_it = |tool: &str| {
            BAZEL_RULES.iter().any(|(known, rules)| *known == tool && rules.iter().any(|set| module.contains(set)))
        };
        found.retain(|spec| tool_of(spec) != "make" && !is_built_by_it(&tool_of(spec)));
        let run = format!("{} test --keep_going --test_output=errors //...", program.unwrap_or("bazel"));
        found.push(detect::spec("bazel", "", run));
    }
    found
}

/// The flags make each print its tasks' output whole and unprefixed, cached or not, so that tests can be counted.
fn for_node(root: &Path, files: &Files) -> Option<(&'static str, &'static str)> {
    let names_tests = |name: &str| files.contains_key(name) && text(&root.join(name)).contains("\"test\"");
    let is_project = |path: &&String| path.ends_with("/project.json") || path.ends_with("/package.json");
    if names_tests("turbo.json") || names_tests("turbo.jsonc") {
        Some(("turbo", "run test --continue --output-logs=full --log-order=grouped --log-prefix=none"))
    } else {
        let has_tests = || names_tests("nx.json") || files.keys().filter(is_project).any(|path| names_tests(path));
        (files.contains_key("nx.json") && has_tests()).then_some(("nx", "run-many -t test --output-style=static"))
    }
}
