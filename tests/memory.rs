//! Memories: keeping, finding, going stale and going away. Numbers are those of M7's known faults.

use gm_testkit::{Reply, Repo};
use serde_json::{Value, json};

use crate::{model::with_model, shop::*};

fn keep(repo: &Repo, body: Value) -> String {
    repo.gm("memorize", body).ok().text("/key")
}

fn keys(reply: &Reply) -> Vec<&str> {
    reply["hits"].as_array().unwrap().iter().map(|hit| hit["key"].as_str().unwrap()).collect()
}

fn hit(repo: &Repo, key: &str) -> Value {
    repo.cli(&["recall", key]).ok()["hits"][0].clone()
}

/// A file as the original gm wrote it, some days ago.
fn old_memory(repo: &Repo, key: &str, days: u128, text: &str) {
    let then = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() - days * 86_400_000;
    let front = format!("key: {key}\nns: default\ncreated: {then}\nupdated: {then}\nmine: kept");
    repo.write(&format!(".gm/memories/{key}.md"), &format!("---\n{front}\n---\n\n{text}\n"));
}

#[test]
fn an_anchored_memory_turns_stale_only_when_its_own_code_changes() {
    let repo = shop();
    let anchored = |anchor: &str| keep(&repo, json!({"text": format!("About {anchor}"), "anchors": [anchor]}));
    let all = ["price.sh:2", "price.sh#total", "label", "price.sh"].map(anchored);
    let statuses = || all.each_ref().map(|key| hit(&repo, key)["status"].as_str().unwrap().to_owned()).join(" ");
    assert_eq!(statuses(), "known known known known");
    repo.write("price.sh", &repo.read("price.sh").replace('\n', "\r\n").replace("  echo", "\techo"));
    assert_eq!(statuses(), "known known known known");
    repo.write("price.sh", &format!("# Prices\n{}", repo.read("price.sh")));
    assert_eq!(
        (statuses(), hit(&repo, &all[0])["anchors"].clone()),
        ("known known known stale".into(), json!(["price.sh:3"]))
    );
    repo.fix();
    assert_eq!(
        (statuses(), &hit(&repo, &all[1])["because"]),
        ("stale stale known stale".into(), &json!("price.sh#total has changed"))
    );
    repo.cli(&["memory-confirm", &all[0]]).refused("invalid_args").says("anchors");
    repo.cli(&["memory-confirm", &all[1]]).ok().says("known");
    assert_eq!(repo.cli(&["forget", "--stale", "--dry-run"]).ok()["forgotten"].as_array().unwrap().len(), 2);
    repo.cli(&["forget", "--stale"]).ok();
    assert_eq!(keys(&repo.cli(&["recall"])).len(), 2);
    for absent in ["gone.sh", "price.sh:99", "price.sh:3-2", "price.sh#nothing", "nothing", "a/b.py"] {
        repo.gm("memorize", json!({"text": "No", "anchors": [absent]})).refused("not_found");
    }
}

/// 24, 27, 28 and 57.
#[test]
fn links_invalidation_and_confidence_outlast_the_process() {
    let repo = shop();
    let old = keep(&repo, json!({"text": "Refunds go through the ledger", "confidence": 1}));
    let new = keep(
        &repo,
        json!({"text": "Refunds bypass every queue now", "confidence": 0, "links": [{"relation": "contradicts", "key": old}]}),
    );
    let recall = || repo.gm("recall", json!({"query": "refunds"})).ok();
    let as_javascript = |hits: &Value| hits.to_string().replace(".0,", ",");
    assert_eq!(keys(&recall().says("contested")), [&new, &old]);
    assert_eq!(
        repo.mcp().gm("recall", json!({"query": "refunds"}))["hits"].to_string(),
        as_javascript(&recall()["hits"])
    );
    assert_eq!(hit(&repo, &new)["confidence"], 0.0);
    repo.gm("memory-invalidate", json!({"key": new, "reason": "The queue is still there"})).ok();
    assert_eq!((keys(&recall()), &hit(&repo, &old)["status"]), (vec![&*old], &json!("assumed")));
    repo.gm("recall", json!({"query": "refunds", "status": "invalid"})).says("The queue is still there");
    repo.gm("memory-link", json!({"key": old, "relation": "supports", "to": "nothing"})).refused("not_found");
}

