//! Rule packs, architecture, style, and the texts that go with a change.

use gm_testkit::{Reply, Repo};
use serde_json::{Value, json};

use crate::shop::*;

const APP: &str = r#"
--- requirements.txt
Flask==3.0
--- ui/page.py
from core import orders
--- core/orders.py
from store import rows
import os
def run(name):
    os.system(f"old {name}")
--- store/rows.py
from ui import page
def read_rows(): pass
--- store/cache.py
def keep_rows(): pass
"#;

fn app(config: Value) -> Repo {
    let repo = project(APP);
    repo.write(".gm/gm.config.json", &config.to_string()).commit();
    repo
}

fn places(reply: &Reply) -> Vec<String> {
    let findings = reply["findings"].as_array().unwrap().iter();
    findings
        .map(|it| format!("{}:{} {}", it["path"].as_str().unwrap(), it["line"], it["rule"].as_str().unwrap()))
        .collect()
}

#[test]
fn rules_follow_the_stack_and_are_shown_while_planning() {
    let repo = app(json!({}));
    let listed = repo.cli(&["rules"]).ok().says("py-template-string");
    assert_eq!(listed["stack"], json!(["flask", "python"]));
    assert!(!listed.to_string().contains("py-mark-safe") && !listed.to_string().contains("js-"));
    repo.cli(&["rules", "--technology", "django"]).says("py-mark-safe");
    repo.cli(&["rules", "--technology", "cobol"]).refused("not_found");
    repo.cli(&["rules", "py-yaml-load"]).says("safe_load");
    repo.cli(&["rules-check"]).refused("no_walk").says("paths");
    assert_eq!(places(&repo.cli(&["rules-check", "."])), ["core/orders.py:4 py-shell-injection"]);
    repo.cli(&["instruction", "Add an SQL query for late orders"]).ok().says("SQL built from values");
}

#[test]
fn a_call_is_judged_whole_however_it_is_wrapped() {
    let repo = app(json!({}));
    repo.write("core/net.py", "reply = requests.get(\n    url,\n    # verify=False,\n    timeout=5,\n)\n")
        .commit()
        .begin();
    assert_eq!(repo.cli(&["rules-check", "core/net.py"])["total"], 0);
    assert_eq!(places(&repo.swap("core/net.py", "# ", "").cli(&["rules-check"])), ["core/net.py:1 py-tls-unverified"]);
}

#[test]
fn a_layer_with_no_file_is_pointed_out() {
    let repo = app(json!({"layers": [{"name": "ui", "paths": ["iu"]}], "gates": {"layers-kept": true}}));
    repo.cli(&["architecture", "layers"]).says("`ui` has no file");
    assert_eq!(repo.begin().cli(&["gates"]).gate("layers-kept")["status"], "advisory");
}

