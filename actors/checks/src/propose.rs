//! The checks that `gm init` writes: the detected ones, by package wherever that runs all the same tests.

use std::path::Path;

use gm_messages::{
    Result,
    check::{CheckSpec, WorkspaceKind},
    tree::Files,
};

use crate::{detect, packages::text_in, workspace::Workspace};

/// Whether a script at a workspace's top does nothing but call those of the packages.
fn only_fans_out(script: &str) -> bool {
    let words: Vec<_> = script.split_whitespace().collect();
    let flags: &[&str] = match words[..] {
        _ if script.contains(['&', ';', '|', '\n']) => return false,
        ["npm", ..] => &["--workspaces", "-ws", "--ws"],
        ["pnpm", ..] => &["-r", "--recursive"],
        ["yarn", ..] => &["workspaces"],
        ["lerna", ..] => &["run"],
        _ => return false,
    };
    let runs_tests = words.contains(&"test") && !words.contains(&"--") && !words.contains(&"--include-workspace-root");
    runs_tests && words.iter().any(|word| flags.contains(word))
}

pub fn checks(root: &Path, files: &Files) -> Result<Vec<CheckSpec>> {
    let mut checks = detect::checks(root, files);
    let is_orchestrated = |tools: &[&str]| checks.iter().any(|spec| tools.contains(&spec.name.as_str()));
    let (has_bazel, has_one_for_node) = (is_orchestrated(&["bazel"]), is_orchestrated(&["turbo", "nx"]));
    let python = detect::python_command(root, "");
    let python = if python.contains('/') { format!("\"$GM_WORKSPACE\"/{python}") } else { python };
    for (kind, name, run) in [
        (WorkspaceKind::Cargo, "cargo", "cargo test --no-fail-fast --package \"$GM_PACKAGE\"".to_owned()),
        (WorkspaceKind::Npm, "npm", format!("{} test", detect::node_manager(root, ""))),
        (WorkspaceKind::Uv, "pytest", format!("{python} -m pytest")),
        (WorkspaceKind::Go, "go", "go test ./...".to_owned()),
    ] {
        let spec = CheckSpec { packages: Some(kind), ..detect::spec(name, "", run) };
        let workspace = Workspace::read(kind, &spec, files, &|path| text_in(root, path))?;
        let dirs: Vec<_> = workspace.order().into_iter().map(|at| workspace.packages[at].dir.as_str()).collect();
        let is_inside = |path: &str| dirs.iter().any(|dir| path.starts_with(dir));
        let script = detect::package_json(root)["scripts"]["test"].as_str().map(str::to_owned);
        let has_other_tests = match kind {
            WorkspaceKind::Npm => {
                let is_own = |script: String| !script.contains("no test specified") && !only_fans_out(&script);
                has_one_for_node || script.is_some_and(is_own)
            }
            WorkspaceKind::Uv => files.keys().any(|path| detect::is_python_test(path) && !is_inside(path)),
            WorkspaceKind::Cargo | WorkspaceKind::Go => false,
        };
        if dirs.len() > 1 && !has_other_tests && !has_bazel {
            let is_covered = |old: &CheckSpec| {
                old.name.split(':').next() == Some(name)
                    && match &old.dir {
                        Some(dir) => dirs.contains(&&*format!("{dir}/")),
                        None => kind != WorkspaceKind::Go || dirs.contains(&""),
                    }
            };
            checks.retain(|old| !is_covered(old));
            checks.push(spec);
        }
    }
    Ok(checks)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_script_with_work_of_its_own_is_kept() {
        for script in ["npm test --workspaces", "pnpm -r test", "yarn workspaces run test", "lerna run test"] {
            assert!(super::only_fans_out(script), "{script}");
        }
        for script in ["mocha --recursive test", "node -r esm test", "eslint . && npm test -ws", "pnpm -r lint"] {
            assert!(!super::only_fans_out(script), "{script}");
        }
    }
}
