//! The exec and file verbs.

use serde_json::json;

use crate::shop::*;

#[test]
fn bash_runs_at_the_top_level_and_leaves_a_receipt() {
    let repo = shop();
    let run = repo.at(repo.root.join(".gm")).cli(&["bash", "cat README.md; cat; echo oops >&2"]).ok();
    assert_eq!(
        (&run["stdout"], &run["stderr"], &run["limit_ms"]),
        (&json!("# Shop\n"), &json!("oops\n"), &json!(300_000))
    );
    repo.cli(&["receipt", &run.text("/receipt")]).ok().says("# Shop");
    assert_eq!(repo.cli(&["bash", "{ exit 3; }"]).refused("exec_failed")["exit_code"], 3);
    assert_eq!(repo.cli(&["bash", "timeoutMs=99999999\ntrue"]).ok()["limit_ms"], 900_000);
}

#[test]
fn endless_output_is_bounded_and_stopped() {
    let run = shop().cli(&["bash", "timeoutMs=300\nyes"]).refused("exec_timeout");
    assert!(run["timed_out"] == true && run["truncated"] == true && run.text("/stdout").len() < 17_000);
}

#[test]
#[ignore = "needs Node and Python"]
fn node_and_python() {
    let repo = shop();
    repo.write("answer.py", "N = 42\n").write("answer.js", "exports.n = 42\n");
    assert_eq!(
        repo.cli(&["exec_js", "console.log('hi'); return {n: await require('./answer').n}"]).ok()["result"],
        json!({"n": 42})
    );
    repo.cli(&["exec_js", "throw new Error('boom')"]).refused("exec_failed").says("boom");
    repo.cli(&["exec_js", "await new Promise(() => {})"]).refused("exec_failed");
    assert_eq!(repo.cli(&["python", "import answer; print(answer.N)"]).ok()["stdout"], "42\n");
}

#[test]
fn files_are_read_by_range_and_written_whole() {
    let repo = shop();
    repo.gm("fs_write", json!({"path": "new/list.txt", "content": ["a", "b"]})).ok();
    repo.gm("fs-write", json!({"path": "new/list.txt", "content": "c\n", "append": true})).ok();
    let read = repo.gm("fs_read", json!({"path": "new/list.txt", "start_line": 2, "end_line": 2})).ok();
    assert_eq!(
        (&read["content"], &read["total_lines"], &read["next_start_line"]),
        (&json!("b\n"), &json!(3), &json!(3))
    );
    repo.gm("fs_write", json!({"path": "README.md", "content": ""})).refused("invalid_args");
    repo.sh("chmod +x test.sh");
    repo.gm("fs_write", json!({"path": "test.sh", "content": "true\n"})).ok();
    repo.sh("test -x test.sh");
}
