//! The stop and session-start hooks.

use gm_testkit::Repo;
use serde_json::{Value, json};

use crate::{
    hosts::{parsed, with_home},
    shop::*,
};

fn hook(repo: &Repo, event: &str, host: &str, payload: Value) -> Value {
    let output = repo.run(&["hook", event, "--host", host], &payload.to_string());
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap_or_default()
}

fn stop(repo: &Repo, session: &str) -> Value {
    hook(repo, "stop", "claude", json!({"session_id": session, "cwd": repo.root}))
}

fn joined() -> Repo {
    let repo = shop();
    repo.begin().gm("instruction", json!({"session_id": "s1"})).ok();
    repo
}

#[test]
fn each_host_is_answered_in_its_dialect() {
    for host in ["claude", "codex", "gemini"] {
        let answer = hook(&joined(), "stop", host, json!({"session_id": "s1", "permission_mode": "default"}));
        assert_eq!(answer.as_object().unwrap().keys().collect::<Vec<_>>(), ["decision", "reason"]);
        assert!(answer["decision"] == "block" && answer["reason"].as_str().unwrap().contains("fix (Apply"));
    }
    let repo = joined();
    let (elsewhere, mut payload) = (
        repo.at(repo.beside("home")),
        json!({"conversation_id": "s1", "cursor_version": "2", "workspace_roots": [repo.root], "status": "completed"}),
    );
    assert!(hook(&elsewhere, "stop", "cursor", payload.clone())["followup_message"].is_string());
    assert!(hook(&elsewhere, "session-start", "cursor", payload.clone())["additional_context"].is_string());
    payload["status"] = json!("aborted");
    assert_eq!(hook(&elsewhere, "stop", "cursor", payload), Value::Null);
    let restored = hook(&repo, "session-start", "claude", json!({"session_id": "s1", "source": "compact"}));
    assert!(restored["hookSpecificOutput"]["additionalContext"].as_str().unwrap().contains(TASK));
    assert_eq!(repo.runs(), 0);
}

#[test]
fn nobody_else_is_trapped() {
    let repo = joined();
    assert_eq!(stop(&repo, "another"), Value::Null);
    assert_eq!(
        hook(&repo, "stop", "claude", json!({"session_id": "s1", "background_tasks": [{"id": 1}]})),
        Value::Null
    );
    for (arguments, input) in
        [(["hook", "stop", "--host", "claude"], "not json"), (["hook", "halt", "--hots", "x"], "{}")]
    {
        let output = repo.run(&arguments, input);
        assert!(output.status.success() && output.stdout.is_empty(), "{output:?}");
    }
    assert_eq!(hook(&repo.at(repo.beside("home")), "stop", "gemini", json!({"session_id": "s1"})), Value::Null);
    repo.cli(&["walk-block", "Which rounding?"]).ok();
    assert_eq!(stop(&repo, "s1"), Value::Null);
}

#[test]
fn a_session_that_named_itself_otherwise_is_known_by_its_transcript() {
    let repo = shop();
    repo.write(
        "../transcript",
        &repo.gm("instruction", json!({"prompt": TASK, "session_id": "my-own-name"})).to_string(),
    );
    assert_eq!(
        hook(&repo, "stop", "cursor", json!({"conversation_id": "c", "transcript_path": repo.beside("transcript")}))
            .as_object()
            .map(|answer| answer.len()),
        Some(1)
    );
}

#[test]
fn stops_without_progress_end_in_a_blocked_walk_and_a_word_to_the_user() {
    let repo = joined();
    (0..3).for_each(|_| assert_eq!(stop(&repo, "s1")["decision"], "block"));
    repo.do_the_work();
    (0..3).for_each(|_| assert_eq!(stop(&repo, "s1")["decision"], "block"));
    assert!(stop(&repo, "s1")["systemMessage"].as_str().unwrap().contains("NOT done"));
    assert_eq!(repo.cli(&["phase-status"])["outcome"], "blocked");
}

#[test]
fn the_base_is_where_the_session_started() {
    let repo = shop_with(json!({"require_walk": true, "checks": [{"name": "tests", "run": "sh test.sh"}]}));
    let base = repo.git("rev-parse HEAD");
    hook(&repo, "session-start", "claude", json!({"session_id": "s1"}));
    assert_eq!(stop(&repo, "s1"), Value::Null);
    repo.fix().commit();
    assert!(stop(&repo, "s1")["reason"].as_str().unwrap().contains("requires a walk"));
    assert_eq!(repo.begin().cli(&["phase-status"])["base"], base);
    repo.resolve("fix", "price.sh:2").ok();
    repo.completes();
    assert_eq!(stop(&repo, "s1"), Value::Null);
}

#[test]
fn register_installs_the_hooks_beside_the_users_own() {
    for (host, file, event) in [
        ("claude", ".claude/settings.json", "Stop"),
        ("codex", ".codex/hooks.json", "Stop"),
        ("gemini", ".gemini/settings.json", "AfterAgent"),
        ("cursor", ".cursor/hooks.json", "stop"),
    ] {
        let (repo, home) = with_home();
        let (own, stale) =
            (json!({"command": "say done"}), json!({"hooks": [{"command": "/old/gm hook stop --host x"}]}));
        home.write(file, &json!({"hooks": {event: [own, stale]}}).to_string());
        (0..2).for_each(|_| _ = repo.cli(&["register", "--host", host]).ok());
        let installed = parsed(&home, file)["hooks"][event].clone();
        assert!(
            installed.as_array().unwrap().len() == 2
                && installed[1].to_string().contains(&format!("gm hook stop --host {host}")),
            "{installed}"
        );
        repo.cli(&["unregister", "--host", host]).ok();
        repo.cli(&["register", "--host", host, "--no-hooks"]).ok();
        assert_eq!(parsed(&home, file)["hooks"], json!({ event: [own] }));
    }
}

#[test]
fn an_agent_is_held_wherever_its_shell_is_and_in_vs_codes_form_too() {
    let (repo, other) = (joined(), shop());
    for cwd in [other.root.clone(), repo.beside("home")] {
        let answer = hook(&repo, "stop", "claude", json!({"session_id": "s1", "cwd": cwd}));
        assert_eq!([&answer["decision"], &answer["hookSpecificOutput"]["decision"]], ["block", "block"]);
    }
}

#[test]
fn an_agent_that_uses_the_shell_is_known_by_the_ticket_that_it_was_shown() {
    let repo = shop();
    repo.write("../transcript", &String::from_utf8(repo.run(&["instruction", TASK], "").stdout).unwrap());
    let payload = json!({"conversation_id": "c", "cursor_version": "2", "transcript_path": repo.beside("transcript")});
    assert!(hook(&repo, "stop", "cursor", payload)["followup_message"].is_string());
}
