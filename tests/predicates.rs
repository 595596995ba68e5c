//! Each optional predicate refuses, and following its hint opens it.

use gm_testkit::Repo;
use serde_json::json;

use crate::shop::*;

fn behind(gate: &str) -> Repo {
    let repo = guarded_by(shop(), json!([gate]), json!({}));
    repo.begin();
    repo
}

#[track_caller]
fn refuses(repo: &Repo, words: &str) {
    guarded_move(repo).refused("gate_denied").says(words);
}

#[track_caller]
fn opens(repo: &Repo) {
    guarded_move(repo).ok();
}

#[test]
fn one_task_in_flight_counts_only_the_callers_claims() {
    let repo = behind("lean-one-task-in-flight");
    for (id, session) in [("fix", "cli"), ("two", "cli"), ("three", "other")] {
        repo.cli(&["prd-add", TASK, "--id", id]).ok();
        repo.cli(&["prd-claim", id, "--session-id", session]).ok();
    }
    refuses(&repo, "you hold fix, two");
    repo.cli(&["prd-claim", "two", "--release"]).ok();
    opens(&repo);
}

#[test]
fn a_ready_row_needs_a_worker() {
    let repo = behind("pool-floor-met");
    repo.gm("prd-add", json!({"id": "later", "subject": "Later", "depends_on": ["fix"]})).ok();
    refuses(&repo, "nobody works on fix\"");
    repo.cli(&["prd-claim"]).ok();
    opens(&repo);
}

#[test]
fn an_advisory_gate_reports_and_never_blocks() {
    let gates =
        json!([{"name": "lean-contract-only-description", "advisory": true}, {"name": "nonsense", "advisory": true}]);
    let repo = guarded_by(shop(), gates, json!({}));
    repo.begin().fix().write("NOTES.md", "I changed price.sh.\n");
    let reply = guarded_move(&repo).ok().says("this new document describes price.sh");
    assert_eq!(reply.gate("lean-contract-only-description")["status"], "advisory");
    repo.sh("rm NOTES.md");
    assert_eq!(guarded_move(&repo).ok().gate("lean-contract-only-description")["status"], "pass");
}

#[test]
fn a_graph_cannot_make_a_proof_gate_advisory() {
    let repo = shop();
    let graph = json!({
        "states": [{"key": "PLAN"}, {"key": "BUILD"}, {"key": "COMPLETE"}],
        "edges": [{"from": "PLAN", "to": "BUILD"}, {"from": "BUILD", "to": "COMPLETE", "gates": ["checks-pass"]}],
        "gates": [{"name": "checks-pass", "advisory": true, "message": "Ours."}],
    });
    repo.write(GRAPH, &graph.to_string()).commit().begin().swap("price.sh", BUG, "0").resolve("fix", "price.sh:2").ok();
    repo.commit().finish().denied_by(&["checks-pass"]).says("Ours. -- Fix");
}

#[test]
fn an_author_is_no_independent_verifier() {
    let repo = guarded_by(project("--- a.sh\necho 1"), json!(["lean-verifier-independent"]), json!({}));
    repo.begin().append("a.sh", "echo 2\n").cli(&["review", "Fine"]).ok();
    refuses(&repo, "written by its author");
    repo.cli(&["review", "Fine", "--session-id", "reviewer"]).ok();
    opens(&repo);
}

#[test]
fn growth_needs_a_reason_that_still_fits() {
    let repo = behind("lean-net-negative");
    repo.fix().cli(&["justify-growth", "In advance"]).refused("invalid_args");
    opens(repo.append("test.sh", "# More tests are welcome.\n"));
    refuses(repo.write("tax.sh", "tax=1\nrate=2\n").commit(), "adds 2 lines more");
    repo.cli(&["justify-growth", "Tax is new"]).ok();
    opens(&repo);
    refuses(repo.append("tax.sh", &"echo more\n".repeat(40)), "its reason was for 2");
}

