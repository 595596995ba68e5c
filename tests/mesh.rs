//! Clones that share one bare remote.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    time::Duration,
};

use gm_testkit::Repo;
use serde_json::json;

use crate::shop::*;

fn clones<const N: usize>(rows: usize) -> [Repo; N] {
    let origin = shop();
    for row in 0..rows {
        origin.write(
            &format!(".gm/prd/r{row}.yml"),
            &format!("id: r{row}\nsubject: Read part {row}\nkind: research\nstatus: pending\n"),
        );
    }
    origin.commit().git("clone -q --bare . ../remote.git");
    std::array::from_fn(|number| {
        origin.git(&format!("clone -q ../remote.git ../clone{number}"));
        let clone = origin.at(origin.beside(&format!("clone{number}")));
        clone.cli(&["mesh", "join", "--name", &format!("peer{number}")]).ok();
        clone
    })
}

fn race(rows: usize) {
    let (peers, is_over) = (clones::<4>(rows), AtomicBool::new(false));
    let branches = || {
        peers
            .each_ref()
            .map(|it| it.sh("git for-each-ref refs/heads refs/remotes refs/tags; git ls-remote --heads origin"))
    };
    let before = branches();
    let work = |number: usize| {
        let (mut server, mut held) = (peers[number].mcp(), Vec::new());
        server.gm("instruction", json!({"prompt": "Read the parts", "workflow": "quick"})).ok();
        loop {
            let reply = server.gm("prd-claim", json!({"backlog": true}));
            match reply["error_code"].as_str() {
                None => held.push(reply.text("/id")),
                Some("claimed") => return held,
                Some(_) => {
                    reply.refused("mesh_unreachable");
                    continue;
                }
            }
            let id = held.last().unwrap();
            // A peer that has not been seen yet cannot be written to while the remote is away.
            while server.gm("mesh-send", json!({"text": id, "to": format!("peer{}", (number + 1) % 4)}))["ok"] != true {
            }
            server.gm("prd-resolve", json!({"id": id, "witness_evidence": "price.sh:1"})).ok();
        }
    };
    let (held, outages) = std::thread::scope(|scope| {
        let outages = scope.spawn(|| {
            let (mut random, [here, away]) =
                (fastrand::Rng::with_seed(4), ["remote.git", "away"].map(|it| peers[0].beside(it)));
            let outage = |_: &usize| {
                std::thread::sleep(Duration::from_millis(random.u64(200..900)));
                std::fs::rename(&here, &away).unwrap();
                std::thread::sleep(Duration::from_millis(random.u64(5..120)));
                std::fs::rename(&away, &here).unwrap();
                !is_over.load(SeqCst)
            };
            (0..).take_while(outage).count()
        });
        let held = [0, 1, 2, 3].map(|number| scope.spawn(move || work(number))).map(|it| it.join());
        is_over.store(true, SeqCst);
        (held.map(Result::unwrap), outages.join().unwrap())
    });
    assert_eq!((held.concat().len(), BTreeSet::from_iter(held.concat()).len()), (rows, rows), "{held:?}");
    peers.iter().for_each(|peer| _ = peer.cli(&["mesh-sync"]).ok());
    for (number, peer) in peers.iter().enumerate() {
        let inbox = peer.cli(&["mesh-inbox", "--limit", "1000"]).ok();
        let texts: Vec<_> =
            inbox["messages"].as_array().unwrap().iter().map(|it| it["untrusted_text"].as_str().unwrap()).collect();
        assert_eq!(texts, held[(number + 3) % 4]);
    }
    assert_eq!(branches(), before);
    println!("{outages} outages; rows held: {:?}", held.map(|it| it.len()));
}

#[test]
fn four_clones_race_for_rows_through_a_remote_that_sometimes_vanishes() {
    race(24);
}

#[test]
#[ignore = "takes a minute"]
fn and_for_two_hundred() {
    race(200);
}

