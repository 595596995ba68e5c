//! The diff gates on a diff that adds 1,000 of Django's Python files and one made-up token.

use std::process::Command;

use gm_testkit::Repo;
use serde_json::{Value, json};

use crate::bench::{Bench, cpu_time, isolated, median, output, time};

const FILES: usize = 1000;
const OTHER_DIFF_GATES: [&str; 5] =
    ["tests-intact", "checks-intact", "tests-can-fail", "no-test-special-casing", "no-admit-deferral-markers"];

fn walk_with_diff(bench: &Bench, config: &Value) -> Repo {
    let repo = bench.repo();
    repo.write(".gm/gm.config.json", &config.to_string()).commit().cli(&["instruction", "Add it all"]).ok();
    let django = bench.peers.join("django-5.2.7");
    let listed =
        output(Command::new("find").args(["django", "tests", "-name", "*.py", "-size", "+0"]).current_dir(&django));
    let mut paths: Vec<_> = listed.lines().collect();
    paths.sort_unstable();
    // Spread over the whole tree, so that source and tests both have their share.
    for path in (0..FILES).map(|at| paths[at * paths.len() / FILES]) {
        repo.write(path, &String::from_utf8_lossy(&std::fs::read(django.join(path)).unwrap()));
    }
    repo.append("main.py", &format!("TOKEN = '{}_{}'\n", "ghp", "Zr8kT2mQv9XwL4nBc7Hd1YsF6gJp3AeU5oKi"));
    std::thread::sleep(std::time::Duration::from_millis(100));
    repo.git("add -A");
    repo
}

fn ask(repo: &Repo) -> f64 {
    let (time, reply) = cpu_time(isolated(repo, &repo.binary).args(["gates", "--json"]));
    assert!(reply.contains("a GitHub token"), "{reply}");
    time
}

fn ask_afresh(repo: &Repo) -> f64 {
    std::fs::remove_dir_all(repo.root.join(".git/gm/cache")).ok();
    ask(repo)
}

pub fn run(bench: &mut Bench) {
    let only_secrets =
        walk_with_diff(bench, &json!({"gates": Value::from_iter(OTHER_DIFF_GATES.map(|gate| (gate, false)))}));
    let repo = walk_with_diff(bench, &json!({}));
    eprintln!("the diff:{}", repo.git("diff --cached --shortstat"));
    let mut kingfisher = isolated(&repo, bench.peers.join("venv/bin/kingfisher"));
    kingfisher.args(["--no-update-check", "scan", ".", "--staged", "--no-validate", "--redact"]);
    // Its first run compiles its rules, and is left out.
    let rounds: Vec<_> =
        (0..6).map(|_| [cpu_time(&kingfisher).0, ask_afresh(&only_secrets), ask_afresh(&repo)]).skip(1).collect();
    let [theirs, secrets, all] = [0, 1, 2].map(|at| median(rounds.iter().map(|round| round[at])));
    bench.faster("Secrets gate, CPU", secrets, "kingfisher", theirs, 2.0);
    bench.faster("All diff gates, CPU", all, "kingfisher", theirs, 0.33);
    let edit = |round: usize| _ = repo.append("main.py", &format!("N{round} = {round}\n"));
    let again = median((0..9).map(|round| (edit(round), ask(&repo)).1));
    bench.faster("Again after a one-file edit, CLI, CPU", again, "the first time", all, 20.0);
    std::fs::remove_dir_all(repo.root.join(".git/gm/cache")).unwrap();
    let mut server = repo.mcp();
    let mut over_mcp = || time(|| assert!(!server.script("return (await gm.gates()).would_complete").1)).0;
    let first = over_mcp();
    bench.faster(
        "Again after a one-file edit, MCP",
        median((10..19).map(|round| (edit(round), over_mcp()).1)),
        "the first time",
        first,
        20.0,
    );
}