#[test]
fn the_contract_is_recorded_by_closed_rows_and_a_commit() {
    let repo = behind("lean-contract-recorded");
    refuses(repo.fix(), "`fix` is open");
    repo.resolve("fix", "price.sh:2").ok();
    refuses(&repo, "not committed");
    opens(repo.commit());
}

#[test]
fn a_scan_holds_for_the_work_that_it_saw_and_no_marker_stands_in() {
    let repo = behind("residual-scan-fired");
    repo.fix().write("new.txt", "x").write(".gm/residual-check-fired", "cli:99999999999999");
    repo.cli(&["residual-scan"]).ok().says("skipped").says("open rows: fix").says("1 changed and 1 new");
    repo.resolve("fix", "price.sh:2").ok();
    refuses(repo.commit(), "no clean scan");
    assert_eq!(repo.cli(&["residual-scan"]).ok()["scan"], "fired");
    opens(&repo);
    refuses(repo.append("new.txt", "y").commit(), "have changed since");
}

#[test]
fn a_new_claim_must_name_a_real_commit() {
    let repo =
        shop_with(json!({"claim_audit": {"extra_scan_paths": ["notes"], "extra_shipped_claim_markers": ["Went Out"]}}));
    repo.write("AGENTS.md", "Long ago this shipped in 0ddba11.\n");
    let repo = guarded_by(repo, json!(["claim-audit-clean"]), json!({}));
    opens(repo.begin().append("AGENTS.md", "Order 1234567 shipped, defaced, in #a1b2c3d4.\n"));
    for (path, claim) in [("notes/a.md", "It went out in abc1234."), (".gm/memories/m.md", "Fixed in abc1234")] {
        refuses(repo.write(path, claim).write(".gm/claim-audit-fired", "clean"), "abc1234 is no commit");
        assert_eq!(repo.cli(&["claim-audit"]).ok()["stale"], 2);
        opens(repo.swap(path, "abc1234", &repo.git("rev-parse HEAD")));
    }
}

#[test]
fn a_review_holds_for_one_diff() {
    let repo = behind("split-context-swept");
    let marker = json!({"head_sha": repo.fix().commit().git("rev-parse HEAD")}).to_string();
    refuses(repo.write(".gm/exec-spool/.split-context-swept", &marker), "not been reviewed");
    repo.append("README.md", "More\n").cli(&["review", "Read both files"]).ok();
    opens(repo.commit());
    refuses(repo.append("README.md", "And more\n"), "changed since its review");
}

#[test]
fn a_check_with_two_outcomes_is_not_safe_to_replay() {
    let run = "if [ -e ../once ]; then sh test.sh; else touch ../once; echo 'not ok 1 - shaky'; exit 1; fi";
    let repo = shop_with(json!({"checks": [{"name": "tests", "run": run}]}));
    let repo = guarded_by(repo, json!(["idempotent-dispatch-replay-safe"]), json!({}));
    refuses(repo.begin().fix(), "shaky both failed and passed");
    repo.cli(&["check", "--force"]).ok();
    opens(&repo);
}

#[test]
fn each_family_of_obligation_waits_for_what_it_depends_on() {
    let families = [
        ("mutables-all-typed", "Type_Shape"),
        ("state-obligations-ready", "replay"),
        ("conc-obligations-ready", "contention"),
        ("sec-obligations-ready", "injection"),
        ("res-obligations-ready", "crucible"),
    ];
    for (gate, kind) in families {
        let repo = guarded_by(shop(), json!(families.map(|(gate, _)| gate)), json!({}));
        repo.begin().gm("unknown-add", json!({"id": "a", "question": "A?", "obligation_kind": "invariant"})).ok();
        repo.gm("unknown-add", json!({"id": "b", "question": "B?", "obligation_kind": kind, "depends_on": ["a"]})).ok();
        guarded_move(&repo).denied_by(&[gate]).says("`b` waits for a");
        repo.cli(&["unknown-resolve", "a", "--witness-evidence", "README.md:1"]).ok();
        opens(&repo);
    }
}

