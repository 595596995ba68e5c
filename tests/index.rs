//! The index is never stale, and survives whatever happens to it.

use std::process::Stdio;

use gm_testkit::{Mcp, Repo, eventually};
use serde_json::json;

use crate::{grep::places, shop::*};

/// Where three verbs say that `needle` is called; they must agree.
#[track_caller]
fn callers_of_needle(mcp: &mut Mcp) -> Vec<String> {
    let by_text = places(&mcp.gm("grep", json!({"pattern": "needle()"})), "matches");
    let (by_graph, mut by_rank) = (
        mcp.gm("callers", json!({"symbol": "needle", "limit": 500})),
        places(&mcp.gm("codesearch", json!({"query": "needle", "k": 200})), "hits"),
    );
    by_rank.sort();
    assert_eq!((&places(&by_graph, "edges"), &by_rank), (&by_text, &by_text));
    by_text
}

fn many_files(count: usize) -> Repo {
    let repo = empty();
    (0..count)
        .for_each(|number| _ = repo.write(&format!("f{number}.py"), &format!("def f{number}(): return {number}\n")));
    repo.write("always.py", "needle()\n").commit();
    repo
}

fn missing(mcp: &mut Mcp) -> u64 {
    mcp.gm("codeinsight", json!({"action": "status"}))["index"]["files_missing"].as_u64().unwrap()
}

#[test]
fn every_query_sees_the_last_edit_rename_or_checkout() {
    let (repo, mut random) = (many_files(5), fastrand::Rng::with_seed(2));
    repo.git("branch other");
    let mut servers = [repo.mcp(), repo.mcp()];
    for step in 0..40 {
        let [one, other] = [(); 2].map(|()| format!("f{}.py", random.usize(..6)));
        match random.usize(..7) {
            0 | 1 => drop(repo.write(&one, &format!("{}needle()\n", "\n".repeat(random.usize(..3))))),
            2 => drop(repo.sh(&format!("mv {one} {other} || true"))),
            3 => drop(repo.sh(&format!("rm -f {one}"))),
            4 => drop(repo.commit().git(&format!("switch -q {}", ["main", "other"][random.usize(..2)]))),
            _ => drop(repo.cli(&["codeinsight_index"]).ok()),
        }
        assert_eq!(
            callers_of_needle(&mut servers[step % 2]).join("\n"),
            repo.sh("grep -Hn needle *.py | cut -d: -f1,2 | LC_ALL=C sort")
        );
    }
}

#[test]
fn a_server_builds_in_the_background_and_says_what_is_missing_meanwhile() {
    let repo = many_files(150);
    repo.write(".gm/gm.config.json", r#"{"index": {"wall_budget_ms": 0}}"#);
    std::fs::create_dir_all(repo.root.join(".git/gm/locks")).unwrap();
    let another_builder = std::fs::File::create(repo.root.join(".git/gm/locks/index")).unwrap();
    another_builder.lock().unwrap();
    let mut mcp = repo.mcp();
    assert_eq!(places(&mcp.gm("grep", json!({"pattern": "needle"})), "matches"), ["always.py:1"]);
    for reply in [mcp.gm("codesearch", json!({"query": "needle"})), repo.cli(&["callers", "needle"])] {
        assert_eq!(reply.ok().says("152 of 152 files are not indexed yet")["index_current"], false);
    }
    another_builder.unlock().unwrap();
    eventually("the index is built", || missing(&mut mcp) == 0);
    assert_eq!(callers_of_needle(&mut mcp), ["always.py:1"]);
}

#[test]
fn a_killed_build_or_a_damaged_index_costs_only_time() {
    let repo = many_files(300);
    for wait in [20, 60, 120, 200] {
        let mut build =
            repo.command(&repo.binary).args(["codeinsight_index", "--rebuild"]).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(wait));
        build.kill().and_then(|()| build.wait()).unwrap();
        assert_eq!(places(&repo.cli(&["callers", "needle"]), "edges"), ["always.py:1"]);
    }
    for ending in ["json", "idx", "term", "store", "fast", "pos"] {
        repo.sh(&format!("for file in .git/gm/cache/search-*/*.{ending}; do head -c 9 \"$file\" > ../cut; cat ../cut > \"$file\"; done"));
        assert_eq!(places(&repo.cli(&["grep", "needle"]), "matches"), ["always.py:1"], "{ending}");
        assert_eq!(places(&repo.cli(&["callers", "needle"]), "edges"), ["always.py:1"], "{ending}");
    }
}

#[test]
fn small_commits_are_merged_and_old_contents_dropped() {
    let repo = many_files(1);
    for round in 0..16 {
        (0..60).for_each(|number| _ = repo.write(&format!("g{number}.py"), &format!("x = {round}\n")));
        repo.cli(&["codeinsight_index"]).ok();
    }
    let meta: serde_json::Value = serde_json::from_str(&repo.sh("cat .git/gm/cache/search-*/meta.json")).unwrap();
    let segments = meta["segments"].as_array().unwrap();
    assert!(
        segments.len() <= 8 && segments.iter().map(|it| it["max_doc"].as_u64().unwrap()).sum::<u64>() < 700,
        "{meta}"
    );
    assert_eq!(callers_of_needle(&mut repo.mcp()), ["always.py:1"]);
}

#[test]
fn odd_files_neither_stall_nor_crash_a_pass() {
    let repo = many_files(1);
    repo.write("app.min.js", &format!("{}minified", "a(b);".repeat(100_000)))
        .write("huge.c", &format!("{}huge\n", "int a;\n".repeat(200_000)))
        .write("deep.js", &format!("{}deep\n", "f(\n".repeat(20_000)))
        .write("empty.rs", "");
    repo.sh(r"printf 'def latin(): pass # caf\351\n' > latin.py; printf '\0binary' > a.bin; mkfifo pipe.py; echo odd > $(printf 'caf\351')");
    assert_eq!(repo.cli(&["codeinsight_index"]).ok().says("only `grep` reads them: huge.c")["files_missing"], 0);
    for (word, count) in [("minified", 1), ("huge", 1), ("deep", 1), ("latin", 1), ("binary", 0)] {
        let reply = repo.cli(&["grep", word]).ok();
        assert!(places(&reply, "matches").len() == count && reply.to_string().len() < 1000, "{word}");
    }
    assert_eq!(places(&repo.cli(&["grep", "odd"]), "matches"), ["caf\u{fffd}:1"]);
    repo.cli(&["codeinsight", "find", "--symbol", "latin"]).says("latin.py");
}

#[test]
fn a_repository_inside_is_named_as_left_out_until_it_stops_being_one() {
    let repo = many_files(1);
    let mut mcp = repo.mcp();
    let mut search = |path: &str| mcp.gm("grep", json!({"pattern": "inner", "path": path}));
    assert_eq!(places(&search("."), "matches"), [""; 0]);
    repo.write("nest/a.txt", "inner").git("init -q nest");
    assert_eq!(places(&search(".").says("search it: nest"), "matches"), [""; 0]);
    assert_eq!(places(&search("nest"), "matches"), ["nest/a.txt:1"]);
    repo.sh("rm -rf nest/.git");
    assert_eq!(places(&search("."), "matches"), ["nest/a.txt:1"]);
}

#[test]
fn with_the_index_off_grep_still_works_and_nothing_is_written() {
    let repo = shop_with(json!({"index": {"enabled": false}}));
    repo.cli(&["grep", "total()"]).says("price.sh");
    repo.cli(&["codesearch", "total"]).refused("invalid_config");
    assert_eq!(repo.sh("find .git -name 'search-*'"), "");
}
