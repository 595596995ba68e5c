//! Gates that run the project's own JavaScript or commands.

use gm_testkit::Repo;
use serde_json::{Value, json};

use crate::shop::*;

const HOOK: &str = ".gm/instructions/hooks/ours.js";

fn hooked(source: &str, mut gate: Value) -> Repo {
    (gate["name"], gate["hook"]) = (json!("ours"), json!("ours.js"));
    let repo = shop();
    repo.write(HOOK, source);
    let repo = guarded_by(repo, json!([gate]), json!({}));
    repo.begin();
    repo
}

#[test]
#[ignore = "needs Node"]
fn only_true_passes() {
    let refused = [
        ("return 'true'", "returned"),
        ("return 1", "returned 1"),
        ("console.log('true')", "returned nothing"),
        ("process.exit(0)", "returned nothing"),
        ("throw new Error('no licence')", "no licence"),
        ("return true)", "SyntaxError"),
        ("await new Promise(() => {})", "nothing can settle"),
        ("", "could not run"),
    ];
    for (source, words) in refused {
        guarded_move(&hooked(source, json!({"hook_mode": "hook-only"}))).denied_by(&["ours"]).says(words);
    }
    guarded_move(&hooked("for (;;);", json!({"hook_mode": "hook-only", "timeout_ms": 200})))
        .says("did not end within 200 ms");
    let source =
        "#!/usr/bin/env node\r\nreturn (await require('fs').promises.readFile('price.sh', 'utf8')).includes('100')";
    let repo = hooked(&format!("\u{feff}{source}"), json!({"hook_mode": "Hook_Only"}));
    guarded_move(&repo).denied_by(&["ours"]).says("returned false");
    guarded_move(repo.fix()).ok();
}

#[test]
#[ignore = "needs Node"]
fn the_mode_says_what_has_to_hold() {
    let (holds, fails) = ("worktree-clean", "prd-all-closed");
    let cases = [
        ("predicate-only", holds, false, true),
        ("predicate-only", fails, true, false),
        ("hook-only", fails, true, true),
        ("both", fails, true, false),
        ("both", holds, false, false),
        ("both", holds, true, true),
    ];
    for (mode, predicate, hook, passes) in cases {
        let repo = hooked(&format!("return {hook}"), json!({"hook_mode": mode, "predicate": predicate}));
        assert_eq!(guarded_move(&repo)["ok"], passes, "{mode} {predicate} {hook}");
    }
}

#[test]
fn a_hook_is_pinned_and_fails_closed() {
    let repo = hooked("return false", json!({"hook_mode": "hook-only"}));
    guarded_move(repo.write(HOOK, "return true")).denied_by(&["ours"]);
    let repo =
        guarded_by(shop(), json!([{"name": "ours", "hook": "../../../x.js", "hook_mode": "hook-only"}]), json!({}));
    guarded_move(repo.write("x.js", "return true").begin()).denied_by(&["ours"]).says("was missing");
}

#[test]
fn any_command_is_a_gate_that_a_dry_run_leaves_alone() {
    let repo = shop();
    repo.write(
        "logged.sh",
        "touch ../ran\ngit diff --quiet \"$GM_BASE\" -- README.md || exit 0\necho 'Say so in the README.'; exit 3\n",
    )
    .write(".gm/instructions/gates/logged.md", "Our rule 7.");
    let repo = guarded_by(repo, json!([{"name": "logged", "run": "sh logged.sh"}]), json!({}));
    assert_eq!(repo.begin().cli(&["gates"]).ok().gate("logged")["status"], "pending");
    assert!(!repo.beside("ran").exists());
    guarded_move(&repo).denied_by(&["logged"]).says("exited with 3").says("Say so in the README.").says("Our rule 7.");
    repo.append("README.md", "Percent.\n").do_the_work().cli(&["transition", "CHECKED"]).ok();
    repo.write("logged.sh", "exit 0\n")
        .commit()
        .finish()
        .denied_by(&["checks-intact"])
        .says("the gate `logged` runs this");
}

#[test]
#[ignore = "needs make"]
fn what_a_command_runs_cannot_be_rigged_for_the_move() {
    for (path, rigged) in [("lint.sh", "exit 0\n"), ("Makefile", "lint:\n\ttrue\n")] {
        let repo = shop();
        repo.fill("--- Makefile\nlint:\n\tsh lint.sh\n--- lint.sh\nexit 1");
        let repo = guarded_by(repo, json!([{"name": "lint", "run": "make lint"}]), json!({}));
        guarded_move(repo.begin().write(path, rigged)).denied_by(&["lint"]).says("the gate `lint` runs this");
    }
}

#[test]
fn a_graph_that_was_weakened_only_for_the_start_needs_a_person() {
    let repo = guarded_by(shop(), json!([{"name": "never", "run": "false"}]), json!({}));
    repo.swap(GRAPH, "\"false\"", "\"true\"").begin().git("checkout -q .gm/instructions");
    repo.do_the_work().cli(&["transition", "CHECKED"]).ok();
    repo.finish().denied_by(&["checks-intact"]);
}

#[test]
#[ignore = "needs util-linux's `script`"]
fn a_person_can_accept_a_broken_gate() {
    let repo = guarded_by(shop(), json!([{"name": "never", "run": "false"}]), json!({}));
    guarded_move(repo.begin().fix()).denied_by(&["never"]);
    assert!(at_a_terminal(&repo, "waive never --reason broken", "yes").contains("Accepted 1"));
    guarded_move(&repo).ok();
}
