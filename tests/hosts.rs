//! `gm register`, in a throw-away home.

use gm_testkit::Repo;
use serde_json::{Value, json};

use crate::shop::*;

const FILES: [(&str, &str, &str); 4] = [
    ("claude", ".claude.json", ".mcp.json"),
    ("cursor", ".cursor/mcp.json", ".cursor/mcp.json"),
    ("gemini", ".gemini/settings.json", ".gemini/settings.json"),
    ("vscode", ".config/Code/User/mcp.json", ".vscode/mcp.json"),
];

pub fn with_home() -> (Repo, Repo) {
    let repo = shop();
    (repo.with_env("HOME", repo.beside("home")), repo.at(repo.beside("home")))
}

pub fn parsed(repo: &Repo, path: &str) -> Value {
    gm_config::json::parse(path, &repo.read(path)).unwrap()
}

#[test]
fn an_entry_is_added_repaired_and_removed_and_the_rest_is_kept() {
    for (host, user_file, project_file) in FILES {
        let (repo, home) = with_home();
        let key = if host == "vscode" { "servers" } else { "mcpServers" };
        let broken = format!(
            "{{\n  // mine\n  \"n\": 1.50,\n  \"{key}\": {{\n    \"other\": {{}},\n    \"gm\": {{\"command\": \"node\", \"args\": [\"$HOME/x\"], \"timeout\": 5}}\n  }}\n}}\n"
        );
        home.write(user_file, &broken);
        assert_eq!(repo.cli(&["register", "--host", host]).ok()["hosts"][0]["changed"], true);
        let entry = &parsed(&home, user_file)[key]["gm"];
        assert_eq!(
            (&entry["command"], &entry["args"], &entry["timeout"]),
            (&json!(repo.binary), &json!(["mcp"]), &json!(5))
        );
        assert_eq!(repo.cli(&["register", "--host", host]).ok()["hosts"][0]["changed"], false);
        repo.cli(&["unregister", "--host", host]).ok();
        assert!(home.read(user_file).starts_with("{\n  // mine\n  \"n\": 1.50,"));
        assert_eq!(parsed(&home, user_file)[key], json!({"other": {}}));
        repo.cli(&["register", "--host", host, "--project"]).ok();
        assert_eq!(parsed(&repo, project_file)[key]["gm"]["command"], json!(repo.binary));
    }
}

#[test]
fn codex_is_given_the_environment_that_it_would_scrub() {
    let (repo, home) = with_home();
    home.write(
        ".codex/config.toml",
        "# mine\nmodel = \"m\"\n\n[mcp_servers.gm]\ncommand = \"/gone/gm\"\nenv_vars = [\"MINE\"]\n",
    );
    repo.cli(&["register", "--host", "codex", "--unattended"]).ok();
    let config = home.read(".codex/config.toml");
    for expected in [
        "# mine\nmodel = \"m\"",
        repo.binary.to_str().unwrap(),
        "\"MINE\"",
        "\"CARGO_HOME\"",
        "\"SSH_AUTH_SOCK\"",
        "\"approve\"",
    ] {
        assert!(config.contains(expected), "{config}");
    }
    assert_eq!(repo.cli(&["register", "--host", "codex"]).ok()["hosts"][0]["changed"], false);
    repo.cli(&["unregister", "--host", "codex"]).ok();
    assert_eq!(home.read(".codex/config.toml").trim(), "# mine\nmodel = \"m\"");
}

#[test]
fn a_damaged_file_is_left_alone_and_a_linked_one_stays_linked() {
    let (repo, home) = with_home();
    home.write(".claude.json", "{\"half\": ").sh("mkdir .cursor; echo {} > dotfile; ln -s ../dotfile .cursor/mcp.json");
    repo.cli(&["register", "--host", "claude", "--host", "cursor"]).refused("invalid_config").says(".claude.json");
    assert_eq!(home.read(".claude.json"), "{\"half\": ");
    assert!(home.read("dotfile").contains("mcpServers"));
}

#[test]
fn print_changes_nothing() {
    let (repo, home) = with_home();
    assert_eq!(repo.cli(&["register", "--print"]).ok()["mcpServers"]["gm"]["args"], json!(["mcp"]));
    assert_eq!(home.sh("ls -A"), "");
}

#[test]
fn a_file_keeps_its_line_ends_encoding_and_links() {
    let (repo, home) = with_home();
    home.write(".codex/config.toml", "# mine\r\nmodel = \"m\"\r\n").sh("ln .codex/config.toml twin");
    home.write(".claude.json", "\u{feff}{\"cut\": \"a \\ud83d\", \"path\": \"C:\\\\ud83d\"}");
    repo.cli(&["register", "--host", "codex", "--host", "claude"]).ok();
    let config = home.read("twin");
    assert!(config.contains("[mcp_servers.gm]\r\n") && !config.replace("\r\n", "").contains('\n'), "{config:?}");
    let claude = home.read(".claude.json");
    assert!(claude.starts_with('\u{feff}') && claude.contains("mcpServers"));
    assert!(claude.contains(r#""a \ud83d""#) && claude.contains(r#""C:\\ud83d""#), "{claude}");

    home.sh("mkdir .cursor; ln -s ../dotfiles/mcp.json .cursor/mcp.json");
    repo.cli(&["register", "--host", "cursor"]).refused("invalid_args").says("link that leads nowhere");
    assert!(home.root.join(".cursor/mcp.json").is_symlink());
}

#[test]
fn another_server_named_gm_and_the_users_hooks_are_kept() {
    let (repo, home) = with_home();
    let (json, toml) = (
        r#"{"mcpServers": {"gm": {"command": "uvx", "args": ["gmail"]}}}"#,
        "[mcp_servers.gm]\nurl = \"http://localhost/\"\n",
    );
    home.write(".cursor/mcp.json", json).write(".codex/config.toml", toml);
    for host in ["cursor", "codex"] {
        repo.cli(&["register", "--host", host]).refused("conflict").says("another server named");
        repo.cli(&["unregister", "--host", host]).ok();
    }
    assert_eq!([home.read(".cursor/mcp.json"), home.read(".codex/config.toml")], [json, toml]);

    let group = |command: &str| json!({"hooks": [{"type": "command", "command": command}]});
    let own = [group("other hook stop --host claude"), group("backup; /old/gm hook stop --host claude")];
    let mixed = json!({"hooks": [{"command": "notify"}, {"command": "/old/gm hook stop --host claude"}]});
    home.write(".claude/settings.json", &json!({"hooks": {"Stop": [own[0], own[1], mixed]}}).to_string());
    repo.cli(&["register", "--host", "claude"]).ok();
    assert_eq!(parsed(&home, ".claude/settings.json")["hooks"]["Stop"].as_array().unwrap().len(), 4);
    repo.cli(&["unregister", "--host", "claude"]).ok();
    let left = json!([own[0], own[1], {"hooks": [{"command": "notify"}]}]);
    assert_eq!(parsed(&home, ".claude/settings.json")["hooks"]["Stop"], left);
}
