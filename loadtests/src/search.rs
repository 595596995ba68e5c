//! Indexing, searching and seeing an edit, on Django and on Linux.

use std::{
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use gm_testkit::{Mcp, Repo};
use serde_json::{Value, json};

use crate::bench::{Bench, cpu_time, isolated, median, output, typical};

const CODEGRAPH: &str = "npm/node_modules/@colbymchenry/codegraph-linux-x64/bin/codegraph";
const EDITED: &str = "django/shortcuts.py";

/// None of these was used to tune anything. The first of each list is the one that the peers' own figures are for.
const LITERALS: [&str; 3] = ["tcp_retransmit_skb", "ext4_mb_new_blocks", "Unable to mount root fs"];
const REGEXES: [&str; 2] = [r"spin_lock_irqsave\(&\w+->tx_lock", r"SYSCALL_DEFINE[0-9]\((read|write)v,"];
const QUESTIONS: [[&str; 2]; 3] = [
    ["how is the csrf token validated", "how does the oom killer select a victim"],
    ["where are database migrations ordered", "where are dirty pages written back to disk"],
    ["send an email with attachments", "pick the next task to run on a cpu"],
];
const SYMBOLS: [[&str; 2]; 3] = [
    ["get_object_or_404", "tcp_retransmit_skb"],
    ["constant_time_compare", "ext4_mb_new_blocks"],
    ["slugify", "out_of_memory"],
];

pub fn semble(bench: &Bench, repo: &Repo) -> Command {
    let mut command = isolated(repo, bench.peers.join("venv/bin/semble"));
    command.env("SEMBLE_MODEL_NAME", bench.peers.join("semble-model"));
    command
}

fn copy_of_django(bench: &Bench) -> Repo {
    let repo = bench.repo();
    repo.sh(&format!("cp -R '{}/.' .", bench.peers.join("django-5.2.7").display()));
    // Git trusts what it knows of a file only if that was written in an earlier tick.
    std::thread::sleep(Duration::from_secs(1));
    repo.commit();
    repo
}

fn ask(server: &mut Mcp, verb: &str, body: &Value) -> usize {
    let (text, failed) = server.script(&format!("const reply = await gm.{verb}({body}); return [reply.reminder, (reply.matches ?? reply.hits ?? reply.edges).length, reply]"));
    assert!(!failed, "{text}");
    text.split(',').find_map(|count| count.parse().ok()).unwrap()
}

pub fn run(bench: &mut Bench) {
    let django = copy_of_django(bench);
    let (ours, _) = cpu_time(isolated(&django, &bench.gm).arg("codeinsight_index"));
    let for_semble = copy_of_django(bench);
    let (theirs, found) = cpu_time(semble(bench, &for_semble).args(["search", QUESTIONS[0][0], "."]));
    assert!(found.contains("csrf"), "{found}");
    bench.faster("Cold index of Django, CPU", ours, "semble", theirs, 4.0);
    let for_codegraph = copy_of_django(bench);
    let codegraph = |arguments: &[&str]| {
        let mut command = isolated(&for_codegraph, bench.peers.join(CODEGRAPH));
        command.args(arguments).env("CODEGRAPH_MCP_TOOLS", "search");
        command
    };
    let (index, mut serve) = (codegraph(&["init", "--yes"]), codegraph(&["serve", "--mcp"]));
    bench.faster("Cold index of Django, CPU", ours, "codegraph", cpu_time(&index).0, 6.0);

    let mut server = django.mcp();
    let ours = after_an_edit(&django, 9, |name| server.gm("codesearch", json!({ "query": name })).to_string());
    let mut peer = started(&mut semble(bench, &for_semble));
    let theirs = after_an_edit(&for_semble, 3, |name| {
        peer.tool("search", json!({"query": name, "repo": for_semble.root, "max_snippet_lines": null})).0
    });
    bench.faster("From an edit to an answer that has it", ours, "semble", theirs, 20.0);
    peer = started(&mut serve);
    let theirs = after_an_edit(&for_codegraph, 3, |name| peer.tool("codegraph_search", json!({ "query": name })).0);
    bench.faster("From an edit to an answer that has it", ours, "codegraph", theirs, 20.0);
    peer.child.stdin.take();
    peer.child.wait().unwrap();

    let linux = django.at(bench.peers.join("linux-source-6.1"));
    index_linux(bench, &linux);
    let mut servers = [server, linux.mcp()];
    grep(bench, &linux, &mut servers[1]);
    for (verb, field, cases) in [("codesearch", "query", QUESTIONS), ("impact", "symbol", SYMBOLS)] {
        for case in cases {
            let [small, large] = [0, 1]
                .map(|side| typical(15, || assert!(ask(&mut servers[side], verb, &json!({ field: case[side] })) > 0)));
            bench.within(&format!("`{verb}` on Linux over MCP: {}", case[1]), large, "on Django", small, 10.0);
        }
    }
}

fn started(command: &mut Command) -> Mcp {
    let mut server = Mcp::spawn(command);
    server.lenient = true;
    server.initialize();
    server
}

/// Appends a function and asks for it until it is found. The first round, in which a server loads, does not count.
fn after_an_edit(repo: &Repo, rounds: usize, mut search: impl FnMut(&str) -> String) -> f64 {
    let round = |round: usize| {
        let name = format!("zebra_quagga_{}", ["okapi", "tapir", "gerenuk", "dikdik"][round % 4].repeat(1 + round / 4));
        let is_found = |reply: String| {
            reply.contains(EDITED)
                && [format!("def {name}("), format!("**{name}**")].iter().any(|it| reply.contains(it))
        };
        // semble checks nothing for a while after each build, which is not what is measured here.
        std::thread::sleep(Duration::from_secs(if rounds > 3 { 2 } else { 10 }));
        repo.append(EDITED, &format!("\n\ndef {name}(herd):\n    return herd\n"));
        let started = Instant::now();
        while !is_found(search(&name)) {
            assert!(started.elapsed() < Duration::from_secs(120), "{}", search(&name));
            std::thread::sleep(Duration::from_millis(20));
        }
        started.elapsed().as_secs_f64() * 1e3
    };
    median((0..=rounds).map(round).skip(1))
}

fn index_linux(bench: &mut Bench, linux: &Repo) {
    let mut timed = isolated(linux, "/usr/bin/time");
    let said = output(timed.args(["-f", "%e %M", "-o", "/dev/stdout"]).arg(&bench.gm).args([
        "codeinsight_index",
        "--rebuild",
        "--json",
    ]));
    assert!(said.contains("\"files_missing\":0"), "{said}");
    let figures: Vec<f64> = said.lines().last().unwrap().split(' ').map(|figure| figure.parse().unwrap()).collect();
    bench.below("Cold index of Linux, wall time", figures[0], "s", 120.0);
    bench.below("Cold index of Linux, peak memory", (figures[1] / 1024.0).round(), "MB", 1500.0);
}

fn grep(bench: &mut Bench, linux: &Repo, server: &mut Mcp) {
    let tool = |path: &Path| {
        let mut command = isolated(linux, path);
        command.env("CSEARCHINDEX", linux.beside("csearchindex"));
        command
    };
    let [rg, cindex, csearch] =
        ["conda/bin/rg", "deb/root/usr/bin/cindex", "deb/root/usr/bin/csearch"].map(|path| bench.peers.join(path));
    output(tool(&cindex).arg(&linux.root));
    for pattern in LITERALS.into_iter().chain(REGEXES) {
        let (body, lines) = (
            json!({"pattern": pattern, "regex": true, "max_results": 0}),
            output(tool(&rg).args(["-n", pattern, "."])).lines().count(),
        );
        let over_mcp = typical(15, || assert_eq!(ask(server, "grep", &body), lines));
        let mut commands = [tool(&rg), tool(&csearch), tool(&bench.gm)];
        commands[0].args(["-n", pattern, "."]);
        commands[1].args(["-n", pattern]);
        commands[2].args(["grep", &body.to_string()]);
        let [ripgrep, codesearch, on_cli] = commands.map(|mut command| typical(7, || drop(output(&mut command))));
        let shown = pattern.replace('|', "\\|");
        bench.faster(&format!("`grep` over MCP: `{shown}`"), over_mcp, "codesearch", codesearch, 2.0);
        bench.faster("the same", over_mcp, "ripgrep", ripgrep, 20.0);
        bench.faster("the same on the CLI", on_cli, "ripgrep", ripgrep, 2.0);
    }
}