#[test]
fn an_unknown_has_a_known_kind_and_keeps_within_its_bound() {
    let repo = behind("mutables-all-typed");
    let add = |more: &[&str]| repo.cli(&[&["unknown-add", "How slow?", "--id", "u", "--overwrite"], more].concat());
    add(&["--obligation-kind", "invarient"]).refused("invalid_args").says("Did you mean invariant");
    add(&[]).ok();
    refuses(&repo, "`u` has no known kind");
    add(&["--bound", "50"]).ok();
    add(&["--bound", "500"]).refused("invalid_args");
    opens(&repo);
    let resolve = |measured| {
        repo.gm("unknown-resolve", json!({"id": "u", "evidence": "README.md:1", "measured_value": measured}))
    };
    resolve(None).refused("evidence_refused");
    resolve(Some(50.5)).refused("evidence_refused").says("above its bound 50");
    resolve(Some(50.0)).ok();
}

/// Each file is committed before it is judged, which is when the original's gates went blind.
fn judge_files(repo: &Repo, refused: &[(&str, &str)], allowed: &[(&str, &str)]) {
    allowed.iter().for_each(|(path, text)| _ = repo.write(path, text));
    opens(repo.commit());
    refused.iter().for_each(|(path, text)| _ = repo.write(path, text));
    let reply = guarded_move(repo.commit()).refused("gate_denied");
    let mut named: Vec<_> =
        reply["gates"][0]["findings"].as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap()).collect();
    let mut expected: Vec<_> = refused.iter().map(|(path, _)| *path).collect();
    named.sort_unstable();
    expected.sort_unstable();
    assert_eq!(named, expected);
}

#[test]
fn hedges_count_in_prose_only() {
    judge_files(
        &behind("no-hedge-language-in-diff"),
        &[("a.md", "This is Good enough for now.\n"), ("b.md", "For now, we skip it.\n")],
        &[
            ("c.md", "It raises `not yet implemented`.\n```\nas a stopgap\n```\nFor now weekly is the unit.\n"),
            ("d.py", "x = 'as a stopgap'\n"),
        ],
    );
}

#[test]
fn symbols_count_in_comments_and_prose_only() {
    judge_files(
        &behind("no-graphical-symbols-in-diff"),
        &[("a.rs", "// a \u{2192} b\n"), ("b.md", "\u{2705} Done\n"), ("c.rb", "# \u{2022} one\n")],
        &[
            ("d.tsx", "const next = () => <a title='\u{2192}'>Next \u{2192}</a>;\n"),
            ("e.json", "{\"next\": \"\u{2192}\"}"),
            ("f.md", "```\n\u{2514}\u{2500} src\n```\n"),
            ("g.md", "Open **Settings \u{2192} Privacy**.\n| Linux | \u{2713} |\n"),
            ("CHANGELOG.md", "\u{2728} New\n"),
        ],
    );
}

#[test]
fn panics_count_outside_tests_only() {
    judge_files(
        &behind("no-unchecked-panics-in-diff"),
        &[("src/a.rs", "fn f() { g().unwrap(); }\n"), ("b.js", "throw new Error('no');\n")],
        &[
            ("src/c.rs", "#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() { h().unwrap(); }\n}\n"),
            ("tests/d.rs", "fn helper() { i().unwrap(); }\n"),
            ("e.js", "function f() { throw new Error('bad'); }\n"),
        ],
    );
}

#[test]
fn without_the_policy_any_new_test_file_is_refused_but_no_edited_one() {
    let edited = "echo edited\n";
    judge_files(
        &behind("no-synthetic-test-files"),
        &[("a_test.go", "package a\n"), ("test_b.py", "\n")],
        &[("test.sh", edited)],
    );
}

