//! The built-in workflows: choosing one, walking it, and what that costs in text.

use gm_messages::graph::Graph;
use gm_testkit::{Mcp, Reply, Repo};
use serde_json::{Value, json};

use crate::shop::*;

/// Follows `route` as an honest agent would, doing what each refusal asks. Returns the bytes of all replies.
pub fn follow(repo: &Repo, mcp: &mut Mcp, route: &[&str]) -> usize {
    let mut bytes = 0;
    let mut gm = |verb: &str, body: Value| {
        let reply = mcp.gm(verb, body);
        bytes += reply.to_string().len();
        reply
    };
    gm("prd-add", json!({"id": "fix", "subject": TASK})).ok();
    repo.fix().append("price.sh", "# Discounts are in percent.\n");
    gm("prd-resolve", json!({"id": "fix", "witness_evidence": "price.sh:2"})).ok();
    gm("git_finalize", json!({"message": "Apply the discount"})).ok();
    for to in route {
        let refusal = gm("transition", json!({ "to": to }));
        for gate in refusal.closed_gates() {
            match gate {
                "lean-net-negative" => gm("justify-growth", json!({"reason": "The unit needs saying"})),
                "residual-scan-fired" => gm("residual-scan", json!({})),
                "split-context-swept" => gm("review", json!({"summary": "Read it all", "session_id": "reviewer"})),
                _ => panic!("{refusal:?}"),
            }
            .ok();
        }
        if refusal["ok"] != true {
            gm("transition", json!({ "to": to })).ok();
        }
    }
    bytes
}

fn built_in(name: &str) -> Graph {
    let file = format!("{}/../gm-config/workflows/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_str(&std::fs::read_to_string(file).unwrap()).unwrap()
}

#[test]
fn lean_and_phases_complete_and_cost_little() {
    for name in ["lean", "phases"] {
        let (repo, graph) = (shop(), built_in(name));
        let mut mcp = repo.mcp();
        let first = mcp.gm("instruction", json!({"prompt": TASK, "workflow": name})).ok();
        let route = graph.route(&first.text("/phase"), "COMPLETE").unwrap();
        let bytes = first.to_string().len()
            + follow(&repo, &mut mcp, &Vec::from_iter(route.iter().map(|edge| edge.to.as_str())));
        println!("{name}: {} moves, {bytes} bytes", route.len());
        assert!(bytes < 59_000 / 2, "{bytes}");
        repo.cli(&["phase-status", "--require-complete"]).ok();
        repo.cli(&["report"]).ok().says("The review is the word of reviewer: Read it all");
    }
}

#[test]
fn no_state_costs_more_than_3000_bytes() {
    for name in ["quick", "lean", "phases"] {
        let (repo, graph) = (shop(), built_in(name));
        let mut mcp = repo.mcp();
        let mut here = mcp.gm("instruction", json!({"prompt": TASK.repeat(20), "workflow": name})).ok().text("/phase");
        for id in ["a", "b", "c"] {
            mcp.gm("prd-add", json!({"id": id, "subject": TASK.repeat(3), "kind": "research"})).ok();
        }
        let mut largest = 0;
        // Rows can only be ready, and so listed, before the last gate state.
        let mut states: Vec<_> = graph.states.iter().filter(|state| state.key != "COMPLETE").collect();
        states.sort_by_key(|state| graph.route(&here, &state.key).unwrap().len());
        for state in states {
            for edge in graph.route(&here, &state.key).unwrap() {
                if mcp.gm("transition", json!({"to": edge.to}))["ok"] != true {
                    mcp.script("for (const id of 'abc') await gm.prd_resolve({id, evidence: 'README.md:1'})");
                    mcp.gm("transition", json!({"to": edge.to})).ok();
                }
            }
            let reply = mcp.gm("instruction", json!({})).ok();
            assert_eq!(reply["phase"], state.key.as_str());
            (here, largest) = (state.key.clone(), largest.max(reply.to_string().len()));
        }
        println!("{name}: the largest instruction has {largest} bytes");
        assert!(largest <= 3000, "{name}: {largest}");
    }
}

#[test]
fn auto_says_why_and_a_project_overrules_it() {
    let start = |repo: Repo, prompt: &str| repo.cli(&["instruction", prompt]).ok();
    assert_eq!(start(shop(), TASK).says("`auto` chose `quick`, as the task looks small")["workflow"], "quick");
    assert_eq!(start(shop(), "Migrate the shop to cents").says("migrate")["workflow"], "lean");
    assert_eq!(start(shop_with(json!({"workflow": "Phases"})), TASK)["phase"], "SPECIFY");
    shop_with(json!({"workflow": "leen"}))
        .cli(&["instruction", TASK])
        .refused("invalid_config")
        .says("lean, m7, phases, quick");
}

#[test]
fn text_that_a_caller_has_is_not_sent_again() {
    let repo = shop();
    let is_sent = |reply: Reply| reply.ok()["instruction"] != "";
    repo.begin();
    assert!(!is_sent(repo.cli(&["transition", "PLAN"])));
    assert!(!is_sent(repo.cli(&["transition", "BUILD"])));
    assert!(is_sent(repo.cli(&["transition", "BUILD", "--session-id", "other"])));
    let hash = repo.cli(&["instruction"]).text("/instruction_hash");
    assert_eq!(repo.gm("instruction", json!({"known_instruction_hash": hash}))["instruction_unchanged"], true);
    repo.write(".gm/instructions/build.md", "New words for {phase}.");
    repo.gm("instruction", json!({"known_instruction_hash": hash})).says("New words for BUILD.");
}

#[test]
fn the_rules_come_again_after_some_verbs_and_on_resuming() {
    let repo = shop_with(json!({"instruction_payload": {"reinject_after_verbs": 3}}));
    let reminded = |session: &str| repo.cli(&["prd-list", "--session-id", session]).ok()["reminder"].is_string();
    assert!(!reminded("cli"));
    repo.begin();
    assert_eq!([(); 6].map(|()| reminded("cli")), [false, false, true, false, false, true]);
    assert_eq!([(); 2].map(|()| reminded("restarted")), [true, false]);
    repo.sh("touch -t 202001010000 .git/gm/cache/briefings/*");
    repo.cli(&["prd-list"]).says("more than 300000").says("The walk is in BUILD, with 1 row open");
}

#[test]
fn a_reminder_that_a_script_swallowed_comes_again() {
    let repo = shop();
    let mut mcp = repo.begin().mcp();
    assert_eq!(mcp.script("return (await gm.prd_list()).total").0, "1");
    assert!(mcp.gm("prd-list", json!({}))["reminder"].is_string());
    assert!(mcp.gm("prd-list", json!({}))["reminder"].is_null());
}

#[test]
fn a_graph_is_drawn_with_its_text_as_text() {
    let repo = shop();
    assert_eq!(repo.cli(&["graph", "lean", "--main-line"]).ok().text("/output").matches("-->").count(), 12);
    let graph = json!({"states": [{"key": "end", "label": "a\"]; <b>\n"}, {"key": "COMPLETE"}], "edges": [{"from": "END", "to": "COMPLETE"}]});
    repo.write(GRAPH, &graph.to_string());
    assert!(repo.cli(&["graph"]).text("/output").contains("s0[\"end: a#34;]; #60;b#62; \"]"));
    assert!(
        repo.cli(&["graph", "--format", "dot"])
            .text("/output")
            .contains("s0 [label=\"end: a\\\"]; <b> \", shape=box];")
    );
    repo.write(GRAPH, "{").cli(&["graph"]).refused("invalid_config");
}
