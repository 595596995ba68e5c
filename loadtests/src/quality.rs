//! NDCG@10 of gm and semble on a set of labelled queries.

use std::path::Path;

use gm_testkit::Mcp;
use serde_json::{Value, json};

use crate::{bench::Bench, search::semble};

fn read(file: &Path) -> Vec<Value> {
    serde_json::from_slice(&std::fs::read(file).unwrap_or_else(|cause| panic!("{}: {cause}", file.display()))).unwrap()
}

/// A labelled file gains once, at its first hit.
fn ndcg(hits: &Value, field: &str, case: &Value) -> f64 {
    let targets: Vec<_> = ["relevant", "secondary"]
        .iter()
        .flat_map(|list| case[list].as_array().unwrap())
        .map(|it| it.get("path").unwrap_or(it))
        .collect();
    let ranks = targets
        .iter()
        .filter_map(|target| hits.as_array().unwrap().iter().take(10).position(|hit| hit[field] == **target));
    let gain = |rank: usize| 1.0 / (rank as f64 + 2.0).log2();
    ranks.map(gain).sum::<f64>() / (0..targets.len()).map(gain).sum::<f64>()
}

/// `clones` has a git repository for each entry of the set, by its name.
pub fn run(bench: &mut Bench, set: &Path, clones: &Path, target: f64) {
    let mut means = Vec::new();
    for entry in read(&set.join("repos.json")) {
        let [name, revision, root] = ["name", "revision", "root"].map(|field| entry[field].as_str().unwrap());
        let repo = bench.repo().with_env("GM_HOME", bench.peers.join("gm-home"));
        repo.sh(&format!("rm main.py; git -C '{}' archive {revision} {root} | tar x", clones.join(name).display()));
        let cases = read(&set.join(format!("{name}.json")));
        let mean = |score: &mut dyn FnMut(&Value) -> f64| cases.iter().map(score).sum::<f64>() / cases.len() as f64;
        let ours =
            |case: &Value| ndcg(&repo.gm("codesearch", json!({"query": case["query"]})).ok()["hits"], "path", case);
        repo.commit();
        let lexical = mean(&mut |case| ours(case));
        assert_ne!(
            repo.cli(&["codeinsight_index", "--embeddings"]).ok()["vectors"],
            0,
            "run install-peers.sh to get the model"
        );
        let mut peer = Mcp::spawn(&mut semble(bench, &repo));
        peer.initialize();
        let mut theirs = |case: &Value| {
            let (found, _) = peer.tool("search", json!({"query": case["query"], "repo": repo.root, "top_k": 10}));
            serde_json::from_str::<Value>(&found)
                .ok()
                .filter(|it| it["results"].is_array())
                .map_or(0.0, |it| ndcg(&it["results"], "file_path", case))
        };
        means.push([mean(&mut |case| ours(case)), lexical, mean(&mut theirs)]);
        eprintln!("{name}: gm, gm without vectors, semble: {:.3?}", means[means.len() - 1]);
    }
    let [hybrid, lexical, theirs] = [0, 1, 2].map(|at| means.iter().map(|it| it[at]).sum::<f64>() / means.len() as f64);
    bench.above("NDCG@10", hybrid, &format!("without vectors {lexical:.3}; semble {theirs:.3}"), target);
}
