//! The engine: states, outcomes, pinned rules, and the proof gates on rows and commits.

use serde_json::json;

use crate::shop::*;

#[test]
fn one_refusal_lists_every_failure_and_each_remedy_opens_its_gate() {
    let repo = shop();
    repo.begin().swap("price.sh", BUG, "$1 + $2");
    repo.gm("unknown-add", json!({"id": "round", "question": "Round down?"})).ok();
    repo.finish()
        .denied_by(&["prd-all-closed", "mutables-all-resolved", "checks-pass", "worktree-clean"])
        .says("1 passed, 1 failed");
    repo.resolve("fix", "price.sh:2").ok();
    repo.finish().denied_by(&["mutables-all-resolved", "checks-pass", "worktree-clean"]);
    repo.gm("mutable_resolve", json!({"id": "round", "witness_evidence": "test.sh:3"})).ok();
    repo.swap("price.sh", "$1 + $2", FIX).finish().denied_by(&["worktree-clean"]);
    repo.cli(&["phase-status", "--require-complete"]).refused("not_complete");
    repo.commit().completes();
    assert_eq!(repo.cli(&["phase-status", "--require-complete"]).ok()["rows_closed"], 1);
}

#[test]
fn complete_is_not_said_again_of_other_files() {
    let repo = shop();
    repo.begin().do_the_work().completes();
    repo.completes();
    repo.swap("price.sh", FIX, BUG).finish().refused("no_walk");
    repo.cli(&["phase-status", "--require-complete"]).refused("not_complete");
}

#[test]
fn a_walk_needs_a_row_and_follows_its_edges() {
    let repo = shop();
    repo.finish().refused("no_walk");
    repo.fix().commit().cli(&["instruction", "Nothing much"]).ok();
    repo.finish().refused("no_edge").says("BUILD, COMPLETE");
    assert_eq!(repo.cli(&["transition", "build"]).ok()["phase"], "BUILD");
    repo.finish().denied_by(&["prd-all-closed"]).says("no row");
}

#[test]
fn a_dry_run_runs_nothing() {
    let repo = shop();
    repo.begin().do_the_work();
    assert_eq!(repo.cli(&["gates"]).ok().gate("checks-pass")["status"], "pending");
    assert_eq!(repo.runs(), 0);
    repo.cli(&["check"]).ok();
    assert_eq!(repo.cli(&["gates"]).ok()["would_complete"], true);
}

#[test]
fn rules_are_pinned_when_the_walk_starts() {
    let repo = shop();
    repo.begin().swap("price.sh", BUG, "$1 + $2").resolve("fix", "price.sh:2").ok();
    let lax =
        json!({"finish": "worktree", "gates": {"checks-pass": false}, "checks": [{"name": "tests", "run": "true"}]});
    repo.write(".gm/gm.config.json", &lax.to_string());
    let refusal = repo.finish();
    assert!(["checks-pass", "worktree-clean"].iter().all(|gate| refusal.closed_gates().contains(gate)), "{refusal:?}");
}

#[test]
fn a_gate_that_the_project_switched_off_is_reported() {
    let repo = shop_with(json!({"gates": {"checks-pass": false}, "finish": "worktree"}));
    repo.begin().fix().resolve("fix", "price.sh:2").ok();
    repo.completes().says("switches `checks-pass` off");
}

#[test]
fn a_projects_graph_drives_the_walk_and_cannot_drop_the_proof_gates() {
    let repo = shop();
    let graph = json!({
        "schema_version": 2,
        "states": [{"key": "Think", "prose_key": "think"}, {"key": "DO"}, {"key": "END"}],
        "edges": [{"from": "think", "to": "do", "gates": ["sure"]}, {"from": "DO", "to": "END"}, {"from": "DO", "to": "Think", "gates": ["odd"]}],
        "gates": [{"name": "sure", "predicate": "mutables-all-resolved", "hook": null, "hook_mode": "predicate-only"}],
        "policy": {"initial_phase": "THINK", "terminal_phase": "END"},
    });
    repo.write(".gm/instructions/fsm/graph.json", &graph.to_string())
        .write(".gm/instructions/think.md", "Think hard.")
        .commit();
    repo.gm("instruction", json!({"prompt": TASK, "workflow": "quick"})).ok().says("Think hard.").says("not `quick`");
    repo.gm("unknown-add", json!({"id": "u", "question": "Why?"})).ok();
    repo.cli(&["transition", "DO"]).denied_by(&["sure"]);
    repo.cli(&["unknown-resolve", "u", "--witness-evidence", "README.md:1"]).ok();
    repo.cli(&["transition", "DO"]).ok();
    repo.cli(&["transition", "THINK"]).denied_by(&["odd"]).says("fsm_unknown_predicate");
    repo.cli(&["transition", "END"]).denied_by(&["prd-all-closed", "checks-pass"]);
    repo.cli(&["prd-add", TASK, "--id", "fix"]).ok();
    assert_eq!(repo.do_the_work().cli(&["transition", "END"]).ok()["outcome"], "complete");
}

#[test]
fn a_blocked_walk_is_not_done_and_can_go_on() {
    let repo = shop();
    assert_eq!(repo.begin().cli(&["walk-block", "Which rounding?"]).ok()["outcome"], "blocked");
    repo.cli(&["instruction"]).ok().says("Which rounding?");
    repo.do_the_work().completes();
}

#[test]
fn starting_again_launders_nothing() {
    for commit_first in [false, true] {
        let repo = shop();
        let base = repo.git("rev-parse HEAD");
        repo.begin()
            .swap("price.sh", BUG, "$1 + $2")
            .write(".gm/gm.config.json", r#"{"checks": [{"name": "tests", "run": "true"}]}"#);
        assert_eq!(repo.cli(&["walk-abort", "too hard"]).ok()["outcome"], "aborted");
        repo.sh("rm -r .gm/prd");
        if commit_first {
            repo.append("price.sh", "\n").commit();
        }
        repo.cli(&["instruction", "Something else"]).ok().says("unfinished walk");
        assert_eq!(repo.cli(&["phase-status"])["base"], base);
        repo.cli(&["transition", "BUILD"]).ok();
        let refusal = repo.commit().finish().says("`fix` is open");
        assert!(refusal.closed_gates().contains(&"checks-pass"));
    }
}

#[test]
fn an_aborted_walk_that_left_nothing_is_forgotten() {
    let repo = shop();
    repo.begin().fix().cli(&["walk-abort", "not wanted"]).ok();
    repo.git("checkout -q price.sh");
    repo.cli(&["instruction", "Something else"]).ok();
    let status = repo.cli(&["phase-status"]);
    assert_eq!((&status["rows_open"], &status["backlog"]), (&json!(0), &json!(1)));
}

#[test]
fn a_submodule_must_be_at_its_recorded_commit() {
    let (repo, library) = (shop(), project("--- lib.txt\none"));
    repo.git(&format!("submodule add -q '{}' lib", library.root.display()));
    repo.commit().begin().do_the_work().write("lib/lib.txt", "two\n");
    repo.finish().denied_by(&["submodules-clean"]).says("lib.txt");
    repo.git("-C lib commit -qam Two");
    repo.finish().denied_by(&["worktree-clean", "submodules-clean"]);
    repo.commit().completes();
}

#[test]
fn git_cannot_be_told_to_look_away() {
    for flag in ["--skip-worktree", "--assume-unchanged"] {
        let repo = shop();
        repo.begin().git(&format!("update-index {flag} price.sh"));
        repo.do_the_work().finish().denied_by(&["worktree-clean"]);
    }
}
