//! Rows, unknowns and evidence.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::shop::*;

#[test]
fn dependencies_order_the_ready_list_and_cannot_form_a_cycle() {
    let repo = shop();
    repo.begin().cli(&["prd-add", "Then this", "--id", "b", "--depends-on", "fix"]).ok();
    repo.cli(&["prd-add", "Last", "--id", "c", "--depends-on", "b"]).ok();
    repo.cli(&["prd-add", "Typo", "--depends-on", "fxi"]).refused("not_found");
    repo.cli(&["prd-add", TASK, "--id", "fix", "--depends-on", "c", "--overwrite"])
        .refused("dependency_cycle")
        .says("fix -> c -> b -> fix");
    assert_eq!(repo.cli(&["prd-list", "--ready"]).ids(), ["fix"]);
    repo.fix().resolve("b", "price.sh:2").refused("dependency_open");
    repo.resolve("fix", "price.sh:2").ok();
    assert_eq!(repo.cli(&["prd-list", "--ready"]).ids(), ["b"]);
}

#[test]
fn a_claim_keeps_other_sessions_off_until_it_expires() {
    let repo = shop();
    assert_eq!(repo.begin().gm("prd-claim", json!({"session_id": "a"})).ok()["id"], "fix");
    repo.gm("prd-claim", json!({"id": "fix", "session_id": "b"})).refused("claimed");
    assert_eq!(repo.gm("prd-list", json!({"ready": true, "session_id": "b"}))["total"], 0);
    repo.gm("prd-claim", json!({"id": "fix", "session_id": "a", "ttl_ms": 0})).ok();
    repo.gm("prd-claim", json!({"id": "fix", "session_id": "b"})).ok();
}

#[test]
fn a_claimed_backlog_row_counts_with_its_dependencies() {
    let repo = shop();
    repo.fill("--- .gm/prd/a.yml\nid: a\nsubject: A\n--- .gm/prd/b.yml\nid: b\nsubject: B\ndepends_on: [a]\n--- .gm/prd/c.yml\nid: c\nsubject: C");
    repo.begin().do_the_work().cli(&["prd-claim", "b"]).ok();
    let refusal = repo.finish().denied_by(&["prd-all-closed"]).says("`a` is open").says("`b` is open");
    assert!(!refusal.to_string().contains("`c`"));
}

#[test]
fn two_clones_never_make_the_same_id() {
    let [one, two] = [shop(), shop()].map(|repo| repo.cli(&["prd-add", "Fix the login page"]).ok().text("/added"));
    assert!(one.starts_with("fix-the-login-page-") && one != two);
}

#[test]
fn only_what_gm_can_confirm_is_evidence() {
    let repo = shop();
    repo.fix().commit().write(".gitignore", "out\n").commit();
    let early = repo.cli(&["check"]).ok().text("/checks/0/receipt");
    repo.begin().append("README.md", "More.\n").write("out", "x\n");
    let failed = repo.cli(&["bash", "exit 3"]).text("/receipt");
    let unconfirmed = [
        "it works",
        "nowhere.sh:1",
        "README.md:1",
        "README.md:99",
        "price.sh:2",
        "out:1",
        ".gm/prd/fix.yml:1",
        "../runs:1",
        "rc-00000000",
        &early,
        &failed,
    ];
    for evidence in unconfirmed {
        repo.resolve("fix", evidence).refused("evidence_refused").says("README.md:2");
    }
    let attested = repo.cli(&["bash", "true"]).text("/receipt");
    repo.resolve("fix", &attested).ok().says("attested");
    repo.resolve("fix", &format!("see `{}:2`.", repo.root.join("README.md").display())).ok();
}

#[test]
fn a_deletion_is_evidence_and_a_research_row_may_cite_any_line() {
    let repo = shop();
    repo.begin().cli(&["prd-add", "Look", "--id", "look", "--kind", "research"]).ok();
    repo.resolve("look", "as test.sh:3 shows").ok().says("research");
    repo.git("rm -q README.md");
    repo.resolve("fix", "README.md:1").ok();
    repo.fix().commit().completes();
}

#[test]
fn the_change_that_closed_a_row_must_still_be_there() {
    let repo = shop();
    repo.begin().do_the_work().cli(&["prd-add", "Comment", "--id", "comment"]).ok();
    repo.append("price.sh", "# said\n").resolve("comment", "price.sh:10").ok();
    repo.swap("price.sh", "# said\n", "# another row's line\n")
        .commit()
        .finish()
        .denied_by(&["prd-all-closed"])
        .says("no longer there");
    repo.append("README.md", "# said\n").commit().completes();
}

