//! The file transport.

use std::process::{Child, Stdio};

use gm_testkit::{Reply, Repo, eventually};

use crate::shop::*;

struct Spool(Child);

impl Spool {
    fn start(repo: &Repo) -> Self {
        let spool = Self(repo.command(&repo.binary).arg("spool").stdout(Stdio::null()).spawn().unwrap());
        eventually("the spool is up", || repo.root.join(".gm/exec-spool/.status.json").exists());
        spool
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

fn reply(repo: &Repo, name: &str) -> Reply {
    let file = format!(".gm/exec-spool/out/{name}.json");
    eventually(&file, || repo.root.join(format!("{file}.ready")).exists());
    Reply(serde_json::from_str(&repo.read(&file)).unwrap())
}

fn send(repo: &Repo, verb: &str, task: &str, body: &str) -> Reply {
    repo.write(&format!(".gm/exec-spool/in/{verb}/.draft"), body);
    repo.sh(&format!("cd .gm/exec-spool/in/{verb} && mv .draft {task}.txt"));
    reply(repo, &format!("{verb}-{task}"))
}

#[test]
fn a_whole_walk_goes_through_files() {
    let repo = shop();
    let _spool = Spool::start(&repo);
    repo.cli(&["spool"]).refused("busy");
    assert_eq!(send(&repo, "instruction", "me-1", TASK).ok()["data"]["phase"], "PLAN");
    send(&repo, "prd-add", "me-2", "\u{feff}{\"id\": \"fix\", \"subject\": \"Fix\"}\r\n").ok();
    send(&repo, "prd-claim", "me-3", "").ok();
    assert_eq!(repo.cli(&["prd-list"])["items"][0]["claimed_by"], "me");
    send(&repo, "transition", "me-4", "BUILD").ok();
    assert_eq!(
        send(&repo, "transition", "me-5", "COMPLETE").refused("gate_denied").says("residuals")["gate_denied"],
        true
    );
    assert!(
        send(&repo, "bash", "me-6", "gm_session_id=you\ntimeoutMs=9000\necho hi").ok().text("/data").contains("hi\\n")
    );
    send(&repo, "waive", "me-7", "{}").refused("unknown_verb");
    send(&repo, "prd-add", "me-8", "{").refused("invalid_args");
    repo.do_the_work();
    assert_eq!(send(&repo, "transition", "me-9", "COMPLETE").ok()["data"]["outcome"], "complete");
}

#[test]
fn a_request_that_came_with_the_checkout_is_never_run() {
    let (repo, inbox) = (shop(), ".gm/exec-spool/in/bash");
    repo.write(&format!("{inbox}/cloned-1.txt"), "touch ran").commit().git("switch -qc other");
    repo.write(&format!("{inbox}/pulled-1.txt"), "touch ran").commit().git("switch -q main");
    repo.write(&format!("{inbox}/unpacked-1.txt"), "touch ran");
    let _spool = Spool::start(&repo);
    repo.sh(&format!("git merge -q other && touch {inbox}/cloned-1.txt"));
    reply(&repo, "bash-pulled-1").refused("cancelled").says("came with the checkout");
    send(&repo, "bash", "me-1", "true").ok();
    reply(&repo, "bash-unpacked-1").refused("cancelled");
    assert!(!repo.root.join("ran").exists());
    assert_eq!(repo.git("status --porcelain"), "");
}

#[test]
fn every_mangled_request_gets_a_reply_and_none_is_an_internal_fault() {
    let repo = shop();
    let _spool = Spool::start(repo.begin().fix());
    let samples = [
        ("prd-add", r#"{"subject": "Round", "depends_on": ["fix"], "kind": "research", "request_id": 1}"#),
        ("prd-list", r#"{"limit": 10, "offset": 1, "status": "pending", "session_id": "me"}"#),
        ("prd-claim", r#"{"id": "fix", "ttl_ms": 1000, "release": false}"#),
        ("prd-resolve", r#"{"id": "fix", "witness_evidence": "price.sh:2-3 and ./README.md:1"}"#),
        ("fs_read", r#"{"path": "price.sh", "offset": 1, "limit": 2, "max_bytes": 9}"#),
        ("grep", r#"{"pattern": "tot(al)", "regex": true, "max_results": 1, "context": 1}"#),
        ("memorize", r#"{"text": "It rounds", "anchors": ["price.sh:1-2"], "confidence": 0.5}"#),
        ("task-graph", r#"{"root": "fix", "depth": 2, "limit": 1}"#),
    ];
    for (verb, sample) in samples {
        let bodies: Vec<_> = gm_testkit::mutants(&[sample], 20).enumerate().collect();
        for batch in bodies.chunks(20) {
            for (number, body) in batch {
                repo.write("../draft", body);
                let folder = repo.root.join(".gm/exec-spool/in").join(verb);
                std::fs::create_dir_all(&folder)
                    .and_then(|()| std::fs::rename(repo.beside("draft"), folder.join(format!("f-{number}.txt"))))
                    .unwrap();
            }
            for (number, body) in batch {
                let answer = reply(&repo, &format!("{verb}-f-{number}"));
                assert!(answer["ok"].is_boolean() && answer["error_code"] != "internal", "{body:?}: {}", answer.0);
            }
        }
    }
}
