//! Checks, and the content that their receipts are bound to.

use serde_json::json;

use crate::shop::*;

fn with_check(run: &str) -> gm_testkit::Repo {
    shop_with(json!({"checks": [{"name": "tests", "run": run}]}))
}

#[test]
fn a_receipt_lasts_exactly_as_long_as_its_content() {
    let repo = shop();
    let mut server = repo.mcp();
    let first = repo.begin().do_the_work().cli(&["check"]).ok();
    assert_eq!(first["checks"][0]["tests"], json!({"passed": 2, "failed": 0, "skipped": 0}));
    repo.cli(&["prd-note", "fix", "--note", "records are no input"]).ok();
    repo.commit().sh("touch price.sh");
    assert_eq!(server.gm("check", json!({})).ok()["checks"][0]["cached"], true);
    // The same size, and the time put back.
    repo.sh("cp -p price.sh ../was; sed 's/100 -/100 +/' ../was > price.sh; touch -r ../was price.sh");
    server.gm("check", json!({})).refused("check_failed");
    repo.cli(&["check"]).refused("check_failed");
    repo.git("checkout -q price.sh");
    assert_eq!(server.gm("check", json!({})).ok()["checks"][0]["receipt"], first["checks"][0]["receipt"]);
}

/// A server follows the worktree by events, a CLI call by a scan; a receipt made by one must be valid for the other.
#[test]
fn watching_and_scanning_see_the_same_worktree() {
    let repo = with_check("true");
    let mut server = repo.mcp();
    let mut random = fastrand::Rng::with_seed(5);
    let mut receipts = std::collections::HashMap::new();
    for step in 0..60 {
        let mut path = || ["a", "b", "d", "d/a", "d/e", "d/e/conftest.py", "f/a"][random.usize(..7)];
        let (one, two) = (path(), path());
        let actions = [
            format!("mkdir -p $(dirname {one}); echo {step} > {one}"),
            format!("mkdir -p $(dirname {one}); echo {step} > {one}"),
            format!("rm -rf {one}"),
            format!("mv {one} {two}"),
            format!("chmod +x {one}"),
            format!("ln -s {step} {one}"),
            format!("echo {one} > .gitignore"),
            format!("git add -f {one}"),
        ];
        repo.sh(&format!("({}) 2>/dev/null || true", actions[random.usize(..actions.len())]));
        let watched = server.gm("check", json!({})).ok().text("/checks/0/receipt");
        assert_eq!(repo.cli(&["check"]).text("/checks/0/receipt"), watched, "step {step}");
        let by_git = repo.sh("cp .git/index ../index; export GIT_INDEX_FILE=../index; git add -A; git write-tree");
        assert_eq!(
            *receipts.entry(watched).or_insert(by_git.clone()),
            by_git,
            "one receipt for two trees at step {step}"
        );
    }
}

#[test]
fn inputs_narrow_what_reruns_a_check() {
    let repo = shop_with(json!({"checks": [{"name": "tests", "run": "sh test.sh", "inputs": ["*.sh"]}]}));
    repo.fix().cli(&["check"]).ok();
    repo.append("README.md", "More.\n").cli(&["check"]).ok();
    assert_eq!(repo.runs(), 1);
    repo.append("price.sh", "\n").cli(&["check"]).ok();
    assert_eq!(repo.runs(), 2);
}

#[test]
fn checks_run_at_the_same_time() {
    let meets = |own: &str, other: &str| json!({"name": own, "run": format!("touch ../{own}; until [ -e ../{other} ]; do sleep 0.02; done"), "timeout_ms": 20000});
    shop_with(json!({"checks": [meets("a", "b"), meets("b", "a")]})).cli(&["check"]).ok();
}

#[test]
fn two_callers_share_one_run() {
    let repo = with_check("sleep 0.5; sh test.sh");
    repo.fix();
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(|| repo.cli(&["check"]).ok())));
    assert_eq!(repo.runs(), 1);
}

#[test]
fn each_way_of_not_passing_has_its_own_status() {
    let cases = [
        ("no-such-tool", "could_not_start"),
        ("exit 1", "fail"),
        ("echo '0 passed, 0 failed'", "no_tests"),
        ("sh test.sh || true", "fail"),
        ("date +%s >> log", "unstable"),
    ];
    for (run, status) in cases {
        assert_eq!(with_check(run).cli(&["check"]).refused("check_failed")["checks"][0]["status"], status, "{run}");
    }
}

#[test]
fn a_check_may_be_given_more_time_during_a_walk() {
    let config =
        |timeout: u32| json!({"checks": [{"name": "tests", "run": "sleep 0.4; sh test.sh", "timeout_ms": timeout}]});
    let repo = shop_with(config(100));
    repo.begin().do_the_work().finish().denied_by(&["checks-pass"]).says("ran out of time");
    repo.write(".gm/gm.config.json", &config(30000).to_string()).commit().completes();
}

#[test]
fn a_check_that_rewrites_its_inputs_runs_once_more() {
    let repo = with_check("echo generated > made.txt; sh test.sh");
    repo.begin().do_the_work().finish().denied_by(&["worktree-clean"]).says("made.txt");
    repo.commit().completes();
    assert_eq!(repo.runs(), 2);
}

#[test]
fn a_test_that_passes_on_its_retry_is_reported_as_flaky() {
    let repo =
        with_check("if [ -e ../once ]; then sh test.sh; else touch ../once; echo 'not ok 1 - shaky'; exit 1; fi");
    repo.begin().do_the_work().completes().says("Flaky").says("shaky");
}

#[test]
fn the_whole_output_is_behind_the_receipt() {
    let repo = with_check("seq 5000; echo 'error: the cause'; seq 5000; exit 1");
    let failed = repo.cli(&["check"]);
    assert!(failed.text("/checks/0/excerpt").starts_with("error: the cause") && failed.to_string().len() < 1500);
    let page = repo.cli(&["receipt", &failed.text("/checks/0/receipt"), "--offset", "2"]).ok();
    assert!(page.text("/output").starts_with("2\n3\n") && page["next_offset"] == 8002);
}

#[test]
#[ignore = "needs make"]
fn a_make_target_that_is_skipped_as_up_to_date_has_not_passed() {
    let repo = with_check("make test");
    repo.fill("--- Makefile\ntest:\n\tfalse\n--- test/keep\n");
    assert_eq!(repo.cli(&["check"])["checks"][0]["status"], "no_tests");
    repo.sh("rm -r .gm");
    assert_eq!(repo.cli(&["check"])["checks"][0]["status"], "fail");
}

#[test]
fn a_receipt_does_not_outlast_a_change_of_version_behind_a_shim() {
    let repo = shop_with(json!({"checks": [{"name": "tests", "run": "runner"}]}));
    repo.write("../pyenv/shims/runner", "#!/bin/sh\necho '1 passed, 0 failed'\n").sh("chmod +x ../pyenv/shims/runner");
    let repo =
        repo.with_env("PATH", format!("{}:{}", repo.beside("pyenv/shims").display(), std::env::var("PATH").unwrap()));
    let is_cached = |repo: &gm_testkit::Repo| repo.cli(&["check"]).ok()["checks"][0]["cached"] == true;
    assert_eq!(
        [is_cached(&repo), is_cached(&repo), is_cached(&repo.with_env("PYENV_VERSION", "9"))],
        [false, true, false]
    );
    assert!(!is_cached(repo.write("../pyenv/version", "3.99\n")));
}