/// 16 and 25.
#[test]
fn worktrees_share_memories_and_a_deletion_stays() {
    let repo = shop();
    let committed = keep(&repo, json!({"text": "Totals are whole cents"}));
    repo.commit().git("worktree add -q ../other");
    let other = repo.at(repo.beside("other"));
    let mut server = repo.mcp();
    assert_eq!(keys(&server.gm("recall", json!({}))), [&committed]);
    let shared = keep(&other, json!({"text": "Labels are never escaped"}));
    other.cli(&["forget", &committed]).ok();
    repo.sh("git checkout -q .; git worktree remove --force ../other; rm -rf .git/gm/cache");
    assert!(repo.root.join(format!(".gm/memories/{committed}.md")).exists());
    assert_eq!(keys(&server.gm("recall", json!({}))), [&shared]);
    assert_eq!(keep(&repo, json!({"text": "Totals are whole cents"})), committed);
    assert_eq!(keys(&server.gm("recall", json!({}))).len(), 2);
}

/// 26, 29, 55 and 56.
#[test]
fn age_only_orders_and_only_real_use_promotes() {
    let repo = shop();
    old_memory(&repo, "old", 400, "Invoices are numbered by the billing cron");
    old_memory(&repo, "idle", 400, "Avatars are cropped square");
    old_memory(&repo, "again", 10, "The invoices are numbered by a billing cron job");
    old_memory(&repo, "recent", 1, "Invoices are stamped by the mailing cron");
    let before = repo.sh("cat .gm/memories/*");
    let found = repo.cli(&["recall", "invoices cron"]).ok();
    assert_eq!((keys(&found), &found["hits"][1]["merged"]), (vec!["recent", "again"], &json!(["old"])));
    assert_eq!((&hit(&repo, "idle")["status"], &hit(&repo, "idle")["confidence"]), (&json!("assumed"), &json!(0.4)));
    for walk in 0..2 {
        assert_eq!(hit(&repo, "recent")["tier"], "working");
        repo.gm("instruction", json!({"prompt": format!("Look {walk}"), "workflow": "quick"})).ok();
        (0..3).for_each(|_| _ = repo.cli(&["recall", "mailing"]).ok());
        repo.cli(&["walk-abort", "Seen"]).ok();
    }
    assert_eq!(keys(&repo.gm("recall", json!({"tier": "long_term"}))), ["recent"]);
    assert!(keys(&repo.gm("recall", json!({"query": "invoices", "namespace": "other"}))).is_empty());
    assert_eq!(repo.sh("cat .gm/memories/*.md"), before);
    assert_eq!(repo.gm("forget", json!({"unused_days": 90, "dry_run": true}))["forgotten"], json!(["old"]));
    let confidences = [(); 2].map(|()| repo.cli(&["memory-confirm", "idle"]).ok()["confidence"].clone());
    assert!(confidences == [0.88; 2] && repo.read(".gm/memories/idle.md").contains("mine: kept"), "{confidences:?}");
}

/// 14, 21, 31 and 61.
#[test]
fn bursts_from_two_processes_are_all_kept_under_distinct_keys() {
    let repo = shop();
    std::thread::scope(|scope| {
        for writer in ["one", "two"] {
            let burst =
                format!("await Promise.all(Array.from({{length: 120}}, (_, n) => gm.memorize('{writer} ' + n)))");
            let mut server = repo.mcp();
            scope.spawn(move || assert!(!server.script(&burst).1));
        }
    });
    for text in ["dog bites man", "man bites dog", "скидка", "折扣", "🙂", "?!"] {
        keep(&repo, json!({ "text": text }));
    }
    assert_eq!(repo.sh("ls .gm/memories | wc -l"), "246");
    for query in ["скидка", "折扣"] {
        assert_eq!(repo.cli(&["recall", query])["hits"][0]["text"], query);
    }
}

/// 34, 39, 40 and 60.
#[test]
fn secrets_paths_and_damaged_files_are_refused_and_nothing_is_lost() {
    let repo = shop();
    let token = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3oR6");
    let refusal = repo.cli(&["memorize", &format!("Use {token}")]).refused("secret_refused");
    assert!(!refusal.to_string().contains(&token[4..12]));
    for key in ["../x", "/x", ".hidden"] {
        repo.gm("memorize", json!({"text": "No", "key": key})).refused("invalid_args");
    }
    repo.gm("memorize", json!({"text": "No", "anchors": "../gitconfig"})).refused("outside_project");
    repo.write(".gm/memories/torn.md", "---\nkey: to").write(".gm/memories/plain.md", "\u{feff}Typed by hand\r\n");
    repo.write("../outside.md", "Typed outside").sh("ln -s ../../../outside.md .gm/memories/link.md");
    assert_eq!(keys(&repo.cli(&["recall", "typed"]).says("torn.md cannot be read")), ["plain"]);
    repo.gm("memorize", json!({"text": "New", "key": "torn"})).refused("invalid_file");
    repo.with_env("HOME", repo.beside("home")).cli(&["doctor", "--fix"]).ok();
    assert_eq!(repo.sh("cat .git/gm/set-aside/*/.gm/memories/torn.md"), "---\nkey: to");
    repo.sh("rm -r .gm/memories; mkdir ../elsewhere; ln -s ../../elsewhere .gm/memories");
    repo.cli(&["memorize", "No"]).refused("outside_project");
}

