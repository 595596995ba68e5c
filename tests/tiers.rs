//! Resolution by tier, and the verbs that explain, check and copy configuration.

use gm_testkit::Repo;
use serde_json::{Value, json};

use crate::shop::*;

fn setting(repo: &Repo, key: &str) -> (Value, String) {
    let reply = repo.cli(&["config-resolve", key]).ok();
    (reply["values"][0]["value"].clone(), reply.text("/values/0/tier"))
}

#[test]
#[ignore = "needs util-linux's `script`"]
fn each_key_comes_from_the_highest_tier_that_has_it() {
    let users = project(
        r#"--- gm.config.json
{"workflow": "phases", "sync": {"debounce_ms": 4, "shallow": false}, "gates": {"checks-pass": false}, "finish": "push"}
--- prose/entry.md
The user's entry.
--- prose/plan.md
The user's plan.
--- residual/prd-open.md
Still to do: {rows}"#,
    );
    let teams = project(
        r#"--- gm/gm.config.json
{"workflow": "quick", "instructions": {"dir": "words"}, "sync": {"debounce_ms": 3}, "instruction_payload": {"ready_wave_limit": 1}}
--- gm/words/plan.md
The team's plan for {task}.
--- gm/words/build.md
The team's build."#,
    );
    let repo = shop_with(json!({"instruction_payload": {"prompt_excerpt_chars": 5}}));
    repo.name_users_source(json!({"repo": users.root}));
    std::fs::write(repo.beside("home/.gm/gm.config.json"), r#"{"finish": "commit"}"#).unwrap();
    repo.write(".gm/config.source.json", &json!({"repo": teams.root, "path": "gm"}).to_string());
    repo.write(".gm/instructions/build.md", "Our build.").commit();
    repo.with_env("CLAUDECODE", "1").cli(&["trust"]).refused("needs_person");
    assert!(at_a_terminal(&repo, "trust", "no").contains("nothing was changed"));
    repo.cli(&["config-sync-now"]).refused("needs_person");
    assert_eq!(setting(&repo, "workflow"), (json!("phases"), "user_source".into()));
    assert!(at_a_terminal(&repo, "trust", "yes").contains("is trusted, and fetched"));

    let first = repo.cli(&["instruction", TASK]).ok();
    assert_eq!(first.text("/instruction"), format!("The user's entry.\n\nThe team's plan for {TASK}."));
    assert_eq!(first["task"], "Apply...");
    ["a", "b"].iter().for_each(|subject| _ = repo.cli(&["prd-add", subject, "--id", subject]).ok());
    assert_eq!(repo.cli(&["transition", "BUILD"]).says("Our build.")["ready"], json!(["a: a"]));
    repo.cli(&["residual-scan"]).says("Still to do: a, b");
    let expected = [
        ("instruction_payload.prompt_excerpt_chars", json!(5), "project"),
        ("sync.debounce_ms", json!(3), "project_source"),
        ("finish", json!("commit"), "user"),
        ("sync.shallow", json!(false), "user_source"),
        ("cache.enabled", json!(true), "built_in"),
    ];
    for (key, value, tier) in expected {
        assert_eq!(setting(&repo, key), (value, tier.to_owned()), "{key}");
    }
    assert_eq!(repo.cli(&["config-resolve", "gates"])["no_effect"][0]["key"], "gates.checks-pass");
    assert_eq!(repo.cli(&["config-resolve", "plan"])["prose"][0]["tier"], "project_source");
    at_a_terminal(&repo, "trust --revoke", "");
    assert_eq!(setting(&repo, "sync.debounce_ms").1, "user_source");
}

#[test]
fn the_default_folder_works_as_a_repository() {
    let (repo, source) = (shop(), empty());
    source.sh(&format!("cp -R '{}/../gm-config' .", env!("CARGO_MANIFEST_DIR")));
    source
        .append("gm-config/prose/plan.md", "Edited.")
        .commit()
        .cli(&["fsm-validate", "gm-config"])
        .ok()
        .says("lean.json");
    repo.name_users_source(json!({"repo": source.root, "path": "gm-config"}));
    let first = repo.cli(&["instruction", TASK]).ok().says("Edited.").says("`auto` chose `quick`");
    assert!(first["prose_tier_degraded"].is_null());
    assert_eq!(repo.cli(&["config-resolve"]).ok()["no_effect"], json!([]));
}

#[test]
fn a_file_that_cannot_be_used_gives_way_to_the_default_and_says_so() {
    let repo = shop();
    std::fs::write(repo.write(GRAPH, "{\n\"states\": 3}").root.join(".gm/instructions/plan.md"), b"caf\xe9").unwrap();
    let first = repo.cli(&["instruction", TASK]).ok().says("graph.json, line 2").says("not UTF-8").says("prd-add");
    assert_eq!((&first["workflow"], &first["prose_tier_degraded"]), (&json!("quick"), &json!(true)));
}

#[test]
fn files_as_people_save_them_mean_the_same() {
    let graph = "{ // ours\n\"States\": [{\"Key\": \"a\"}, {\"key\": \"Complete\"},],\n\"EDGES\": [{\"From\": \"A\", \"To\": \"complete\", \"gates\": null}]}";
    let config = "/* ours */ {\"Finish\": \"Worktree\",\n\"Instruction-Payload\": {\"promptExcerptChars\": 5}}";
    let as_utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let from_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes();
    for save in [as_utf16 as fn(&str) -> Vec<u8>, from_windows] {
        let repo = shop();
        for (path, text) in [(GRAPH, graph), (".gm/gm.config.json", config), (".gm/instructions/a.md", "One\ntwo\n")] {
            std::fs::write(repo.write(path, "").root.join(path), save(text)).unwrap();
        }
        repo.commit().cli(&["fsm-validate"]).ok();
        assert_eq!(repo.cli(&["instruction", TASK]).says("One\\ntwo\\n\\nLeave your changes")["task"], "Apply...");
    }
}

#[test]
fn validation_names_each_fault_with_its_file_and_line() {
    let repo = shop();
    repo.fill(
        r#"--- .gm/instructions/fsm/graph.json
{"states": [{"key": "PLAN"}, {"key": "COMPLETE"},
  {"key": "PIT", "colour": "red"}],
 "edges": [{"from": "PLAN", "to": "PIT"}, {"from": "PLAN", "to": "COMPLETE", "gates": ["ours",
  "worktree-cleen"]}],
 "gates": [{"name": "ours", "hook": "gone.js", "hook_mode": "hook-only"}]}
--- .gm/instructions/residual/dirty-tree.md
There are {modified} changes.
--- .gm/gm.config.json
{"memory": {"enabled": true},
 "banana": 1}"#,
    );
    let reply = repo.cli(&["fsm-validate"]).refused("invalid_config");
    let found = |it: &Value| {
        format!(
            "{} {} {:.24}",
            it["file"].as_str().unwrap().rsplit('/').next().unwrap(),
            it["line"],
            it["message"].as_str().unwrap()
        )
    };
    let expected = [
        "graph.json 2 dead end: no way leads f",
        "graph.json 5 the hook gone.js is miss",
        "graph.json 4 fsm_unknown_predicate: t",
        "graph.json 2 unknown key `states.2.co",
        "dirty-tree.md 1 the placeholder {untrack",
        "gm.config.json 2 unknown key `banana`",
    ];
    assert_eq!(reply["problems"].as_array().unwrap().iter().map(found).collect::<Vec<_>>(), expected);
    repo.swap(GRAPH, "\"gates\": [\"ours\"", "\"gate\": [\"ours\"").cli(&["fsm-validate"]).says("Did you mean gates");
}

#[test]
fn vendoring_copies_a_workflow_and_keeps_edits() {
    let (repo, source) = (shop(), project("--- prose/entry.md\nThe team's."));
    repo.name_users_source(json!({"repo": source.root}));
    repo.write(".gm/instructions/prove.md", "Ours.").cli(&["config-sync-now"]).ok();
    let reply = repo.cli(&["fsm-vendor", "phases"]).ok();
    assert_eq!(reply["kept"], json!([".gm/instructions/prove.md"]));
    assert_eq!(reply["shadows_config_repo"], json!([".gm/instructions/entry.md"]));
    assert_eq!(repo.cli(&["fsm-validate"]).ok()["warnings"], json!([]));
    assert_eq!(repo.cli(&["fsm-vendor", "phases", "--force"]).ok()["written"], reply["kept"]);
    assert_eq!(repo.commit().cli(&["instruction", TASK]).ok()["phase"], "SPECIFY");
}

#[test]
fn note_and_cache_limits_are_honoured() {
    for (cache, is_kept) in
        [(json!({}), true), (json!({"enabled": false}), false), (json!({"max_bytes_per_namespace": 9}), false)]
    {
        let repo = shop_with(json!({"discipline_note": {"max_text_len": 3}, "cache": cache}));
        repo.begin().cli(&["prd-note", "fix", "--note", "four"]).refused("too_large");
        (0..12).for_each(|number| _ = repo.write(&format!("{number}.py"), "x = 1\n"));
        repo.cli(&["gates"]).ok();
        assert_eq!(repo.root.join(".git/gm/cache/readings").exists(), is_kept);
    }
}
