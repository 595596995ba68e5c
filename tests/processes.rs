//! No process outlives its call, or the host.

use gm_testkit::{Repo, eventually};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::shop::*;

/// A child, a grandchild that ignores SIGTERM, and on Linux one in a session of its own.
const FAMILY: &str = "(trap '' TERM; exec sleep 600) & echo $! >> ../pids
    if command -v setsid >/dev/null; then setsid sleep 600 & fi; echo $! >> ../pids
    echo $$ >> ../pids; sleep 600";

fn family(repo: &Repo) -> Vec<String> {
    let read = || std::fs::read_to_string(repo.beside("pids")).unwrap_or_default();
    eventually("the family starts", || read().lines().count() == 3);
    read().lines().map(str::to_owned).collect()
}

fn assert_all_end(repo: &Repo, pids: &[String]) {
    let states = || repo.sh(&format!("ps -o stat= -p {} || true", pids.join(",")));
    eventually("the family ends", || states().lines().all(|state| state.starts_with('Z')));
}

#[test]
fn however_the_host_leaves_nothing_stays() {
    for signal in [None, Some(Signal::INT), Some(Signal::TERM), Some(Signal::KILL)] {
        let repo = shop_with(json!({"checks": [{"name": "slow", "run": FAMILY}]}));
        let mut server = repo.mcp();
        server.start("tools/call", json!({"name": "gm_codemode", "arguments": {"code": "await gm.check()"}}));
        let pids = family(&repo);
        match signal {
            Some(signal) => kill_process(Pid::from_child(&server.child), signal).unwrap(),
            None => drop(server.child.stdin.take()),
        }
        eventually("the server exits", || server.child.try_wait().unwrap().is_some());
        assert_all_end(&repo, &pids);
    }
}

#[test]
fn a_cancelled_call_ends_its_children() {
    let repo = shop();
    let mut server = repo.mcp();
    let id = server.start(
        "tools/call",
        json!({"name": "gm_codemode", "arguments": {"code": format!("await gm.bash({})", json!(FAMILY))}}),
    );
    let pids = family(&repo);
    server.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
    assert_all_end(&repo, &pids);
    server.gm("prd-list", json!({})).ok();
}

#[test]
fn a_timeout_and_a_normal_exit_end_them_too() {
    let repo = shop();
    repo.cli(&["bash", &format!("timeoutMs=1500\n{FAMILY}")]).refused("exec_timeout");
    assert_all_end(&repo, &family(&repo));
    assert_all_end(&repo, &[repo.cli(&["bash", "sleep 600 & printf $!"]).ok().text("/stdout")]);
}
