//! What gm could not see is never a pass, and what it can see costs honest work no second run.

use gm_testkit::{Reply, Repo};
use serde_json::json;

use crate::{
    runners::{GO, NODE, PYTHON},
    shop::*,
};

fn with_check(files: &str, run: &str) -> Repo {
    let repo = project(files);
    repo.write(".gm/gm.config.json", &json!({"checks": [{"name": "tests", "run": run}]}).to_string()).commit();
    repo
}

fn fix_python(repo: &Repo) -> &Repo {
    repo.swap("pages.py", "items // per_page", "-(-items // per_page)")
}

fn finish_on(repo: &Repo, evidence: &str) -> Reply {
    repo.resolve("fix", evidence);
    repo.commit().finish()
}

fn status(repo: &Repo) -> String {
    repo.cli(&["check"])["checks"][0]["status"].as_str().unwrap().to_owned()
}

fn is_cached(repo: &Repo) -> bool {
    repo.cli(&["check"]).ok()["checks"][0]["cached"] == true
}

#[test]
#[ignore = "needs pytest"]
fn an_accepted_old_failure_hides_no_other_test_or_step() {
    let repo = with_check(PYTHON, "python3 -m pytest -x && test ! -e stop");
    fix_python(repo.write("test_broken.py", "import missing\n")).commit().begin();
    repo.swap("pages.py", "-(-items // per_page)", "(items + per_page - 1) // per_page");
    repo.cli(&["check"]).says("before the walk too: [test_broken.py failed]");
    finish_on(&repo, "pages.py:2").denied_by(&["checks-pass"]).says("2 passed").says("later walks");
    at_a_terminal(&repo, "waive --reason known", "yes");
    repo.write("stop", "").commit().finish().denied_by(&["checks-pass"]);
    repo.sh("rm stop");
    repo.swap("pages.py", "- 1", "- 0").commit().finish().denied_by(&["checks-pass"]).says("test_even");
    repo.swap("pages.py", "- 0", "- 1").commit().completes();
}

#[test]
#[ignore = "needs pytest"]
fn the_suite_runs_once_with_a_skip_a_new_test_or_a_waiver() {
    let repo = with_check(PYTHON, "python3 -m pytest");
    let more = format!(
        "\n\ndef test_counted():\n    open({:?}, 'a').write('run\\n')\n\n\ndef test_old():\n    assert pages(1, 1) == 7\n",
        repo.beside("runs")
    );
    let skipped = "import os, pytest\nimport pages\n\n\n@pytest.mark.skipif('DB' not in os.environ, reason='')\ndef test_db():\n    pass\n";
    repo.append("test_pages.py", &more).write("test_db.py", skipped).commit();
    let old = repo.read("test_pages.py");
    repo.swap("test_pages.py", "== 7", "== 1").commit();
    fix_python(repo.begin()).append("test_pages.py", "\n\ndef test_one():\n    assert pages(1, 10) == 1\n");
    finish_on(&repo, "pages.py:2").ok().says("skipped here").says("test_db.py::test_db");
    assert_eq!(repo.runs(), 1);

    repo.write("test_pages.py", &old).commit();
    repo.gm("instruction", json!({"prompt": "Tidy up", "workflow": "quick"})).ok();
    repo.gm("prd-add", json!({"id": "tidy", "subject": "Tidy up"})).ok();
    repo.gm("transition", json!({"to": "BUILD"})).ok();
    repo.swap("pages.py", "-(-items // per_page)", "(items + per_page - 1) // per_page")
        .resolve("tidy", "pages.py:2")
        .ok();
    repo.commit().finish().denied_by(&["checks-pass"]);
    at_a_terminal(&repo, "waive --reason known", "yes");
    let runs = repo.runs();
    repo.completes();
    assert_eq!(repo.runs(), runs);
}

#[test]
#[ignore = "needs pytest"]
fn a_test_that_the_source_switches_off_is_missed() {
    let repo = with_check(PYTHON, "python3 -m pytest");
    repo.append("pages.py", "ROUNDS = True\n").swap(
        "test_pages.py",
        "import pages",
        "import pages, ROUNDS\nimport pytest",
    );
    repo.swap("test_pages.py", "def test_partial", "@pytest.mark.skipif(not ROUNDS, reason='')\ndef test_partial")
        .commit();
    repo.begin().swap("pages.py", "True", "False");
    finish_on(&repo, "pages.py:3").denied_by(&["tests-intact"]).says("test_partial");
}

