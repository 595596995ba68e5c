//! `fs_write`, `forget`, the exports and a project's config leave the user's things alone.

use gm_testkit::{Response, Server};
use serde_json::json;

use crate::shop::*;

#[test]
fn reading_and_writing_a_file_keeps_its_bytes_or_is_refused() {
    let repo = shop();
    let edit = |path: &str| {
        let content = repo.cli(&["fs_read", path]).ok().text("/content").replace('1', "2");
        repo.gm("fs_write", json!({"path": path, "content": content}))
    };
    repo.sh(r"printf 'Caf\351=1\n' > latin; printf '\377\376a\0001\000' > wide; printf '\357\273\277a1' > marked");
    repo.cli(&["fs_read", "latin"]).says("not UTF-8");
    edit("latin").refused("would_lose_work");
    ["wide", "marked"].iter().for_each(|path| _ = edit(path).ok());
    repo.gm("fs_write", json!({"path": "wide", "content": "b", "append": true})).ok();
    let bytes = ["latin", "wide", "marked"].map(|path| std::fs::read(repo.root.join(path)).unwrap());
    assert_eq!(bytes, [&b"Caf\xe9=1\n"[..], b"\xff\xfea\x002\0b\0", b"\xef\xbb\xbfa2"]);

    repo.write("env", &format!("KEY=ghp_{}\n", "Zr8kT2mQv9XwL4nBc7Hd1YsF6gJp3AeU5oKi"));
    repo.gm("fs_write", json!({"path": "env", "content": "KEY=ghp_****\nMORE=1\n"})).refused("would_lose_work");
}

#[test]
fn fs_write_saves_what_no_commit_has() {
    let repo = shop();
    let write = |path: &str, content: &str| repo.gm("fs_write", json!({"path": path, "content": content})).ok();
    repo.write("notes", "mine\n");
    assert!(write("notes", "mine\nmore\n")["saved"].is_null() && write("README.md", "New\n")["saved"].is_null());
    let saved = write("notes", "other\n").text("/saved");
    assert_eq!(repo.read(saved.rsplit(' ').next().unwrap().trim_end_matches('.')), "mine\nmore\n");
    assert!(write("notes", "again\n")["saved"].is_null() && write("README.md", "Newer\n")["saved"].is_null());
}

#[test]
fn forget_spares_what_holds_in_another_worktree_and_keeps_the_files() {
    let repo = shop();
    repo.git("worktree add -q ../old");
    repo.write("vat.sh", "vat=20\n")
        .gm("memorize", json!({"key": "vat", "text": "Legal says 20", "anchors": "vat.sh"}))
        .ok();
    assert_eq!(repo.at(repo.beside("old")).cli(&["forget", "--stale"]).ok()["forgotten"], json!([]));
    assert_eq!(
        repo.write("vat.sh", "vat=21\n").cli(&["forget", "--stale"]).says("set-aside")["forgotten"],
        json!(["vat"])
    );
    assert!(repo.sh("cat .git/gm/set-aside/*/vat.md").contains("Legal says 20"));
}

#[test]
fn an_export_replaces_only_an_earlier_one_and_writes_through_a_link() {
    let repo = shop();
    let exports: [&[&str]; 2] = [&["board", "--html"], &["verify", "--base", "HEAD", "--no-checks", "--sarif"]];
    for export in exports {
        let to = |file: &str| repo.cli(&[export, &[file]].concat());
        let page = "<!doctype html>\n<div id=\"snapshot\"></div>\n";
        repo.write("../page", page).sh("rm -f ../out ../link; ln -s out ../link");
        to("../page").refused("invalid_args");
        assert_eq!(repo.read("../page"), page);
        ["../link", "../out", "../link"].iter().for_each(|file| _ = to(file).ok());
        assert!(repo.beside("link").is_symlink() && repo.read("../out").len() > 500);
    }
}

#[test]
fn a_project_cannot_switch_on_what_the_user_switched_off() {
    let hub = Server::start(|_| Response::status(404));
    let repo = shop_with(json!({"embed": {"enabled": true}})).with_env("HF_ENDPOINT", &hub.url);
    repo.configure_user(json!({"embed": {"enabled": false}}));
    repo.mcp().gm("codesearch", json!({"query": "how is the discount applied"})).ok().says("`embed.enabled` is false");
    assert_eq!(hub.requests(), [""; 0]);
}

#[test]
fn a_rule_that_can_never_run_is_named() {
    let repo = shop();
    let rule = "id: no-echo\nname: Echo\ntechnology: shel\ncategory: maintenance\ndetection:\n  fileTypes: [sh]\n  patterns: [echo]\n";
    repo.write(".gm/instructions/packs/own.yaml", rule);
    repo.cli(&["fsm-validate"]).ok().says("no-echo").says("Did you mean shell");
    repo.cli(&["rules-check", "--paths", "price.sh"]).ok().says("does not run here");
}
