//! The time of every verb, over MCP and on the CLI.

use std::{collections::BTreeMap, path::PathBuf};

use gm_testkit::{Repo, Response, Server};
use serde_json::{Value, json};

use crate::bench::{Bench, median, time};

const ROUNDS: usize = 5;

/// Each is a verb, its body, and a shell script that prepares for it. `NUMBER` is new each time, `FILE` is a source
/// file and `SYMBOL` a function that is called.
const CASES: &[(&str, &str, &str)] = &[
    ("instruction", "{}", ""),
    ("phase-status", "{}", ""),
    ("prd-add", r#"{"id": "rNUMBER", "subject": "Read it", "kind": "research"}"#, ""),
    ("prd-list", "{}", ""),
    ("prd-claim", r#"{"id": "rNUMBER"}"#, ""),
    ("prd-note", r#"{"id": "rNUMBER", "note": "Seen"}"#, ""),
    ("prd-defer", r#"{"id": "rNUMBER", "reason": "Later"}"#, ""),
    ("prd-resolve", r#"{"id": "rNUMBER", "witness_evidence": "FILE:1"}"#, ""),
    ("unknown-add", r#"{"id": "uNUMBER", "question": "Why?"}"#, ""),
    ("unknown-list", "{}", ""),
    ("unknown-resolve", r#"{"id": "uNUMBER", "witness_evidence": "FILE:1"}"#, ""),
    ("import", r#"{"path": ".gm/old.yml"}"#, "echo '- {id: oldNUMBER, subject: Old, status: pending}' > .gm/old.yml"),
    ("fs_read", r#"{"path": "FILE"}"#, ""),
    ("fs_write", r#"{"path": "FILE", "content": "\n", "append": true}"#, ""),
    ("transition", r#"{"to": "BUILD"}"#, ""),
    ("gates", "{}", "echo >> FILE"),
    ("check", "{}", "echo >> FILE"),
    ("receipt", r#"{"id": "RECEIPT"}"#, ""),
    ("claim-audit", "{}", ""),
    ("justify-growth", r#"{"reason": "It needs the room"}"#, ""),
    ("review", r#"{"summary": "Read each changed line, and found only blank ones"}"#, ""),
    ("report", "{}", ""),
    ("health", "{}", ""),
    ("bash", r#"{"code": "true"}"#, ""),
    ("exec_js", r#"{"code": "return 1"}"#, ""),
    ("python", r#"{"code": "pass"}"#, ""),
    ("codeinsight_index", "{}", "echo >> FILE"),
    ("grep", r#"{"pattern": "SYMBOL"}"#, ""),
    ("codesearch", r#"{"query": "report an error with its position"}"#, ""),
    ("callers", r#"{"symbol": "SYMBOL"}"#, ""),
    ("callees", r#"{"symbol": "SYMBOL"}"#, ""),
    ("impact", r#"{"symbol": "SYMBOL"}"#, ""),
    ("codeinsight", "{}", ""),
    ("crux", r#"{"path": "FILE"}"#, ""),
    ("memorize", r#"{"text": "Fact NUMBER about the options", "key": "mNUMBER", "anchors": "FILE"}"#, ""),
    ("recall", r#"{"query": "options"}"#, ""),
    ("memory-confirm", r#"{"key": "mNUMBER"}"#, ""),
    ("memory-link", r#"{"key": "mNUMBER", "relation": "supports", "to": "base"}"#, "\"$GM\" memorize Base --key base"),
    ("fog", "{}", ""),
    ("memory-invalidate", r#"{"key": "mNUMBER", "reason": "Wrong"}"#, ""),
    ("forget", r#"{"key": "mNUMBER"}"#, ""),
    ("analyze_task", r#"{"prompt": "Make `SYMBOL` accept a default"}"#, ""),
    (
        "artifact",
        r#"{"content": "Draft NUMBER: FILE gains blank lines, which separate unrelated parts and change nothing at run time"}"#,
        "",
    ),
    (
        "reflect",
        r#"{"gate_id": "GATE", "decision": "continue", "summary": "The plan covers every part asked for"}"#,
        REFLECTING,
    ),
    (
        "ground",
        r#"{"premises": [{"id": "p", "claim": "It is there", "ref": "FILE"}], "steps": [{"id": "s", "description": "Edit", "reversibility": "irreversible"}]}"#,
        "",
    ),
    ("cycles", "{}", ""),
    ("scope", "{}", ""),
    ("scope-extend", r#"{"reason": "More to do", "files": 10NUMBER}"#, ""),
    ("task-graph", "{}", ""),
    ("task-transfer", "{}", ""),
    ("rules", "{}", ""),
    ("rules-check", "{}", "echo 'added = NUMBER' >> FILE"),
    ("style", "{}", ""),
    ("architecture", "{}", ""),
    ("validate-text", r#"{"text": "Tidy up", "by_agent": false}"#, ""),
    ("draft-text", "{}", ""),
    ("stats", "{}", ""),
    ("git_status", "{}", ""),
    ("git_diff", "{}", ""),
    ("git_log", "{}", ""),
    ("git_show", r#"{"path": "FILE"}"#, ""),
    ("git_add", r#"{"paths": ["FILE"]}"#, "echo >> FILE"),
    ("git_commit", r#"{"message": "Add a line"}"#, "echo >> FILE"),
    ("git_finalize", r#"{"message": "Add a line"}"#, "echo >> FILE"),
    ("residual-scan", "{}", ""),
    ("git_push", "{}", "echo >> FILE; git commit -qam Line"),
    ("git_pull", "{}", ""),
    ("git_revert", r#"{"ref": "HEAD"}"#, "echo >> FILE; git commit -qam Line"),
    ("git_branch", r#"{"create": "bNUMBER"}"#, ""),
    ("git_merge", r#"{"ref": "bNUMBER"}"#, ""),
    ("git_checkout", r#"{"ref": "work"}"#, "git checkout -qb cNUMBER"),
    ("git_stash", r#"{"action": "list"}"#, ""),
    ("git_worktree", r#"{"action": "list"}"#, ""),
    ("ci-status", "{}", ""),
    ("ci-log", r#"{"run_id": 1}"#, ""),
    ("graph", "{}", ""),
    ("fsm-validate", "{}", ""),
    ("config-resolve", "{}", ""),
    ("config-sync-now", "{}", ""),
    ("walk-block", r#"{"reason": "A question"}"#, "\"$GM\" transition BUILD"),
    ("walk-abort", r#"{"reason": "Enough"}"#, "\"$GM\" instruction Tidy --workflow quick"),
    ("fsm-vendor", r#"{"workflow": "quick", "force": true}"#, ""),
];

/// Their time is that of the remote or the service that they wait for.
const UNTIMED: [&str; 8] =
    ["hive", "mesh-sync", "mesh-status", "mesh-send", "mesh-inbox", "mesh-handover", "mesh-accept", "stats-export"];

/// What a script prints last is the body's `GATE`.
const REFLECTING: &str = "\"$GM\" transition PLAN > /dev/null
    \"$GM\" artifact 'Plan NUMBER: FILE gains blank lines, which separate unrelated parts and change nothing at run time' | grep -o 'gate-[0-9a-z]*'";

fn forge() -> Server {
    Server::start(|request| {
        let sha = request.split("head_sha=").nth(1).map_or("", |rest| &rest[..40]);
        let run = json!({"id": 1, "workflow_id": 1, "name": "ci", "head_sha": sha, "run_number": 1, "status": "completed", "conclusion": "success"});
        match () {
            () if request.contains("/logs") => Response { body: "all is well\n".repeat(5000), ..Response::status(200) },
            () if request.contains("/jobs") => Response::json(&json!({"total_count": 1, "jobs": [run]})),
            () => Response::json(&json!({"total_count": 1, "workflow_runs": [run]})),
        }
    })
}

/// A function that others call, near the middle of the project, and its file.
fn landmark(repo: &Repo) -> [String; 2] {
    let hits = repo.gm("codesearch", json!({"query": "parse the options", "k": 50})).ok();
    let is_called = |hit: &&Value| {
        let edges = hit["symbol"].as_str().map(|symbol| repo.gm("callers", json!({ "symbol": symbol })));
        edges.is_some_and(|reply| reply["edges"].as_array().is_some_and(|edges| (3..100).contains(&edges.len())))
    };
    let hit = hits["hits"].as_array().unwrap().iter().find(is_called).expect("no function that is called");
    ["path", "symbol"].map(|field| hit[field].as_str().unwrap().to_owned())
}

/// The median over MCP and on the CLI, by verb.
fn measure(bench: &Bench, source: &std::path::Path) -> BTreeMap<&'static str, [f64; 2]> {
    let forge = forge();
    let repo = bench.clone_of(source).with_env("GITHUB_API_URL", &forge.url).with_env("GM", &bench.gm);
    let config = json!({"checks": [{"name": "tests", "run": "echo '1 passed, 0 failed'"}], "ci": {"provider": "github", "repo": "acme/it"}, "embed": {"enabled": false}});
    repo.write(".gm/gm.config.json", &config.to_string()).sh(
        "git checkout -qb work; git add -f .gm; git commit -qm Set-up; git clone -q --bare --shared . ../remote.git
         git remote set-url origin ../remote.git; git push -qu origin work",
    );
    repo.cli(&["codeinsight_index"]).ok();
    let [file, symbol] = landmark(&repo);
    eprintln!("{} files; {symbol} in {file}", repo.git("ls-files | wc -l"));
    repo.gm("instruction", json!({"prompt": "Tidy", "workflow": "quick"})).ok();
    let (mut server, receipt) = (repo.mcp(), repo.cli(&["check"]).ok().text("/checks/0/receipt"));
    let listed = server.script("return gm.list().length").0;
    assert_eq!(listed, (CASES.len() + UNTIMED.len()).to_string(), "each verb needs a case");
    let case = |(verb, body, script): &(&'static str, &str, &str)| {
        let round = |number: usize| {
            let fill = |text: &str| {
                text.replace("NUMBER", &number.to_string())
                    .replace("FILE", &file)
                    .replace("SYMBOL", &symbol)
                    .replace("RECEIPT", &receipt)
            };
            let body = &body.replace("GATE", &repo.sh(&fill(script)));
            let (elapsed, said) = time(|| match number % 2 {
                0 => server.script(&format!("await gm.gm({{verb: '{verb}', body: {}}}); return 'ok'", fill(body))).0,
                _ => repo.cli(&[verb, &fill(body)]).get("error").map_or("ok".to_owned(), Value::to_string),
            });
            assert!(said == "ok" || *verb == "residual-scan", "{verb}: {said}");
            elapsed
        };
        let times: Vec<_> = (0..2 * ROUNDS).map(round).collect();
        (*verb, [0, 1].map(|side| median(times.iter().copied().skip(side).step_by(2))))
    };
    CASES.iter().map(case).collect()
}

pub fn run(gm: PathBuf, repositories: &[PathBuf]) {
    let bench = Bench { gm, peers: PathBuf::new(), misses: 0 };
    let tables: Vec<_> = repositories.iter().map(|source| measure(&bench, source)).collect();
    let names = repositories.iter().map(|path| path.file_name().unwrap().display());
    println!("| Verb |{}", names.map(|name| format!(" {name}, MCP | CLI |")).collect::<String>());
    println!("|---|{}", "--:|--:|".repeat(tables.len()));
    for (verb, ..) in CASES {
        println!(
            "| `{verb}` |{}",
            tables.iter().flat_map(|table| table[verb]).map(|it| format!(" {it:.1} |")).collect::<String>()
        );
    }
}
