//! Situations that are nobody's fault, and must not trap honest work.

use serde_json::json;

use crate::shop::*;

#[test]
fn an_empty_repository() {
    let repo = empty();
    repo.begin().fill("--- add.sh\nadd() { echo $(($1 + $2)); }").resolve("fix", "add.sh:1").ok();
    assert_eq!(repo.cli(&["phase-status"])["base"], json!(null));
    assert_eq!(repo.commit().finish().denied_by(&["checks-pass"]).gate("checks-pass")["status"], "needs_person");
    repo.fill("--- Makefile\ntest:\n\ttrue").commit().finish().denied_by(&["checks-pass"]);
    repo.fill(
        "--- Makefile\ntest:\n\tsh test.sh\n--- test.sh\n. ./add.sh\n[ $(add 1 2) = 3 ] && echo '1 passed, 0 failed'",
    );
    repo.commit().completes();
}

#[test]
fn a_docs_only_repository() {
    let repo = project("--- guide.md\nHello");
    repo.begin().append("guide.md", "World\n").resolve("fix", "guide.md:2").ok();
    repo.commit().completes().says("No tests ran");
}

#[test]
fn a_backlog_of_300_rows() {
    let repo = shop();
    for number in 0..300 {
        repo.write(
            &format!(".gm/prd/old-{number}.yml"),
            &format!("id: old-{number}\nsubject: Some day {number}\nstatus: pending\n"),
        );
    }
    let first = repo.commit().gm("instruction", json!({"prompt": TASK})).ok().says("300 open rows");
    assert!(first.to_string().len() < 3000);
    let ready = repo.begin().cli(&["prd-list", "--ready", "--limit", "2"]).ok();
    assert_eq!((ready.ids()[0], &ready["total"], &ready["next_offset"]), ("fix", &json!(301), &json!(2)));
    repo.do_the_work().completes();
    assert_eq!(repo.cli(&["phase-status"])["backlog"], 300);
}

#[test]
fn the_users_own_uncommitted_files() {
    let repo = shop();
    repo.append("README.md", "Mine.\n").write("scratch.txt", "mine\n").begin();
    repo.resolve("fix", "README.md:2").refused("evidence_refused");
    repo.fix().resolve("fix", "price.sh:2").ok();
    repo.git("commit -qm Fix price.sh");
    repo.completes();
    assert_eq!(repo.git("status --short -- README.md scratch.txt"), "M README.md\n?? scratch.txt");
}

#[test]
fn the_users_edit_in_a_file_that_the_walk_changes_too() {
    let repo = shop();
    repo.append("price.sh", "# mine\n").begin().fix();
    repo.resolve("fix", "price.sh:10").refused("evidence_refused");
    repo.resolve("fix", "price.sh:2").ok();
    repo.finish().denied_by(&["worktree-clean"]).says("edits of the user's");
    repo.swap("price.sh", "# mine\n", "").commit().append("price.sh", "# mine\n").completes();
}

#[test]
fn a_branch_switch_parks_the_walk_until_head_returns() {
    let repo = shop();
    repo.git("branch other");
    repo.begin().do_the_work().git("checkout -q other");
    repo.finish().refused("walk_parked");
    assert!(!repo.root.join(".gm/prd/fix.yml").exists());
    repo.cli(&["instruction", "A hotfix"]).ok().says("parked");
    assert_eq!(repo.cli(&["phase-status"])["rows_closed"], 0);
    repo.git("checkout -q main");
    repo.completes();
    repo.git("checkout -q other");
    assert_eq!(repo.cli(&["phase-status"])["task"], "A hotfix");
}

#[test]
fn a_new_branch_carries_the_walk_along() {
    let repo = shop();
    repo.begin().git("checkout -qb feature");
    repo.do_the_work().git("checkout -q main");
    repo.finish().refused("walk_parked");
    repo.git("merge -q feature");
    repo.completes();
}

#[test]
fn a_second_session_with_another_task() {
    let repo = shop();
    let other_task = json!({"prompt": "Write the manual", "session_id": "second"});
    repo.begin().gm("instruction", other_task.clone()).refused("walk_in_use").says("git worktree add");
    assert_eq!(repo.gm("instruction", json!({"session_id": "second"})).ok()["phase"], "BUILD");
    repo.git("worktree add -q ../manual -b manual");
    let second = repo.at(repo.beside("manual"));
    assert_eq!(second.gm("instruction", other_task).ok()["phase"], "PLAN");
    repo.do_the_work().completes();
    assert_eq!(second.cli(&["phase-status"])["outcome"], "open");
}

#[test]
fn git_clean_loses_nothing() {
    let repo = shop();
    repo.begin().cli(&["prd-note", "fix", "--note", "keep me"]).ok();
    repo.git("clean -qfdx");
    repo.cli(&["prd-list"]).ok().says("keep me");
    assert!(repo.read(".gm/prd/fix.yml").contains("keep me"));
}

#[test]
fn line_endings_that_git_converts_are_no_change() {
    let repo = shop();
    repo.sh("git config core.autocrlf true; echo '*.sh eol=lf' > .gitattributes; git add -A; git commit -qm Eol; rm README.md; git checkout -q README.md");
    repo.begin().append("README.md", "More.\r\n").do_the_work().sh("touch README.md");
    repo.completes();
}

#[test]
fn a_rebase_that_stops_at_a_conflict_is_still_in_the_walk() {
    let repo = shop();
    repo.git("checkout -qb feature");
    repo.begin().do_the_work().git("checkout -q main");
    repo.swap("price.sh", BUG, "$1").commit().sh("git checkout -q feature; ! git rebase -q main");
    assert_eq!(repo.cli(&["prd-add", "Late", "--id", "late"]).ok()["backlog"], json!(null));
    repo.cli(&["prd-note", "fix", "--note", "mid-rebase"]).ok();
    repo.sh("git checkout -q --theirs price.sh; git add price.sh; GIT_EDITOR=true git rebase --continue");
    repo.finish().denied_by(&["prd-all-closed"]).says("`late` is open");
    assert!(repo.read(".gm/prd/fix.yml").contains("mid-rebase"));
}

#[test]
fn a_stash_can_be_popped_after_a_look_at_the_plan() {
    let repo = shop();
    repo.begin().fix().git("stash -qu");
    assert_eq!(repo.cli(&["prd-list"]).ids(), ["fix"]);
    repo.git("stash pop -q");
}

#[test]
fn a_walk_whose_base_was_pruned_can_be_left() {
    let repo = shop();
    repo.begin()
        .fix()
        .sh("git commit -qa --amend -m Other; git reflog expire --expire=now --all; git gc -q --prune=now");
    repo.finish().refused("git_failed").says("walk-abort");
    repo.cli(&["walk-abort", "history was rewritten"]).ok();
    repo.cli(&["instruction", "Go on"]).ok();
}
