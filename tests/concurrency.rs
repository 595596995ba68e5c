//! Many writers, and writers that die.

use std::{collections::BTreeSet, process::Stdio, time::Duration};

use serde_json::json;

use crate::shop::*;

fn notes(repo: &gm_testkit::Repo) -> Vec<String> {
    serde_json::from_value(repo.cli(&["prd-list", "--id", "fix"]).ok()["items"][0]["notes"].clone()).unwrap()
}

#[test]
fn eight_processes_writing_at_once_are_all_accepted_and_all_kept() {
    for (in_a_walk, over_mcp) in [(true, false), (true, true), (false, false), (false, true)] {
        let repo = &shop();
        if in_a_walk {
            _ = repo.begin()
        } else {
            _ = repo.write(".gm/prd/fix.yml", "id: fix\nsubject: Shared\n")
        }
        std::thread::scope(|scope| {
            for writer in 0..8 {
                scope.spawn(move || {
                    let mut server = over_mcp.then(|| repo.mcp());
                    let mut call = |verb, body| {
                        server
                            .as_mut()
                            .map_or_else(
                                || repo.gm(verb, Clone::clone(&body)),
                                |server| server.gm(verb, Clone::clone(&body)),
                            )
                            .ok()
                    };
                    for write in 0..5 {
                        call("prd-add", json!({"subject": "The same words"}));
                        call("prd-note", json!({"id": "fix", "note": format!("note-{writer}-{write}")}));
                    }
                });
            }
        });
        assert_eq!(repo.read(".gm/prd/fix.yml").matches("note-").count(), 40);
        assert_eq!(repo.sh("ls -A .gm/prd | wc -l"), "41");
        assert_eq!((&repo.cli(&["prd-list"])["total"], BTreeSet::from_iter(notes(repo)).len()), (&json!(41), 40));
    }
}

#[test]
fn of_eight_racing_sessions_one_gets_the_walk_and_one_the_row() {
    let repo = &shop();
    let winners = |verb: &str, body: fn(usize) -> serde_json::Value| {
        std::thread::scope(|scope| {
            let racers: Vec<_> = (0..8).map(|racer| scope.spawn(move || repo.gm(verb, body(racer)))).collect();
            racers.into_iter().map(|racer| racer.join().unwrap()).filter(|reply| reply["ok"] == true).count()
        })
    };
    assert_eq!(winners("instruction", |racer| json!({"prompt": format!("Task {racer}")})), 1);
    repo.cli(&["prd-add", "Wanted", "--id", "fix"]).ok();
    assert_eq!(winners("prd-claim", |racer| json!({"id": "fix", "session_id": format!("s{racer}")})), 1);
}

#[test]
fn kill_9_at_any_moment_loses_no_acknowledged_write() {
    let repo = &shop();
    repo.begin();
    let rounds = std::env::var("KILL_ROUNDS").map_or(15, |rounds| rounds.parse().unwrap());
    let writer = |seed: u64| {
        let (mut random, mut acknowledged) = (fastrand::Rng::with_seed(seed), Vec::new());
        for round in 0..rounds {
            let mut server = repo.mcp();
            let pid = rustix::process::Pid::from_child(&server.child);
            let delay = Duration::from_micros(random.u64(..120_000));
            let killer = std::thread::spawn(move || {
                std::thread::sleep(delay);
                rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
            });
            for write in 0.. {
                let name = format!("w{seed}-{round}-{write}");
                let id = server.start("tools/call", json!({"name": "gm_codemode", "arguments": {"code": format!("await gm.prd_add({{id: '{name}', subject: 'S'}})")}}));
                let Some(result) = server.answer(id) else { break };
                assert_ne!(result["isError"], true, "{result}");
                acknowledged.push(name);
            }
            killer.join().unwrap();
            // A call that is killed and then repeated takes effect once.
            let body =
                json!({"id": "fix", "note": format!("n{seed}-{round}"), "request_id": format!("{seed}-{round}")});
            let mut call =
                repo.command(&repo.binary).args(["prd-note", &body.to_string()]).stdout(Stdio::null()).spawn().unwrap();
            std::thread::sleep(delay / 3);
            call.kill().and_then(|()| call.wait()).unwrap();
            repo.gm("prd-note", body).ok();
        }
        acknowledged
    };
    let acknowledged = std::thread::scope(|scope| {
        [1, 2].map(|seed| scope.spawn(move || writer(seed))).map(|writer| writer.join().unwrap())
    })
    .concat();
    let listing = repo.cli(&["prd-list", "--limit", "1000000"]).ok();
    let kept = BTreeSet::from_iter(listing.ids());
    assert!(
        !acknowledged.is_empty()
            && acknowledged
                .iter()
                .all(|id| kept.contains(id.as_str()) && repo.root.join(format!(".gm/prd/{id}.yml")).exists())
    );
    assert_eq!(notes(repo).len(), 2 * rounds);
}