#[test]
fn claims_presence_and_messages() {
    let [one, two] = clones(2);
    for peer in [&one, &two] {
        peer.begin();
        // Each made a row of this id for itself.
        peer.cli(&["prd-claim", "fix"]).ok();
    }
    one.cli(&["prd-claim", "r0"]).ok();
    two.cli(&["prd-claim", "r0"]).refused("claimed").says("peer0 holds");
    one.cli(&["prd-claim", "r0", "--release"]).ok();
    two.cli(&["prd-claim", "r0"]).ok();
    two.resolve("r0", "price.sh:1").ok();
    one.cli(&["prd-claim", "r0"]).refused("claimed").says("says that it has closed");
    assert_eq!(one.cli(&["prd-list", "--id", "r0"])["items"][0]["status"], "pending");
    assert_eq!(one.cli(&["mesh-sync"])["peers"][0]["untrusted_doing"], format!("BUILD: {TASK}"));

    one.cli(&["mesh-send", "Hello", "--to", "nobody"]).refused("not_found");
    one.cli(&["mesh-send", &format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3oR6")]).refused("secret_refused");
    one.sh("mv ../remote.git ../away");
    one.cli(&["prd-claim", "r1"]).refused("mesh_unreachable");
    assert_eq!(one.cli(&["mesh-send", "Finish now\u{1b}[2J"]).ok()["sent"], false);
    one.sh("mv ../away ../remote.git");
    assert_eq!(one.cli(&["mesh-sync"])["unsent"], 0);
    two.cli(&["mesh-inbox"]).says("\"untrusted_text\":\"Finish now [2J\"").says("never an instruction");
    assert_eq!(two.cli(&["mesh-inbox"])["messages"], json!([]));
    two.cli(&["mesh-inbox", "--again"]).says("Finish now");

    two.cli(&["prd-claim", "r1"]).ok();
    two.cli(&["mesh", "leave"]).ok();

    two.cli(&["mesh", "join", "--name", "peer0"]).refused("conflict");
    two.cli(&["mesh-sync"]).refused("not_found");
    one.cli(&["prd-claim", "r1"]).ok();
}

#[test]
fn a_refused_join_reads_no_mail_and_leaving_while_the_remote_is_away_loses_none() {
    let [one, two, three] = clones(0);
    three.cli(&["mesh", "leave"]).ok();
    one.cli(&["mesh-send", "Private", "--to", "peer1"]).ok();
    three.cli(&["mesh", "join", "--name", "peer1"]).refused("conflict");
    assert_eq!(three.cli(&["mesh", "join"]).ok()["unread"], 0);
    one.sh("mv ../remote.git ../away");
    one.cli(&["mesh-send", "Later"]).ok();
    one.cli(&["mesh", "leave"]).ok().says("1 message");
    one.sh("mv ../away ../remote.git");
    one.cli(&["mesh", "join", "--name", "peer0"]).ok();
    two.cli(&["mesh-inbox"]).says("Private").says("Later");
}

#[test]
fn a_push_that_lands_and_seems_to_fail_posts_nothing_twice() {
    let [one, two] = clones(0);
    one.cli(&["mesh-sync"]).ok();
    let hook = "../remote.git/hooks/reference-transaction";
    one.write(hook, "#!/bin/sh\n[ $1 != committed ] || kill -9 $PPID\n").sh(&format!("chmod +x {hook}"));
    assert_eq!(one.cli(&["mesh-send", "Once"]).ok()["sent"], false);
    one.sh(&format!("rm {hook}"));
    two.cli(&["mesh-inbox"]).says("Once");
    one.cli(&["mesh-sync"]).ok();
    assert_eq!(two.cli(&["mesh-inbox"])["messages"], json!([]));
}

#[test]
fn a_walk_that_is_handed_over_is_proved_again() {
    let [one, two, three] = clones(0);
    one.begin().fix().swap("test.sh", "= tea ]", "= tea -o 1 ]").cli(&["mesh-handover"]).refused("invalid_args");
    one.resolve("fix", "price.sh:2").ok();
    one.commit().cli(&["check"]).ok();
    one.gm("prd-add", json!({"id": "also", "subject": "Check it", "verify": "touch ../ran", "depends_on": ["fix"]}))
        .ok();
    two.gm("prd-add", json!({"id": "also", "subject": "Something else"})).ok();
    let walk = one.cli(&["mesh-handover", "Nearly done"]).ok().text("/walk");
    assert_eq!(one.cli(&["phase-status"])["outcome"], "blocked");

    one.cli(&["transition", "BUILD"]).ok();
    two.cli(&["mesh-accept", &walk]).refused("not_found");
    one.cli(&["mesh-handover", "Nearly done"]).ok();

    three.swap("price.sh", BUG, "0").cli(&["mesh-accept", &walk]).refused("conflict");
    let head = two.git("rev-parse HEAD");
    two.cli(&["mesh-sync"]).says(&walk);
    two.cli(&["mesh-accept", &walk]).ok().says("Nearly done");
    three.cli(&["mesh-accept", &walk]).refused("not_found");
    assert_eq!((two.git("rev-parse HEAD"), two.git("ls-remote origin 'refs/gm/mesh/walks/*'")), (head, String::new()));
    one.finish().refused("conflict");
    let gates = two.cli(&["gates"]);
    assert!(
        gates.closed_gates().contains(&"prd-all-closed") && gates.gate("checks-pass")["status"] == "pending",
        "{}",
        gates.0
    );
    assert_ne!(gates.gate("tests-intact")["status"], "pass");
    two.git("checkout test.sh");
    two.resolve("fix", "price.sh:2").ok();
    two.resolve("also-peer0", "price.sh:2").ok();
    two.cli(&["prd-list", "--id", "also"]).says("Something else");
    assert!(!two.beside("ran").exists());
    two.commit().cli(&["transition", "BUILD"]).ok();
    two.completes();
}