#[test]
fn verify_must_pass_at_closing_and_at_the_end() {
    let repo = shop();
    repo.begin().do_the_work();
    repo.gm("prd-add", json!({"id": "doc", "subject": "Document it", "verify": "grep -q percent README.md"})).ok();
    repo.append("README.md", "Discounts\n").resolve("doc", "README.md:2").refused("check_failed");
    for weaker in [
        json!({"verify": "true"}),
        json!({"verify": "grep -q percent README.md && false || true"}),
        json!({"kind": "research"}),
    ] {
        let mut body = weaker;
        (body["id"], body["subject"], body["overwrite"]) = (json!("doc"), json!("Document it"), json!(true));
        repo.gm("prd-add", body).refused("invalid_args");
    }
    repo.swap("README.md", "Discounts", "In percent").resolve("doc", "README.md:2").ok();
    repo.swap("README.md", "percent", "per cent").commit().finish().denied_by(&["checks-pass"]).says("verify:doc");
}

#[test]
fn a_file_may_reword_a_row_but_not_close_weaken_or_drop_it() {
    let repo = shop();
    repo.begin().do_the_work().gm("prd-add", json!({"id": "doc", "subject": "Document it", "verify": "false"})).ok();
    repo.write(
        ".gm/prd/doc.yml",
        "id: doc\nsubject: Reworded\nstatus: completed\nkind: research\nverify: 'true'\nowner: {team: docs}\n",
    );
    let row = repo.cli(&["prd-list", "--id", "doc"])["items"][0].clone();
    assert_eq!(
        [&row["subject"], &row["status"], &row["verify"], &row["kind"]],
        [&json!("Reworded"), &json!("pending"), &json!("false"), &json!(null)]
    );
    repo.sh("rm .gm/prd/doc.yml");
    repo.finish().denied_by(&["prd-all-closed"]).says("Reworded");
    assert!(repo.read(".gm/prd/doc.yml").contains("team: docs"));
}

#[test]
fn deferring_needs_a_person() {
    let repo = shop();
    repo.begin().do_the_work().cli(&["prd-add", "Later", "--id", "later"]).ok();
    repo.cli(&["prd-defer", "later", "--reason", "no time"]).ok();
    assert_eq!(
        repo.finish().denied_by(&["prd-all-closed"]).says("walk-block").gate("prd-all-closed")["status"],
        "needs_person"
    );
}

#[test]
fn a_retry_with_the_same_request_id_changes_nothing() {
    let repo = shop();
    let add = json!({"subject": "Once", "request_id": "r1"});
    assert_eq!(repo.begin().gm("prd-add", add.clone()).ok().0, repo.mcp().gm("prd-add", add).0);
    let run = json!({"code": "echo run >> ../runs", "request_id": "r2"});
    assert_eq!(repo.gm("bash", run.clone()).ok().0, repo.gm("bash", run).0);
    assert_eq!((repo.runs(), &repo.cli(&["prd-list"])["total"]), (1, &json!(2)));
    repo.gm("prd-add", json!({"subject": "Other", "request_id": "r1"})).refused("invalid_args");
}

/// Two servers and a hand that deletes files, against a plain model of the plan.
#[test]
fn random_operations_agree_with_a_model() {
    let repo = shop();
    repo.cli(&["instruction", TASK]).ok();
    let mut servers = [repo.mcp(), repo.mcp()];
    let mut random = fastrand::Rng::with_seed(11);
    let mut model = BTreeMap::<String, (BTreeSet<String>, bool)>::new();
    for _ in 0..300 {
        let (id, server) = (format!("r{}", random.usize(..12)), &mut servers[random.usize(..2)]);
        let is_ready = |model: &BTreeMap<String, (BTreeSet<String>, bool)>, id: &str| {
            model.get(id).is_some_and(|(needs, _)| needs.iter().all(|need| model[need].1))
        };
        match random.usize(..5) {
            0 | 1 => {
                let needs: BTreeSet<_> = model.keys().filter(|_| random.usize(..6) == 0).cloned().collect();
                let mut reached = needs.clone();
                for _ in 0..model.len() {
                    reached.extend(reached.clone().iter().flat_map(|need| model[need].0.clone()));
                }
                let reply = server.gm(
                    "prd-add",
                    json!({"id": id, "subject": "S", "kind": "research", "depends_on": needs, "overwrite": true}),
                );
                assert_eq!(reply["ok"], !reached.contains(&id), "{reply:?}");
                model.extend((reply["ok"] == true).then_some((id, (needs, false))));
            }
            2 | 3 => {
                let closes = is_ready(&model, &id);
                assert_eq!(
                    server.gm("prd-resolve", json!({"id": id, "witness_evidence": "README.md:1"}))["ok"],
                    closes
                );
                model.entry(id).and_modify(|(_, closed)| *closed |= closes);
            }
            _ => _ = std::fs::remove_file(repo.root.join(format!(".gm/prd/{id}.yml"))),
        }
        let expected: BTreeSet<_> = model
            .iter()
            .filter(|(id, (_, closed))| !closed && is_ready(&model, id))
            .map(|(id, _)| id.as_str())
            .collect();
        let listed = servers[random.usize(..2)].gm("prd-list", json!({"ready": true}));
        assert_eq!((BTreeSet::from_iter(listed.ids()), &listed["total"]), (expected.clone(), &json!(expected.len())));
    }
}