#[test]
fn with_the_policy_a_new_test_must_run_the_projects_code() {
    let repo = project(
        "--- shop/calc.py\ndef add(a, b): return a + b\n--- tests/conftest.py\ndef basket(): return 1\n--- lib/sum.js\n\
         --- Cargo.toml\n[package]\nname = \"my-shop\"\n--- pkg/a.go\npackage a\nfunc Add() int { return 1 }\n\
         --- src/main/java/a/Calc.java\nclass Calc { static int add() { return 1; } }",
    );
    let repo = guarded_by(repo, json!(["no-synthetic-test-files"]), json!({"allow_new_tests": true}));
    judge_files(
        repo.begin(),
        &[
            ("tests/test_alone.py", "import math\ndef test_a():\n    assert math.floor(1.5) == 1\n"),
            (
                "tests/test_copy.py",
                "from shop.calc import add\ndef add(a, b): return a + b\ndef test_a():\n    assert add(1, 1) == 2\n",
            ),
            (
                "tests/own.test.js",
                "const assert = require('assert');\nconst twice = (n) => n * 2;\ntest('a', () => assert.equal(twice(1), 2));\n",
            ),
            (
                "tests/test_names.py",
                "def join(client): return client + 'x'\ndef test_a():\n    assert join('a') == 'ax'\n",
            ),
            ("tests/alone.rs", "#[test]\nfn a() { assert_eq!(std::cmp::max(1, 2), 2); }\n"),
            (
                "pkg/alone_test.go",
                "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { if len(\"a\") != 1 { t.Fatal() } }\n",
            ),
        ],
        &[
            ("tests/test_calc.py", "from shop.calc import add\ndef test_a():\n    assert add(1, 1) == 2\n"),
            ("tests/test_inner.py", "def test_a():\n    import shop\n    assert shop.calc\n"),
            ("tests/test_fixture.py", "def test_a(basket):\n    assert basket == 1\n"),
            (
                "tests/test_cli.py",
                "import subprocess\ndef test_a():\n    assert subprocess.run(['x']).returncode == 0\n",
            ),
            ("tests/sum.test.js", "const { sum } = require('..');\ntest('a', () => expect(sum(1)).toBe(1));\n"),
            ("tests/esm.test.ts", "import total from '../lib/sum.js';\nit('a', () => expect(total(1)).toBe(1));\n"),
            ("tests/api.rs", "#[test]\nfn a() { assert_eq!(my_shop::add(1, 2), 3); }\n"),
            (
                "pkg/add_test.go",
                "package a\nimport \"testing\"\nfunc TestB(t *testing.T) { if Add() != 1 { t.Fatal() } }\n",
            ),
            ("src/test/java/a/CalcTest.java", "class CalcTest { @Test void a() { assertEquals(1, Calc.add()); } }\n"),
            ("tests/data/input.json", "{}"),
        ],
    );
}

#[test]
fn a_page_needs_a_passing_browser_check() {
    let both = ["browser-witness-coverage", "app-loads-witnessed"];
    let repo = guarded_by(shop(), json!(both), json!({}));
    opens(repo.begin().fix());
    guarded_move(repo.write("web/index.html", "<p>Hi</p>")).denied_by(&both);
    let with_check = |run: &str, inputs: &str| {
        let browser = json!({"name": "e2e", "run": run, "browser": true, "inputs": [inputs]});
        guarded_move(repo.write(".gm/gm.config.json", &json!({"checks": [browser]}).to_string()))
    };
    with_check("true", "web").denied_by(&both);
    with_check("grep -q Bye web/index.html && echo '1 passed, 0 failed'", "web").denied_by(&both);
    with_check("grep -q Hi web/index.html && echo '1 passed, 0 failed'", "README.md").denied_by(&both[..1]);
    with_check("grep -q Hi web/index.html && echo '1 passed, 0 failed'", "web").ok();
}

#[test]
fn a_refused_hook_and_an_unknown_predicate_never_pass() {
    refuses(&behind("remote-hook-refused"), "not allowed to run");
    guarded_move(&behind("worktree-cleen"))
        .refused("gate_denied")
        .says("fsm_unknown_predicate")
        .says("Did you mean worktree-clean");
}