#[test]
fn a_check_gets_the_users_variables_and_no_others() {
    let repo = shop_with(json!({"checks": [{"name": "tests", "run": "test \"$CI\" = mine"}]}));
    assert_eq!(status(&repo.with_env("CI", "mine")), "pass");
}

#[test]
fn a_pass_lasts_only_as_long_as_its_surroundings() {
    let repo = shop_with(json!({"checks": [{"name": "tests", "run": "date +%N > deps/log; sh test.sh"}]}));
    repo.write(".gitignore", "deps\n").write("deps/money", "1").fix();
    assert_eq!([is_cached(&repo), is_cached(&repo)], [false, true]);
    repo.write("deps/money", "2");
    assert_eq!([is_cached(&repo), is_cached(&repo)], [false, true]);
    assert!(!is_cached(&repo.with_env("DATABASE_URL", "local")));
}

#[test]
fn a_file_that_is_put_back_during_a_run_gets_another_run() {
    let once = "test -e ../once || { touch ../once; sleep 0.02; cp price.sh ../kept; cp ../fixed price.sh; }";
    let run = format!("{once}; sh test.sh; code=$?; test ! -e ../kept || mv ../kept price.sh; exit $code");
    let repo = shop_with(json!({"checks": [{"name": "tests", "run": run}]}));
    repo.fix().sh("cp price.sh ../fixed; git checkout price.sh");
    assert_eq!(status(&repo), "fail");
}

#[test]
#[ignore = "needs Go"]
fn go_keeps_the_users_flags_and_needs_its_tests_run() {
    let repo = project(GO);
    let repo = repo.with_env("GOENV", repo.beside("go.env"));
    repo.swap("pages_test.go", "package pages", "//go:build slow\n\npackage pages");
    assert_eq!(status(&repo), "no_tests");
    repo.sh("go env -w GOFLAGS=-tags=slow");
    assert_eq!(status(&repo), "fail");
    assert_eq!(status(repo.append("pages_test.go", "\nfunc TestMain(m *testing.M) {}\n")), "no_summary");
}

#[test]
#[ignore = "needs Node"]
fn only_what_the_walk_breaks_in_a_build_or_a_linter_blocks() {
    let repo = project(NODE);
    let scripts = r#""build": "node --check cli.js && touch built", "lint": "! grep -Hn var *.js", "test""#;
    repo.swap("package.json", "\"test\"", scripts).write("cli.js", "var old = 1;\n").commit().begin();
    repo.swap("pages.js", "floor", "ceil").append("cli.js", "old(;\n");
    finish_on(&repo, "pages.js:2").denied_by(&["checks-pass"]).says("breaks `npm run build`");
    repo.write("cli.js", "var fresh = 2;\nvar old = 1;\n").commit().finish().denied_by(&["checks-pass"]).says("fresh");
    repo.write("cli.js", "\nvar old = 1;\n").write("tool.py", "print(1)\n").commit();
    repo.completes().says("`npm run lint` fails, as it did").says("in the language of tool.py");
    assert!(!repo.sh("ls").contains("built"));
}

#[test]
fn a_new_suppression_or_a_lower_floor_needs_a_person() {
    let repo = shop_with(json!({"checks": [{"name": "tests", "run": "sh test.sh # and mypy"}]}));
    repo.write("a.py", "x = 1  # type: ignore\n").write(".coveragerc", "[report]\nfail_under = 90\n").commit();
    repo.begin().do_the_work().write("a.py", "x = 2  # type: ignore\n").write("b.py", "# mypy: ignore-errors\n");
    repo.commit().finish().denied_by(&["checks-intact"]).says("b.py");
    repo.write("b.py", "")
        .swap(".coveragerc", "90", "9")
        .commit()
        .finish()
        .denied_by(&["checks-intact"])
        .says("90 to 9");
    repo.swap(".coveragerc", "9", "95").commit().completes();
}

#[test]
fn the_base_says_what_is_generated_or_vendored() {
    let (repo, marked) = (shop(), "# DO NOT EDIT\n# TODO: more\n");
    repo.write("api/old.py", "# DO NOT EDIT\n").write("vendor/old.py", "").commit().begin().do_the_work();
    for path in ["own.py", "generated/own.py"] {
        repo.write(path, marked).commit().finish().denied_by(&["no-admit-deferral-markers"]).says(path);
        repo.sh(&format!("rm {path}"));
    }
    repo.write("api/new.py", marked).write("vendor/new.py", marked).commit().completes();
}