#[test]
fn a_failure_that_comes_back_brings_its_fix_but_never_an_edit_of_the_test() {
    let repo = shop();
    repo.cli(&["check"]).refused("check_failed");
    repo.swap("test.sh", "= 170", "= 185").cli(&["check"]).ok();
    assert!(!repo.swap("test.sh", "= 185", "= 170").cli(&["check"]).to_string().contains("seen before"));
    repo.fix().cli(&["check"]).ok();
    repo.commit().begin().swap("price.sh", FIX, "$1 + $2");
    repo.cli(&["check"])
        .refused("check_failed")
        .says("This failure was seen before")
        .says(&format!("+ echo $(({FIX}))"));
    assert_eq!(repo.git("status --short .gm/memories"), "");
}

#[test]
fn a_walk_starts_with_what_bears_on_it_and_fog_shows_the_gaps() {
    let repo = shop();
    keep(&repo, json!({"text": "A discount is a percentage from 0 to 100", "anchors": "total"}));
    keep(&repo, json!({"text": "The readme is probably generated", "anchors": "README.md", "confidence": 0.3}));
    let first = repo.gm("instruction", json!({"prompt": TASK})).ok();
    assert_eq!(first.says("(known): A discount is a percentage")["memories"].as_array().unwrap().len(), 1);
    repo.cli(&["unknown-add", "Does test.sh cover rounding?"]).ok();
    let fog = repo.fix().write("new.sh", "true\n").cli(&["fog"]).ok();
    let states: Vec<_> =
        fog["paths"].as_array().unwrap().iter().map(|it| format!("{} {}", it["path"], it["state"])).collect();
    assert_eq!(states.join(", ").replace('"', ""), "test.sh unknown, price.sh stale, README.md assumed");
    assert_eq!((&fog["unexplored"], &repo.cli(&["fog", "price.sh"])["total"]), (&json!(["new.sh"]), &json!(1)));
}

/// 35 and 58.
#[test]
fn a_task_is_sized_by_what_reaches_it_and_meets_similar_walks() {
    let repo = shop();
    repo.begin().do_the_work().completes();
    repo.write("money.py", "def round_cents(value):\n    return round(value)\n");
    (0..30).for_each(|n| {
        _ = repo.write(
            &format!("use{n}.py"),
            &format!("from money import round_cents\ndef use{n}():\n    round_cents(1)\n"),
        )
    });
    repo.write("test_money.py", "from money import round_cents\ndef test_it():\n    assert round_cents(1) == 1\n")
        .commit();
    let wide = repo.cli(&["analyze_task", "Make round_cents round half up"]).ok().says("test_money.py:2 test_it");
    assert_eq!((&wide["route"], &wide["blast_radius"]["files"]), (&json!("lean"), &json!(31)));
    let small = repo.cli(&["analyze_task", "Urgent compliance fix: the discount percentage in total is wrong"]).ok();
    assert_eq!((&small["kind"], &small["route"]), (&json!("fix"), &json!("quick")));
    small.says("price.sh:1 total").says("(complete, in COMPLETE). Changed: price.sh");
    assert_eq!(
        repo.cli(&["instruction", "Make round_cents round half up"]).says("31 files reach round_cents")["workflow"],
        "lean"
    );
}

#[test]
#[ignore = "needs pip or npm, and the network"]
fn meaning_finds_a_memory_that_shares_no_word() {
    let repo = with_model(&shop());
    let texts = [
        "The hound gets kibble twice daily",
        "Mortgage interest compounds monthly",
        "Espresso needs finely ground beans",
    ];
    let kept = texts.map(|text| keep(&repo, json!({ "text": text })));
    for (query, key) in ["feeding a dog", "cost of a home loan", "making coffee"].into_iter().zip(&kept) {
        let reply = repo.cli(&["recall", query]).ok();
        assert_eq!((keys(&reply)[0], &reply["ranking"]), (&**key, &json!("hybrid")));
    }
}

#[test]
fn in_python_a_line_that_leaves_its_block_is_a_change_and_a_wider_indent_is_none() {
    let repo = project("--- pay.py\ndef pay(ok):\n  if ok:\n    log()\n    charge()");
    let key = keep(&repo, json!({"text": "Only approved orders are charged", "anchors": "pay.py#pay"}));
    repo.swap("pay.py", "  ", "    ");
    assert_eq!(hit(&repo, &key)["status"], "known");
    repo.swap("pay.py", "        charge", "    charge");
    assert_eq!(hit(&repo, &key)["status"], "stale");
}
