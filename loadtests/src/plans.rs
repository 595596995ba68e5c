//! Add, list-ready and close, on plans that are chains of ten tasks. Each tool's plan is written in its own format.
//! The tools take turns, ten calls at a time, so that a slow moment of the machine falls on all of them.

use std::process::Command;

use gm_testkit::{Mcp, Repo};
use serde_json::{Value, json};

use crate::bench::{Bench, isolated, median, output, time};

const WARM_UP: usize = 10;
const ROUNDS: usize = 60;
const TURN: usize = 10;

#[derive(Clone, Copy)]
enum Operation {
    Add,
    Ready,
    /// The first task of this chain.
    Close(usize),
}

type Tool<'a> = Box<dyn FnMut(Operation) + 'a>;

fn depends_on(task: usize) -> Option<usize> {
    (task % 10 != 1).then(|| task - 1)
}

pub fn gm_plan(bench: &Bench, rows: usize) -> Repo {
    let repo = bench.repo();
    for task in 1..=rows {
        let needs = depends_on(task).map(|before| format!("depends_on:\n- t{before}\n")).unwrap_or_default();
        repo.write(
            &format!(".gm/prd/t{task}.yml"),
            &format!("id: t{task}\nsubject: Task {task}\ndescription: Details\nstatus: pending\n{needs}"),
        );
    }
    repo.commit();
    repo
}

/// Every row counts in an open walk, so each write is journalled and each close has its evidence confirmed.
fn gm(bench: &Bench, rows: usize, over_mcp: bool) -> Tool<'static> {
    let repo = gm_plan(bench, rows);
    repo.gm("instruction", json!({"prompt": "Do it all", "rows": "all"})).ok();
    repo.swap("main.py", "1", "2");
    let mut server = over_mcp.then(|| repo.mcp());
    Box::new(move |operation| {
        let (verb, body) = match operation {
            Operation::Add => ("prd_add", json!({"subject": "Another task", "description": "Details"})),
            Operation::Ready => ("prd_list", json!({"ready": true, "limit": 10})),
            Operation::Close(chain) => {
                ("prd_resolve", json!({"id": format!("t{}", chain * 10 + 1), "witness_evidence": "main.py:2"}))
            }
        };
        let reply = match &mut server {
            Some(server) => server.script(&format!("return await gm.{verb}({body})")).0,
            None => output(isolated(&repo, &repo.binary).args([verb, &body.to_string(), "--json"])),
        };
        assert!(reply.starts_with(r#"{"ok":true"#), "{reply}");
    })
}

pub fn task_master_command(bench: &Bench, repo: &Repo) -> Command {
    repo.write(".taskmaster/config.json", &json!({"global": {"anonymousTelemetry": false}}).to_string());
    let mut command = isolated(repo, "node");
    command
        .arg(bench.peers.join("npm-tm/node_modules/task-master-ai/dist/mcp-server.js"))
        .env("TASK_MASTER_TOOLS", "standard");
    command
}

fn task_master(bench: &Bench, tasks: usize) -> Tool<'static> {
    let repo = bench.repo();
    let task = |id| json!({"id": id, "title": format!("Task {id}"), "description": "Details", "status": "pending", "priority": "medium", "dependencies": Vec::from_iter(depends_on(id)), "subtasks": []});
    repo.write(
        ".taskmaster/tasks/tasks.json",
        &json!({"master": {"tasks": Value::from_iter((1..=tasks).map(task)), "metadata": {}}}).to_string(),
    );
    let mut server = Mcp::spawn(&mut task_master_command(bench, &repo));
    server.lenient = true;
    server.initialize();
    Box::new(move |operation| {
        let (tool, mut arguments) = match operation {
            Operation::Add => ("add_task", json!({"title": "Another task", "description": "Details"})),
            Operation::Ready => ("next_task", json!({})),
            Operation::Close(chain) => {
                ("set_task_status", json!({"id": (chain * 10 + 1).to_string(), "status": "done"}))
            }
        };
        // The whole repository moves into the closure, or its directory would be deleted.
        let repo = &repo;
        arguments["projectRoot"] = json!(repo.root);
        let (text, failed) = server.tool(tool, arguments);
        assert!(!failed, "{text}");
    })
}

fn taskwarrior(bench: &Bench, tasks: usize) -> Tool<'static> {
    let repo = bench.repo();
    let uuid = |id: usize| format!("abcd{id:04x}-0000-4000-8000-000000000000");
    let task = |id| json!({"uuid": uuid(id), "description": format!("Task {id}"), "status": "pending", "depends": depends_on(id).map(uuid).unwrap_or_default()});
    repo.write("tasks.json", &Value::from_iter((1..=tasks).map(task)).to_string());
    std::fs::write(repo.beside("home/.taskrc"), "data.location=~/.task\nconfirmation=off\nhooks=off\n").unwrap();
    output(isolated(&repo, "task").args(["import", "tasks.json"]));
    Box::new(move |operation| {
        let words = match operation {
            Operation::Add => ["add".to_owned(), "Another task".to_owned()],
            Operation::Ready => ["ready".to_owned(), "limit:10".to_owned()],
            Operation::Close(chain) => [uuid(chain * 10 + 1), "done".to_owned()],
        };
        output(isolated(&repo, "task").args(words));
    })
}

/// For each operation, the median time of each tool.
fn race<const N: usize>(mut tools: [Tool; N]) -> [(&'static str, [f64; N]); 3] {
    let add: fn(usize) -> Operation = |_| Operation::Add;
    [("add", add), ("list ready", |_| Operation::Ready), ("close", Operation::Close)].map(|(name, operation)| {
        let mut times = [const { Vec::new() }; N];
        for first in (0..WARM_UP + ROUNDS).step_by(TURN) {
            for (tool, times) in tools.iter_mut().zip(&mut times) {
                // Lets the other tool's garbage collector and disk writes finish.
                std::thread::sleep(std::time::Duration::from_millis(200));
                times.extend((first..first + TURN).map(|round| time(|| tool(operation(round))).0));
            }
        }
        (name, times.map(|times| median(times.into_iter().skip(WARM_UP))))
    })
}

pub fn run(bench: &mut Bench) {
    for (name, [ours, theirs]) in race([gm(bench, 1000, true), task_master(bench, 1000)]) {
        bench.faster(&format!("MCP {name}, 1,000 rows"), ours, "task-master", theirs, 5.0);
    }
    for (name, [small, large]) in race([gm(bench, 1000, true), gm(bench, 10_000, true)]) {
        bench.faster(&format!("MCP {name}, 10,000 rows"), large, "gm at 1,000", small, 0.5);
    }
    for (name, [ours, theirs]) in race([gm(bench, 1000, false), taskwarrior(bench, 1000)]) {
        bench.faster(&format!("CLI {name}, 1,000 rows"), ours, "Taskwarrior", theirs, 2.0);
    }
}