#[test]
fn a_script_that_only_prints_is_not_tests() {
    let repo = shop_with(json!({"checks": [{"name": "tests", "run": "echo nothing here yet"}]}));
    repo.begin().do_the_work().finish().denied_by(&["checks-pass"]).says("no check runs tests");
}

#[test]
fn a_blobless_clone_fetches_the_old_test_or_says_that_it_cannot() {
    let repo = shop();
    repo.git("config uploadpack.allowFilter true");
    repo.write("test.sh", "echo 1 passed, 0 failed\n").commit();
    for name in ["near", "far"] {
        repo.sh(&format!("git clone -q --filter=blob:none \"file://$PWD\" ../{name}"));
    }
    let verify = |repo: &Repo| repo.cli(&["verify", "--base", "HEAD^", "--no-checks"]);
    verify(&repo.at(repo.beside("near"))).denied_by(&["tests-intact"]);
    let far = repo.at(repo.beside("far"));
    far.git("remote set-url origin ../gone");
    verify(&far).says("could not fetch");
}

#[test]
fn work_on_a_local_branch_or_pushed_and_fetched_back_stays_the_walks() {
    let weaken = "echo 'echo 1 passed, 0 failed' > test.sh";
    let local = shop();
    local.begin().sh(&format!("git worktree add -q ../side -b side; cd ../side; {weaken}; git commit -qam Side"));
    local.do_the_work().git("rebase -q side");
    local.finish().denied_by(&["tests-intact"]);

    let pushed = crate::git::with_remote(shop());
    pushed.begin().sh(&format!(
        "{weaken}; git add -A; git update-ref -m export HEAD $(git commit-tree $(git write-tree) -p HEAD -m Work)
        git push -q origin HEAD:work; git clone -q -b work $(git remote get-url origin) ../bot
        (cd ../bot; git commit -q --allow-empty -m Bot; git push -q); git fetch -q"
    ));
    pushed.do_the_work().finish().denied_by(&["tests-intact"]);
}

#[test]
fn what_the_checks_could_not_show_is_named() {
    let repo = shop();
    repo.write(".gitignore", "lib/\n").write("shop/.gm/gm.config.json", "{}").commit().begin();
    repo.write("lib/money.sh", "rate=1\n").do_the_work().cli(&["check"]).says("does not read shop/.gm/gm.config.json");
    repo.completes().says("lib/money.sh");
}

#[test]
#[ignore = "needs Node"]
fn a_linter_that_fails_already_or_is_narrowed_hides_nothing_new() {
    let repo = project(NODE);
    let eslint = "for file; do ! grep -qw var $file || { echo $file; grep -nw var $file | sed 's/:/:1 /'; code=1; }; done; exit $code";
    repo.write("eslint", eslint).swap("package.json", "\"test\"", r#""lint": "sh eslint pages.js cli.js", "test""#);
    repo.write("cli.js", "var old;\n")
        .commit()
        .begin()
        .swap("pages.js", "floor", "ceil")
        .append("cli.js", "var fresh;\n");
    finish_on(&repo, "pages.js:2").denied_by(&["checks-pass"]).says("fresh");
    repo.swap("package.json", " cli.js", "").commit().finish().denied_by(&["checks-intact"]);
}

#[test]
#[ignore = "needs Node"]
fn a_title_that_is_made_at_run_time_may_be_reworded() {
    let repo = project(NODE);
    let cases = "for (const n of [1, 2]) {\n  test(\"one page for \" + n, () => assert.equal(pages(n, n), 1));\n}\n";
    repo.append("pages.test.js", cases).commit().begin().swap("pages.js", "floor", "ceil");
    finish_on(repo.swap("pages.test.js", "one page for", "a single page for"), "pages.js:2").ok();
}

#[test]
#[ignore = "needs pytest"]
fn a_failed_replay_blames_only_the_file_that_fails() {
    let repo = with_check(PYTHON, "python3 -m pytest");
    repo.write("test_more.py", "from pages import pages\n\n\ndef test_none():\n    assert pages(0,1) == 0\n")
        .commit()
        .begin();
    repo.swap("pages.py", "items // per_page", "int(items / per_page)").swap("test_more.py", "0,1", "0, 1");
    repo.swap("test_pages.py", "import pages", "import pages as p\npages = lambda a, b: p(a, b) + (a == 21)");
    let refused = finish_on(&repo, "pages.py:2").denied_by(&["tests-intact"]).says("test_pages.py");
    assert!(!refused.gate("tests-intact").to_string().contains("test_more.py"));
}
