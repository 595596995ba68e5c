//! Each gets an error that names the cause and the next step, and loses nothing.

use serde_json::{Value, json};

use crate::shop::*;

#[test]
fn malformed_bodies() {
    let repo = shop();
    repo.cli(&["prd-add", "{\"subject\": "]).refused("invalid_args").says("line 1");
    repo.gm("prd-add", json!({"subject": 3})).refused("invalid_args").says("subject");
    repo.gm("prd-add", json!({"subject": " "})).refused("invalid_args");
    repo.gm("prd-add", json!({"subjet": "x"})).refused("unknown_field").says("Did you mean subject");
    repo.gm("prd-add", json!({"subject": "x".repeat(70_000)})).refused("too_large");
    repo.cli(&["prd-add", &"[".repeat(5000)]).refused("invalid_args");
    for id in ["../up", "a/../../b", "/etc/x", "a\nb", ""] {
        repo.gm("prd-add", json!({"id": id, "subject": "x"})).refused("invalid_args");
    }
    assert_eq!(repo.cli(&["prd-list"])["total"], 0);
}

#[test]
fn a_row_file_that_does_not_parse_is_named_and_never_written_over() {
    for (text, cause) in [
        ("<<<<<<< HEAD\nsubject: a\n=======\nsubject: b\n>>>>>>> other\n", "conflict markers"),
        ("subject: [a\n", "not valid YAML"),
    ] {
        let repo = shop();
        repo.begin().do_the_work().write(".gm/prd/fix.yml", text).write(".gm/prd/old.yml", text);
        repo.cli(&["prd-note", "fix", "--note", "x"]).refused("invalid_file").says(cause);
        repo.cli(&["prd-add", "Again", "--id", "old"]).refused("invalid_file");
        repo.cli(&["prd-list"]).ok().says(".gm/prd/old.yml");
        repo.finish().denied_by(&["prd-all-closed"]).says(cause);
        assert_eq!([repo.read(".gm/prd/fix.yml"), repo.read(".gm/prd/old.yml")], [text, text]);
        repo.sh("rm .gm/prd/fix.yml");
        repo.completes();
    }
}

#[test]
fn config_as_people_save_it() {
    let repo = shop();
    repo.write(
        ".gm/gm.config.json",
        "\u{feff}{\r\n// ours\r\n\"Checks\": [{\"name\": \"mine\", \"run\": \"true\", \"timeoutMs\": 9000},]}",
    );
    repo.cli(&["check"]).ok().says("mine");
    for (text, cause) in [
        ("{\"checks\": [", "line 1"),
        ("{\"chekcs\": []}", "Did you mean checks"),
        ("{\"finish\": \"soon\"}", "worktree"),
        ("[]", "object"),
    ] {
        repo.write(".gm/gm.config.json", text).cli(&["instruction", TASK]).refused("invalid_config").says(cause);
    }
}

#[test]
fn no_symlink_is_followed_out_of_the_project() {
    let repo = shop();
    repo.sh("mkdir ../out; echo 'subject: secret' > ../out/x.yml; ln -s ../out link; ln -s ../gone dangling; ln -s .git git; ln -s README.md inside");
    for path in ["link/x.yml", "dangling", "../out/x.yml", "/etc/hostname", ".git/config", "git/config"] {
        repo.cli(&["fs_read", path]).refused("outside_project");
        repo.cli(&["fs_write", path, "--content", "x"]).refused("outside_project");
    }
    repo.cli(&["fs_read", "inside"]).ok();
    repo.sh("mkdir .gm/prd; ln -s ../../../out/x.yml .gm/prd/x.yml");
    assert_eq!(repo.cli(&["prd-list"]).ok().says("symlink")["total"], 0);
    repo.sh("rm -r .gm/prd; ln -s ../../out .gm/prd");
    repo.cli(&["prd-add", "Escape"]).refused("outside_project");
    assert_eq!(repo.sh("ls -A ../out; cat ../out/x.yml"), "x.yml\nsubject: secret");
}

#[test]
fn no_repository() {
    let repo = shop();
    let outside = repo.at(repo.beside("home"));
    outside.cli(&["instruction", TASK]).refused("no_repository").says("git init");
    let mut server = outside.mcp();
    server.gm("prd-list", json!({})).refused("no_repository");
    server.gm("prd-list", json!({"cwd": repo.root})).ok();
}

#[test]
fn a_damaged_store_is_named_and_left_alone() {
    let repo = shop();
    repo.begin().write(".git/gm/store.redb", "rubbish");
    repo.cli(&["prd-list"]).refused("store_damaged").says("store.redb");
    assert_eq!(repo.read(".git/gm/store.redb"), "rubbish");
}

#[test]
#[ignore = "needs to mount a small file system in a namespace of its own"]
fn a_full_disk() {
    let repo = shop();
    let script = r#"
        mkdir ../small; mount -t tmpfs -o size=6m none ../small; cp -a . ../small/repo; cd ../small/repo
        "$GM" instruction Task >/dev/null; "$GM" prd-add Before --id before >/dev/null
        cat /dev/zero > ../filler 2>/dev/null || true
        "$GM" prd-add During --json || true
        cat /dev/zero >> ../filler 2>/dev/null || true
        "$GM" fs_write README.md --content lost --json || true
        rm ../filler; "$GM" prd-add After --id after >/dev/null; "$GM" prd-list --json; cat README.md"#;
    let output = repo.with_env("GM", &repo.binary).with_env("SCRIPT", script).sh(r#"unshare -rm sh -ec "$SCRIPT""#);
    let lines: Vec<_> = output.lines().collect();
    let reply = |at: usize| gm_testkit::Reply(serde_json::from_str::<Value>(lines[at]).unwrap());
    reply(0).refused("storage_full");
    reply(1).refused("storage_full");
    assert_eq!((reply(2).ids(), lines[3]), (vec!["before", "after"], "# Shop"));
}
