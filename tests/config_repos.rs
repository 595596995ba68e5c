//! Configuration repositories behind a real git server on loopback.

use gm_testkit::{GitServer, Mcp, Repo, eventually};
use serde_json::json;

use crate::shop::*;

const MARKER: &str = ".gm/exec-spool/.config-repo-unreachable.json";

fn remote() -> GitServer {
    GitServer::start(project("--- prose/plan.md\nFirst words."))
}

fn shop_using(remote: &GitServer, debounce_ms: u64) -> Repo {
    let repo = shop();
    repo.swap(
        ".gm/gm.config.json",
        "{\"checks\"",
        &format!("{{\"sync\": {{\"debounce_ms\": {debounce_ms}}}, \"checks\""),
    )
    .commit();
    repo.name_users_source(json!({"repo": remote.url, "reference": "main"}));
    repo
}

#[track_caller]
fn comes_to_say(mcp: &mut Mcp, words: &str) {
    eventually(words, || mcp.gm("instruction", json!({})).ok().to_string().contains(words));
}

#[test]
fn a_projects_source_is_not_contacted_before_it_is_trusted() {
    let (remote, repo) = (remote(), shop());
    repo.write(".gm/config.source.json", &json!({"repo": remote.url}).to_string()).commit();
    repo.cli(&["instruction", TASK]).ok().says("prose_tier_degraded").says("gm trust");
    repo.mcp().gm("config-sync-now", json!({})).refused("needs_person");
    assert_eq!(remote.connections(), 0);
}

#[test]
fn all_processes_share_one_probe_and_fetch_only_what_moved() {
    let remote = remote();
    let repo = shop_using(&remote, 3_600_000);
    let mut servers = [(); 3].map(|()| repo.mcp());
    repo.cli(&["instruction", TASK]).ok();
    servers.iter_mut().for_each(|mcp| comes_to_say(mcp, "First words."));
    assert_eq!(remote.connections(), 2);
    repo.cli(&["config-sync-now"]).ok();
    assert_eq!(remote.connections(), 3);
    remote.source.write("prose/plan.md", "Second words.").commit();
    repo.cli(&["instruction"]).says("First words.");
    assert_eq!(repo.cli(&["config-sync-now"]).ok()["sources"][0]["commit"], remote.source.git("rev-parse HEAD"));
    servers[0].gm("instruction", json!({})).says("Second words.");
}

#[test]
fn a_walk_outlives_whatever_happens_to_the_remote() {
    let remote = remote();
    let (repo, source) = (shop_using(&remote, 100), &remote.source);
    repo.cli(&["config-sync-now"]).ok();
    let mut mcp = repo.mcp();
    mcp.gm("instruction", json!({ "prompt": TASK })).ok().says("First words.");

    source.write("prose/plan.md", "Rewritten history.").write("gm.config.json", r#"{"workflow": "lean"}"#);
    source.sh("git add -A && git commit -q --amend -m Other");
    comes_to_say(&mut mcp, "Rewritten history.");

    source
        .write("fsm/graph.json", "{\"states\": [{\"key\": \"A\"}], \"edges\": []}")
        .write("prose/plan.md", "Half done.")
        .commit();
    comes_to_say(&mut mcp, "fsm/graph.json, line 1: there is no state COMPLETE");
    mcp.gm("instruction", json!({})).says("Rewritten history.");

    let graph = json!({"states": [{"key": "A"}, {"key": "COMPLETE"}], "edges": [{"from": "A", "to": "COMPLETE", "gates": ["nope"]}]});
    source.write("fsm/graph.json", &graph.to_string()).commit();
    comes_to_say(&mut mcp, "fsm_unknown_predicate");

    source.sh("mv .git ../gone");
    comes_to_say(&mut mcp, "cannot be reached");
    eventually("the marker is written", || {
        repo.root.join(MARKER).exists() && repo.read(MARKER).contains("cannot be reached")
    });
    assert_eq!(mcp.gm("instruction", json!({})).says("Rewritten history.")["prose_tier_degraded"], true);

    source.sh("mv ../gone .git && git rm -q fsm/graph.json && git commit -qm Mend");
    comes_to_say(&mut mcp, "Half done.");
    eventually("the marker is removed", || !repo.root.join(MARKER).exists());

    remote.hang(true);
    let before = remote.connections();
    eventually("a probe hangs", || remote.connections() > before);
    mcp.gm("prd-add", json!({"id": "fix", "subject": TASK})).ok();
    mcp.gm("transition", json!({"to": "BUILD"})).ok();
    repo.do_the_work();
    assert_eq!(mcp.gm("transition", json!({"to": "COMPLETE"})).ok()["outcome"], "complete");
}

#[test]
fn a_shell_call_starts_its_walk_though_the_remote_hangs() {
    let remote = remote();
    remote.hang(true);
    let repo = shop_using(&remote, 0);
    repo.cli(&["instruction", TASK]).ok().says("did not answer in time").says("the next tier is served");
    assert!(repo.read(MARKER).contains("did not answer"));
    repo.cli(&["transition", "BUILD"]).ok();
    assert_eq!(remote.connections(), 1);
}

#[test]
fn a_repositorys_graph_and_commands_are_pinned_and_its_links_lead_nowhere() {
    let (source, repo) = (guarded_by(empty(), json!([{"name": "never", "run": "false"}]), json!({})), shop());
    std::fs::write(source.beside("private"), "Private words.").unwrap();
    source.sh(&format!(
        "mkdir prose && ln -s '{}' prose/plan.md && git mv .gm/instructions/fsm fsm",
        source.beside("private").display()
    ));
    source.commit().git("tag -a v1 -m v1");
    repo.name_users_source(json!({"repo": source.root, "reference": "v1"}));
    repo.cli(&["config-sync-now"]).ok();
    assert!(!repo.cli(&["instruction", TASK]).ok().says("\"repository\"").to_string().contains("Private words"));
    source.swap("fsm/graph.json", "\"false\"", "\"true\"").commit().git("tag -fa v1 -m v1");
    repo.cli(&["config-sync-now"]).ok();
    guarded_move(repo.begin()).denied_by(&["never"]);
}

#[test]
fn an_address_is_only_an_address() {
    let repo = shop();
    let sources = [
        (json!({"repo": "--upload-pack=touch ran"}), "must be the address"),
        (json!({"repo": "ext::touch ran"}), "cannot be reached"),
        (json!({"repo": "x", "path": "../y"}), "must stay inside"),
        (json!({"repo": "x", "branch": "dev"}), "unknown key `branch`"),
        (
            json!({"repo": "https://me:hunter2@config.invalid/a"}),
            "https://config.invalid/a cannot be reached (GM_OFFLINE is set)",
        ),
    ];
    for (source, words) in sources {
        repo.name_users_source(source);
        assert!(!repo.cli(&["config-sync-now"]).says("\"ok\":false").says(words).to_string().contains("hunter2"));
    }
    assert_eq!(repo.sh("find .. -name ran"), "");
}
