//! From spawning a server to its `initialize` reply, and what it costs while idle.

use std::{process::Command, time::Duration};

use gm_testkit::{Mcp, Repo};
use serde_json::json;

use crate::{
    bench::{Bench, isolated, median, output, time},
    plans,
};

const IDLE: Duration = Duration::from_secs(10);

fn start_time(command: &mut Command, repeats: usize) -> f64 {
    let once = |_| {
        let (elapsed, (mut server, hello)) = time(|| {
            let mut server = Mcp::spawn(command);
            server.lenient = true;
            let hello = server.initialize();
            (server, hello)
        });
        assert!(hello["serverInfo"].is_object(), "{hello}");
        // A peer's launcher may have a child, which ends with its input.
        server.child.stdin.take();
        std::thread::sleep(Duration::from_millis(100));
        elapsed
    };
    median((0..=repeats).map(once).skip(1))
}

pub fn run(bench: &mut Bench) {
    let repo = bench.repo();
    let peer = |path: &str, arguments: &[&str]| {
        let mut command = isolated(&repo, bench.peers.join(path));
        command.args(arguments);
        command
    };
    let backlog = "npm/node_modules/backlog.md-linux-x64/backlog";
    output(&mut peer(backlog, &["init", "bench", "--defaults", "--integration-mode", "none"]));
    let peers = [
        ("codegraph", peer("npm/node_modules/@colbymchenry/codegraph-linux-x64/bin/codegraph", &["serve", "--mcp"])),
        ("Backlog.md", peer(backlog, &["mcp", "start"])),
        ("semble", peer("venv/bin/semble", &[])),
        ("beads-mcp", peer("venv-beads/bin/beads-mcp", &[])),
        ("task-master", plans::task_master_command(bench, &repo)),
    ];
    let times = peers.map(|(name, mut command)| (name, start_time(&mut command, 3)));
    eprintln!("start-up, ms: {times:.0?}");
    let (fastest, theirs) = times.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
    bench.faster("MCP start", start_time(isolated(&repo, &bench.gm).arg("mcp"), 15), fastest, theirs, 20.0);
    footprint(bench, &plans::gm_plan(bench, 1000));
}

/// Measured after real use, with the plan loaded and the worktree watched.
fn footprint(bench: &mut Bench, repo: &Repo) {
    let mut server = repo.mcp();
    bench.below("`tools/list`", server.request("tools/list", json!({})).to_string().len() as f64, "bytes", 2500.0);
    let first = server.gm("instruction", json!({"prompt": "Return two from main", "rows": "all"})).ok();
    bench.below("First `instruction`", first.to_string().len() as f64, "bytes", 3000.0);
    for verb in ["prd-list", "gates"] {
        server.gm(verb, json!({})).ok();
    }
    let figure = |file: &str, name: &str| -> f64 {
        let text = std::fs::read_to_string(format!("/proc/{}/{file}", server.child.id())).unwrap();
        text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok()).unwrap()
    };
    std::thread::sleep(Duration::from_millis(200));
    let writes = figure("io", "syscw:");
    std::thread::sleep(IDLE);
    bench.below("Idle server, 1,000 rows loaded", (figure("status", "VmRSS:") / 102.4).round() / 10.0, "MB", 25.0);
    bench.below("Write calls in 10 idle seconds", figure("io", "syscw:") - writes, "calls", 0.0);
}
