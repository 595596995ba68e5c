//! Checks by package, through the real package managers, and receipts that callers and worktrees share.

use gm_testkit::{Reply, Repo};
use serde_json::{Value, json};

use crate::shop::*;

/// `app` needs `core`, and `side` needs nothing. Each test notes its start and end.
fn trio(settings: Value) -> Repo {
    let repo = empty();
    repo.write("package.json", r#"{"workspaces": ["packages/*"]}"#).write("README.md", "# Trio\n");
    for (name, needs) in [("app", json!({"core": "*"})), ("core", json!({})), ("side", json!({}))] {
        let manifest = json!({"name": name, "dependencies": needs, "scripts": {"test": "sh test.sh"}});
        repo.write(&format!("packages/{name}/package.json"), &manifest.to_string());
        repo.write(&format!("packages/{name}/value.txt"), "good\n").write(
            &format!("packages/{name}/test.sh"),
            r#"note() { echo "$1$GM_PACKAGE" >> "$GM_WORKSPACE/../runs"; }; note +; sleep 0.1; note -
               if grep -q good value.txt; then echo "ok 1 - $GM_PACKAGE"; echo '1 passed, 0 failed'; else echo "not ok 1 - $GM_PACKAGE"; echo '0 passed, 1 failed'; fi"#,
        );
    }
    let mut config = json!({"checks": [{"name": "tests", "run": "sh test.sh", "packages": "npm"}]});
    config.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    repo.write(".gm/gm.config.json", &config.to_string()).commit();
    repo
}

fn ran(reply: &Reply) -> Vec<&str> {
    let runs = reply["checks"][0]["packages"]["runs"].as_array().unwrap_or_else(|| panic!("{}", reply.0));
    let mut names: Vec<_> = runs.iter().map(|run| run["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}

fn events(repo: &Repo) -> Vec<String> {
    repo.sh("cat ../runs; rm ../runs").lines().map(str::to_owned).collect()
}

#[test]
fn only_the_packages_that_a_change_reaches_run_and_each_says_why() {
    let repo = trio(json!({}));
    let first = repo.cli(&["check"]).ok().says("it has not run here before");
    assert_eq!((ran(&first), &first["checks"][0]["tests"]["passed"]), (vec!["app", "core", "side"], &json!(3)));
    let order = events(&repo);
    assert!(order.iter().position(|it| it == "-core") < order.iter().position(|it| it == "+app"), "{order:?}");
    assert_eq!(repo.cli(&["check"]).ok()["checks"][0]["cached"], true);
    for (edited, reached) in [
        ("packages/app/value.txt", &["app"][..]),
        ("packages/core/value.txt", &["app", "core"]),
        ("README.md", &["app", "core", "side"]),
    ] {
        let reply = repo.append(edited, "more\n").cli(&["check"]).ok().says(&format!("{edited} changed"));
        assert_eq!((ran(&reply), events(&repo).len()), (reached.to_vec(), 2 * reached.len()));
        assert_eq!(reply["checks"][0]["tests"]["passed"], 3);
    }
    assert_eq!(ran(&repo.cli(&["check", "--force"]).ok().says("it was forced")).len(), 3);
}

#[test]
fn no_more_run_at_once_than_jobs() {
    let repo = trio(json!({"jobs": 1}));
    repo.cli(&["check"]).ok();
    assert_eq!(events(&repo).iter().map(|event| &event[..1]).collect::<String>(), "+-+-+-");
}

#[test]
fn inputs_stand_in_for_the_shared_files() {
    let check = json!({"name": "tests", "run": "sh test.sh", "packages": "npm", "inputs": ["package.json"]});
    let repo = trio(json!({ "checks": [check] }));
    repo.cli(&["check"]).ok();
    assert!(ran(&repo.append("README.md", "More\n").cli(&["check"]).ok()).is_empty());
    assert_eq!(ran(&repo.append("package.json", "\n").cli(&["check"]).ok()).len(), 3);
}

#[test]
fn a_failing_package_is_named_and_cannot_be_left_out_of_the_workspace() {
    let repo = trio(json!({}));
    repo.begin().write("packages/side/value.txt", "bad\n").resolve("fix", "packages/side/value.txt:1").ok();
    repo.commit().finish().denied_by(&["checks-pass"]).says("side failed");
    assert_eq!(ran(&repo.cli(&["check"]).refused("check_failed").says("last time it failed")), ["side"]);
    repo.swap("package.json", "packages/*\"", "packages/*\", \"!packages/side\"").commit();
    repo.finish().refused("gate_denied").says("no longer runs in these packages: side");
    repo.write("package.json", "{").cli(&["check"]).refused("check_failed").says("package.json cannot be read");
    repo.git("checkout HEAD~ package.json");
    repo.write("packages/side/value.txt", "good again\n").commit().completes();
}

#[test]
fn callers_and_worktrees_share_one_run() {
    let repo = shop_with(json!({"checks": [{"name": "tests", "run": "sleep 0.5; sh test.sh"}]}));
    repo.fix().commit().git("worktree add -q ../second; git worktree add -q ../third");
    let [second, third] = ["second", "third"].map(|name| repo.at(repo.beside(name)));
    std::thread::scope(|scope| {
        [&second, &second, &third].map(|it| scope.spawn(|| it.cli(&["check"]).ok())).map(|it| it.join().unwrap())
    });
    let receipt = repo.cli(&["check"]).ok().text("/checks/0/receipt");
    third.cli(&["receipt", &receipt]).ok().says("2 passed");
    assert_eq!(repo.runs(), 1);
    second.swap("price.sh", FIX, BUG).cli(&["check"]).refused("check_failed");
}

/// `gm init` must choose packages, and an edit of `leaf` must then run only `name`.
fn assert_runs_by_package(repo: &Repo, leaf: &str, name: &str, tests: u32) {
    repo.cli(&["init"]).ok().says("\"packages\"");
    assert_eq!(repo.cli(&["check"]).ok()["checks"][0]["tests"]["passed"], tests);
    assert_eq!(ran(&repo.append(leaf, "\n").cli(&["check"]).ok()), [name]);
}

#[test]
fn a_cargo_workspace_with_a_crate_that_has_no_tests() {
    let repo = project(
        "--- .gitignore\n/target\n--- Cargo.toml\n[workspace]\nmembers = ['a', 'b']\n\
         --- a/Cargo.toml\n[package]\nname = 'a'\n--- a/src/lib.rs\npub const ONE: u8 = 1;\n\
         --- b/Cargo.toml\n[package]\nname = 'b'\nedition = '2021'\n[dependencies]\na.path = '../a'\n\
         --- b/src/lib.rs\n#[test]\nfn one() { assert_eq!(a::ONE, 1) }",
    );
    assert_runs_by_package(&repo, "b/src/lib.rs", "b", 1);
}

#[test]
#[ignore = "needs Go"]
fn a_go_workspace() {
    let test = "package p\nimport \"testing\"\nfunc TestIt(t *testing.T) {}";
    let repo = project(&format!(
        "--- go.work\ngo 1.18\nuse ./a\nuse ./b\n--- a/go.mod\nmodule x.test/a\n--- a/a_test.go\n{test}\n\
         --- b/go.mod\nmodule x.test/b\n--- b/b_test.go\n{test}"
    ));
    assert_runs_by_package(&repo, "b/b_test.go", "x.test/b", 2);
}

#[test]
#[ignore = "needs pytest"]
fn a_uv_workspace() {
    let repo = project(
        "--- .gitignore\n.pytest_cache\n--- pyproject.toml\n[tool.uv.workspace]\nmembers = ['a', 'b']\n\
         --- a/pyproject.toml\n[project]\nname = 'a'\n--- a/test_a.py\ndef test_a(): assert len('a') == 1\n\
         --- b/pyproject.toml\n[project]\nname = 'b'\n--- b/test_b.py\ndef test_b(): assert len('b') == 1",
    );
    assert_runs_by_package(&repo, "b/test_b.py", "b", 2);
}

fn node_workspace(manager: &str) -> Repo {
    let package = |name: &str| {
        format!(
            "--- p/{name}/package.json\n{{\"name\": \"{name}\", \"version\": \"1.0.0\", \"scripts\": {{\"test\": \"node --test\"}}}}\n\
             --- p/{name}/one.js\nmodule.exports = 1;\n\
             --- p/{name}/a.test.js\nrequire('node:test')('{name}', () => require('assert').equal(require('./one.js'), 1));\n"
        )
    };
    let repo = project(&format!("--- .gitignore\nnode_modules\n.turbo\n.nx\n{}{}", package("a"), package("b")));
    let tools = concat!(env!("CARGO_MANIFEST_DIR"), "/../node_modules");
    let quiet = ["DO_NOT_TRACK", "TURBO_TELEMETRY_DISABLED", "TURBO_NO_UPDATE_NOTIFIER", "npm_config_offline"];
    let repo = quiet.iter().fold(repo, |repo, name| repo.with_env(name, "1"));
    let repo = repo.with_env("PATH", format!("{tools}/.bin:{}", std::env::var("PATH").unwrap()));
    let repo = repo.with_env("HOME", repo.beside("home")).with_env("TOOLS", tools);
    let declared = format!("{manager}@{}", repo.sh(&format!("{manager} --version")));
    repo.write(
        "package.json",
        &json!({"name": "top", "private": true, "workspaces": ["p/*"], "packageManager": declared}).to_string(),
    );
    repo
}

#[test]
#[ignore = "needs Node"]
fn npm_and_yarn_workspaces() {
    for manager in ["npm", "yarn"] {
        let repo = node_workspace(manager);
        assert_runs_by_package(&repo, "p/b/one.js", "b", 2);
        assert!(repo.read(".gm/gm.config.json").contains(&format!("{manager} test")));
    }
}

#[test]
#[ignore = "needs Node"]
fn turborepo_and_nx_carry_the_checks_and_their_caches_hide_no_failure() {
    for (tool, settings) in [
        ("turbo", json!({"tasks": {"test": {"inputs": ["$TURBO_DEFAULT$"]}}})),
        ("nx", json!({"targetDefaults": {"test": {"cache": true, "inputs": ["{projectRoot}/**/*"]}}})),
    ] {
        let repo = node_workspace("npm");
        repo.sh(&format!("npm install; mkdir -p node_modules/.bin; ln -s \"$TOOLS/.bin/{tool}\" node_modules/.bin; ln -s \"$TOOLS/{tool}\" node_modules"));
        let file = format!("{tool}.json");
        repo.write(&file, &settings.to_string()).commit().begin();
        for _cold_and_cached in 0..2 {
            let reply = repo.cli(&["check", "--force"]).ok();
            assert_eq!(
                (&reply["checks"][0]["name"], &reply["checks"][0]["tests"]["passed"]),
                (&json!(tool), &json!(2))
            );
        }
        let narrowed = repo.read(&file).replace("$TURBO_DEFAULT$", "package.json").replace("**/*", "package.json");
        repo.write(&file, &narrowed).cli(&["check"]).ok();
        repo.write("p/b/one.js", "module.exports = 2;\n").resolve("fix", "p/b/one.js:1").ok();
        repo.commit().finish().refused("gate_denied").says(&file);
    }
}

#[test]
#[ignore = "needs Node"]
fn a_script_that_needs_npm_itself_gets_it() {
    let repo = node_workspace("npm");
    repo.write("p/a/one.js", "module.exports = process.env.npm_execpath ? 1 : 2;\n");
    repo.swap("p/b/package.json", "\"test\":", "\"posttest\": \"touch ../../../after\", \"test\":");
    repo.cli(&["init"]).ok();
    assert_eq!(repo.cli(&["check"]).ok()["checks"][0]["flaky"], Value::Null);
    assert!(repo.beside("after").exists());
}

#[test]
#[ignore = "needs Node"]
fn breaking_a_package_that_another_imports_is_no_old_failure() {
    let repo = node_workspace("npm");
    repo.write("p/a/one.js", "module.exports = require('b/two.js') - 1;\n")
        .write("p/b/two.js", "module.exports = 2;\n");
    repo.swap("p/a/package.json", "\"version\"", "\"dependencies\": {\"b\": \"*\"}, \"version\"").sh("npm install");
    repo.cli(&["init"]).ok();
    repo.commit().begin().write("p/b/two.js", "module.exports = 3;\n").resolve("fix", "p/b/two.js:1").ok();
    assert_eq!(repo.commit().finish().gate("checks-pass")["status"], "fail");
}
