//! Memories shared through a real ChromaDB server.

use std::{
    net::{TcpListener, TcpStream},
    process::{Child, Stdio},
    time::Duration,
};

use gm_testkit::Repo;
use serde_json::json;

use crate::shop::*;

struct Chroma(Child);

impl Chroma {
    fn start(beside: &Repo, port: u16) -> Self {
        let mut command = beside.command("chroma");
        command
            .args(["run", "--host", "127.0.0.1", "--port", &port.to_string(), "--path"])
            .arg(beside.beside("chroma"));
        command.env("HOME", beside.beside("home")).env("ANONYMIZED_TELEMETRY", "False").stdout(Stdio::null());
        let server = Self(command.spawn().unwrap());
        let is_up = |_| {
            TcpStream::connect(("127.0.0.1", port)).map_err(|_| std::thread::sleep(Duration::from_millis(100))).is_ok()
        };
        assert!((0..600).any(is_up));
        server
    }
}

impl Drop for Chroma {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

#[test]
#[ignore = "needs chromadb"]
fn two_clones_share_memories_and_lose_none_while_the_server_is_away() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let [one, two, stranger] = [(); 3].map(|()| shop());
    let projects = json!({one.root.to_str().unwrap(): "shop", "git@forge.example:acme/shop": "shop"});
    let config = json!({"chroma": {"url": format!("http://127.0.0.1:{port}"), "projects": projects}, "sync": {"debounce_ms": 0}});
    let server = Chroma::start(&one, port);
    for repo in [&two, &stranger] {
        repo.git("remote add origin git@forge.example:acme/shop.git");
    }
    stranger.write(".gm/gm.config.json", &config.to_string());
    for repo in [&one, &two] {
        repo.configure_user(config.clone());
    }
    let keys = |repo: &Repo, query: &str| {
        let reply = repo.gm("recall", json!({ "query": query })).ok();
        reply["hits"].as_array().unwrap().iter().map(|hit| hit["key"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    for number in 0..320 {
        one.write(&format!(".gm/memories/old{number}.md"), &format!("Shelf holds item{number}"));
    }
    let kept =
        one.gm("memorize", json!({"key": "total", "text": "The total subtracts", "anchors": "price.sh#total"})).ok();
    assert_eq!(kept["notices"], json!(null));
    assert_eq!([keys(&two, "subtracts"), keys(&two, "item319")], [["total"], ["old319"]]);
    assert!(two.git("status --porcelain").is_empty() && keys(&stranger, "subtracts").is_empty());
    two.cli(&["forget", "--stale"]).refused("invalid_args");
    assert_eq!(two.fix().cli(&["recall", "subtracts"])["hits"][0]["status"], "stale");
    two.gm("memorize", json!({"key": "total", "text": "The total takes a percentage"})).ok();
    assert_eq!(keys(&one, "percentage"), ["total"]);

    drop(server);
    one.gm("memorize", json!({"key": "label", "text": "Labels are unchanged"})).ok().says("cannot be used");
    one.cli(&["forget", "total"]).ok();
    two.cli(&["recall", "percentage"]).ok().says("local store").says("takes a percentage");
    let _server = Chroma::start(&one, port);
    assert_eq!([keys(&one, "labels"), keys(&two, "labels")], [["label"], ["label"]]);
    assert!(keys(&two, "percentage").is_empty() && keys(&one, "percentage").is_empty());
    two.gm("memorize", json!({"key": "total", "text": "The total is rounded"})).ok();
    assert_eq!(keys(&one, "rounded"), ["total"]);
}

#[test]
#[ignore = "needs chromadb"]
fn when_two_clones_write_one_memory_both_texts_are_kept() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let [one, two] = [(); 2].map(|()| shop());
    let projects = json!({one.root.to_str().unwrap(): "shop", two.root.to_str().unwrap(): "shop"});
    let config = json!({"chroma": {"url": format!("http://127.0.0.1:{port}"), "projects": projects}, "sync": {"debounce_ms": 0}});
    let write = |repo: &Repo, key: &str, text: &str| repo.gm("memorize", json!({"key": key, "text": text})).ok();
    for (repo, key, text) in [
        (&one, "a", "Rates round down"),
        (&two, "a", "Rates come from the bank"),
        (&two, "b", "Fees are waived"),
        (&one, "b", "Fees double at night"),
    ] {
        write(repo.configure_user(config.clone()), key, text);
    }
    let _server = Chroma::start(&one, port);
    one.cli(&["recall", "rates"]).ok();
    two.cli(&["recall", "rates"]).ok().says("Two clones wrote different texts");
    for repo in [&one, &two] {
        repo.cli(&["recall", "rates"]).says("round down").says("from the bank");
        repo.cli(&["recall", "fees"]).says("are waived").says("at night");
    }
    // A correction of a text that its writer had seen is no clash.
    write(&one, "a", "Rates come from the broker");
    assert!(!two.cli(&["recall", "rates"]).says("broker").to_string().contains("bank"));
}

#[test]
fn a_memory_that_the_server_will_not_take_holds_up_no_other() {
    let stored = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let taken = stored.clone();
    let server = gm_testkit::Server::start(move |request| {
        let body: serde_json::Value = serde_json::from_str(request.split_once("\r\n\r\n").unwrap().1).unwrap();
        let lengths =
            |column: &str| body[column].as_array().into_iter().flatten().map(|it| it.as_str().unwrap().len()).max();
        if lengths("documents") > Some(16_384) || lengths("ids") > Some(128) {
            return gm_testkit::Response::status(400);
        }
        taken.lock().unwrap().extend(body["documents"].as_array().map(|_| body["ids"].to_string()));
        gm_testkit::Response::json(&json!({"id": "c", "ids": [], "metadatas": []}))
    });
    let (repo, long_key) = (shop(), "k".repeat(130));
    repo.write(".gm/memories/huge.md", &"word ".repeat(4000)).write(&format!(".gm/memories/{long_key}.md"), "Short");
    repo.configure_user(json!({"chroma": {"url": server.url, "projects": {repo.root.to_str().unwrap(): "shop"}}}));
    repo.gm("memorize", json!({"key": "small", "text": "Labels are plain"})).ok().says("huge").says(&long_key);
    assert_eq!(*stored.lock().unwrap(), [r#"["small"]"#]);
}
