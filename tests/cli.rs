//! The command line itself.

use serde_json::json;

use crate::shop::*;

#[test]
fn a_body_comes_from_json_a_file_stdin_or_flags() {
    let repo = shop();
    repo.write("body.json", "\u{feff}{\"subject\": \"From a file\"}")
        .cli(&["prd-add", "@body.json", "--id", "007"])
        .ok();
    assert!(repo.run(&["prd_add", "-"], r#"{"id": "piped", "subject": "From stdin"}"#).status.success());
    let elsewhere = repo.at(repo.beside("home"));
    elsewhere
        .cli(&["--cwd", repo.root.to_str().unwrap(), "prd-add", "--subject", "-1 is text", "--depends_on", "007,piped"])
        .ok();
    let listing = elsewhere.with_env("GM_PROJECT", &repo.root).cli(&["prd-list", "--query", "text"]);
    assert_eq!(listing["items"][0]["depends_on"], json!(["007", "piped"]));
}

#[test]
fn unknown_names_get_the_nearest_and_only_an_unparsable_line_exits_2() {
    let repo = shop();
    repo.cli(&["prd-ad"]).refused("unknown_verb").says("prd-add");
    repo.cli(&["regster"]).refused("unknown_verb").says("register");
    repo.cli(&["prd-list", "--limt", "3"]).refused("unknown_field").says("limit");
    repo.cli(&["prd-list", "--limit", "many"]).refused("invalid_args").says("limit");
    assert_eq!(repo.run(&["prd-list", "--limit"], "").status.code(), Some(2));
}

#[test]
fn every_verb_has_help_that_documents_its_fields() {
    let repo = empty();
    let overview = String::from_utf8(repo.run(&["--help"], "").stdout).unwrap();
    for verb in gm_messages::registry::VERBS {
        let help = String::from_utf8(repo.run(&[verb.name, "--help"], "").stdout).unwrap();
        assert!(overview.contains(verb.name) && help.contains(verb.doc), "{help}");
        for field in verb.fields() {
            assert!(
                !field.doc.is_empty() && help.contains(&format!("--{}", field.name.replace('_', "-"))),
                "{} {}",
                verb.name,
                field.name
            );
        }
    }
}

#[test]
fn init_writes_the_detected_checks_and_overwrites_nothing() {
    let repo = project("--- Makefile\ntest:\n\ttrue\n--- CLAUDE.md\nBe brief.");
    repo.cli(&["init", "--rules"]).ok().says("make test");
    let (config, rules) =
        (repo.swap(".gm/gm.config.json", "make test", "make all").read(".gm/gm.config.json"), repo.read("CLAUDE.md"));
    assert_eq!(repo.cli(&["init", "--rules"]).ok()["written"], json!([]));
    assert_eq!((repo.read(".gm/gm.config.json"), repo.read("CLAUDE.md")), (config, rules.clone()));
    assert!(rules.starts_with("Be brief.\n") && rules.contains("gm.instruction"));
}

#[test]
fn the_demo_is_refused_and_then_completes() {
    let repo = empty();
    let reply = repo.cli(&["demo"]).ok().says("checks-pass");
    assert_eq!(reply["outcome"], "complete");
    assert_eq!(repo.sh("ls -A"), ".git");
}
