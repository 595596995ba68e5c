//! No credential is stored, shown or published, and no text drives a terminal.

use gm_testkit::Repo;
use serde_json::json;

use crate::{git::with_remote, shop::*};

const BODY: &str = "Zr8kT2mQv9XwL4nBc7Hd1YsF6gJp3AeU5oKi";
const PASSWORD: &str = "tulip4Lantern";

fn token() -> String {
    format!("ghp_{BODY}")
}

fn printed(repo: &Repo, command: &str) -> String {
    repo.with_env("GM", &repo.binary).sh(&format!("\"$GM\" {command} 2>&1 || true"))
}

#[test]
fn a_credential_in_a_prompt_a_row_or_a_run_is_neither_stored_nor_shown() {
    let key = format!(
        "-----BEGIN PRIVATE {0}-----\n{1}-----END PRIVATE {0}-----",
        "KEY",
        format!("{BODY}{BODY}\n").repeat(50)
    );
    let repo = shop_with(
        json!({"checks": [{"name": "tests", "run": "cat .env key; . ./.env; echo \"error: $DB_PASSWORD\"; sh test.sh"}]}),
    );
    repo.write(".gitignore", ".env\nkey\n").commit();
    repo.write(".env", &format!("T={}\nDB_PASSWORD='{PASSWORD}'\n", token())).write("key", &key);
    let said = format!("{} {} and {PASSWORD}", "Long. ".repeat(9), token());
    repo.gm("instruction", json!({"prompt": said, "workflow": "quick"})).ok();
    repo.gm("prd-add", json!({"id": "fix", "subject": said, "description": said, "request_id": "1"})).ok();
    repo.gm("prd-add", json!({"subject": "Call", "verify": format!("curl {}", token())})).refused("secret_refused");
    repo.gm("prd-note", json!({"id": "fix", "note": said})).ok();
    let receipt = repo.cli(&["check"]).text("/checks/0/receipt");
    let mut seen =
        repo.gm("bash", json!({"code": format!("cat .env; echo {}", token()), "request_id": "2"})).ok().to_string();
    repo.fix().cli(&["check"]).ok();
    repo.append("README.md", &token()).gm("walk-block", json!({"reason": said})).ok();
    let commands = [
        "status",
        "instruction",
        "gates",
        "prd-list",
        "report",
        "report --format markdown",
        "task-graph --format mermaid",
        "task-transfer",
        "draft-text --kind pull_request",
        "recall --kind fix",
        "git_diff",
        "grep ghp_",
        "grep = --no-ignore",
        "crux .",
        "board --html ../board.html",
        "verify --base HEAD --format sarif",
        &format!("receipt {receipt}"),
    ];
    seen.extend(commands.iter().map(|command| printed(&repo, command)));
    seen += &repo.read("../board.html");
    for secret in [&BODY[..9], PASSWORD] {
        assert!(!seen.replace('\\', "").contains(secret), "{:?}", seen.lines().find(|line| line.contains(secret)));
        assert_eq!(repo.sh(&format!("grep -rl --exclude-dir=cache {secret} .gm .git/gm || true")), "");
    }
    assert!(seen.contains("ghp_****"));
    assert_eq!(repo.sh("find .git/gm -maxdepth 0 ! -perm 700"), "");
    assert!(repo.cli(&["fs_read", ".env"]).text("/content").contains(&token()));
}

#[test]
fn a_packages_env_file_counts_and_no_id_holds_a_credential() {
    let repo = shop();
    repo.write("apps/api/.env", &format!("API_TOKEN={PASSWORD}\n"));
    assert_eq!(repo.cli(&["bash", "cat apps/api/.env"]).ok()["stdout"], "API_TOKEN=****\n");
    repo.gm("memorize", json!({"text": "A fact", "key": token()})).refused("secret_refused");
    repo.gm("prd-add", json!({"subject": "A row", "id": token()})).refused("invalid_args");
}

#[test]
fn the_users_uncommitted_files_stay_out_of_gits_objects() {
    let repo = shop();
    repo.write("prod.env", "A=1\n").begin().append("prod.env", "B=2\n").cli(&["gates"]).ok();
    assert_eq!(repo.git("fsck --unreachable"), "");
}

#[test]
fn a_secret_in_a_merge_a_record_or_a_large_file_is_not_published() {
    let adds = [
        "git checkout -qb side; git commit -q --allow-empty -m Side; git checkout -q main; git merge -q --no-ff --no-commit side; echo $T > a.cfg",
        "mkdir -p .gm/memories; echo $T > .gm/memories/deploy.md",
        "{ yes 'some ordinary text' | head -n 1000000; echo $T; } > dump.sql",
    ];
    for add in adds {
        let repo = with_remote(shop()).with_env("T", token());
        repo.begin().do_the_work().sh(add);
        repo.cli(&["git_commit", "Add", "--add-all"]).refused("secret_refused");
        repo.commit().cli(&["git_push"]).refused("secret_refused");
        let reply = repo.finish().denied_by(&["no-secrets-in-diff"]);
        assert!(!add.contains("dump") || reply.gate("no-secrets-in-diff")["findings"][0]["line"] == 1_000_001);
        repo.cli(&["verify", "--base", "origin/main", "--no-checks"]).denied_by(&["no-secrets-in-diff"]);
    }
}

#[test]
fn control_characters_are_shown_as_text() {
    let repo = shop();
    repo.write(".gm/prd/r.yml", "id: r\nsubject: \"Tidy \\e[2J\\a\\x9b\\rup \\u202e\"\nstatus: pending\n").commit();
    repo.cli(&["instruction", "Work", "--rows", "all"]).ok();
    for command in ["prd-list", "gates", "report --format markdown", "task-graph --format mermaid", "git_show"] {
        assert!(!printed(&repo, command).contains(['\x1b', '\x07', '\u{9b}', '\r', '\u{202e}']), "{command}");
    }
    assert!(printed(&repo, "prd-list").contains(r"Tidy \u{1b}[2J"));
    repo.write("colours.txt", "\x1b[1m\n");
    assert_eq!(printed(&repo, "fs_read colours.txt"), "\x1b[1m");
}
