//! How soon an edit to a configuration repository is served, and what a sick remote costs a verb.

use std::time::Duration;

use gm_testkit::{GitServer, Mcp, eventually};
use serde_json::json;

use crate::bench::{Bench, median, time};

const DEBOUNCE_MS: f64 = 1000.0;
const EDITS: u64 = 8;

/// The median time of the verb that reads the configuration, over two debounce windows.
fn latency(server: &mut Mcp) -> f64 {
    let once = |_| {
        std::thread::sleep(Duration::from_millis(4));
        time(|| server.gm("instruction", json!({})).ok()).0
    };
    median((0..500).map(once))
}

pub fn run(bench: &mut Bench) {
    let (remote, repo) = (GitServer::start(bench.repo()), bench.repo());
    let source = &remote.source;
    source.write("gm.config.json", &json!({"sync": {"debounce_ms": DEBOUNCE_MS as u64}}).to_string()).commit();
    repo.name_users_source(json!({ "repo": remote.url })).cli(&["config-sync-now"]).ok();
    let mut server = repo.mcp();
    let walk = server.gm("instruction", json!({"prompt": "Return two from main"})).ok()["walk"].clone();

    let served_after = |edit: u64| {
        // Each edit falls in another part of the window.
        std::thread::sleep(Duration::from_millis(edit * DEBOUNCE_MS as u64 / EDITS));
        let words = format!("Edit number {edit}.");
        source.write("prose/plan.md", &words).commit();
        time(|| eventually(&words, || server.gm("instruction", json!({})).to_string().contains(&words))).0
    };
    let slowest = (0..EDITS).map(served_after).fold(0.0, f64::max);
    bench.below("Slowest of 8 edits to be served, debounce 1,000 ms", slowest.round(), "ms", DEBOUNCE_MS);

    let healthy = latency(&mut server);
    let troubles: [(&str, &dyn Fn()); 4] = [
        ("is force-pushed", &|| drop(source.git("commit -q --amend -m Other"))),
        ("holds a broken graph", &|| _ = source.write("fsm/graph.json", "{").commit()),
        ("has vanished", &|| drop(source.sh("mv .git ../gone"))),
        ("hangs", &|| remote.hang(true)),
    ];
    for (trouble, cause) in troubles {
        cause();
        let measure = format!("`instruction` over MCP while the remote {trouble}");
        bench.within(&measure, latency(&mut server), "with a healthy remote", healthy, 1.25);
        assert_eq!(server.gm("instruction", json!({}))["walk"], walk);
    }
}