#[test]
fn the_gate_judges_added_code_by_the_rules_that_the_walk_began_with() {
    let repo = app(json!({"gates": {"rule-packs-clean": true}}));
    repo.begin().append("core/orders.py", "# yaml.load(x)\nhelp = 'yaml.load(x)'\ndef f(x=[]): pass\n");
    repo.write("tests/test_it.py", "import yaml\nyaml.load(x)\n");
    assert_eq!(repo.cli(&["gates"]).gate("rule-packs-clean")["status"], "advisory");
    repo.append("core/orders.py", "config = yaml.load(stream)\r\n")
        .write(".gm/gm.config.json", r#"{"rules": {"off": ["security"]}}"#);
    assert_eq!(
        places(&repo.cli(&["rules-check"])),
        ["core/orders.py:8 py-yaml-load", "core/orders.py:7 py-mutable-default"]
    );
    assert!(
        repo.finish().says("the gate `rule-packs-clean` was switched off").closed_gates().contains(&"rule-packs-clean")
    );
    repo.git("checkout .gm/gm.config.json");
    assert!(
        repo.commit().cli(&["verify", "--base", "HEAD~", "--no-checks"]).closed_gates().contains(&"rule-packs-clean")
    );
}

#[test]
fn a_configuration_repository_adds_packs_and_validation_runs_their_examples() {
    let pack = "\u{feff}id: no-print\r\nname: Printing\r\ntechnology: Python\r\ncategory: Maintenance\r\ntype: antipattern\r\nriskScore: 85\r\n\
        detection:\r\n  patterns: ['print\\((?!file)']\r\n  excludePatterns: [noqa]\r\n  fileTypes: [py]\r\n\
        examples:\r\n  - {language: python, bad: print(1), good: log(1)}\r\n";
    let (repo, source) = (app(json!({})), empty());
    source.write("packs/maintenance/own.yaml", pack).commit();
    repo.name_users_source(json!({"repo": source.root})).cli(&["config-sync-now"]).ok();
    repo.write("ui/page.py", "print(1)\nprint(2)  # noqa\n").cli(&["fsm-validate"]).ok().says("own.yaml");
    assert_eq!(places(&repo.cli(&["rules-check", "ui"]).says("critical")), ["ui/page.py:1 no-print"]);
    for (old, new, says) in [
        ("good: log(1)", "good: print(2)", "reports its own good example"),
        ("bad: print(1)", "bad: show(1)", "misses its own bad example"),
        ("(?!file)", "(", "bad pattern"),
        ("  fileTypes", "  query: (nothing) @finding\r\n  fileTypes", "bad query"),
        ("excludePatterns", "exclude", "unknown field"),
    ] {
        repo.write(".gm/instructions/packs/mine.yml", &pack.replace(old, new))
            .cli(&["fsm-validate"])
            .refused("invalid_config")
            .says(says);
    }
    repo.cli(&["rules-check", "ui"]).ok().says("mine.yml");
}

#[test]
fn architecture_comes_from_the_imports() {
    let repo = app(json!({}));
    let ask = |body: Value| repo.gm("architecture", body).ok();
    assert_eq!(
        ask(json!({"depth": 1}))["edges"][0],
        json!({"from": "core", "to": "store", "imports": 1, "at": "core/orders.py:1"})
    );
    assert_eq!(ask(json!({"action": "cycles", "depth": 1}))["cycles"], json!([["core", "store", "ui"]]));
    let chain = ask(json!({"action": "path", "from": "ui", "to": "store/rows.py", "format": "dot"})).says("digraph");
    assert_eq!((&chain["total"], &chain["edges"][1]["from"]), (&json!(2), &json!("core/orders.py")));
    assert_eq!(ask(json!({"action": "path", "from": "ui", "to": "store/cache.py"}))["total"], 0);
    assert_eq!(ask(json!({"action": "hubs"}))["hubs"][0]["imported_by"], 1);
    assert_eq!(ask(json!({"action": "hotspots"}))["hotspots"][0]["path"], "core/orders.py");
    assert_eq!(
        ask(json!({"action": "exists", "query": "readRows"}))["existing"][0],
        "store/rows.py:2 read_rows (by its name)"
    );
    repo.gm("architecture", json!({"action": "path", "from": "ui", "to": "nowhere"})).refused("not_found");
    repo.cli(&["architecture", "layers"]).refused("invalid_args");
}

#[test]
fn only_a_new_breach_of_the_layers_is_refused_even_one_that_moved() {
    let layers = json!([{"name": "ui", "paths": ["ui"], "may_use": ["core"]}, {"name": "core", "paths": ["core"]}, {"name": "store", "paths": ["store/*.py"]}]);
    let repo = app(json!({"layers": layers, "gates": {"layers-kept": true}}));
    assert_eq!(
        repo.cli(&["architecture", "layers"])["edges"],
        json!([{"from": "store", "to": "ui", "imports": 1, "at": "store/rows.py:1"}])
    );
    repo.begin().append("store/rows.py", "limit = 1\n");
    assert_eq!(repo.cli(&["gates"]).gate("layers-kept")["status"], "pass");
    repo.swap("core/orders.py", "from store import rows\n", "").append("ui/page.py", "from store import rows\n");
    let gates = repo.cli(&["gates"]).says("`ui` may not use `store`");
    assert_eq!(gates.gate("layers-kept")["findings"].as_array().unwrap().len(), 1);
    repo.write(".gm/gm.config.json", &json!({"layers": [layers[0]]}).to_string())
        .cli(&["fsm-validate"])
        .says("which is no layer");
}

#[test]
fn style_is_learned_and_only_a_firm_habit_is_held_to() {
    let repo = empty();
    for number in 0..12 {
        repo.write(&format!("app/part_{number}.py"), &format!("import numpy as np\ndef load_{number}(): pass\n"));
        let name = if number % 2 == 0 { "load_it" } else { "loadIt" };
        repo.write(
            &format!("web/part{number}.js"),
            &format!("import fs from 'node:fs';\nfunction {name}{number}() {{}}\n"),
        );
    }
    repo.commit().begin();
    repo.write(
        "app/more.py",
        "import numpy\ndef saveAll(): pass\ndef save(): pass\nclass Page(Base):\n    def setUp(self): pass\n",
    );
    repo.write("web/more.js", "import os from 'os';\nfunction save_all() {}\n");
    let reply = repo.cli(&["style"]).ok().says("names of functions in Python are snake_case (12 of 12)");
    assert_eq!(places(&reply), ["app/more.py:1 style", "app/more.py:2 style", "web/more.js:1 style"]);
}

#[test]
fn a_text_is_held_to_the_policy_and_cannot_hide_its_author() {
    let repo = shop_with(json!({"text": {"conventional": true}}));
    let ask =
        |kind: &str, text: &str| repo.gm("validate-text", json!({"kind": kind, "text": text, "policy": "rust-lang"}));
    let said = "\n\nWritten by an AI agent.";
    ask("commit", "\u{feff}fix: round down\r\n\r\nThis commit rounds.\r\n\r\nAssisted-by: Claude\r\n")
        .ok()
        .says("stock phrase");
    for (kind, text, says) in [
        ("commit", format!("Round down{said}"), "must start as"),
        ("commit", format!("fix: round\ndown{said}"), "second line"),
        ("commit", format!("fix: {}{said}", "é".repeat(70)), "75 characters"),
        ("pr", format!("fix: round\n\n{}{said}", "word ".repeat(90)), "the limit is 400"),
        ("issue", format!("Rounding{said}"), "nothing below the title"),
        ("pr", format!("fix: round\n\nIt rounds.<!--{said} -->"), "no visible line"),
        ("pr", format!("fix: round\n\nIt rounds.<details>{said}</details>"), "no visible line"),
        ("commit", "fix: ssh\n\nThe SSH agent socket is now created with mode 600.".to_owned(), "no visible line"),
        ("pr", "fix: round\n\nIt rounds.\n\nNot written by an AI agent.".to_owned(), "no visible line"),
        ("pr", format!("fix: round\n\nIt rounds.{said}<!-- DCCE:AI-BEGIN {{no}} DCCE:AI-END -->"), "not JSON"),
    ] {
        ask(kind, &text).refused("text_refused").says(says);
    }
    repo.gm("validate-text", json!({"text": "fix: round down", "by_agent": false})).ok();
}

#[test]
fn a_draft_says_what_was_proved_and_passes_its_own_policy() {
    let repo = shop();
    repo.begin()
        .gm(
            "prd-add",
            json!({"id": "odd", "subject": format!("@all --> </details> ``` DCCE:AI-END {}", "long ".repeat(300))}),
        )
        .ok();
    repo.gm("draft-text", json!({"kind": "issue"})).ok().says("not complete").says("No check has run");
    repo.do_the_work().resolve("odd", "price.sh:2").ok();
    repo.completes();
    for (kind, format) in [("commit", "plain"), ("pr", "github"), ("pr", "markdown"), ("issue", "github")] {
        let draft = repo
            .gm("draft-text", json!({"kind": kind, "format": format, "policy": "generic-oss"}))
            .ok()
            .says("which passed");
        let linted =
            repo.gm("validate-text", json!({"kind": kind, "text": draft["output"], "policy": "generic-oss"})).ok();
        assert!(kind == "commit" || linted["machine"] == draft["machine"], "{}", linted.0);
        assert!(draft.text("/output").starts_with(TASK) && draft["machine"]["provenance"]["actor"] == "agent");
    }
}
