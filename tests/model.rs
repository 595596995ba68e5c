//! The real embedding model, and getting it.

use gm_testkit::{Repo, Response, Server, eventually};
use serde_json::json;

use crate::shop::*;

const ANIMALS: &str = "--- a.py\ndef feed_puppy(bowl):\n    return bowl.fill('kibble for the hound')\n--- b.py\ndef compute_interest(loan):\n    return loan.principal * loan.rate\n\
                       --- c.py\ndef brew_espresso(beans):\n    return grind(beans)";

/// The model is kept between runs, in the build folder.
pub fn with_model(repo: &Repo) -> Repo {
    let repo = repo.with_env("GM_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/home"));
    repo.with_env("GM_OFFLINE", "0").cli(&["models", "fetch"]).ok();
    repo
}

#[test]
#[ignore = "needs pip or npm, and the network"]
fn meaning_finds_what_shares_no_word_and_vectors_are_made_once() {
    let repo = with_model(&project(ANIMALS));
    assert_eq!(repo.cli(&["codesearch", "give a dog some food"])["hits"], json!([]));
    assert_eq!(repo.cli(&["codeinsight_index", "--embeddings"]).ok()["vectors"], 3);
    for (query, path) in [("give a dog some food", "a.py"), ("what a mortgage costs", "b.py"), ("make coffee", "c.py")]
    {
        let reply = repo.cli(&["codesearch", query]).ok();
        assert_eq!((reply.text("/hits/0/path"), reply.text("/ranking")), (path.into(), "hybrid".into()));
    }
    repo.sh("mkdir lib && mv a.py lib/ && rm c.py");
    assert_eq!(repo.cli(&["codeinsight_index", "--embeddings"]).ok()["vectors"], 3);
    assert!(!repo.cli(&["codesearch", "make coffee"]).to_string().contains("c.py"));
    let broken = repo.with_env("ORT_DYLIB_PATH", repo.root.join("b.py")).cli(&["codesearch", "loan interest"]).ok();
    assert_eq!(broken.says("cannot run").text("/hits/0/path"), "b.py");
}

#[test]
#[ignore = "needs pip or npm, and the network"]
fn a_server_embeds_in_the_background_and_ends_cleanly_meanwhile() {
    let repo = with_model(&project(ANIMALS));
    let mut mcp = repo.mcp();
    let mut finds = |query: &str, path: &str| {
        eventually(query, || mcp.gm("codesearch", json!({ "query": query })).ok()["hits"][0]["path"] == path)
    };
    finds("make coffee", "c.py");
    repo.write("d.py", "def hoist_sails(mast):\n    return rigging.pull()\n");
    finds("a boat in the wind", "d.py");
    repo.write(
        "e.py",
        &(0..900)
            .map(|number| format!("def f{number}():\n    return '{}'\n", "some words ".repeat(30)))
            .collect::<String>(),
    );
    eventually("embedding is under way", || {
        mcp.gm("codesearch", json!({"query": "some words"}));
        mcp.gm("codeinsight", json!({"action": "status"}))["index"]["vectors"].as_u64() > Some(10)
    });
    mcp.child.stdin.take();
    assert!(mcp.child.wait().unwrap().success());
}

#[test]
#[ignore = "needs npm, and the network"]
fn without_pip_the_runtime_comes_through_npm() {
    let repo = project(ANIMALS);
    repo.at(repo.beside("bin")).write("python3", "#!/bin/sh\nexit 1\n").sh("chmod +x python3");
    let path = format!("{}:{}", repo.beside("bin").display(), std::env::var("PATH").unwrap());
    let repo = repo.with_env("PATH", path).with_env("GM_OFFLINE", "0");
    assert_eq!(repo.cli(&["codeinsight_index", "--embeddings"]).ok()["vectors"], 3);
}

#[test]
fn a_download_with_another_hash_is_thrown_away() {
    let hub = Server::start(|_| Response::json(&json!({"not": "the model"})));
    let repo = shop().with_env("HF_ENDPOINT", &hub.url);
    repo.cli(&["models", "fetch"]).refused("model_unavailable").says("not the pinned one");
    assert_eq!(repo.sh("find ../home -name '*.json'"), "");
    shop().cli(&["models", "fetch"]).refused("model_unavailable").says("GM_OFFLINE");
}
