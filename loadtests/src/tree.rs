//! `gates` in a server on the Linux tree, beside `git status`.

use serde_json::json;

use crate::bench::{Bench, isolated, median, output, time};

const ROUNDS: usize = 21;

pub fn run(bench: &mut Bench) {
    let linux = bench.clone_of(&bench.peers.join("linux-source-6.1"));
    let mut server = linux.mcp();
    server.gm("instruction", json!({"prompt": "Sort faster", "workflow": "quick"})).ok();
    server.gm("prd-add", json!({"subject": "Sort faster"})).ok();
    for (measure, edits, target) in [("nothing changed", false, 10.0), ("after an edit", true, 3.0)] {
        let mut round = |number: usize| {
            if edits {
                linux.append("lib/sort.c", &format!("\nint sort_round_{number}(void) {{ return {number}; }}\n"));
            }
            let (ours, reply) = time(|| server.gm("gates", json!({})).ok());
            assert_eq!(reply.gate("worktree-clean").to_string().contains("lib/sort.c"), edits, "{}", reply.0);
            [ours, time(|| output(isolated(&linux, "git").args(["status", "--porcelain"]))).0]
        };
        let times: Vec<_> = (0..=ROUNDS).map(&mut round).skip(1).collect();
        let [ours, theirs] = [0, 1].map(|side| median(times.iter().map(|pair| pair[side])));
        bench.faster(&format!("`gates` on Linux over MCP, {measure}"), ours, "git status", theirs, target);
    }
}
