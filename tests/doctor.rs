//! `health`, `gm doctor`, and the limits on what comes in and what is kept.

use serde_json::json;

use crate::shop::*;

fn doctor(repo: &gm_testkit::Repo, flags: &[&str]) -> gm_testkit::Reply {
    repo.with_env("HOME", repo.beside("home")).cli(&[&["doctor"], flags].concat())
}

#[test]
fn a_cut_store_and_damaged_rows_are_set_aside_and_the_walk_goes_on() {
    let repo = shop();
    repo.begin().cli(&["prd-note", "--id", "fix", "--note", "Kept"]).ok();
    let mut server = repo.mcp();
    server.gm("codeinsight_index", json!({})).ok();
    doctor(&repo, &[]).ok();
    repo.sh(
        "truncate -s 5000 .git/gm/store.redb; echo '{[' > .gm/prd/fix.yml; truncate -s 10 .git/gm/cache/search-*/*.idx",
    );
    repo.cli(&["prd-list"]).refused("store_damaged").says("gm doctor --fix");
    doctor(&repo, &[]).refused("unhealthy").says("store.redb is damaged").says("search index");
    doctor(&repo, &["--fix"]).ok().says("Restored 1 row file").says("Built the search index again");
    assert_eq!(
        repo.sh("cat .git/gm/set-aside/*/.gm/prd/fix.yml; wc -c < $(ls .git/gm/set-aside/*/store.redb)"),
        "{[\n5000"
    );
    server.gm("prd-note", json!({"id": "fix", "note": "After"})).ok();
    repo.cli(&["prd-list", "--id", "fix"]).says("Kept").says("After");
    repo.finish().denied_by(&["prd-all-closed", "checks-pass"]);
    repo.do_the_work().completes();
}

#[test]
fn deleting_the_store_launders_nothing() {
    let repo = shop();
    repo.begin().sh("rm .git/gm/store.redb");
    repo.cli(&["instruction", "Another task"]).refused("walk_in_use");
}

#[test]
fn a_row_file_cut_anywhere_loses_nothing() {
    let repo = shop();
    let row = json!({"id": "r", "subject": "The subject", "description": "One\nTwo", "depends_on": ["fix"], "verify": "true"});
    repo.begin().gm("prd-add", row).ok();
    let (whole, mut server) = (repo.read(".gm/prd/r.yml"), repo.mcp());
    let listed =
        |server: &mut gm_testkit::Mcp| server.gm("prd-list", json!({"id": "r", "full": true}))["items"].clone();
    let before = listed(&mut server);
    for length in 0..whole.len() {
        repo.write(".gm/prd/r.yml", &whole[..length]);
        if server.gm("health", json!({}))["healthy"] != true {
            doctor(&repo, &["--fix"]).ok();
        }
        assert_eq!(listed(&mut server), before, "{:?}", &whole[..length]);
    }
}

#[test]
fn a_servers_panic_shows_in_its_health_and_in_doctor() {
    let repo = shop();
    let mut server = repo.with_env("GM_FAULT", "git:2").quiet_mcp();
    server.gm("git_log", json!({})).ok();
    server.gm("git_log", json!({})).refused("internal");
    server.gm("git_log", json!({})).ok();
    server.gm("health", json!({})).ok().says(r#"{"name":"git","messages":3,"queued":0,"refused":0,"restarts":1}"#);
    doctor(&repo, &[]).ok().says("GM_FAULT asked for this");
}

#[test]
fn doctor_names_a_host_that_starts_a_gm_which_is_gone() {
    let repo = shop();
    repo.with_env("HOME", repo.beside("home")).cli(&["register", "--host", "cursor"]).ok();
    doctor(&repo, &[]).ok().says(r#""host":"cursor","registered":true,"hooks":true"#);
    repo.swap("../home/.cursor/mcp.json", &repo.binary.to_string_lossy(), "/gone/gm");
    doctor(&repo, &[]).refused("unhealthy").says("/gone/gm").says("gm register --host cursor");
}

#[test]
fn walks_that_are_replaced_leave_nothing_behind() {
    let repo = shop();
    let mut server = repo.mcp();
    let mut records = |walks: usize| {
        for _ in 0..walks {
            let walk = "await gm.instruction({prompt: 'Read', workflow: 'quick'}); await gm.walk_abort('No')";
            assert!(!server.script(walk).1);
        }
        doctor(&repo, &["--fix"]).ok();
        repo.read(".git/gm/store-copy.jsonl").matches("\",{").count()
    };
    assert_eq!(records(2), records(5));
}

#[test]
fn what_is_too_large_or_too_deep_is_refused_and_the_server_goes_on() {
    let repo = shop();
    let (deep, mut server) = (format!("{}{}", "[".repeat(100_000), "]".repeat(100_000)), repo.mcp());
    repo.write("../deep.json", &format!("{{\"subject\": {deep}}}"))
        .cli(&["prd-add", "@../deep.json"])
        .refused("invalid_args");
    for (code, says) in [
        (
            "let body = []; for (let i = 0; i < 200; i++) body = [body]; await gm.prd_add({subject: body})".to_owned(),
            "nested",
        ),
        (format!("return {deep}"), "script_failed"),
        ("await gm.fs_write({path: 'a', content: 'x'.repeat(17 << 20)})".to_owned(), "too_large"),
        ("return 'x'.repeat(20 << 20)".to_owned(), "too_large"),
    ] {
        let (text, failed) = server.script(&code);
        assert!(failed && text.contains(says), "{code:.80}: {text:.200}");
    }
    // A line that is too deep to parse has no id to answer to.
    for filler in [deep.clone(), format!("\"{}\"", "x".repeat(17 << 20))] {
        let line = format!(
            r#"{{"jsonrpc":"2.0","id":900,"method":"tools/call","params":{{"name":"gm_query","arguments":{{"code":{filler}}}}}}}"#
        );
        std::io::Write::write_all(server.child.stdin.as_mut().unwrap(), format!("{line}\n").as_bytes()).unwrap();
    }
    assert!(server.answer(900).is_some_and(|answer| answer["code"] == -32600));
    server.gm("phase-status", json!({})).ok();
    repo.write(".gm/prd/deep.yml", &format!("id: deep\nsubject: {deep}")).cli(&["prd-list"]).ok().says("deep.yml");
    repo.write(".gm/gm.config.json", &format!("{{\"checks\": {deep}}}")).cli(&["check"]).refused("invalid_config");
}
