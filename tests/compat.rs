//! Real files of the original gm. They are not part of this project: `COMPAT_DIR` names the folder that has them.

use gm_messages::graph::Graph;
use serde_json::json;

use crate::{shop::*, workflows::follow};

fn sample(name: &str) -> String {
    let folder = std::env::var("COMPAT_DIR").expect("set COMPAT_DIR to the folder of the original gm's sample files");
    std::fs::read_to_string(format!("{folder}/{name}")).unwrap()
}

#[test]
#[ignore = "needs COMPAT_DIR"]
fn both_graphs_load_unchanged_and_can_be_walked() {
    let by_every_gate =
        ["G_START", "G_CONTRACT", "UBIQ", "G_INDEP", "DIJKSTRATEST", "G_NET", "NODELETE", "G_DONE", "G_SWEEP"];
    for (name, stops) in [("graph-9phase.json", &[][..]), ("graph-146.json", &by_every_gate)] {
        let (repo, graph) = (shop(), serde_json::from_str::<Graph>(&sample(name)).unwrap());
        repo.write(GRAPH, &sample(name)).commit().cli(&["fsm-validate"]).ok();
        let mut mcp = repo.mcp();
        let first = mcp.gm("instruction", json!({ "prompt": TASK })).ok();
        assert_eq!((&first["workflow"], &first["prose_tier_degraded"]), (&json!("project"), &json!(null)));
        let mut route = vec![graph.initial().unwrap().key.as_str()];
        for stop in stops.iter().chain(&["COMPLETE"]) {
            route.extend(graph.route(route.last().unwrap(), stop).unwrap().iter().map(|edge| edge.to.as_str()));
        }
        follow(&repo, &mut mcp, &route[1..]);
        repo.cli(&["phase-status", "--require-complete"]).ok();
    }
}

#[test]
#[ignore = "needs COMPAT_DIR"]
fn the_fixpoint_is_not_done() {
    let repo = shop();
    repo.write(GRAPH, &sample("graph-146.json")).commit().cli(&["instruction", TASK]).ok();
    for to in ["CYNEFIN", "WARDLEY", "KNUTHOPT", "LOWERBOUND", "G_FIXPOINT"] {
        assert_eq!(repo.cli(&["transition", to]).ok()["outcome"], "open");
    }
    repo.cli(&["phase-status", "--require-complete"]).refused("not_complete");
}

#[test]
#[ignore = "needs COMPAT_DIR"]
fn its_settings_source_and_plans_open() {
    let repo = shop();
    repo.write(".gm/gm.config.json", &sample("gm.config.json")).cli(&["fsm-validate"]).ok();
    assert_eq!(repo.cli(&["config-resolve", "sync.debounce_ms"]).ok()["values"][0]["value"], 300_000);
    assert_eq!(repo.cli(&["config-resolve", "rssearch"]).ok()["no_effect"][0]["key"], "rssearch.table");
    repo.write(".gm/config.source.json", &sample("config.source.json.example"))
        .cli(&["instruction"])
        .says("not trusted");
    let plan = sample("legacy/browser-mutables.yml");
    let imported = repo.write(".gm/browser-mutables.yml", &plan).cli(&["import", ".gm/browser-mutables.yml"]).ok();
    assert_eq!(imported["unknowns"], plan.matches("- id:").count());
    let row = "prd/codesearch-triple-20-84566554108f8bd8.yml";
    assert_eq!(repo.write(&format!(".gm/{row}"), &sample(row)).cli(&["prd-list"]).ids(), ["CODESEARCH-TRIPLE-20"]);
}

#[test]
#[ignore = "needs the original gm's sample files"]
fn the_originals_memories_are_found() {
    let repo = shop().with_env("FROM", std::env::var("COMPAT_DIR").unwrap());
    repo.sh("cp -R \"$FROM/memories\" .gm/");
    repo.cli(&["recall", "mermaid"]).ok().says("mem-004529ae816df0d1-941");
}
